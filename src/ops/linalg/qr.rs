//! Householder reflections: the QR factorization, and products with its Q.

use super::matrix::*;
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    let by_columns = Layout::ColumnMajor;
    t.op("geqrf(Tensor self) -> (Tensor a, Tensor tau)", |a: Value| {
        let qr = Qr::of(a);
        (qr.packed, qr.scales.squeeze(a.down()))
    })
    .layouts(&[by_columns, Layout::Contiguous]);
    t.op("linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)", |a: Value, mode: String| {
        let qr = Qr::of(a);
        let inner = match &*mode {
            "reduced" | "r" => a.height().min(a.width()),
            "complete" => a.height(),
            _ => reject!(InvalidArgument, "received unrecognized mode '{mode}': expected 'reduced', 'r' or 'complete'"),
        };
        (if mode == "r" { omitted(a.dtype()) } else { qr.q(inner) }, qr.packed.corner(inner, a.width()).upper())
    })
    .layout(by_columns);
    t.op("linalg_householder_product(Tensor input, Tensor tau) -> Tensor", |packed: Value, scales: Value| {
        require!(packed.height() >= packed.width(), "input.shape[-2] must be greater than or equal to input.shape[-1]");
        Qr::given(packed, scales).q(packed.width())
    })
    .layout(by_columns);
    t.op("ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor", ormqr)
        .layout(by_columns);
}

/// R, and below its diagonal the vectors `v` of the reflections `1 - scale * v * v'` whose product is Q.
pub struct Qr {
    pub packed: Value,
    /// A row.
    scales: Value,
}

impl Qr {
    pub fn of(a: Value) -> Self {
        require_matrices(a);
        let (count, dtype) = (a.height().min(a.width()), a.dtype());
        let [packed, scales] = steps(count, [a, full(dtype, &a.sized(1, count), 0)], |k, [a, scales]| {
            let reflection = Reflection::of(a.column(k), k);
            let stored = a.rows().eq(k).select(reflection.target, reflection.vector);
            let (reflected, scale) = (a.columns().eq(k).select(stored, reflection.on_rows(a)), reflection.scale);
            [a.replace(a.rows().ge(k) & a.columns().ge(k), reflected), scales.replace(scales.columns().eq(k), scale)]
        });
        Self { packed, scales }
    }

    fn given(packed: Value, scales: Value) -> Self {
        require_matrices(packed);
        require_same_dtype(&[packed, scales]);
        let down = packed.down();
        let fits = scales.rank() == down + 1 && scales.shape()[..down] == packed.shape()[..down];
        require!(
            fits,
            "Expected tau {} to have the batch dimensions of input {} and one more",
            scales.show(),
            packed.show()
        );
        let fits = scales.size(down) <= packed.height().min(packed.width());
        require!(fits, "tau {} has more reflectors than input {}", scales.show(), packed.show());
        Self { packed, scales: scales.unsqueeze(down) }
    }

    /// The first columns of Q.
    pub fn q(&self, width: i64) -> Value {
        self.apply(identity(self.packed, self.packed.height(), width), false)
    }

    /// Q, or its adjoint, times `x`.
    fn apply(&self, x: Value, adjoint: bool) -> Value {
        let count = self.scales.width();
        steps(count, [x], |step, [x]| {
            let (k, scales) = if adjoint { (step, self.scales.conj()) } else { (-step + (count - 1), self.scales) };
            [reflect(x, reflector(self.packed.column(k), k), scales.column(k))]
        })[0]
    }
}

/// The reflection whose adjoint takes a column, from row `k` down, to `target` and zeros.
pub struct Reflection {
    vector: Value,
    scale: Value,
    target: Value,
}

impl Reflection {
    pub fn of(column: Value, k: Value) -> Self {
        let column = column.rows().ge(k).select(column, 0);
        let unit = magnitude(column);
        let column = column.scaled(1.0 / unit);
        let (head, tail) = (column.row(k), column.rows().gt(k).select(column, 0).squares().column_sums());
        // The head moves to the far side, so that nothing cancels. A column that is in place is not reflected.
        let is_in_place = tail.eq(0) & head.imag().eq(0);
        let length = (head.squares() + tail).sqrt();
        let target = head.real().lt(0).select(length, -length).to(column.dtype()).replace(is_in_place, head);
        let scale = ((target - head) / target).replace(is_in_place, 0);
        let vector = reflector(column / (head - target).replace(is_in_place, 1), k);
        Self { vector, scale, target: target.scaled(unit) }
    }

    /// Its adjoint times `a`.
    pub fn on_rows(&self, a: Value) -> Value {
        reflect(a, self.vector, self.scale.conj())
    }

    /// `a` times it.
    pub fn on_columns(&self, a: Value) -> Value {
        reflect(a.transpose(), self.vector.conj(), self.scale).transpose()
    }
}

/// Zeros, then a 1 in row `k`, then the rest of the column.
fn reflector(column: Value, k: Value) -> Value {
    column.rows().gt(k).select(column, column.rows().eq(k).to(column.dtype()))
}

fn reflect(x: Value, vector: Value, scale: Value) -> Value {
    x - (scale * vector) * (vector.conj() * x).column_sums()
}

fn ormqr(packed: Value, scales: Value, x: Value, left: bool, adjoint: bool) -> Value {
    let qr = Qr::given(packed, scales);
    require_same_dtype(&[packed, x]);
    let (size, dim) = if left { (x.height(), -2) } else { (x.width(), -1) };
    require!(size == packed.height(), "other.shape[{dim}] must be equal to input.shape[-2], got {size}");
    require!(x.sized(0, 0) == packed.sized(0, 0), "Expected batch dimensions of other to be equal to input.shape[:-2]");
    if left { qr.apply(x, adjoint) } else { qr.apply(x.adjoint(), !adjoint).adjoint() }
}
