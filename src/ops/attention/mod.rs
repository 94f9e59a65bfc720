//! Scaled dot-product attention, and the inference paths of PyTorch's transformer layers.

mod fused;
mod layers;
mod packed;
mod tiles;
mod weights;

pub use tiles::finite;

use super::prelude::*;

pub fn register(t: &mut Table) {
    fused::register(t);
    layers::register(t);
    packed::register(t);
}
