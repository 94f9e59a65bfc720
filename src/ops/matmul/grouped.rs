//! Products over groups of uneven size, as in a mixture of experts. The sizes stay on the device.

use super::mixed::only_scale;
use super::{bmm, mm};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    t.op(
        "_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? out_dtype=None) \
         -> Tensor",
        |a: Value, b: Value, ends: Option<Value>, bias: Option<Value>, dtype: Option<DType>| {
            require_float(a);
            require_same_dtype(&[a, b]);
            require!(bias.is_none(), "a bias is not supported");
            require!(dtype.is_none_or(|dtype| dtype == a.dtype()), "the output dtype must match the operands'");
            grouped(a, b, ends, a.dtype())
        },
    );
    t.op(
        "_scaled_grouped_mm(Tensor self, Tensor mat2, Tensor scale_a, Tensor scale_b, Tensor? offs=None, \
         Tensor? bias=None, Tensor? scale_result=None, ScalarType? out_dtype=None, bool use_fast_accum=False) -> Tensor",
        |a, b, scale_a, scale_b, ends, bias: Option<Value>, scale_result: Option<Value>, dtype, _: Unused| {
            require!(bias.is_none() && scale_result.is_none(), "a bias or a scale for the result is not supported");
            scaled(a, b, [scale_a, scale_b], ends, dtype)
        },
    );
    t.op(
        "_scaled_grouped_mm_v2(Tensor self, Tensor mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, \
         Tensor[] scale_b, int[] recipe_b, int[] swizzle_b, Tensor? offs=None, Tensor? bias=None, \
         ScalarType? out_dtype=None, int[] contraction_dim=[], bool use_fast_accum=False) -> Tensor",
        |a,
         b,
         scale_a,
         recipe_a,
         _: Unused,
         scale_b,
         recipe_b,
         _: Unused,
         ends,
         bias: Option<Value>,
         dtype,
         dims: Vec<i64>,
         _: Unused| {
            require!(
                bias.is_none() && dims.is_empty(),
                "a bias or a choice of dimensions to contract is not supported"
            );
            scaled(a, b, [only_scale(scale_a, recipe_a), only_scale(scale_b, recipe_b)], ends, dtype)
        },
    );
}

fn grouped(a: Value, b: Value, ends: Option<Value>, dtype: DType) -> Value {
    match (a.rank(), b.rank(), ends) {
        (3, 3, None) => bmm(a, b),
        (2, 3, Some(ends)) => by_rows(a, b, ends, dtype),
        (3, 2, Some(ends)) => by_rows(b.transpose(), a.transpose(), ends, dtype).transpose(),
        (2, 2, Some(ends)) => by_terms(a, b, ends),
        _ => reject!(
            InvalidArgument,
            "expected 2D or 3D operands, with offsets exactly if one is 2D, got {} and {}",
            a.show(),
            b.show()
        ),
    }
    .to(dtype)
}

/// Products of float8 matrices, with a scale for each row of each group of `a`, and each column of each group of `b`.
fn scaled(a: Value, b: Value, scales: [Value; 2], ends: Option<Value>, dtype: Option<DType>) -> Value {
    require!(a.dtype().is_float8() && b.dtype().is_float8(), "expected float8, got {} and {}", a.dtype(), b.dtype());
    let product = grouped(a.to(BF16), b.to(BF16), ends, F32);
    let shaped = |at: usize, shape: &[i64]| {
        let (scale, count) = (scales[at], shape.iter().product::<i64>());
        require!(
            scale.dtype() == F32 && scale.numel() == count,
            "expected {count} float32 scales, one for each {}, got {}",
            ["row", "column"][at],
            scale.ty()
        );
        scale.reshape(shape)
    };
    // For each of `size` rows, those of its group.
    let of_groups = |at: usize, ends: Value, size: i64, others: i64| {
        let groups = iota(I32, &[size, 1], 0).ge(ends).to(I32).sum(&[1]).minimum(ends.numel() - 1);
        shaped(at, &[ends.numel(), others]).gather(&[0], &[groups])
    };
    let (left, right) = match (&product.shape()[..], ends) {
        (&[groups, m, n], _) => (shaped(0, &[groups, m, 1]), shaped(1, &[groups, 1, n])),
        (&[m, n], Some(ends)) if a.rank() == 2 => (shaped(0, &[m, 1]), of_groups(1, ends, m, n)),
        (&[m, n], Some(ends)) => (of_groups(0, ends, n, m).transpose(), shaped(1, &[n])),
        _ => unreachable!("a matrix comes of groups with offsets"),
    };
    (product * left * right).to(dtype.unwrap_or(BF16))
}

