//! Resizing, one dimension at a time.
//!
//! Positions and weights are computed on the host. XLA may compute a value twice and round the two differently, and
//! at a pixel's edge the weights would then belong to other pixels than those that were read.

use super::band::{Band, Row, require_room};
use super::filters::{Filter, SHARP_CUBIC};
use crate::ops::prelude::*;

/// The host holds a row of weights for each pixel of a dimension.
const LONGEST: i64 = 1 << 24;
/// The part of a pixel that area resizing ignores.
const SLIVER: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The pixel under the corner of the new one.
    Nearest,
    /// The pixel under the centre of the new one.
    NearestExact,
    Interpolated(Filter),
    /// The filter widens as the image shrinks.
    Antialiased(Filter),
    /// OpenCV's: the mean over a new pixel's area, unless either dimension grows. Its weights are float32.
    Area {
        grows: bool,
    },
}

pub fn register(t: &mut Table) {
    for n in 1..=3 {
        let linear = ["linear1d", "bilinear2d", "trilinear3d"][n - 1];
        add(t, &format!("upsample_nearest{n}d"), n, Mode::Nearest);
        add(t, &format!("_upsample_nearest_exact{n}d"), n, Mode::NearestExact);
        add(t, &format!("upsample_{linear}"), n, Mode::Interpolated(Filter::Triangle));
    }
    add(t, "upsample_bicubic2d", 2, Mode::Interpolated(SHARP_CUBIC));
    add(t, "_upsample_bilinear2d_aa", 2, Mode::Antialiased(Filter::Triangle));
    add(t, "_upsample_bicubic2d_aa", 2, Mode::Antialiased(Filter::Cubic(-0.5)));
    add(t, "_upsample_lanczos2d_aa", 2, Mode::Antialiased(Filter::Lanczos));
    t.op(
        "_upsample_inter_area2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) \
         -> Tensor",
        |x: Value, sizes: Vec<i64>, height: Option<f64>, width: Option<f64>| {
            let mut axes = axes(&x.shape(), &sizes, false, &[height, width]);
            for (axis, scale) in axes.iter_mut().zip([height, width]) {
                let fits = scale.is_none_or(|scale| scale <= 0.0 || (axis.input as f64 * scale) as i64 == axis.output);
                require!(fits, "the output size must be floor(input size * scale), got {}", Tuple(&sizes));
                // Rounded twice, as on the CPU: its last bit picks the pixel where an old and a new edge meet.
                axis.step = 1.0 / scale.filter(|&scale| scale > 0.0).unwrap_or(axis.output as f64 / axis.input as f64);
            }
            let area = Mode::Area { grows: axes.iter().any(|axis| axis.step < 1.0) };
            forward(x, if x.shape()[2..] == sizes { Mode::Nearest } else { area }, &axes)
        },
    )
    .layout(Layout::FormatOf(&["self"]));
}

/// Adds a mode's op and its gradient. Their schemas differ in `align_corners` and in the number of scales.
fn add(t: &mut Table, name: &str, n: usize, mode: Mode) {
    macro_rules! entries {
        ($($corners:ident)?; $($scale:ident)*) => {{
            let options = concat!($(", bool ", stringify!($corners),)? $(", float? ", stringify!($scale), "=None"),*);
            let sizes = format!("SymInt[{n}] output_size");
            t.op(
                format!("{name}(Tensor self, {sizes}{options}) -> Tensor"),
                move |x: Value, sizes: Vec<i64>, $($corners: bool,)? $($scale: Option<f64>),*| {
                    forward(x, mode, &axes(&x.shape(), &sizes, false $(|| $corners)?, &[$($scale),*]))
                },
            )
            .layout(Layout::FormatOf(&["self"]));
            t.op(
                format!("{name}_backward(Tensor grad_output, {sizes}, SymInt[{}] input_size{options}) -> Tensor", n + 2),
                move |grad: Value, sizes: Vec<i64>, input: Vec<i64>, $($corners: bool,)? $($scale: Option<f64>),*| {
                    backward(grad, mode, &input, &axes(&input, &sizes, false $(|| $corners)?, &[$($scale),*]))
                },
            )
            .layout(Layout::FormatOf(&["grad_output"]));
        }};
    }
    match (n, mode.is_nearest()) {
        (1, true) => entries!(; scales),
        (2, true) => entries!(; scales_h scales_w),
        (_, true) => entries!(; scales_d scales_h scales_w),
        (1, false) => entries!(align_corners; scales),
        (2, false) => entries!(align_corners; scales_h scales_w),
        (_, false) => entries!(align_corners; scales_d scales_h scales_w),
    }
}

fn forward(x: Value, mode: Mode, axes: &[Axis]) -> Value {
    require!(x.size(1) > 0, "Non-empty {}D data tensor expected but got shape {}", x.rank(), x.show());
    match x.dtype() {
        U8 if mode.is_nearest() => {}
        U8 if axes.len() == 2 => {
            let resized =
                axes.iter().rev().filter(|axis| axis.input != axis.output || matches!(mode, Mode::Area { .. }));
            return resized.fold(x, |x, axis| axis.band(mode, F64).apply_to_bytes(x, axis.dim));
        }
        _ => require_float(x),
    }
    axes.iter().rev().fold(x.widen(), |x, axis| axis.band(mode, x.dtype()).apply(x, axis.dim)).to(x.dtype())
}

