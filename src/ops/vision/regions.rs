//! Pooling regions of interest into bins. A row of `rois` is the index of an image, then the corners of a box.
//!
//! How many pixels a bin reads depends on its box. One loop visits them, in all bins at once, so its length is that of
//! the largest bin. The "position-sensitive" (`ps_`) ops give each bin channels of its own.

use super::columns;
use crate::ops::prelude::*;

const BINS: &str = "float spatial_scale, SymInt pooled_height, SymInt pooled_width";
const INPUT: &str = "SymInt batch_size, SymInt channels, SymInt height, SymInt width";

pub fn register(t: &mut Table) {
    t.own_op(
        format!("_vision_roi_align(Tensor input, Tensor rois, {BINS}, int sampling_ratio, bool aligned) -> Tensor"),
        |x: Value, rois, scale, rows, columns, ratio, aligned| {
            Regions::new(&x.shape(), rois, scale, [rows, columns], false).mean(x, &samples(ratio, aligned), 0.0)
        },
    );
    t.own_op(
        format!(
            "_vision_roi_align_backward(Tensor grad, Tensor rois, {BINS}, {INPUT}, int sampling_ratio, bool aligned) \
             -> Tensor"
        ),
        |grad, rois, scale, rows, columns, n: i64, c, h, w, ratio, aligned| {
            Regions::new(&[n, c, h, w], rois, scale, [rows, columns], false).spread(grad, &samples(ratio, aligned))
        },
    );
    t.own_op(
        format!("_vision_ps_roi_align(Tensor input, Tensor rois, {BINS}, int sampling_ratio) -> (Tensor, Tensor)"),
        |x: Value, rois, scale, rows, columns, ratio| {
            let regions = Regions::new(&x.shape(), rois, scale, [rows, columns], true);
            (regions.mean(x, &samples(ratio, true), f64::NAN), regions.channel_mapping())
        },
    );
    t.own_op(
        format!(
            "_vision_ps_roi_align_backward(Tensor grad, Tensor rois, Tensor channel_mapping, {BINS}, \
             int sampling_ratio, {INPUT}) -> Tensor"
        ),
        |grad, rois, _: Unused, scale, rows, columns, ratio, n: i64, c, h, w| {
            Regions::new(&[n, c, h, w], rois, scale, [rows, columns], true).spread(grad, &samples(ratio, true))
        },
    );
    t.own_op(
        format!("_vision_ps_roi_pool(Tensor input, Tensor rois, {BINS}) -> (Tensor, Tensor)"),
        |x: Value, rois, scale, rows, columns| {
            let regions = Regions::new(&x.shape(), rois, scale, [rows, columns], true);
            // torchvision leaves out the last row and column here, but not in the gradient.
            (regions.mean(x, &|side| side.pixels(0, side.size - 1), 0.0), regions.channel_mapping())
        },
    );
    t.own_op(
        format!(
            "_vision_ps_roi_pool_backward(Tensor grad, Tensor rois, Tensor channel_mapping, {BINS}, {INPUT}) -> Tensor"
        ),
        |grad, rois, _: Unused, scale, rows, columns, n: i64, c, h, w| {
            Regions::new(&[n, c, h, w], rois, scale, [rows, columns], true)
                .spread(grad, &|side| side.pixels(0, side.size))
        },
    );
    t.own_op(
        format!("_vision_roi_pool(Tensor input, Tensor rois, {BINS}) -> (Tensor, Tensor)"),
        |x: Value, rois, scale, rows, columns| Regions::new(&x.shape(), rois, scale, [rows, columns], false).max(x),
    );
    t.own_op(
        format!("_vision_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, {BINS}, {INPUT}) -> Tensor"),
        |grad, rois, argmax, scale, rows, columns, n: i64, c, h, w| {
            Regions::new(&[n, c, h, w], rois, scale, [rows, columns], false).spread_to(grad, argmax)
        },
    );
}

