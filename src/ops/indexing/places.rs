//! Positions in a tensor, and the ways to merge updates into them.

use super::crowded;
use crate::hlo::Combine;
use crate::ops::prelude::*;

/// So many floats may be added to one place in a chain, as the CPU adds any number. Avoiding it takes a longer program.
const MOST_CHAINED: i64 = 4096;

/// What becomes of an element and the updates that are sent to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    Replace,
    Sum,
    Prod,
    Mean,
    Max,
    Min,
}

impl Merge {
    pub fn named(name: &str) -> Self {
        match name {
            "sum" => Self::Sum,
            "prod" => Self::Prod,
            "mean" => Self::Mean,
            "amax" | "max" => Self::Max,
            "amin" | "min" => Self::Min,
            _ => reject!(InvalidArgument, "reduce argument must be either sum, prod, mean, amax or amin, got {name}"),
        }
    }

    pub fn accumulating(accumulate: bool) -> Self {
        if accumulate { Self::Sum } else { Self::Replace }
    }

    /// The element of `x`'s dtype that merges into no change.
    pub fn identity(self, x: Value) -> Scalar {
        match self {
            Self::Replace | Self::Sum | Self::Mean => 0.into(),
            Self::Prod => 1.into(),
            Self::Max => x.lowest(),
            Self::Min => x.highest(),
        }
    }

    /// For a mean, the sum.
    pub fn combine(self) -> Combine {
        match self {
            Self::Replace => |_, new| new,
            Self::Sum | Self::Mean => |old, new| old + new,
            Self::Prod => |old, new| old * new,
            Self::Max => Value::maximum,
            Self::Min => Value::minimum,
        }
    }
}

/// An index for each of some dimensions. What they address has the indices' dimensions, then the tensor's others.
///
/// A write to a place beyond the tensor's end is dropped, which lowerings use to skip an update.
pub struct Places {
    dims: Vec<usize>,
    indices: Vec<Value>,
    /// How often one place can occur.
    repeats: i64,
}

impl Places {
    /// `dims` ascend. The indices broadcast together.
    pub fn new(dims: Vec<usize>, indices: &[Value]) -> Self {
        let shape = indices.iter().fold(Shape::new(), |shape, index| broadcast_shapes(&shape, &index.shape()));
        let dtype = if indices.iter().all(|index| index.dtype() == I32) { I32 } else { I64 };
        let indices = indices.iter().map(|index| index.to(dtype).broadcast(&shape)).collect();
        Self { dims, indices, repeats: shape.iter().product() }
    }

    /// Whole slices across `dim`.
    pub fn slices(dim: usize, index: Value) -> Self {
        Self::new(vec![dim], &[index])
    }

    /// Single elements: `index` along `dim`, and each one's own position along the other dimensions.
    pub fn elements(dim: usize, index: Value) -> Self {
        let position = |at| if at == dim { index } else { iota(index_dtype(index.size(at)), &index.shape(), at) };
        let indices: Vec<Value> = index.dims().into_iter().map(position).collect();
        Self { repeats: index.size(dim), ..Self::new(index.dims(), &indices) }
    }

    /// The shape of the indices.
    pub fn shape(&self) -> Shape {
        self.indices[0].shape()
    }

    pub fn read(&self, x: Value) -> Value {
        x.gather(&self.dims, &self.indices)
    }

    /// Merges `updates`, which broadcast to what [`Places::read`] gives, with the elements that are there.
    pub fn write(&self, x: Value, updates: Value, merge: Merge) -> Value {
        self.reduce(x, updates, merge, true)
    }

    /// [`Places::write`], where an element that gets an update takes part only if `include_self`.
    pub fn reduce(&self, x: Value, updates: Value, merge: Merge, include_self: bool) -> Value {
        let scatter = |into: Value, updates: Value, merge: Merge| {
            let rest = into.dims().into_iter().filter(|dim| !self.dims.contains(dim)).map(|dim| into.size(dim));
            let shape: Shape = self.shape().into_iter().chain(rest).collect();
            let adds_floats = matches!(merge, Merge::Sum | Merge::Mean) && into.dtype().is_inexact();
            if adds_floats && self.repeats > MOST_CHAINED && into.numel() > 0 && !shape.contains(&0) {
                return crowded::add(into, &self.dims, &self.indices, updates.broadcast(&shape));
            }
            into.scatter(&self.dims, &self.indices, updates.broadcast(&shape), merge.combine())
        };
        let dtype = if merge == Merge::Replace { x.dtype() } else { x.dtype().widened() };
        let mut start = x.to(dtype);
        if !include_self {
            start = scatter(start, constant(dtype, merge.identity(x)), Merge::Replace);
        }
        let merged = scatter(start, updates.to(dtype), merge);
        if merge != Merge::Mean {
            return merged.to(x.dtype());
        }
        let counts = scatter(full(I32, &x.shape(), include_self), constant(I32, 1), Merge::Sum).maximum(1);
        if dtype.is_inexact() {
            return (merged / counts.to(dtype)).to(x.dtype());
        }
        require!(dtype != Bool, "a mean is not defined for bool");
        let (sums, counts) = (merged.to(I64), counts.to(I64));
        (sums / counts - (sums % counts).lt(0).to(I64)).to(dtype)
    }
}

/// Refuses an index that is neither int32 nor int64.
pub fn require_index(index: Value) {
    require!(matches!(index.dtype(), I32 | I64), "Expected dtype int32 or int64 for index, got {}", index.dtype());
}

/// The running count of a mask's or a count's elements along `dim`.
pub fn running_total(x: Value, dim: usize) -> Value {
    x.scan(dim, 0, |a, b| a + b)
}

/// The segment that each of `total` positions is in, from where segments end, which ascends along the last dimension.
/// Positions after the last segment get the number of segments.
pub fn segment_ids(ends: Value, total: i64) -> Value {
    let (last, dtype) = (ends.rank() - 1, index_dtype(total.max(ends.numel())));
    let boundaries = full(dtype, &ends.shape_with(last, total), 0);
    let ends = ends.minimum(total.min(ends.dtype().int_range().1 as i64)).to(dtype);
    running_total(Places::elements(last, ends).write(boundaries, constant(dtype, 1), Merge::Sum), last)
}