fn backward(grad: Value, mode: Mode, input: &[i64], axes: &[Axis]) -> Value {
    require_float(grad);
    let shape: Shape = input[..2].iter().copied().chain(axes.iter().map(|axis| axis.output)).collect();
    require!(grad.shape() == shape, "Expected grad_output to have the shape {}, got {}", Tuple(&shape), grad.show());
    axes.iter()
        .fold(grad.widen(), |grad, axis| axis.band(mode, grad.dtype()).transposed().apply(grad, axis.dim))
        .to(grad.dtype())
}

impl Mode {
    fn is_nearest(self) -> bool {
        matches!(self, Self::Nearest | Self::NearestExact)
    }
}

/// One dimension of a resizing.
struct Axis {
    dim: usize,
    input: i64,
    output: i64,
    align_corners: bool,
    /// How many old pixels a new one spans.
    step: f64,
}

fn axes(input: &[i64], output: &[i64], align_corners: bool, scales: &[Option<f64>]) -> Vec<Axis> {
    let (n, sizes) = (scales.len(), format!("input {} and output {}", Tuple(input), Tuple(output)));
    require!(input.len() == n + 2 && output.len() == n, "expected {} input and {n} output sizes, got {sizes}", n + 2);
    require!(input[2..].iter().chain(output).all(|&size| size > 0), "sizes should be greater than 0, got {sizes}");
    if input[2..].iter().chain(output).any(|&size| size > LONGEST) {
        reject!(Unsupported, "resizing a dimension of more than {LONGEST} elements")
    }
    let axis = |at: usize| {
        let (input, output) = (input[at + 2], output[at]);
        let step = match scales[at] {
            _ if align_corners && output == 1 => 0.0,
            _ if align_corners => (input - 1) as f64 / (output - 1) as f64,
            Some(scale) if scale > 0.0 => 1.0 / scale,
            _ => input as f64 / output as f64,
        };
        Axis { dim: at + 2, input, output, align_corners, step }
    };
    (0..n).map(axis).collect()
}

impl Axis {
    fn band(&self, mode: Mode, dtype: DType) -> Band {
        // Each step rounds as PyTorch's does.
        let single = |x: f64| f64::from(x as f32);
        let round = |x: f64| if dtype == F64 && !mode.is_nearest() { x } else { single(x) };
        let step = round(self.step);
        if matches!(mode, Mode::Antialiased(_) | Mode::Area { .. }) {
            require_room(self.output, step.min(self.input as f64) as i64);
        }
        let row = |new: i64| {
            let (corner, centre) = (round(new as f64 * step), round((new as f64 + 0.5) * step));
            let mut row = Row::default();
            let mut add = |pixel: i64, weight| row.add(pixel.clamp(0, self.input - 1), weight);
            match mode {
                _ if self.repeats(mode) => add(new / (self.output / self.input), 1.0),
                Mode::Nearest => add(corner as i64, 1.0),
                Mode::NearestExact => add(centre as i64, 1.0),
                Mode::Interpolated(filter) => {
                    let point = if self.align_corners { corner } else { round(centre - 0.5) };
                    let point = if filter == Filter::Triangle { point.max(0.0) } else { point };
                    let floor = point.floor().min(self.input as f64 + 1.0);
                    let fraction = (point - floor).min(1.0);
                    let taps = 1 - filter.radius()..=filter.radius();
                    taps.for_each(|tap| add(floor as i64 + tap, filter.at(fraction - tap as f64)));
                }
                Mode::Antialiased(filter) => {
                    let stretch = step.max(1.0);
                    let reach = round(filter.radius() as f64 * stretch);
                    let [first, end] = [-reach, reach].map(|side| (round(centre + side) + 0.5) as i64);
                    let pixels = first.max(0)..end.min(self.input);
                    let weight = |pixel: i64| filter.at((pixel as f64 - centre + 0.5) / stretch);
                    let total: f64 = pixels.clone().map(weight).sum();
                    pixels.for_each(|pixel| add(pixel, weight(pixel) / if total == 0.0 { 1.0 } else { total }));
                }
                Mode::Area { grows: true } => {
                    let pixel = (new as f64 * self.step).floor();
                    let beyond = single((new + 1) as f64 - (pixel + 1.0) / self.step).max(0.0).fract();
                    add(pixel as i64, single(1.0 - beyond));
                    add(pixel as i64 + 1, beyond);
                }
                Mode::Area { grows: false } => {
                    let start = new as f64 * self.step;
                    let end = (start + self.step).min(self.input as f64);
                    let overlap = |pixel: i64| end.min(pixel as f64 + 1.0) - start.max(pixel as f64);
                    let pixels = (start as i64..end.ceil() as i64).filter(|&pixel| overlap(pixel) > SLIVER);
                    pixels.for_each(|pixel| add(pixel, single(overlap(pixel) / (end - start))));
                }
            }
            row
        };
        Band { rows: (0..self.output).map(row).collect(), columns: self.input }
    }

    /// Whether each pixel only repeats, whatever the scale says.
    fn repeats(&self, mode: Mode) -> bool {
        match mode {
            Mode::Nearest => self.output == self.input || self.output == 2 * self.input,
            Mode::NearestExact | Mode::Interpolated(Filter::Cubic(_)) | Mode::Area { .. } => {
                self.output == self.input && self.step == 1.0
            }
            _ => self.output == self.input,
        }
    }
}
