//! The real or complex Schur form, by Francis's QR steps with two shifts.
//!
//! Real matrices stay real, so a real eigenvalue gets no imaginary part from rounding. The form is triangular but for
//! blocks of two rows, which [`Block`] solves.

use super::matrix::*;
use super::qr::Reflection;
use crate::ops::prelude::*;

/// Steps that find no eigenvalue. A few are usual.
const MAX_STALLS: i32 = 300;
/// After each run of so many, a step takes other shifts, which breaks a cycle.
const PATIENCE: i32 = 10;

/// The form of a matrix whose elements are at most about 1, and the basis in which it has it, if that is wanted.
pub fn schur(a: Value, wants_basis: bool) -> (Value, Value) {
    let (size, down) = (a.width(), a.down());
    // What acts on columns acts on the basis too, so that lies below. The last row of a step can be one past the end.
    let basis = identity(a, if wants_basis { size } else { 0 }, size);
    let both = concat(&[a.pad_dim(down, 0, 1, 0), basis], down).pad_dim(down + 1, 0, 1, 0);
    let both = if size > 2 { iterated(hessenberg(both, size), size) } else { both };
    (both.corner(size, size), both.narrow(down, size + 1, basis.height()).narrow(down + 1, 0, size))
}

fn hessenberg(both: Value, size: i64) -> Value {
    steps(size - 2, [both], |k, [both]| {
        let (down, top) = (both.down(), both.corner(size + 1, size + 1));
        let reflection = Reflection::of(top.column(k), k + 1);
        let top = reflection.on_rows(top).replace(top.columns().eq(k) & top.rows().gt(k + 1), 0);
        [reflection.on_columns(concat(&[top, both.narrow(down, size + 1, both.height() - size - 1)], down))]
    })[0]
}

fn iterated(both: Value, size: i64) -> Value {
    let each = |value: i64| full(I32, &both.sized(1, 1), value);
    let is_done = |[_, end, stalls]: [Value; 3]| end.eq(0) | stalls.ge(MAX_STALLS);
    let [both, end, _] = until([both, each(size), each(0)], is_done, |[both, last_end, stalls]| {
        let bands = Bands::of(both.corner(size, size));
        let is_split = bands.negligible(stalls);
        let is_dropped = (both.rows() - 1).eq(both.columns()) & is_split.pad_dim(both.down() + 1, 0, 1, false);
        // The last run of three or more rows that nothing splits.
        let last = |flags: Value| flags.select(flags.columns(), 0).max(&[flags.down() + 1]).unsqueeze(flags.down() + 1);
        let is_joined = !shifted(is_split, 1, true);
        let end = last(is_joined & shifted(is_joined, 1, false));
        let start = last(!is_joined & is_joined.columns().lt(end));
        let stalls = end.eq(last_end).select(stalls + 1, 0);
        [chase(both.replace(is_dropped, 0), bands.bulge(start, end, stalls), start, end), end, stalls]
    });
    check(end.ne(0), constant(I32, 0), ErrorKind::InvalidArgument, "The algorithm failed to converge");
    both
}

/// Brings `bulge` in at row `start` and moves it down until it leaves at row `end`. Each matrix has its own two rows.
fn chase(both: Value, bulge: Value, start: Value, end: Value) -> Value {
    let (down, zero) = (both.down(), constant(I32, 0));
    let corner =
        |dim: usize, k: Value| -> Vec<Value> { (0..down + 2).map(|at| if at == dim { k } else { zero }).collect() };
    let (first, last) = (end.gt(0).select(start, i32::MAX).min(&start.dims()), end.max(&end.dims()));
    let step = |[both, k]: [Value; 2]| {
        let rows = both.dynamic_slice(&corner(down, k), &both.shape_with(down, 3));
        let is_under_way = k.gt(start) & k.lt(end);
        let column = is_under_way.select(rows.column((k - 1).maximum(0)), (k.eq(start) & end.gt(0)).select(bulge, 0));
        let reflection = Reflection::of(column, zero);
        let is_cleared = is_under_way & rows.columns().eq(k - 1) & rows.rows().gt(0);
        let both = both.dynamic_update(&corner(down, k), reflection.on_rows(rows).replace(is_cleared, 0));
        let columns = both.dynamic_slice(&corner(down + 1, k), &both.shape_with(down + 1, 3));
        [both.dynamic_update(&corner(down + 1, k), reflection.on_columns(columns)), k + 1]
    };
    until([both, first], |[_, k]| k.ge(last), step)[0]
}

/// The three middle diagonals as rows. Each element is in the place of the block that it shares with `middle`'s.
pub struct Bands {
    pub middle: Value,
    above: Value,
    pub below: Value,
}

