//! The programs that a flush runs as, and how well each is optimised.
//!
//! A long region is cut into `blocks`. A block that is new is compiled with little effort if its tensors allow, and
//! optimised during its third run (`history`). Where new blocks keep being made of the same ops, as in code whose path
//! depends on its data, each runs in small `pieces` that all of them share until it has come back as often.
//!
//! A large captured program is a piece like no other: it is optimised at once, and by itself, so that a change around
//! it does not compile it again. It joins the rest of its region only if that is long or has other programs, or if
//! it is a graph's replay.
//!
//! Fusion can change a result's last bits, so the choice depends only on what the device has been asked to run: never
//! on a clock, or on what a cache holds.

pub(super) mod blocks;
mod history;
mod parts;
mod pieces;

pub(super) use history::History;
pub(super) use parts::{Parts, settled};

use super::launch::graph::{Graph, Step};
use crate::hlo::Function;

/// A region of fewer pieces is cheap to compile whole.
pub(super) const FEWEST_PIECES: usize = 32;

/// Whether it is a captured program that is long enough to be compiled by itself.
pub(super) fn is_large(function: &Function) -> bool {
    function.traits.ops >= FEWEST_PIECES
}

pub(super) fn has_large(steps: &[Step]) -> bool {
    steps.iter().any(|step| is_large(&step.action.function))
}

/// Barriers alone make no program.
pub(super) fn has_work(steps: &[Step]) -> bool {
    steps.iter().any(|step| !step.action.is_barrier())
}

pub(super) fn is_long(graph: &Graph) -> bool {
    graph.steps.len() >= FEWEST_PIECES
}

/// Whether a large program takes in a view of so many elements. A smaller one is not worth a variant of the program.
pub(super) fn is_worth_fusing(elements: i64) -> bool {
    elements >= 1 << 14
}
