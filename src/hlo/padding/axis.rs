//! A dimension inside a function, where its true size is an argument, and the ways to move elements along one.
//!
//! An element's *position* is its index in the exact value, and its *place* is its index in the padded one.

use smallvec::SmallVec;

use super::extent::{Extent, Factor};
use crate::DType::I32;
use crate::hlo::{Value, constant, iota};

#[derive(Clone)]
pub(super) struct Axis {
    pub extent: Extent,
    /// For each padded factor, its size as a 0-dim int32.
    sizes: SmallVec<[Value; 2]>,
}

impl Axis {
    /// `pass` makes an argument of a size.
    pub fn new(extent: Extent, mut pass: impl FnMut(i64) -> Value) -> Self {
        let sizes = extent.0.iter().filter(|factor| factor.capacity.is_some()).map(|it| pass(it.size)).collect();
        Self { extent, sizes }
    }

    pub fn fixed(size: i64) -> Self {
        Self { extent: Extent::fixed(size), sizes: SmallVec::new() }
    }

    fn joined(axes: &[Self]) -> Self {
        let sizes = axes.iter().flat_map(|axis| axis.sizes.iter().copied()).collect();
        Self { extent: Extent::joined(axes.iter().map(|axis| &axis.extent)), sizes }
    }

    /// The same elements with all the padding last.
    pub fn packed(&self) -> Self {
        if self.extent.is_packed() {
            return self.clone();
        }
        Self { extent: Extent::padded(self.extent.size(), self.capacity()), sizes: [self.size()].into_iter().collect() }
    }

    pub fn is_padded(&self) -> bool {
        !self.sizes.is_empty()
    }

    pub fn capacity(&self) -> i64 {
        self.extent.capacity()
    }

    /// Each factor's size and capacity, from the outermost on.
    fn factors(&self) -> Vec<(Value, i64)> {
        let mut sizes = self.sizes.iter().copied();
        let size =
            |it: &Factor| (it.capacity.and_then(|_| sizes.next()).unwrap_or_else(|| constant(I32, it.size)), it.room());
        self.extent.0.iter().map(size).collect()
    }

    pub fn size(&self) -> Value {
        self.factors().into_iter().map(|(size, _)| size).reduce(|a, b| a * b).unwrap_or_else(|| constant(I32, 1))
    }

    /// Folds over each factor's size and its index at every place.
    fn over_places(&self, start: Value, fold: impl Fn(Value, Value, Value) -> Value) -> Value {
        let factors = self.factors();
        let shape: Vec<i64> = factors.iter().map(|&(_, capacity)| capacity).collect();
        let with = |folded, (dim, &(size, _))| fold(folded, size, iota(I32, &shape, dim));
        factors.iter().enumerate().fold(start, with).flatten()
    }

    /// For each place, whether it holds an element.
    pub fn is_inside(&self) -> Value {
        if self.extent.is_packed() {
            return self.positions().lt(self.size());
        }
        self.over_places(constant(crate::DType::Bool, true), |all, size, index| all & index.lt(size))
    }

    /// For each place, the position of its element.
    pub fn positions(&self) -> Value {
        if self.extent.is_packed() {
            return iota(I32, &[self.capacity()], 0);
        }
        self.over_places(constant(I32, 0), |position, size, index| position * size + index)
    }

    /// The places of the elements nearest to some positions, which may be of any integer dtype.
    pub fn places_of(&self, positions: Value) -> Value {
        let mut rest = clamped(positions, self.size() - 1);
        if self.extent.is_packed() {
            return rest;
        }
        let (mut places, mut stride) = (constant(I32, 0), 1);
        for (size, capacity) in self.factors().into_iter().rev() {
            (places, rest, stride) = (places + rest % size * stride, rest / size, stride * capacity);
        }
        places
    }

    /// Whether each of some positions, of any integer dtype, is that of an element.
    pub fn has(&self, positions: Value) -> Value {
        let positions = roomy(positions);
        positions.ge(0) & positions.lt(self.size().to(positions.dtype()))
    }
}

/// Integers in a dtype that can hold any size.
fn roomy(x: Value) -> Value {
    if x.dtype().size() < 4 { x.to(I32) } else { x }
}