/// How an op moves through the bins along one side.
type Way<'a> = &'a dyn Fn(Side) -> Walk;

fn samples(ratio: i64, aligned: bool) -> impl Fn(Side) -> Walk {
    move |side| side.samples(ratio, aligned)
}

struct Regions {
    input: Shape,
    rois: Value,
    images: Value,
    sides: [Side; 2],
    is_position_sensitive: bool,
}

impl Regions {
    fn new(input: &[i64], rois: Value, scale: Number, bins: [i64; 2], is_position_sensitive: bool) -> Self {
        require!(input.len() == 4 && input.iter().all(|&it| it >= 0), "expected a 4D input, got {}", Tuple(input));
        require!(bins.iter().all(|&it| it > 0), "the output size must be positive, got {}", Tuple(&bins));
        [input, &bins].into_iter().for_each(|sizes| hlo::check_sizes(sizes).or_reject());
        require!(
            !is_position_sensitive || input[1] % (bins[0] * bins[1]) == 0,
            "input channels must be a multiple of pooling height * pooling width, got {} for {}",
            input[1],
            Tuple(&bins)
        );
        let [images, left, top, right, bottom] = columns(rois, "rois");
        let side = |ends: [Value; 2], at: usize| Side {
            ends: ends.map(|end| (end * scale).unsqueeze(1)),
            bins: bins[at],
            size: input[at + 2],
        };
        let (images, sides) =
            (checked_index(images.to(I32), 0, input[0]), [side([top, bottom], 0), side([left, right], 1)]);
        Self { input: input.into(), rois, images: images.to(I32), sides, is_position_sensitive }
    }

    /// How many sets of channels there are.
    fn sets(&self) -> i64 {
        if self.is_position_sensitive { self.sides[0].bins * self.sides[1].bins } else { 1 }
    }

    fn output_shape(&self) -> [i64; 4] {
        [self.rois.size(0), self.input[1] / self.sets(), self.sides[0].bins, self.sides[1].bins]
    }

    /// Inside the loop the channels come last, so that a pixel's are read together.
    fn for_each_bin(&self, dtype: DType, value: impl Into<Scalar>) -> Value {
        full(dtype, &self.output_shape(), value).move_dim(1, 3)
    }

    fn planes(&self, x: Value) -> Value {
        require_same_dtype(&[x, self.rois]);
        let [images, _, height, width] = self.input[..] else { unreachable!() };
        x.reshape(&[images, self.output_shape()[1], self.sets(), height, width]).move_dim(1, 4)
    }

    fn channel_mapping(&self) -> Value {
        let shape = self.output_shape();
        iota(I32, &[self.input[1]], 0).reshape(&shape[1..]).broadcast(&shape)
    }

    /// Replaces `state` by `step(visit, state)` for each pair of a step down and a step across.
    fn walk(&self, walks: &[Walk; 2], state: &[Value], step: impl FnOnce(Visit, &[Value]) -> Vec<Value>) -> Vec<Value> {
        let [regions, _, rows, columns] = self.output_shape();
        if regions == 0 || self.input.contains(&0) {
            return state.to_vec();
        }
        let [down, across] = [0, 1].map(|at| walks[at].steps.max(&[0, 1]).maximum(0));
        hlo::repeat_until((down * across, 4.0), state, |turn, state| {
            let [y, x] = [(walks[0].taps)(turn / across), (walks[1].taps)(turn % across)];
            let shape = [regions, rows, columns, y.pixels.size(2), x.pixels.size(2)];
            let both = |y: Value, x: Value| (y.broadcast_in(&shape, &[0, 1, 3]), x.broadcast_in(&shape, &[0, 2, 4]));
            let (pixels, weights, is_read) =
                (both(y.pixels, x.pixels), both(y.weights, x.weights), both(y.is_read, x.is_read));
            let set = (iota(I32, &shape, 1) * columns + iota(I32, &shape, 2)) % self.sets();
            let visit = Visit {
                places: [self.images.broadcast_in(&shape, &[0]), set, pixels.0, pixels.1],
                weights: (weights.0 * weights.1).unsqueeze(5),
                is_read: (is_read.0 & is_read.1).unsqueeze(5),
            };
            step(visit, state)
        })
    }

