//! Distances between each pair of rows.

use super::indexing::{Merge, Places};
use super::prelude::*;
use super::reduction::vector_norm;

pub fn register(t: &mut Table) {
    t.op("_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor", |a, b, p, mode: Option<i64>| {
        require!(matches!(mode, None | Some(0..=2)), "possible modes: 0, 1, 2");
        distances(a, b, p)
    });
    t.op("_cdist_backward(Tensor grad_output, Tensor x1, Tensor x2, float p, Tensor cdist) -> Tensor", gradient);

    t.op("_pdist_forward(Tensor self, float p=2) -> Tensor", |x: Value, p| {
        let (pairs, count) = pair_numbers(x);
        let is_upper = iota(I32, &pairs.shape(), 0).lt(iota(I32, &pairs.shape(), 1));
        let places = Places::slices(0, is_upper.select(pairs, count));
        places.write(full(x.dtype(), &[count], 0), distances(x, x, p), Merge::Replace)
    });
    t.op(
        "_pdist_backward(Tensor grad_output, Tensor self, float p, Tensor pdist) -> Tensor",
        |grad: Value, x: Value, p, distances: Value| {
            let (pairs, count) = pair_numbers(x);
            let square = |packed: Value| packed.reshape(&[count]).pad_dim(0, 0, 1, 0).gather(&[0], &[pairs]);
            gradient(square(grad), x, x, p, square(distances))
        },
    );
}

/// For each two rows, their place in the list of distinct pairs, and that list's length, which the diagonal holds.
fn pair_numbers(x: Value) -> (Value, i64) {
    require!(x.rank() == 2, "only supports 2D tensors, got: {}D", x.rank());
    let rows = x.size(0);
    hlo::check_sizes(&[rows, rows]).or_reject();
    let count = rows * (rows - 1) / 2;
    let [i, j] = [0, 1].map(|dim| iota(index_dtype(rows * rows), &[rows, rows], dim));
    let (first, second) = (i.minimum(j), i.maximum(j));
    ((first * (rows - 1) - ((first * (first + 1)) >> 1) + second - 1).replace(i.eq(j), count), count)
}

/// Each row of `a` less each row of `b`: (batch, row of `a`, row of `b`, column).
fn differences(a: Value, b: Value, p: Number) -> Value {
    require_float(a);
    require_same_dtype(&[a, b]);
    require!(p.test(|p| p >= 0.0), "only supports non-negative p values, got {p}");
    require!(a.rank().min(b.rank()) >= 2, "only supports at least 2D tensors, got {} and {}", a.show(), b.show());
    let (left, right) = (a.size(a.rank() - 1), b.size(b.rank() - 1));
    require!(left == right, "X1 and X2 must have the same number of columns. X1: {left} X2: {right}");
    a.widen().unsqueeze(a.rank() - 1) - b.widen().unsqueeze(b.rank() - 2)
}

fn distances(a: Value, b: Value, p: Number) -> Value {
    let differences = differences(a, b, p);
    let columns = [differences.rank() - 1];
    let norms = vector_norm(differences, p, &columns);
    if p.is(0.0) { norms.replace(differences.is_nan().any(&columns), f64::NAN) } else { norms }.to(a.dtype())
}

/// The gradient of `a`, with the batch dimensions of the distances.
fn gradient(grad: Value, a: Value, b: Value, p: Number, distances: Value) -> Value {
    let differences = differences(a, b, p);
    let last = differences.rank() - 1;
    let [grad, distances] = [grad, distances].map(|x| x.widen().reshape(&differences.shape_with(last, 1)));
    let signed = |size: Value| size.replace(differences.lt(0), -size).replace(differences.eq(0), 0);
    let slopes = if p.is(0.0) {
        differences.full_like(0)
    } else if p.is(1.0) {
        signed(differences.full_like(1))
    } else if p.is(2.0) {
        differences / distances
    } else if p.is(f64::INFINITY) {
        signed(differences.abs().to(a.dtype()).widen().eq(distances).to(grad.dtype()))
    } else {
        signed((differences.abs() / distances).pow(p.map(|p| p - 1.0)))
    };
    (grad * slopes).replace(distances.eq(0), 0).sum(&[last - 1]).to(a.dtype())
}