impl Bands {
    pub fn of(a: Value) -> Self {
        let below = |a: Value| (a.rows() - 1).eq(a.columns()).select(a, 0).column_sums();
        Self { middle: a.diagonal(), above: below(a.transpose()), below: below(a) }
    }

    /// The block that begins at each row.
    pub fn blocks(&self) -> Block {
        Block { a: self.middle, b: self.above, c: self.below, d: shifted(self.middle, -1, 0) }
    }

    /// Where `below` is lost in the rounding of its neighbours or, once the steps have stalled, of the whole matrix.
    fn negligible(&self, stalls: Value) -> Value {
        let (below, middle, epsilon) = (taxicab(self.below), taxicab(self.middle), epsilon(self.below.dtype()));
        let near = middle + shifted(middle, -1, 0);
        let near = near.replace(near.eq(0), shifted(below, 1, 0) + shifted(below, -1, 0));
        below.le(near * epsilon + epsilon.powi(3)) | (stalls.gt(3 * PATIENCE) & below.le(epsilon))
    }

    /// The first column of `(H - s) (H - t)`, for the rows from `start` to `end` and shifts from their last block.
    fn bulge(&self, start: Value, end: Value, stalls: Value) -> Value {
        let (dtype, blocks) = (self.middle.dtype(), self.blocks());
        let (first, last) = (blocks.at(start), blocks.at(end - 1));
        let roots = last.roots();
        let reach = (taxicab(last.c) + taxicab(element(self.below, end - 2))).to(roots.near.dtype());
        let is_stuck = stalls.gt(0) & (stalls % PATIENCE).eq(0);
        let shift = roots.near.replace(is_stuck, last.d.to(reach.dtype()) + reach.scaled(constant(dtype.real(), 0.75)));
        let shift = shift.real().with_imag(shift.imag().replace(is_stuck, reach.real() * 0.66));
        let other = if dtype.is_complex() { shift } else { shift.conj() };

        let [p, q] = [shift, other].map(|shift| first.a.to(shift.dtype()) - shift);
        let unit = 1.0 / (taxicab(q) + taxicab(first.c)).maximum(epsilon(dtype).powi(4));
        let c = first.c.scaled(unit);
        let head = (p * q.scaled(unit)).to(dtype) + first.b * c;
        concat(&[head, c * ((p + q).to(dtype) + (first.d - first.a)), c * element(self.below, start + 1)], c.down())
    }
}

/// `[[a, b], [c, d]]`.
pub struct Block {
    a: Value,
    b: Value,
    c: Value,
    d: Value,
}

/// A block's eigenvalues, by their distance from `d`. Of a conjugate pair, `far` has the positive imaginary part.
pub struct Roots {
    pub far: Value,
    pub near: Value,
    /// An eigenvector of `far`, of about unit length.
    pub vector: [Value; 2],
}

impl Block {
    fn at(&self, index: Value) -> Self {
        let [a, b, c, d] = [self.a, self.b, self.c, self.d].map(|row| element(row, index));
        Self { a, b, c, d }
    }

    pub fn roots(&self) -> Roots {
        let (is_real, half_gap) = (!self.a.dtype().is_complex(), (self.a - self.d) * 0.5);
        let unit = taxicab(half_gap) + taxicab(self.b) + taxicab(self.c);
        let unit = unit.replace(unit.eq(0), 1);
        let [p, b, c] = [half_gap, self.b, self.c].map(|x| x.scaled(1.0 / unit));
        let square = p * p + b * c;
        let root =
            if is_real { square.maximum(0).sqrt().with_imag((-square).maximum(0).sqrt()) } else { square.sqrt() };
        let [p, b, c, d] = [p, b, c, self.d].map(|x| x.to(root.dtype()));
        // The sign with which nothing cancels.
        let far = p + root.replace((p.conj() * root).real().lt(0), -root);
        let near = (-(b * c) / far).replace(far.eq(0), 0);
        let [far_value, near_value] = [far, near].map(|offset| d + offset.scaled(unit));
        let near_value = if is_real { near_value.replace(root.imag().ne(0), far_value.conj()) } else { near_value };
        Roots { far: far_value, near: near_value, vector: [far, c] }
    }
}

/// The element of a row at an index, which may be another in each matrix.
fn element(row: Value, index: Value) -> Value {
    row.columns().eq(index).select(row, 0).transpose().column_sums()
}

/// The columns moved to the right, or to the left if `by` is negative.
pub fn shifted(a: Value, by: i64, fill: impl Into<Scalar>) -> Value {
    let across = a.down() + 1;
    a.pad_dim(across, by.max(0), (-by).max(0), fill).narrow(across, (-by).max(0), a.width())
}
