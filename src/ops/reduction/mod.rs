//! Ops that reduce dimensions to one element each, and the statistics that other families build on.

mod extrema;
mod norm;
mod sum;
mod truth;
mod variance;

pub use extrema::{End, require_elements};
pub use norm::{magnitude, vector_norm};
pub use sum::accumulated;
pub use truth::count_true;

use super::prelude::*;

pub fn register(t: &mut Table) {
    extrema::register(t);
    norm::register(t);
    sum::register(t);
    truth::register(t);
    variance::register(t);
}

/// How many elements a reduction over `dims` takes for each of its results.
pub fn extent(x: Value, dims: &[usize]) -> i64 {
    dims.iter().map(|&dim| x.size(dim)).product()
}

/// The mean over `dims`, which stay with size 1.
pub fn average(x: Value, dims: &[usize]) -> Value {
    x.sum(dims).keep(dims) / extent(x, dims)
}

/// The [`average`] of real numbers, and how far each is from it. Both are exact if the numbers are all equal.
///
/// A small spread of large numbers would drown in a sum's rounding error, so they are measured from the first of them.
/// If that is an outlier it would round the others away instead, so the middle and the last one have to be near it.
pub fn centred(x: Value, dims: &[usize]) -> (Value, Value) {
    if x.numel() == 0 {
        return (average(x, dims), x);
    }
    let [first, middle, last] =
        [0, 1, 2].map(|halves| dims.iter().fold(x, |x, &dim| x.narrow(dim, (x.size(dim) - 1) * halves / 2, 1)));
    // False for an infinity, which less itself would be NaN.
    let is_near = |other: Value| (other - first).abs().lt(first.abs() * 0.5);
    let origin = (is_near(middle) & is_near(last)).select(first, 0);
    let shift = average(x - origin, dims);
    (origin + shift, x - origin - shift)
}

/// Applies a reduction to the dimensions that ATen's `dim` and `keepdim` arguments describe.
fn over(x: Value, dim: Option<&[i64]>, keepdim: bool, reduce: impl FnOnce(&[usize]) -> Value) -> Value {
    let dims = reduced_dims(x, dim);
    kept(reduce(&dims), &dims, keepdim)
}

fn kept(reduced: Value, dims: &[usize], keepdim: bool) -> Value {
    if keepdim { reduced.keep(dims) } else { reduced }
}
