//! XLA's approximations of functions, mended where they go wrong.

use super::Value;
use super::elementwise::{float, inexact};
use crate::DType::{F32, F64};

/// XLA's `log1p(t)` is sound where `1 + t` is at least this, and below it the plain logarithm is.
///
/// The CPU plugin uses a rational function as far down as `t = 1 - √2`, where a float64 is off by 120 roundings. It builds
/// `atanh` on that, and the complex logarithms, with the squared modulus for `1 + t`. That square can also underflow.
const SOUND: f64 = 0.72;

impl Value {
    pub fn log(self) -> Value {
        let log = self.unary("log", "stablehlo.log", inexact);
        if self.dtype().is_complex() { mended(log, self.abs()) } else { log }
    }

    pub fn log1p(self) -> Value {
        let log = self.unary("log1p", "stablehlo.log_plus_one", inexact);
        match self.dtype() {
            F64 => log.replace((self + 1).lt(SOUND), (self + 1).log()),
            dtype if dtype.is_complex() => mended(log, (self + 1).abs()),
            _ => log,
        }
    }

    pub fn atanh(self) -> Value {
        if self.dtype() == F64 {
            (self.log1p() - (-self).log1p()) * 0.5
        } else {
            self.unary("atanh", "chlo.atanh", inexact)
        }
    }

    pub fn tanh(self) -> Value {
        saturated(self.unary("tanh", "stablehlo.tanh", inexact), self, 9.02)
    }

    pub fn erf(self) -> Value {
        saturated(self.unary("erf", "chlo.erf", float), self, 3.92)
    }
}

/// `y`, but exactly ±1 where `|x|` is past `limit`, as its true value rounds in float32. XLA's can stop a few roundings
/// short, and GELU multiplies what is left of `1 + y` by an `x` of any size.
fn saturated(y: Value, x: Value, limit: f64) -> Value {
    if x.dtype() == F32 { y.replace(x.gt(limit), 1).replace(x.lt(-limit), -1) } else { y }
}

/// `log` is XLA's logarithm of a complex number with this modulus.
fn mended(log: Value, modulus: Value) -> Value {
    log.real().replace(modulus.lt(SOUND.sqrt()) | modulus.eq(f64::INFINITY), modulus.log()).with_imag(log.imag())
}
