//! Logarithms that keep every digit.
//!
//! XLA's CPU plugin takes `log1p(t)` from a rational function as far down as `t = 1 - √2`, where a float64 is off by 120
//! roundings. It builds `atanh` on that, and the complex logarithms, with the squared modulus for `1 + t`. That square
//! can also underflow. Where `1 + t` is well below 1 the plain logarithm is exact enough, so it stands in.

use super::{Value, emit};
use crate::DType::F64;
use crate::require;

/// XLA's `log1p(t)` is sound where `1 + t` is at least this.
const SOUND: f64 = 0.72;

impl Value {
    pub fn log(self) -> Value {
        let log = from_xla("log", "stablehlo.log", self);
        if self.dtype().is_complex() { mended(log, self.abs()) } else { log }
    }

    pub fn log1p(self) -> Value {
        let log = from_xla("log1p", "stablehlo.log_plus_one", self);
        match self.dtype() {
            F64 => log.replace((self + 1).lt(SOUND), (self + 1).log()),
            dtype if dtype.is_complex() => mended(log, (self + 1).abs()),
            _ => log,
        }
    }

    pub fn atanh(self) -> Value {
        if self.dtype() == F64 { (self.log1p() - (-self).log1p()) * 0.5 } else { from_xla("atanh", "chlo.atanh", self) }
    }
}

fn from_xla(function: &str, instruction: &'static str, x: Value) -> Value {
    require!(x.dtype().is_inexact(), "{function} is not defined for {}", x.dtype());
    emit(instruction, &[x], "", x.ty())
}

/// `log` is XLA's logarithm of a complex number with this modulus.
fn mended(log: Value, modulus: Value) -> Value {
    log.real().replace(modulus.lt(SOUND.sqrt()), modulus.log()).with_imag(log.imag())
}
