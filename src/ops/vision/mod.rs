//! torchvision's detection ops. The entry `_vision_NAME` takes the arguments of `torchvision::NAME`.

mod boxes;
mod deformable;
mod regions;

use super::prelude::*;

pub fn register(t: &mut Table) {
    boxes::register(t);
    deformable::register(t);
    regions::register(t);
}

/// The `N` columns of a matrix of floats, widened.
fn columns<const N: usize>(rows: Value, name: &str) -> [Value; N] {
    require_float(rows);
    require!(rows.rank() == 2 && rows.size(1) == N as i64, "{name} must have the shape (K, {N}), got {}", rows.show());
    std::array::from_fn(|at| rows.widen().at(1, at as i64))
}
