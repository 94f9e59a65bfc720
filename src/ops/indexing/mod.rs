//! Reads and writes at positions that a tensor holds. Every index is checked on the device.

mod advanced;
mod along;
mod bags;
mod crowded;
mod embedding;
mod masked;
mod places;
mod segments;

pub use places::{Merge, Places};

use super::prelude::*;

pub fn register(t: &mut Table) {
    advanced::register(t);
    along::register(t);
    bags::register(t);
    embedding::register(t);
    masked::register(t);
    segments::register(t);
}
