//! How a lowering works on tensors that grow, with one program for many lengths.
//!
//! A lowering's operands and results always have their tensors' shapes. An entry that declares [`RoomUse`] can also ask
//! for an operand with its [`Room`], and can give its first result one. Its program is the same for another length if
//! it then uses nothing but those values, and takes lengths as arguments.

use super::Number;
use super::trace::with_trace;
use crate::DType;
use crate::hlo::{Value, constant, iota};
use crate::tensor::Room;

/// The least capacities. Tokens and masks are small, so they get enough for a whole text.
const LEAST_OF_INTEGERS: i64 = 4096;
const LEAST_OF_FLOATS: i64 = 128;
/// A value up to this size may be mostly room. A larger one is at most [`MOST_TIMES`] as long as its tensor.
const NEGLIGIBLE_BYTES: i64 = 1 << 20;
const MOST_TIMES: i64 = 4;
/// So that int32 counts any capacity.
const LONGEST: i64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomUse {
    None,
    /// It computes each element from the same element of its broadcast operands, so it can as well run on the room.
    Elementwise,
    /// Its lowering asks for [`Padded`] operands.
    Takes,
    /// It also gives room to a tensor that had none.
    Makes,
    /// It makes a range as long as its first number, and is allowed room if that range seems to grow.
    Counts,
}

/// A tensor's elements, followed by zeros along `dim`.
#[derive(Clone, Copy, Debug)]
pub struct Padded {
    pub value: Value,
    pub dim: usize,
    pub length: i64,
}

impl Padded {
    /// Whether the call can keep a result's room. A captured program, whose shapes are fixed, cannot.
    pub fn is_allowed() -> bool {
        with_trace(|trace| trace.padded.is_some())
    }

    /// An operand that has grown, even if it has no room yet.
    pub fn growing(x: Value) -> Option<Self> {
        with_trace(|trace| trace.padded.iter().flatten().find(|(exact, _)| *exact == x).map(|(_, padded)| *padded))
    }

    /// An operand that has room.
    pub fn of(x: Value) -> Option<Self> {
        Self::growing(x).filter(|padded| padded.room().spare > 0)
    }

    /// `x`, as a tensor that has grown along `dim`.
    pub fn tight(x: Value, dim: usize) -> Self {
        Self { value: x, dim, length: x.size(dim) }
    }

    pub fn capacity(self) -> i64 {
        self.value.size(self.dim)
    }

    pub(super) fn room(self) -> Room {
        Room { dim: self.dim, spare: self.capacity() - self.length }
    }

    /// The bytes of each step along `dim`.
    fn step_bytes(self) -> i64 {
        self.value.ty().nbytes() as i64 / self.capacity()
    }

    pub fn is_affordable(self) -> bool {
        self.capacity() <= MOST_TIMES * self.length || self.value.ty().nbytes() as i64 <= NEGLIGIBLE_BYTES
    }

    /// The same elements, with room for more than `length`. Capacities are powers of two, so that there are few.
    pub fn reserve(self, length: i64) -> Option<Self> {
        if length < self.capacity() {
            return Some(self);
        }
        let is_float = self.value.dtype().is_inexact();
        let (least, wanted) = if is_float { (LEAST_OF_FLOATS, length + 1) } else { (LEAST_OF_INTEGERS, 2 * length) };
        let negligible = 1 << (NEGLIGIBLE_BYTES / self.step_bytes()).max(1).ilog2();
        (length <= LONGEST).then(|| {
            let capacity = ((wanted as u64).next_power_of_two() as i64).max(least.min(negligible));
            Self { value: self.value.pad_dim(self.dim, 0, capacity - self.capacity(), 0), ..self }
        })
    }

    /// The length as an argument of the program.
    pub fn end(self) -> Value {
        Number::fixed(self.length).to(DType::I32)
    }

    /// Which positions along `dim` hold elements.
    pub fn is_inside(self) -> Value {
        iota(DType::I32, &[self.capacity()], 0).lt(self.end())
    }

    /// The value with `fill` in place of what its room holds.
    pub fn filled(self, fill: Value) -> Value {
        self.is_inside().broadcast_in(&self.value.shape(), &[self.dim]).select(self.value, fill)
    }

    /// Makes true again that the room holds zeros, after a computation has run on it.
    pub fn cleared(self) -> Self {
        Self { value: self.filled(constant(self.value.dtype(), 0)), ..self }
    }

    /// With `tail`, for which there is room, after the elements.
    pub fn append(self, tail: Value) -> Self {
        let start = |dim| if dim == self.dim { self.end() } else { constant(DType::I32, 0) };
        let value = self.value.overwrite(&tail.dims().into_iter().map(start).collect::<Vec<_>>(), tail);
        Self { value, length: self.length + tail.size(self.dim), ..self }
    }

    /// `other`, which is as long along `dim` as this tensor is, with the same room.
    pub fn matched(self, other: Value, dim: usize) -> Value {
        let longest = Self::of(other).filter(|other| other.dim == dim).map_or(other, |other| other.value);
        longest.pad_dim(dim, 0, self.capacity() - longest.size(dim), 0)
    }

    /// The dimension of `x` that is this tensor's growing one when both are broadcast, unless `x` is short along it.
    pub fn dim_of(self, x: Value) -> Option<usize> {
        (x.rank() + self.dim).checked_sub(self.value.rank()).filter(|&dim| x.size(dim) == self.length)
    }

    /// `x`, which broadcasts with this tensor, so that it broadcasts with the value.
    pub fn aligned(self, x: Value) -> Value {
        self.dim_of(x).map_or(x, |dim| self.matched(x, dim))
    }

    /// The elements alone. As an op's first result, they keep the room.
    pub fn trimmed(self) -> Value {
        let exact = self.value.narrow(self.dim, 0, self.length);
        with_trace(|trace| trace.padded.iter_mut().for_each(|known| known.push((exact, self))));
        exact
    }
}
