//! Factorizations of batches of matrices, and what is computed from them.
//!
//! Beyond StableHLO's triangular solve and Cholesky factor, each is a loop whose steps mask the part of the matrix
//! that they leave alone, so shapes are fixed and a program's size does not depend on the matrix's. Packed factors,
//! pivots and `info` follow LAPACK's conventions, as PyTorch's do.

mod eigen;
mod exponential;
mod jacobi;
mod ldl;
mod lu;
mod matrix;
mod qr;
mod schur;
mod spectral;
mod triangular;

use super::prelude::*;

pub fn register(t: &mut Table) {
    eigen::register(t);
    exponential::register(t);
    ldl::register(t);
    lu::register(t);
    qr::register(t);
    spectral::register(t);
    triangular::register(t);
    t.op("linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor", cross);
}

fn cross(a: Value, b: Value, dim: i64) -> Value {
    require_same_dtype(&[a, b]);
    require!(a.rank() == b.rank(), "inputs must have the same number of dimensions, got {} and {}", a.show(), b.show());
    let at = wrap_dim(dim, a.rank());
    let sizes = (a.size(at), b.size(at));
    require!(sizes == (3, 3), "inputs dimension {dim} must have length 3. Got {} and {}", sizes.0, sizes.1);
    let turned = |x: Value, by: i64| concat(&[x.narrow(at, by, 3 - by), x.narrow(at, 0, by)], at);
    promoted([a, b], |[a, b]| turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1))
}
