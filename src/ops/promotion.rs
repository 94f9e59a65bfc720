//! Type promotion, and the precision in which elementwise ops compute.

use super::prelude::*;

/// `torch.result_type`: tensors with dimensions outrank 0-dim ones, which outrank numbers, within a category.
pub fn result_type(operands: &[Operand]) -> DType {
    let mut ranks: [Option<DType>; 3] = [None; 3];
    for operand in operands {
        let rank = match operand {
            Operand::Number(_) => 0,
            tensor if tensor.shape().is_empty() => 1,
            _ => 2,
        };
        ranks[rank] = Some(ranks[rank].map_or(operand.dtype(), |dtype| dtype.promote(operand.dtype()).or_reject()));
    }
    let outrank = |lower: DType, higher: DType| match (lower.category(), higher.category()) {
        (low, high) if low <= high => higher,
        (Category::Complex, Category::Float) if higher == F16 => reject!(Unsupported, "there is no complex32"),
        (Category::Complex, Category::Float) => higher.complex(),
        _ => lower,
    };
    ranks.into_iter().flatten().reduce(outrank).expect("an op has an operand")
}

/// The dtype that an op with inexact results gives to operands of `dtype`.
pub fn inexact(dtype: DType) -> DType {
    if dtype.is_inexact() { dtype } else { default_dtype() }
}

/// A tensor of the user's as another dtype. XLA makes a selection of a product with floats that it sees to be bools,
/// so that NaN or infinity times false would be 0. It does not see through a byte.
pub fn converted(x: Value, dtype: DType) -> Value {
    if x.dtype() == Bool && dtype.is_inexact() { x.to(U8) } else { x }.to(dtype)
}

/// Computes `f` on the operands as `dtype`. Narrow floats compute in float32, and a result that is not a bool is
/// rounded back once. Numbers go straight to float32.
pub fn computed_as<const N: usize>(dtype: DType, operands: [Operand; N], f: impl FnOnce([Value; N]) -> Value) -> Value {
    let widened = |operand: Operand| match operand {
        Operand::Tensor(value) => converted(value, dtype).widen(),
        number => number.to(dtype.widened()),
    };
    let result = f(operands.map(widened));
    if result.dtype() == dtype.widened() { result.to(dtype) } else { result }
}

/// [`computed_as`] the operands' common dtype.
pub fn promoted<const N: usize>(operands: [impl Into<Operand>; N], f: impl FnOnce([Value; N]) -> Value) -> Value {
    let operands = operands.map(Into::into);
    computed_as(result_type(&operands), operands, f)
}

/// [`promoted`], with integers and bools taken as floats.
pub fn floating<const N: usize>(operands: [impl Into<Operand>; N], f: impl FnOnce([Value; N]) -> Value) -> Value {
    let operands = operands.map(Into::into);
    computed_as(inexact(result_type(&operands)), operands, f)
}

/// Refuses a tensor that is not of a real floating-point dtype.
pub fn require_float(x: Value) {
    require!(x.dtype().is_float(), "expected a floating-point tensor, got {}", x.dtype());
}

/// Refuses tensors of different dtypes, for ops that do not promote.
pub fn require_same_dtype(tensors: &[Value]) {
    for pair in tensors.windows(2) {
        let (a, b) = (pair[0].dtype(), pair[1].dtype());
        require!(a == b, "expected tensors of the same dtype, got {a} and {b}");
    }
}
