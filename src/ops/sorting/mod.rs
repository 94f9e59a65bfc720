//! Ops that rest on the order of elements. NaN sorts after every number, and equal elements keep their order.

mod histogram;
mod search;
mod sort;
mod unique;

use super::prelude::*;

pub fn register(t: &mut Table) {
    histogram::register(t);
    search::register(t);
    sort::register(t);
    unique::register(t);
}

fn precedes(a: Value, b: Value) -> Value {
    if a.dtype().is_float() { !(a.ge(b) | a.is_nan()) } else { a.lt(b) }
}

fn positions(x: Value, dim: usize) -> Value {
    iota(index_dtype(x.size(dim)), &x.shape(), dim)
}

/// The elements in order along `dim`, and the index that each came from.
pub fn sorted(x: Value, dim: usize, descending: bool) -> (Value, Value) {
    require!(!x.dtype().is_complex(), "does not support complex dtypes, which have no order");
    let less = |a: &[Value], b: &[Value]| if descending { precedes(b[0], a[0]) } else { precedes(a[0], b[0]) };
    let results = hlo::sort(&[x.widen(), positions(x, dim)], dim, less);
    (results[0].to(x.dtype()), results[1])
}
