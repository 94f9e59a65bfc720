//! Powers.

use std::f64::consts::LN_2;

use super::complex::{self, by_kind, mirrored};
use super::*;

pub fn register(t: &mut Table) {
    t.pointwise("pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor", pow);
    t.pointwise("pow.Scalar(Scalar self, Tensor exponent) -> Tensor", pow).layout(Layout::Contiguous);
    t.pointwise("pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor", pow_number);
    function(t, "sqrt", sqrt);
    function(t, "rsqrt", |x| mirrored(x, Value::rsqrt));
    function(t, "exp2", |x| exp2(x).sealed());
}

fn sqrt(x: Value) -> Value {
    by_kind(x, Value::sqrt, complex::sqrt)
}

pub fn exp2(x: Value) -> Value {
    if x.dtype().is_complex() { (x.real() * LN_2).with_imag(x.imag() * LN_2).exp() } else { x.full_like(2).pow(x) }
}

fn pow(base: Operand, exponent: Operand) -> Value {
    promoted([base, exponent], |[base, exponent]| raised(base, exponent))
}

/// The exponents that models use have programs of their own: a general power is over 30 times slower than a product.
fn pow_number(base: Value, exponent: Number) -> Value {
    promoted([Operand::from(base), exponent.into()], |[x, power]| {
        let is_valid = x.dtype().is_inexact() || exponent.test(|exponent| exponent >= 0.0);
        require!(is_valid, "Integers to negative integer powers are not allowed.");
        let special = |[exponent]: [Scalar; 1]| {
            [2.0, 3.0, 0.5, -0.5, 1.0, -1.0, -2.0].into_iter().find(|&n| exponent.real() == n && exponent.imag() == 0.0)
        };
        match Number::observe([exponent], special) {
            Some(1.0) => x,
            Some(2.0) => x * x,
            Some(3.0) => x * x * x,
            Some(0.5) => sqrt(x),
            Some(-0.5) => mirrored(x, Value::rsqrt),
            Some(-1.0) => (1.0 / x).sealed(),
            Some(-2.0) => (1.0 / (x * x)).sealed(),
            _ => raised(x, power),
        }
    })
}

fn raised(base: Value, exponent: Value) -> Value {
    match base.dtype().category() {
        Category::Bool => base | !exponent,
        Category::Int => by_squaring(base, exponent),
        // XLA has the powers of zero only for a real exponent.
        Category::Complex => base.pow(exponent).replace(base.eq(0) & exponent.real().gt(0), 0).sealed(),
        _ => base.pow(exponent).sealed(),
    }
}

/// XLA's integer power reads only the low six bits of the exponent.
fn by_squaring(base: Value, exponent: Value) -> Value {
    let shape = broadcast_shapes(&base.shape(), &exponent.shape());
    // A negative power is 0, but for the bases 1 and -1, where only its parity counts.
    let is_negative = exponent.lt(0);
    let start = [base.full_like(1), base, exponent.replace(is_negative, exponent & 1)].map(|x| x.broadcast(&shape));
    let step = |state: &[Value]| {
        let (product, square, bits) = (state[0], state[1], state[2]);
        vec![product.replace((bits & 1).ne(0), product * square), square * square, bits >> 1]
    };
    let product = hlo::while_loop(&start, |state| state[2].any(&state[2].dims()), step)[0];
    product.replace(is_negative & base.abs().ne(1), 0)
}
