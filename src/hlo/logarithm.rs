//! Logarithms that keep every digit of a float64.
//!
//! XLA's CPU plugin takes `log1p(t)` from a rational function as far down as `t = 1 - √2`, where it is off by 120
//! roundings, and builds `atanh` and the complex logarithms on that. Over that stretch `1 + t` loses nothing that
//! matters, so the plain logarithm stands in.

use super::{Value, emit};
use crate::DType::{C128, F64};
use crate::require;

/// The ends of that stretch, as `1 + t`.
const POOR: [f64; 2] = [0.5, 0.75];

impl Value {
    pub fn log(self) -> Value {
        let log = from_xla("log", "stablehlo.log", self);
        if self.dtype() == C128 { with_sound_size(log, self.real(), self.imag()) } else { log }
    }

    pub fn log1p(self) -> Value {
        let log = from_xla("log1p", "stablehlo.log_plus_one", self);
        match self.dtype() {
            F64 => log.replace(is_poor(self + 1), (self + 1).log()),
            C128 => with_sound_size(log, self.real() + 1, self.imag()),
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

fn is_poor(argument: Value) -> Value {
    argument.gt(POOR[0]) & argument.lt(POOR[1])
}

/// `log` is XLA's logarithm of the number with these parts.
fn with_sound_size(log: Value, real: Value, imag: Value) -> Value {
    let square = real * real + imag * imag;
    log.real().replace(is_poor(square), square.log() * 0.5).with_imag(log.imag())
}