    /// What each bin's sum is divided by.
    fn divisors(&self, walks: &[Walk; 2]) -> Value {
        (walks[0].count.unsqueeze(2) * walks[1].count.unsqueeze(1)).unsqueeze(3)
    }

    fn mean(&self, x: Value, way: Way, of_nothing: f64) -> Value {
        let (planes, walks) = (self.planes(x), self.sides.map(way));
        let sums = self.walk(&walks, &[self.for_each_bin(x.dtype().widened(), 0)], |visit, sums| {
            vec![sums[0] + visit.weighed(planes.gather(&PLACES, &visit.places).widen()).sum(&[3, 4])]
        });
        let divisors = self.divisors(&walks);
        (sums[0] / divisors.maximum(1)).replace(divisors.eq(0), of_nothing).move_dim(3, 1).to(x.dtype())
    }

    /// The gradient of [`Regions::mean`].
    fn spread(&self, grad: Value, way: Way) -> Value {
        self.require_output(grad);
        let walks = self.sides.map(way);
        let shares = (grad.widen().move_dim(1, 3) / self.divisors(&walks).maximum(1)).keep(&[3, 4]);
        let zeros = self.planes(full(grad.dtype(), &self.input, 0)).widen();
        let sums = self.walk(&walks, &[zeros], |visit, sums| {
            vec![sums[0].scatter(&PLACES, &visit.places, visit.weighed(shares), |sum, share| sum + share)]
        });
        sums[0].move_dim(4, 1).reshape(&self.input).to(grad.dtype())
    }

    /// The largest element of each bin, and its place in the image. A bin with no pixels has 0 and -1.
    fn max(&self, x: Value) -> (Value, Value) {
        let (planes, walks) = (self.planes(x), self.sides.map(|side| side.pixels(1, side.size)));
        let start = [self.for_each_bin(x.dtype().widened(), f32::MIN as f64), self.for_each_bin(I32, -1)];
        let best = self.walk(&walks, &start, |visit, best| {
            let per_bin = |x: Value| x.squeeze(4).squeeze(3);
            let element = per_bin(planes.gather(&PLACES, &visit.places)).widen();
            let place = per_bin(visit.places[2] * self.input[3] + visit.places[3]).unsqueeze(3);
            let is_better = per_bin(visit.is_read) & element.gt(best[0]);
            vec![best[0].replace(is_better, element), best[1].replace(is_better, place)]
        });
        (best[0].replace(self.divisors(&walks).eq(0), 0).move_dim(3, 1).to(x.dtype()), best[1].move_dim(3, 1))
    }

    /// The gradient of [`Regions::max`].
    fn spread_to(&self, grad: Value, argmax: Value) -> Value {
        self.require_output(grad);
        let (shape, pixels) = (grad.shape(), self.input[2] * self.input[3]);
        require!(argmax.dtype() == I32 && argmax.shape() == shape, "expected an int32 argmax like the gradient");
        let places = [self.images.broadcast_in(&shape, &[0]), iota(I32, &shape, 1), argmax.maximum(0)];
        let zeros = full(grad.dtype().widened(), &[self.input[0], self.input[1], pixels], 0);
        let sums = zeros.scatter(&[0, 1, 2], &places, grad.widen().replace(argmax.lt(0), 0), |sum, share| sum + share);
        sums.reshape(&self.input).to(grad.dtype())
    }

    fn require_output(&self, grad: Value) {
        require_same_dtype(&[grad, self.rois]);
        let shape = self.output_shape();
        require!(grad.shape()[..] == shape, "expected a gradient of shape {}, got {}", Tuple(&shape), grad.show());
    }
}

/// The image, the set of channels, the row and the column.
const PLACES: [usize; 4] = [0, 1, 2, 3];

