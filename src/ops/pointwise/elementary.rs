//! Exponentials, logarithms, trigonometry, and the parts of complex numbers.

use std::f64::consts::{LN_2, PI};

use super::complex::{self, by_kind, times_i, turned};
use super::floats::signbit;
use super::power::exp2;
use super::*;

pub fn register(t: &mut Table) {
    function(t, "exp", |x| by_kind(x, Value::exp, complex::exp).sealed());
    function(t, "expm1", |x| by_kind(x, Value::expm1, complex::expm1));
    function(t, "log", Value::log);
    function(t, "log1p", Value::log1p);
    function(t, "log2", |x| logarithm(x, 2.0));
    function(t, "log10", |x| logarithm(x, 10.0));
    binary(t, "logaddexp", |a, b| log_of_sum(a, b, |gap| gap.exp().log1p()));
    binary(t, "logaddexp2", |a, b| log_of_sum(a, b, |gap| exp2(gap).log1p() / LN_2));

    function(t, "sin", sin);
    function(t, "cos", |x| by_kind(x, Value::cos, |z| cosh(times_i(z))));
    function(t, "tan", |x| by_kind(x, Value::tan, |z| turned(z, complex::tanh)));
    function(t, "asin", |x| by_kind(x, Value::asin, complex::asin));
    function(t, "acos", |x| by_kind(x, Value::acos, complex::acos));
    function(t, "atan", |x| by_kind(x, Value::atan, |z| turned(z, complex::atanh)));
    function(t, "sinh", sinh);
    function(t, "cosh", cosh);
    function(t, "tanh", |x| by_kind(x, Value::tanh, complex::tanh));
    function(t, "asinh", |x| by_kind(x, Value::asinh, |z| turned(z, complex::asin)));
    function(t, "acosh", |x| by_kind(x, Value::acosh, complex::acosh));
    function(t, "atanh", |x| by_kind(x, Value::atanh, complex::atanh));
    function(t, "sinc", |x| (sin(x * PI) / (x * PI)).replace(x.eq(0), 1));
    binary(t, "atan2", |y, x| floating([y, x], |[y, x]| y.atan2(x)));
    binary(t, "hypot", |a, b| on_floats([a, b], |[a, b]| a.hypot(b)));

    unary(t, "_conj_physical", Value::conj);
    unary(t, "conj_physical", Value::conj);
    function(t, "angle", |x| {
        if x.dtype().is_complex() {
            x.imag().atan2(x.real())
        } else {
            x.replace(!x.is_nan(), signbit(x).to(x.dtype()) * PI)
        }
    });
    t.pointwise("complex(Tensor real, Tensor imag) -> Tensor", |real: Value, imag: Value| {
        require_parts(real, imag);
        real.with_imag(imag)
    });
    t.pointwise("polar(Tensor abs, Tensor angle) -> Tensor", |length: Value, angle: Value| {
        require_parts(length, angle);
        (length * angle.cos()).with_imag(length * angle.sin())
    });
}

fn sin(x: Value) -> Value {
    by_kind(x, Value::sin, |z| {
        // C leaves the sign of this infinity open, and the CPU's is positive.
        let rough = turned(z, sinh);
        rough.real().with_imag(rough.imag().replace(!z.real().is_finite(), rough.imag().abs()))
    })
}

fn sinh(x: Value) -> Value {
    let of_complex = |z: Value| {
        let (x, y) = (z.real(), z.imag());
        let real = sinh_times(x, y.cos()).replace((x.eq(0) | x.abs().eq(f64::INFINITY)) & !y.is_finite(), x.abs());
        real.with_imag(cosh_times(x, y.sin()).replace(y.eq(0), y))
    };
    by_kind(x, |x| sinh_times(x, constant(x.dtype(), 1)), of_complex)
}

fn cosh(x: Value) -> Value {
    let of_complex = |z: Value| {
        let (x, y) = (z.real(), z.imag());
        let real = cosh_times(x, y.cos()).replace(x.abs().eq(f64::INFINITY) & !y.is_finite(), f64::INFINITY);
        real.with_imag(sinh_times(x, y.sin()).replace((x.eq(0) & !y.is_finite()) | (y.eq(0) & x.is_nan()), 0))
    };
    by_kind(x, |x| cosh_times(x, constant(x.dtype(), 1)), of_complex)
}

fn sinh_times(x: Value, factor: Value) -> Value {
    hyperbolic(x, x.sinh() * factor, signbit(x).select(-factor, factor))
}

fn cosh_times(x: Value, factor: Value) -> Value {
    hyperbolic(x, x.cosh() * factor, factor)
}

/// `near`, but `factor * exp(|x|) / 2` for a large `x`, where XLA's loses a digit and overflows too soon.
fn hyperbolic(x: Value, near: Value, factor: Value) -> Value {
    let root = (x.abs() / 2).exp();
    let far = (root / 2 * factor * root).replace(factor.eq(0), factor);
    near.replace(x.abs().gt(if x.dtype() == F64 { 19 } else { 9 }), far)
}

/// Exact at the powers of `base`, since programs take the floor or the ceiling of it.
fn logarithm(x: Value, base: f64) -> Value {
    let scale = 1.0 / base.ln();
    if x.dtype().is_complex() {
        return (x.log().real() * scale).with_imag(x.log().imag() * scale);
    }
    let log = x.log() * scale;
    let whole = log.round_half_even();
    log.replace(x.full_like(base).pow(whole).eq(x), whole)
}

/// The greater operand, plus a `correction` for how far below it the other lies.
fn log_of_sum(a: Operand, b: Operand, correction: fn(Value) -> Value) -> Value {
    promoted([a, b], |[a, b]| {
        require!(a.dtype().is_inexact(), "expected floating-point or complex tensors, got {}", a.dtype());
        let is_ascending = a.real().lt(b.real());
        let (low, high) = (is_ascending.select(a, b), is_ascending.select(b, a));
        // Equal infinities have no difference.
        high + correction((low - high).replace(a.eq(b), 0))
    })
}

fn require_parts(a: Value, b: Value) {
    let (a, b) = (a.dtype(), b.dtype());
    let are_parts = [a, b].iter().all(|dtype| matches!(dtype, F16 | F32 | F64));
    require!(are_parts, "Expected both inputs to be Half, Float or Double tensors but got {a} and {b}");
    require!(a == b, "Expected object of scalar type {a} but got scalar type {b} for second argument");
    if a == F16 {
        reject!(Unsupported, "there is no complex32")
    }
}
