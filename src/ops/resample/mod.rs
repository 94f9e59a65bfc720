//! Reading images between their pixels: at a new size, or at the points of a grid.

mod band;
mod filters;
mod grid;
mod resize;

pub use grid::Taps;

use super::prelude::*;

pub fn register(t: &mut Table) {
    grid::register(t);
    resize::register(t);
}