/// The pixels of one step. Each table is (region, bin down, bin across, tap down, tap across), and then the channels.
struct Visit {
    places: [Value; 4],
    weights: Value,
    is_read: Value,
}

impl Visit {
    fn weighed(&self, x: Value) -> Value {
        self.is_read.select(x * self.weights, 0)
    }
}

/// The regions' extents down the image, or across it.
#[derive(Clone, Copy)]
struct Side {
    /// Two columns, in pixels.
    ends: [Value; 2],
    bins: i64,
    size: i64,
}

/// The steps through each bin along one side. The tables are (region, bin), or broadcast to that.
struct Walk {
    steps: Value,
    /// Those and the ones that lie outside the image.
    count: Value,
    taps: Box<dyn Fn(Value) -> Taps>,
}

/// The pixels of one step along one side. The tables are (region, bin, tap), or broadcast to that.
struct Taps {
    pixels: Value,
    weights: Value,
    is_read: Value,
}

impl Side {
    /// The size of a bin, and each bin's number. XLA would multiply by a constant's reciprocal, and so make 21 / 7 exceed 3.
    fn divide(self, extent: Value) -> (Value, Value) {
        (extent / Number::fixed(self.bins), iota(extent.dtype(), &[1, self.bins], 1))
    }

    /// Bilinear samples, evenly spaced: `ratio` of them for a bin, or about one for a pixel.
    fn samples(self, ratio: i64, aligned: bool) -> Walk {
        let [start, end] = self.ends.map(|end| if aligned { end - 0.5 } else { end });
        let (width, bin) = self.divide(if aligned { end - start } else { (end - start).maximum(1) });
        let origin = start + bin * width;
        let (count, first, most) = if ratio > 0 {
            (Number::fixed(ratio).to(width.dtype()).broadcast(&width.shape()), origin.full_like(0), ratio)
        } else {
            // They are over half a pixel apart, so few lie in the image, however large the box is.
            let count = width.ceil();
            (count, ((-origin - 1) / width * count - 1).floor().maximum(0), 2 * self.size + 6)
        };
        let steps = (count - first).minimum(most);
        let taps = move |step: Value| {
            let sample = first + step.to(first.dtype());
            let point = origin + (sample + 0.5) * width / count;
            let is_read = sample.lt(count) & point.ge(-1) & point.le(self.size);
            let point = is_read.select(point.maximum(0).minimum(self.size - 1), 0);
            let (low, part) = (point.floor().to(I32), point - point.floor());
            let pixels = stack(&[low, (low + 1).minimum(self.size - 1)], 2);
            Taps { pixels, weights: stack(&[-part + 1, part], 2), is_read: is_read.unsqueeze(2) }
        };
        Walk { steps: steps.gt(0).select(steps, 0).to(I32), count, taps: Box::new(taps) }
    }

    /// Every pixel below `limit` that a bin touches. The box's corners are rounded, and `extra` is added to its extent.
    fn pixels(self, extra: i64, limit: i64) -> Walk {
        let [start, end] = self.ends.map(round_half_away);
        let (width, bin) = self.divide((end - start + extra).maximum(1));
        let confined = |offset: Value| (start + offset).gt(0).select((start + offset).minimum(limit), 0);
        let (first, end) = (confined((bin * width).floor()), confined(((bin + 1) * width).ceil()));
        let count = (end - first).maximum(0);
        let taps = move |step: Value| {
            let is_read = count.to(I32).gt(step).unsqueeze(2);
            let pixels = is_read.select((first.to(I32) + step).unsqueeze(2), 0);
            Taps { pixels, weights: full(count.dtype(), &[1, 1, 1], 1), is_read }
        };
        Walk { steps: count.to(I32), count, taps: Box::new(taps) }
    }
}

fn round_half_away(x: Value) -> Value {
    let is_tie = (x - x.floor()).eq(0.5);
    is_tie.select(x.lt(0).select(x.floor(), x.ceil()), x.round_half_even())
}
