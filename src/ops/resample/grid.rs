//! Sampling an image or a volume at the points of a grid, whose coordinates run from -1 to 1.

use super::filters::{Filter, SHARP_CUBIC};
use crate::ops::prelude::*;

const OPTIONS: &str = "Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners";

pub fn register(t: &mut Table) {
    for n in [2, 3] {
        t.op(
            format!("grid_sampler_{n}d({OPTIONS}) -> Tensor"),
            move |x: Value, grid: Value, mode, padding, corners| {
                let samples = Taps::new(x, grid, n, mode, padding, corners).sample(x);
                samples.transpose().reshape(&output_shape(x, grid)).to(x.dtype())
            },
        );
        t.op(
            format!(
                "grid_sampler_{n}d_backward(Tensor grad_output, {OPTIONS}, bool[2] output_mask) -> (Tensor, Tensor)"
            ),
            move |grad, x, grid, mode, padding, corners, wanted: Vec<bool>| {
                let (of_input, of_grid) = backward(grad, x, grid, &Taps::new(x, grid, n, mode, padding, corners));
                (wanted.first().is_some_and(|&on| on).then_some(of_input), of_grid)
            },
        );
    }
}

fn output_shape(x: Value, grid: Value) -> Vec<i64> {
    [&x.shape()[..2], &grid.shape()[1..grid.rank() - 1]].concat()
}

fn backward(grad: Value, x: Value, grid: Value, taps: &Taps) -> (Value, Value) {
    require_same_dtype(&[grad, x]);
    let shape = output_shape(x, grid);
    require!(grad.shape()[..] == shape, "expected grad_output of shape {}, got {}", Tuple(&shape), grad.show());
    let grad = grad.widen().reshape(&[x.size(0), x.size(1), taps.shape[1]]).transpose();
    let (of_input, mut of_grid) = taps.backward(x, grad);
    of_grid.reverse();
    (of_input.to(x.dtype()), stack(&of_grid, 2).reshape(&grid.shape()).to(x.dtype()))
}

/// The pixels around each point.
pub struct Taps {
    axes: Vec<Axis>,
    /// The batch, the points, then the taps along each axis. Values have the channels after these.
    shape: Shape,
}

impl Taps {
    fn new(x: Value, grid: Value, spatial: usize, mode: i64, padding: i64, align_corners: bool) -> Self {
        require_float(x);
        require_same_dtype(&[x, grid]);
        let (rank, shapes) = (spatial + 2, format!("input of shape {} and grid of shape {}", x.show(), grid.show()));
        require!(x.rank() == rank && grid.rank() == rank, "expected {rank}D input and grid, got {shapes}");
        require!(x.size(0) == grid.size(0), "expected grid and input to have same batch size, got {shapes}");
        require!(
            grid.size(rank - 1) == spatial as i64,
            "expected grid to have size {spatial} in last dimension, got {shapes}"
        );
        require!(!x.shape()[2..].contains(&0), "expected input to have non-empty spatial dimensions, got {shapes}");
        // The numbers are ATen's.
        let filter = [Some(Filter::Triangle), None, Some(SHARP_CUBIC)].get(mode as usize).copied();
        let border = [Border::Zeros, Border::Nearest, Border::Mirror].get(padding as usize).copied();
        let Some((filter, border)) = filter.zip(border) else {
            reject!(InvalidArgument, "unknown interpolation_mode {mode} or padding_mode {padding}")
        };

        let points = grid.shape()[1..rank - 1].iter().product();
        let grid = grid.widen().reshape(&[x.size(0), points, spatial as i64]);
        // A point lists its coordinates from the last dimension to the first.
        let axis = |at: usize| {
            let line = Line { size: x.size(at + 2), border, align_corners };
            line.taps(grid.narrow(2, (spatial - 1 - at) as i64, 1), filter)
        };
        Self::along((0..spatial).map(axis).collect())
    }

    /// For linear samples of `x`, with zeros beyond it. `points` has (batch, points, 1) pixel coordinates for each axis.
    pub fn linear(x: Value, points: &[Value]) -> Self {
        let axis = |(at, point): (usize, &Value)| {
            let line = Line { size: x.size(at + 2), border: Border::Zeros, align_corners: true };
            // An infinite point would have NaN for weights.
            line.around(point.maximum(-2).minimum(line.size + 1), 1.0, Some(Filter::Triangle))
        };
        Self::along(points.iter().enumerate().map(axis).collect())
    }

    fn along(axes: Vec<Axis>) -> Self {
        let taps = axes.iter().map(|axis| axis.pixels.size(2));
        Self { shape: axes[0].pixels.shape().into_iter().take(2).chain(taps).collect(), axes }
    }

    /// The samples, as (batch, points, channels), widened.
    pub fn sample(&self, x: Value) -> Value {
        (self.read(x) * self.weights(None)).sum(&self.dims())
    }

