//! Ops that compute each element of their result from the same element of their broadcast operands.

mod activation;
mod arithmetic;
mod comparison;
mod complex;
mod division;
mod elementary;
mod floats;
mod logic;
mod power;
mod quantization;
mod selection;
mod special;

use super::prelude::*;

pub fn register(t: &mut Table) {
    activation::register(t);
    arithmetic::register(t);
    comparison::register(t);
    division::register(t);
    elementary::register(t);
    floats::register(t);
    logic::register(t);
    power::register(t);
    quantization::register(t);
    selection::register(t);
    special::register(t);
}

fn unary(t: &mut Table, name: &str, f: fn(Value) -> Value) {
    t.pointwise(format!("{name}(Tensor self) -> Tensor"), f);
}

/// A function of a real or complex number, which takes integers as floats.
fn function(t: &mut Table, name: &str, f: fn(Value) -> Value) {
    t.pointwise(format!("{name}(Tensor self) -> Tensor"), move |x: Value| floating([x], |[x]| f(x)));
}

fn binary(t: &mut Table, name: &str, f: fn(Operand, Operand) -> Value) {
    t.pointwise(format!("{name}(Tensor self, Tensor other) -> Tensor"), f);
}

/// The overloads `Tensor` and `Scalar` of a binary op.
fn operator(t: &mut Table, name: &str, f: fn(Operand, Operand) -> Value) {
    for other in ["Tensor", "Scalar"] {
        t.pointwise(format!("{name}.{other}(Tensor self, {other} other) -> Tensor"), f);
    }
}

/// [`promoted`], for an op that is defined on real floating-point numbers only.
fn on_floats<const N: usize>(operands: [impl Into<Operand>; N], f: impl FnOnce([Value; N]) -> Value) -> Value {
    promoted(operands, |values| {
        require_float(values[0]);
        f(values)
    })
}

/// The operands in their common dtype, for an op that compares or picks elements and so rounds nothing.
fn common<const N: usize>(operands: [Operand; N]) -> [Value; N] {
    let dtype = result_type(&operands);
    operands.map(|operand| operand.to(dtype))
}

fn require_real(x: Value) {
    require!(!x.dtype().is_complex(), "it is not implemented for complex tensors, got {}", x.dtype());
}

fn require_not_bool(x: Value) {
    require!(x.dtype() != Bool, "it is not implemented for bool tensors");
}
