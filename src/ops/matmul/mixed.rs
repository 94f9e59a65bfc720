//! Products whose result has another dtype than their operands.

use super::{accumulate, bmm, mm};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    for (plain, adding, operands, multiply) in [
        ("mm", "addmm", "Tensor mat1, Tensor mat2", mm as fn(Value, Value) -> Value),
        ("bmm", "baddbmm", "Tensor batch1, Tensor batch2", bmm),
    ] {
        let unrounded = move |a: Value, b: Value, dtype: DType| {
            require_float(a);
            require!(
                [a.dtype(), a.dtype().widened()].contains(&dtype),
                "out_dtype cannot be {dtype} for {}",
                a.dtype()
            );
            multiply(a, b)
        };
        t.op(format!("{plain}.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor"), move |a, b, dtype| {
            unrounded(a, b, dtype).to(dtype)
        });
        t.op(
            format!("{adding}.dtype(Tensor self, {operands}, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor"),
            move |x: Value, a: Value, b, dtype, beta, alpha| {
                require!([a.dtype(), dtype].contains(&x.dtype()), "cannot add {} to a product of {dtype}", x.dtype());
                accumulate(x, unrounded(a, b, dtype), beta, alpha).to(dtype)
            },
        );
    }

    t.op("_int_mm(Tensor self, Tensor mat2) -> Tensor", |a: Value, b: Value| {
        require!(matches!(a.dtype(), I8 | U8) && b.dtype() == I8, "expected int8, got {} and {}", a.dtype(), b.dtype());
        mm(a.to(I32), b.to(I32))
    });

    t.op(
        "_weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales) -> Tensor",
        |x: Value, w: Value, scales: Value| {
            require_float(x);
            require_same_dtype(&[x, scales]);
            require!(w.dtype() == I8 && w.rank() == 2, "expected a weight that is a matrix of int8, got {}", w.ty());
            require!(scales.shape()[..] == [w.size(0)], "expected a scale for each row of {}", w.show());
            (mm(x, w.to(x.dtype()).transpose()) * scales.widen()).to(x.dtype())
        },
    );

    t.op(
        "_scaled_mm(Tensor self, Tensor mat2, Tensor scale_a, Tensor scale_b, Tensor? bias=None, \
         Tensor? scale_result=None, ScalarType? out_dtype=None, bool use_fast_accum=False) -> Tensor",
        |a, b, scale_a, scale_b, bias, scale_result: Option<Value>, dtype, _: Unused| {
            if scale_result.is_some() {
                reject!(Unsupported, "a scale for the result")
            }
            scaled(a, b, [scale_a, scale_b], bias, dtype)
        },
    );
    t.op(
        "_scaled_mm_v2(Tensor self, Tensor mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, Tensor[] scale_b, \
         int[] recipe_b, int[] swizzle_b, Tensor? bias, ScalarType? out_dtype, int[] contraction_dim=[], \
         bool use_fast_accum=False) -> Tensor",
        |a, b, scale_a, recipe_a, _: Unused, scale_b, recipe_b, _: Unused, bias, dtype, dims: Vec<i64>, _: Unused| {
            if !dims.is_empty() {
                reject!(Unsupported, "a choice of dimensions to contract")
            }
            scaled(a, b, [only_scale(scale_a, recipe_a), only_scale(scale_b, recipe_b)], bias, dtype)
        },
    );
}

pub(super) fn only_scale(scales: Vec<Value>, recipes: Vec<i64>) -> Value {
    // The numbers are those of `ScalingType`: one scale for the tensor, or one for each row.
    match (&scales[..], &recipes[..]) {
        (&[scale], [0]) if scale.numel() == 1 => scale,
        (&[scale], [1]) => scale,
        _ => reject!(Unsupported, "scales for blocks"),
    }
}

/// A product of float8 matrices, scaled as a whole or by the rows of `a` and the columns of `b`.
fn scaled(a: Value, b: Value, scales: [Value; 2], bias: Option<Value>, dtype: Option<DType>) -> Value {
    require!(a.dtype().is_float8() && b.dtype().is_float8(), "expected float8, got {} and {}", a.dtype(), b.dtype());
    let product = mm(a.to(BF16), b.to(BF16));
    let (rows, columns) = (product.size(0), product.size(1));
    let [left, right] = [(scales[0], [rows, 1]), (scales[1], [1, columns])].map(|(scale, shape)| {
        if scale.dtype() != F32 || (scale.numel() != 1 && scale.shape()[..] != shape) {
            reject!(Unsupported, "a scale of {} and shape {}", scale.dtype(), scale.show())
        }
        if scale.numel() == 1 { scale.reshape(&[]) } else { scale }
    });
    let y = product * left * right;
    bias.map_or(y, |bias| y + bias.to(F32).reshape(&[columns])).to(dtype.unwrap_or(a.dtype()))
}