/// Each group of the rows of `a` times its own matrix of `b`. Rows after the last group give zeros.
fn by_rows(a: Value, b: Value, ends: Value, dtype: DType) -> Value {
    require!(ends.numel() == b.size(0), "matrix batch sizes have to match: {} offsets for {}", ends.numel(), b.show());
    require!(a.size(1) == b.size(1), "shapes {} and {} cannot be multiplied", a.show(), b.show());
    over_tiles(ends, a.size(0), full(dtype, &[a.size(0), b.size(2)], 0), |tile, result| {
        let rows = mm(tile.of(a), block(b, tile.group, 1).squeeze(0)).to(dtype);
        with_block(result, tile.start, tile.is_member.select(rows, tile.of(result)))
    })
}

/// A product for each group of the columns of `a` and the rows of `b`.
fn by_terms(a: Value, b: Value, ends: Value) -> Value {
    require!(a.size(1) == b.size(0), "shapes {} and {} cannot be multiplied", a.show(), b.show());
    let (a, zeros) = (a.transpose(), full(a.dtype().widened(), &[ends.numel(), a.size(0), b.size(1)], 0));
    over_tiles(ends, b.size(0), zeros, |tile, result| {
        let [a, b] = [a, b].map(|x| tile.is_member.select(tile.of(x), 0));
        with_block(result, tile.group, block(result, tile.group, 1) + mm(a.transpose(), b))
    })
}

/// A fixed number of rows, some of which belong to one group.
struct Tile {
    group: Value,
    start: Value,
    /// A column, with an element for each row.
    is_member: Value,
}

impl Tile {
    fn of(&self, x: Value) -> Value {
        block(x, self.start, self.is_member.size(0))
    }
}

/// Updates `result` with as many tiles as cover each group, so the work wasted is less than a tile for each group.
fn over_tiles(ends: Value, rows: i64, result: Value, update: impl FnOnce(Tile, Value) -> Value) -> Value {
    require!(ends.rank() == 1 && ends.dtype() == I32, "offsets have to be 1D int32, got {}", ends.ty());
    let (groups, bounds) = (ends.numel(), ends.pad_dim(0, 1, 0, 0));
    let message = format!("offset {{}} is below the one before it, or beyond size {rows}");
    check(ends.lt(bounds.narrow(0, 0, groups)) | ends.gt(rows), ends, ErrorKind::OutOfRange, message);
    if rows == 0 || result.numel() == 0 || groups == 0 {
        return result;
    }
    let height = (((rows / groups / 2) as u64).next_power_of_two().clamp(16, 512) as i64).min(rows);
    let bounds = bounds.maximum(0).minimum(rows);
    hlo::repeat(groups, &[result], |group, result| {
        let [first, end] = [group, group + 1].map(|at| block(bounds, at, 1).squeeze(0));
        let step = |state: &[Value]| {
            let start = state[0].minimum(rows - height);
            let row = start + iota(I32, &[height, 1], 0);
            vec![state[0] + height, update(Tile { group, start, is_member: row.ge(state[0]) & row.lt(end) }, state[1])]
        };
        let mut state = hlo::while_loop(&[first, result[0]], |state| state[0].lt(end), step);
        // If the groups have all the rows, and each leaves half a tile empty.
        hlo::cost::note_turns(state[0], rows as f64 / (groups * height) as f64 + 0.5);
        state.split_off(1)
    })[0]
}

fn corner(x: Value, start: Value) -> Vec<Value> {
    [vec![start], vec![constant(I32, 0); x.rank() - 1]].concat()
}

fn block(x: Value, start: Value, length: i64) -> Value {
    x.dynamic_slice(&corner(x, start), &x.shape_with(0, length))
}

fn with_block(x: Value, start: Value, block: Value) -> Value {
    x.dynamic_update(&corner(x, start), block)
}