    /// From the samples' gradient, that of `x` and that of the points along each axis.
    pub fn backward(&self, x: Value, grad: Value) -> (Value, Vec<Value>) {
        let grad = grad.keep(&self.dims());
        let shares = (grad * self.weights(None)).replace(self.is_outside(), 0);
        let (dims, positions) = self.addresses();
        let of_input = x.widen().full_like(0).scatter(&dims, &positions, shares, |sum, share| sum + share);

        let pulls = (self.read(x) * grad).sum(&[self.shape.len()]).keep(&[self.shape.len()]);
        let along = |axis| (pulls * self.weights(Some(axis))).sum(&pulls.dims()[2..]);
        (of_input, (0..self.axes.len()).map(along).collect())
    }

    fn dims(&self) -> Vec<usize> {
        (2..self.shape.len()).collect()
    }

    /// One table from each axis, broadcast over all the taps.
    fn each(&self, table: impl Fn(usize, &Axis) -> Value) -> impl Iterator<Item = Value> {
        self.axes.iter().enumerate().map(move |(at, axis)| table(at, axis).broadcast_in(&self.shape, &[0, 1, at + 2]))
    }

    /// The weight of each tap, or its derivative along one axis.
    fn weights(&self, derived: Option<usize>) -> Value {
        let factors = self.each(|at, axis| if derived == Some(at) { axis.slopes } else { axis.weights });
        factors.reduce(|a, b| a * b).expect("there are axes").unsqueeze(self.shape.len())
    }

    fn is_outside(&self) -> Value {
        self.each(|_, axis| axis.is_outside).reduce(|a, b| a | b).expect("there are axes").unsqueeze(self.shape.len())
    }

    fn addresses(&self) -> (Vec<usize>, Vec<Value>) {
        let positions = [iota(I32, &self.shape, 0)].into_iter().chain(self.each(|_, axis| axis.pixels));
        ([vec![0], self.dims()].concat(), positions.collect())
    }

    fn read(&self, x: Value) -> Value {
        let (dims, positions) = self.addresses();
        x.gather(&dims, &positions).widen().replace(self.is_outside(), 0)
    }
}

/// The taps along one dimension. Each table is (batch, points, taps), or broadcasts to that.
struct Axis {
    pixels: Value,
    is_outside: Value,
    weights: Value,
    /// The derivatives of the weights with respect to the grid.
    slopes: Value,
}

/// What lies beyond the input.
#[derive(Clone, Copy)]
enum Border {
    Zeros,
    Nearest,
    Mirror,
}

/// One dimension of the input.
struct Line {
    size: i64,
    border: Border,
    align_corners: bool,
}

impl Line {
    /// The distance from -1 to 1, in pixels, and the position of -1.
    fn span(&self) -> (f64, f64) {
        if self.align_corners { ((self.size - 1) as f64, 0.0) } else { (self.size as f64, -0.5) }
    }

    fn taps(&self, coordinate: Value, filter: Option<Filter>) -> Axis {
        let (span, origin) = self.span();
        self.around((coordinate + 1) * (span / 2.0) + origin, span / 2.0, filter)
    }

    /// The taps for a point in pixels, which moves at `rate` times the speed of its coordinate.
    fn around(&self, point: Value, rate: f64, filter: Option<Filter>) -> Axis {
        // A cubic's pixels meet the border one by one. For the other filters the point does.
        let is_cubic = filter == Some(SHARP_CUBIC);
        let (point, direction) = if is_cubic { (point, point.full_like(1)) } else { self.confine(point) };
        let (pixels, weights, slopes) = match filter {
            None => (point.round_half_even(), point.full_like(1), point.full_like(0)),
            Some(filter) => {
                let floor = point.floor();
                let steps = filter.steps(floor);
                let offsets = point - floor - steps;
                (floor + steps, filter.weight(offsets), filter.slope(offsets, steps.gt(0)) * direction * rate)
            }
        };
        let pixels = if is_cubic { self.confine(pixels).0 } else { pixels };
        let is_outside = !(pixels.ge(0) & pixels.lt(self.size));
        Axis { pixels: pixels.replace(is_outside, 0).to(I32), is_outside, weights, slopes }
    }

    /// The point that the border puts in the place of this one, and its derivative.
    fn confine(&self, point: Value) -> (Value, Value) {
        let (span, origin) = self.span();
        let (point, direction) = match self.border {
            Border::Zeros => return (point, point.full_like(1)),
            Border::Mirror if span > 0.0 => {
                let phase = (point - origin).abs() % (2.0 * span);
                let is_flipped = phase.gt(span) ^ point.lt(origin);
                (phase.minimum(2.0 * span - phase) + origin, point.full_like(1).replace(is_flipped, -1))
            }
            _ => (point, point.full_like(1)),
        };
        let last = self.size - 1;
        (point.gt(0).select(point.minimum(last), 0), (point.gt(0) & point.lt(last)).select(direction, 0))
    }
}
