//! Variances and standard deviations.

use super::{average, centred, extent, kept};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    let parameters = "Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False";
    for (name, finish) in [("var", Spread::variance as fn(Spread) -> Value), ("std", Spread::deviation)] {
        let with_mean = move |x: Value, dim: Option<Vec<i64>>, correction, keepdim| {
            require!(x.dtype().is_inexact(), "only floating point and complex dtypes have one, got {}", x.dtype());
            let dims = reduced_dims(x, dim.as_deref());
            let (spread, mean) = spread_and_mean(x.widen(), &dims, correction);
            let shaped = |result: Value| kept(dims.iter().rfold(result, |x, &dim| x.squeeze(dim)), &dims, keepdim);
            (shaped(finish(spread)).to(x.dtype().real()), shaped(mean).to(x.dtype()))
        };
        t.op(format!("{name}_mean.correction({parameters}) -> (Tensor, Tensor)"), with_mean);
        t.op(format!("{name}.correction({parameters}) -> Tensor"), move |x, dim, correction, keepdim| {
            with_mean(x, dim, correction, keepdim).0
        });
    }
}

/// The variance of numbers that were divided by `unit`. Their deviation can be in range where their variance is not.
struct Spread {
    scaled: Value,
    unit: Value,
}

impl Spread {
    fn variance(self) -> Value {
        (self.scaled * self.unit).sealed() * self.unit
    }

    fn deviation(self) -> Value {
        self.scaled.sqrt() * self.unit
    }
}

/// Both keep `dims` with size 1. The CPU has float64's range for its sums; here each slice is scaled to near 1.
fn spread_and_mean(x: Value, dims: &[usize], correction: Option<Number>) -> (Spread, Value) {
    let count = extent(x, dims) as f64;
    let freedom = correction.unwrap_or_else(|| Number::fixed(1)).map(move |correction| (count - correction).max(0.0));
    let [unit, reciprocal] = power_of_two_near(x.abs().max(dims).keep(dims));
    let of_part = |part: Value| {
        let (squares, mean) = squares_and_mean((part * reciprocal).sealed(), dims);
        (squares, mean.sealed() * unit)
    };
    let (mut squares, mut mean) = of_part(x.real());
    if x.dtype().is_complex() {
        let imaginary = of_part(x.imag());
        (squares, mean) = (squares + imaginary.0, mean.with_imag(imaginary.1));
    }
    (Spread { scaled: (squares / freedom).sealed(), unit }, mean)
}

/// The sum of the squared deviations of real numbers, and their mean.
fn squares_and_mean(x: Value, dims: &[usize]) -> (Value, Value) {
    let (mean, deviations) = centred(x, dims);
    // The second centring takes out the first one's rounding, which a long enough slice multiplies into view.
    let error = average(deviations, dims);
    let squares = ((deviations - error) * (deviations - error)).sum(dims).keep(dims);
    // Subtracting a number that is within the spread rounds every element the same way, which a plain sum does not.
    let is_offset = (mean * mean * extent(x, dims)).gt(squares);
    (squares, is_offset.select(mean, average(x, dims)))
}

/// A power of two near `size`, and its reciprocal. Both are normal in float32, whose bits a TPU can show.
fn power_of_two_near(size: Value) -> [Value; 2] {
    const DIGITS: i32 = 23;
    const BIAS: i32 = 127;
    let exponent = (size.to(F32).bitcast(I32) >> DIGITS).maximum(1).minimum(2 * BIAS - 1);
    [exponent, -exponent + 2 * BIAS].map(|exponent| (exponent << DIGITS).bitcast(F32).to(size.dtype()))
}