/// Integers of any dtype as int32, from 0 to `most`.
pub(super) fn clamped(x: Value, most: Value) -> Value {
    let x = roomy(x);
    x.minimum(most.to(x.dtype())).maximum(0).to(I32)
}

/// A value, and one of its dimensions.
#[derive(Clone, Copy)]
pub(super) struct Along<'a>(pub Value, pub usize, pub &'a Axis);

impl Along<'_> {
    /// With the 0-dim `fill` in the padding.
    pub fn filled(self, fill: Value) -> Value {
        let Self(x, dim, axis) = self;
        if axis.is_padded() { spread(axis.is_inside(), x, dim).select(x, fill) } else { x }
    }

    /// The elements nearest to a vector of positions.
    pub fn picked(self, positions: Value) -> Value {
        let Self(x, dim, from) = self;
        x.gather(&[dim], &[from.places_of(positions)]).move_dim(0, dim)
    }

    /// The first elements, laid out as `to`.
    pub fn converted(self, to: &Axis) -> Value {
        let Self(x, dim, from) = self;
        if from.extent.coincides(&to.extent) {
            x
        } else if self.slides_to(to) {
            resized(x, dim, to.capacity())
        } else {
            self.picked(to.positions())
        }
    }

    /// The elements from `start` on, of which there are enough, laid out as `to`.
    pub fn following(self, start: Value, to: &Axis) -> Value {
        let Self(x, dim, _) = self;
        if !self.slides_to(to) {
            return self.picked(to.positions() + start);
        }
        let after = if to.is_padded() { to.capacity() } else { 0 };
        x.pad_dim(dim, 0, after, 0).block_at(dim, start, to.capacity())
    }

    /// All the elements, laid out as `to` from the position `offset` on. Anything may come before and after them.
    pub fn placed(self, offset: Value, to: &Axis) -> Value {
        let (Self(x, dim, _), length) = (self, to.capacity());
        if !self.slides_to(to) {
            return self.picked(to.positions() - offset);
        }
        resized(x, dim, length).pad_dim(dim, length, 0, 0).block_at(dim, -offset + length, length)
    }

    fn slides_to(self, to: &Axis) -> bool {
        self.2.extent.is_packed() && to.extent.is_packed()
    }
}

/// A vector, broadcast along `dim` of a value.
pub(super) fn spread(vector: Value, like: Value, dim: usize) -> Value {
    vector.broadcast_in(&like.shape(), &[dim])
}

/// Cut short, or lengthened with zeros.
pub(super) fn resized(x: Value, dim: usize, length: i64) -> Value {
    if length <= x.size(dim) { x.narrow(dim, 0, length) } else { x.pad_dim(dim, 0, length - x.size(dim), 0) }
}

/// The same elements in the same shape, with other padding.
pub(super) fn converted(x: Value, from: &[Axis], to: &[Axis]) -> Value {
    from.iter().zip(to).enumerate().fold(x, |x, (dim, (from, to))| Along(x, dim, from).converted(to))
}

/// The same elements in another shape. They move only if the padding does, and then in rows that are as long as can be.
pub(super) fn reshaped(x: Value, from: &[Axis], to: &[Axis]) -> Value {
    let shape: Vec<i64> = to.iter().map(Axis::capacity).collect();
    let mut flat = [Axis::joined(from), Axis::joined(to)];
    if flat[0].extent.coincides(&flat[1].extent) {
        return x.reshape(&shape);
    }
    let fixed_last = |axis: &Axis| axis.extent.0.last().filter(|it| it.capacity.is_none()).map_or(1, |it| it.size);
    let (mut row, mut other) = (fixed_last(&flat[0]), fixed_last(&flat[1]));
    while other > 0 {
        (row, other) = (other, row % other);
    }
    for Axis { extent, .. } in &mut flat {
        extent.0.last_mut().into_iter().for_each(|last| last.size /= row);
        *extent = Extent::of(extent.0.clone());
    }
    Along(x.reshape(&[flat[0].capacity(), row]), 0, &flat[0]).converted(&flat[1]).reshape(&shape)
}
