//! Vector norms.

use super::{extent, over};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    let parameters = "Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None";
    t.op(format!("linalg_vector_norm({parameters}) -> Tensor"), norm);
    t.op(
        format!("linalg__powsum({parameters}) -> Tensor"),
        |x, order: Number, dim: Option<Vec<i64>>, keepdim, dtype| {
            measured(x, order, dtype, |x| over(x, dim.as_deref(), keepdim, |dims| powers(x, order).sum(dims)))
        },
    );

    let parameters = "Tensor self, Scalar? p, int[1] dim, bool keepdim";
    let euclidean_by_default =
        |x, p: Option<Number>, dim, keepdim, dtype| norm(x, p.unwrap_or_else(|| Number::fixed(2)), dim, keepdim, dtype);
    t.op(format!("norm.ScalarOpt_dim_dtype({parameters}, *, ScalarType dtype) -> Tensor"), euclidean_by_default);
    t.op(format!("norm.ScalarOpt_dim({parameters}=False) -> Tensor"), move |x, p, dim, keepdim| {
        euclidean_by_default(x, p, dim, keepdim, None)
    });
}

fn norm(x: Value, order: Number, dim: Option<Vec<i64>>, keepdim: bool, dtype: Option<DType>) -> Value {
    let norm = |x: Value, dims: &[usize]| {
        require!(
            extent(x, dims) > 0 || order.test(|order| (0.0..f64::INFINITY).contains(&order)),
            "cannot compute the {order} norm on an empty dimension because the operation does not have an identity"
        );
        vector_norm(x, order, dims)
    };
    measured(x, order, dtype, |x| over(x, dim.as_deref(), keepdim, |dims| norm(x, dims)))
}

/// Computes a real `measure` of `x`, which `dtype` may only widen.
fn measured(x: Value, order: Number, dtype: Option<DType>, measure: impl FnOnce(Value) -> Value) -> Value {
    let (from, to) = (x.dtype(), dtype.unwrap_or(x.dtype()));
    require!(order.category() != Category::Complex, "Expected a non-complex scalar as the order, got {order}");
    require!(from.is_inexact(), "Expected a floating point or complex tensor as input, got {from}");
    require!(from.category() == to.category(), "dtype should be real for real inputs and complex for complex ones");
    require!(from.promote(to).or_reject() == to, "the input's dtype {from} does not convert to {to} without narrowing");
    measure(x.to(to).widen()).to(to.real())
}

/// The `order`-norm over `dims`.
pub fn vector_norm(x: Value, order: Number, dims: &[usize]) -> Value {
    if order.is(0.0) {
        x.ne(0).to(x.dtype().real()).sum(dims)
    } else if order.is(1.0) || extent(x, dims) == 1 {
        x.abs().sum(dims)
    } else if order.is(2.0) {
        magnitude(x, dims)
    } else if order.is(f64::INFINITY) {
        x.abs().fold(dims, 0, Value::maximum)
    } else if order.is(f64::NEG_INFINITY) {
        x.abs().min(dims)
    } else if order.test(|order| order > 1.0) {
        // Such a power leaves the range long before the norm does.
        let peak = x.abs().max(dims);
        let unit = (peak.gt(0) & peak.is_finite()).select(peak.minimum(f32::MIN_POSITIVE.recip() as f64), 1);
        (x.abs() / unit.keep(dims)).sealed().pow(order).sum(dims).pow(order.map(f64::recip)) * unit
    } else {
        powers(x, order).sum(dims).pow(order.map(f64::recip))
    }
}

/// The Euclidean norm over `dims`.
pub fn magnitude(x: Value, dims: &[usize]) -> Value {
    let sum = squares(x).sum(dims);
    if sum.dtype() != F32 {
        return sum.sqrt();
    }
    // Squares below 1e-38 are flushed to zero, where the CPU still has digits of them. A second sum of magnified
    // elements serves where that could show. Unlike a scale taken from the data, it does not wait for a first pass.
    let factor = 2f64.powi(64);
    let magnified = squares((x * factor).sealed()).sum(dims);
    sum.lt(factor.recip()).select(magnified.sqrt() * factor.recip(), sum.sqrt())
}

fn squares(x: Value) -> Value {
    if x.dtype().is_complex() { squares(x.real()) + squares(x.imag()) } else { x * x }
}

fn powers(x: Value, order: Number) -> Value {
    if order.is(2.0) { squares(x) } else { x.abs().pow(order) }
}
