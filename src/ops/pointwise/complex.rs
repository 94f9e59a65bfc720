//! Complex functions where XLA's own go wrong: on branch cuts, next to zeros and poles, and at infinity.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::floats::{copysign, signbit};
use super::*;

const INF: f64 = f64::INFINITY;

pub fn by_kind(x: Value, of_real: fn(Value) -> Value, of_complex: fn(Value) -> Value) -> Value {
    if x.dtype().is_complex() { of_complex(x) } else { of_real(x) }
}

/// `f`, for which `f(conj(z))` is `conj(f(z))`. So the sign of a zero picks the side of a cut along the real axis.
pub fn mirrored(z: Value, f: impl FnOnce(Value) -> Value) -> Value {
    if !z.dtype().is_complex() {
        return f(z);
    }
    let upper = f(z.real().with_imag(z.imag().abs()));
    upper.real().with_imag(upper.imag().replace(signbit(z.imag()), -upper.imag()))
}

/// `f(iz) / i`, which takes `sinh` to `sin`, `tanh` to `tan`, `asin` to `asinh` and `atanh` to `atan`.
pub fn turned(z: Value, f: impl FnOnce(Value) -> Value) -> Value {
    let result = f(times_i(z));
    result.imag().with_imag(-result.real())
}

pub fn times_i(z: Value) -> Value {
    (-z.imag()).with_imag(z.real())
}

pub fn sqrt(z: Value) -> Value {
    mirrored(z, |z| {
        let (x, y, rough) = (z.real(), z.imag(), z.sqrt());
        let root = rough.real().replace(x.eq(INF), x).with_imag(rough.imag().replace(x.eq(-INF), INF));
        // Whatever the real part is, even NaN.
        root.replace(y.eq(INF), y.with_imag(y))
    })
}

pub fn exp(z: Value) -> Value {
    let (x, rough) = (z.real(), z.exp());
    rough.real().replace(x.eq(INF) & !z.imag().is_finite(), x).with_imag(rough.imag()).replace(x.eq(-INF), 0)
}

pub fn asin(z: Value) -> Value {
    let rough = inverse(z, Value::asin);
    rough.real().replace(z.real().eq(0), z.real()).with_imag(rough.imag())
}

pub fn acos(z: Value) -> Value {
    let rough = inverse(z, Value::acos);
    rough.real().replace(z.real().eq(0), FRAC_PI_2).with_imag(rough.imag())
}

pub fn acosh(z: Value) -> Value {
    let rough = inverse(z, Value::acosh);
    rough.real().with_imag(rough.imag().replace(z.real().eq(0) & z.imag().is_nan(), FRAC_PI_2))
}

/// XLA's `f`, which beside a NaN makes up a number from a huge part.
fn inverse(z: Value, f: fn(Value) -> Value) -> Value {
    let (x, y) = (z.real(), z.imag());
    let nan = x.full_like(f64::NAN);
    mirrored(z, f).replace((x.is_nan() & y.is_finite()) | (y.is_nan() & x.is_finite()), nan.with_imag(nan))
}

pub fn expm1(z: Value) -> Value {
    let (x, y, rough) = (z.real(), z.imag(), z.expm1());
    // XLA's `cos(y) - 1` cancels next to each whole turn.
    let half = (y * 0.5).sin();
    rough.real().replace(x.abs().lt(1), x.expm1() * y.cos() - 2.0 * half * half).with_imag(rough.imag())
}

pub fn tanh(z: Value) -> Value {
    let (x, y) = (z.real(), z.imag());
    // A sum of squares, where XLA's `cosh(2x) + cos(2y)` cancels next to each pole.
    let (sinh, cos) = (x.sinh(), y.cos());
    let divisor = sinh * sinh + cos * cos;
    z.tanh().replace(x.abs().lt(1), (sinh * x.cosh() / divisor).replace(x.eq(0), x).with_imag(y.sin() * cos / divisor))
}

pub fn atanh(z: Value) -> Value {
    let (x, y, rough) = (z.real(), z.imag().abs(), z.atanh());
    // Next to a pole, XLA's squares `y` to zero.
    let real = rough.real().replace(x.abs().eq(1) & y.lt(1e-9), (LN_2 - y.log()) * 0.5);
    let imag = copysign(rough.imag(), z.imag()).replace(y.is_nan() | (x.is_nan() & y.is_finite()), f64::NAN);
    copysign(real.replace(x.eq(0), 0), x).with_imag(imag)
}
