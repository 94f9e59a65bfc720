//! The error function and the normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, FRAC_PI_2, SQRT_2, TAU};

use super::approximation::{integral, interpolated};
use super::*;

pub fn register(t: &mut Table) {
    real_function(t, "erf", "self", Value::erf);
    real_function(t, "erfc", "self", Value::erfc);
    real_function(t, "erfinv", "self", inverse);
    real_function(t, "special_erfcx", "self", |x| {
        let tail = scaled_tail(x.abs());
        x.lt(0).select(2.0 * (x * x).exp() - tail, tail)
    });
    real_function(t, "special_log_ndtr", "self", |x| {
        x.lt(-1).select(lower_tail(x).0, (-0.5 * (x * FRAC_1_SQRT_2).erfc()).log1p())
    });
    real_function(t, "special_ndtri", "self", quantile);
}

/// XLA's own goes through `log1p(-x²)`, and loses up to six digits toward ±1. One of Newton's steps brings them back.
fn inverse(x: Value) -> Value {
    let (rough, size) = (x.erfinv(), x.abs());
    let y = rough.abs();
    let refined = y + (y.erfc() - (1.0 - size)) * (y * y).exp() / FRAC_2_SQRT_PI;
    rough.replace(size.gt(0.5) & size.lt(1), refined.replace(x.lt(0), -refined))
}

/// `exp(x²) erfc(x)` for `x` ≥ 0. It falls as `1 / x`, and what remains is smooth all the way to infinity.
fn scaled_tail(x: Value) -> Value {
    const MIDDLE: f64 = 3.0;
    let remainder = interpolated(MIDDLE / (x + MIDDLE), |nearness| {
        let x = MIDDLE / nearness - MIDDLE;
        (x + 0.5) * FRAC_2_SQRT_PI * integral(|t| (-t * (t + 2.0 * x)).exp())
    });
    remainder / (x + 0.5)
}

/// For `x` ≤ 0, the logarithm of the normal distribution function, and the reciprocal of that logarithm's slope.
fn lower_tail(x: Value) -> (Value, Value) {
    let scaled = scaled_tail(x * -FRAC_1_SQRT_2);
    ((0.5 * scaled).log() - 0.5 * x * x, scaled * FRAC_PI_2.sqrt())
}

fn quantile(p: Value) -> Value {
    // `2p - 1` rounds a small `p` away, so the tails take Newton's steps from their asymptote instead.
    let tail = p.minimum(1.0 - p);
    let depth = -2.0 * tail.log();
    let newton = |_, x: &[Value]| {
        let (log, run) = lower_tail(x[0]);
        vec![x[0] - (log + 0.5 * depth) * run]
    };
    let far = hlo::repeat(4, &[-(depth - (depth * TAU).log()).sqrt()], newton)[0].replace(tail.eq(0), -INFINITY);
    tail.lt(0.05).select(far.replace(p.gt(0.5), -far), inverse(2.0 * p - 1) * SQRT_2)
}
