//! The gamma function's logarithm and its derivatives, and Hurwitz's zeta function.

use std::f64::consts::PI;

use super::approximation::factorial;
use super::*;

pub fn register(t: &mut Table) {
    real_function(t, "lgamma", "self", Value::lgamma);
    real_function(t, "digamma", "self", digamma);
    t.pointwise("polygamma(int n, Tensor self) -> Tensor", |n: i64, x: Value| {
        require!(n >= 0, "polygamma(n, x) does not support negative n, got {n}");
        let scale = factorial(n.min(200) as i32) * if n % 2 == 0 { -1.0 } else { 1.0 };
        on_reals([x], |[x]| if n == 0 { digamma(x) } else { scale * zeta(x.full_like(n as f64 + 1.0), x) })
    });
    t.pointwise("mvlgamma(Tensor self, int p) -> Tensor", |x: Value, p: i64| {
        require!(x.dtype() != Bool, "The input tensor may not be a boolean tensor");
        require!(p >= 1, "p has to be greater than or equal to 1, got {p}");
        on_reals([x], |[x]| {
            let terms = (x.unsqueeze(x.rank()) - iota(x.dtype(), &[p], 0) * 0.5).lgamma();
            terms.sum(&[x.rank()]) + p as f64 * (p - 1) as f64 * PI.ln() / 4.0
        })
    });
    binary(t, "special_zeta", |s, q| on_reals([s, q], |[s, q]| zeta(s, q)));
}

fn digamma(x: Value) -> Value {
    x.digamma().replace(x.eq(0), -1.0 / x)
}

/// The sum of `(q + k)^-s` over all `k` from 0.
fn zeta(s: Value, q: Value) -> Value {
    let shape = broadcast_shapes(&s.shape(), &q.shape());
    // XLA's sum is right only for a positive `q`. The terms below zero are the difference of two such sums, mirrored.
    let (is_positive, right, left) = (q.gt(0), q - q.floor(), q.ceil() - q);
    let starts = [is_positive.select(q, right + 1), left + 1, 1.0 - q].map(|start| start.broadcast(&shape));
    // Its series overflows for a huge `s`, where only the first term counts.
    let sums = s.gt(1100).select(stack(&starts, 0).pow(-s), s.hurwitz_zeta(stack(&starts, 0)));
    // For an odd `s` the terms on the two sides of zero cancel when they are about as far from it.
    let (sign, excess, mirrored) = (s.full_like(-1).pow(s), left + left - 1, left.pow(-s));
    let cancelled = mirrored * (s * (excess / right).log1p()).expm1();
    let nearest = (right.pow(-s) + mirrored * sign).replace(sign.lt(0) & (excess * s).abs().lt(1), cancelled);
    let sum = is_positive.select(sums.at(0, 0), nearest + (sums.at(0, 0) + (sums.at(0, 1) - sums.at(0, 2)) * sign));
    sum.replace(q.le(0) & q.eq(q.floor()), INFINITY).replace(s.lt(1), NAN).replace(s.eq(1), INFINITY)
}
