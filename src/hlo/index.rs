//! Reads and writes at positions that are known only at run time.
//!
//! XLA clamps a read that is out of range and drops or clamps such a write: callers check their indices.

use super::builder::{LOSSY, append, region};
use super::print::{array, joined};
use super::{Shape, Tuple, Type, Value, emit, full, stack};
use crate::require;

/// How a scatter merges an update into the element that is there: `|old, new| merged`.
pub type Combine = fn(Value, Value) -> Value;

impl Value {
    /// The block of shape `sizes` at `starts`, which are 0-dim integers of one dtype.
    pub fn dynamic_slice(self, starts: &[Value], sizes: &[i64]) -> Value {
        self.require_block(starts, sizes);
        if self.shape()[..] == *sizes {
            return self;
        }
        let attributes = format!("slice_sizes = {}", array(sizes));
        emit("stablehlo.dynamic_slice", &[&[self], starts].concat(), attributes, Type::new(self.dtype(), sizes))
    }

    /// This value with the block at `starts` replaced.
    pub fn dynamic_update(self, starts: &[Value], block: Value) -> Value {
        self.require_block(starts, &block.shape());
        require!(block.dtype() == self.dtype(), "cannot write {} into {}", block.dtype(), self.dtype());
        match block.numel() {
            0 => self,
            all if all == self.numel() => block,
            _ => emit("stablehlo.dynamic_update_slice", &[&[self, block], starts].concat(), "", self.ty()),
        }
    }

    /// [`Value::dynamic_update`] for a block that may have been computed from this value. XLA's CPU compiler would compute
    /// it while it overwrites the value in place, and past a reshape it does not see that elements have changed by then.
    pub fn overwrite(self, starts: &[Value], block: Value) -> Value {
        let is_partial = (1..self.numel()).contains(&block.numel());
        self.dynamic_update(starts, if is_partial { super::barrier(&[block])[0] } else { block })
    }

    fn require_block(self, starts: &[Value], sizes: &[i64]) {
        let fits = sizes.len() == self.rank() && sizes.iter().zip(self.shape()).all(|(&part, whole)| part <= whole);
        require!(fits && starts.len() == sizes.len(), "a block of {} does not fit in {}", Tuple(sizes), self.show());
    }

    /// Reads dimension `dims[i]` at `indices[i]`. The indices have one shape and dtype, and `dims` ascend.
    ///
    /// The result has the indices' dimensions, then this value's other dimensions.
    pub fn gather(self, dims: &[usize], indices: &[Value]) -> Value {
        let (positions, shape) = self.addressing(dims, indices);
        if self.numel() == 0 {
            return full(self.dtype(), &shape, 0);
        }
        let rank = indices[0].rank();
        let sizes = (0..self.rank()).map(|dim| if dims.contains(&dim) { 1 } else { self.size(dim) });
        let attributes = format!(
            "dimension_numbers = #stablehlo.gather<offset_dims = [{}], collapsed_slice_dims = [{dims}], \
             start_index_map = [{dims}], index_vector_dim = {rank}>, slice_sizes = {}",
            joined(rank..shape.len()),
            array(sizes),
            dims = joined(dims),
        );
        emit("stablehlo.gather", &[self, positions], attributes, Type { dtype: self.dtype(), shape })
    }

    /// The inverse of [`Value::gather`]: merges `updates`, shaped as its result, into this value.
    pub fn scatter(self, dims: &[usize], indices: &[Value], updates: Value, combine: Combine) -> Value {
        let (positions, shape) = self.addressing(dims, indices);
        require!(updates.dtype() == self.dtype(), "cannot write {} into {}", updates.dtype(), self.dtype());
        require!(updates.shape() == shape, "expected values of shape {}, got {}", Tuple(&shape), updates.show());
        if self.numel() == 0 || updates.numel() == 0 {
            return self;
        }
        if self.dtype() == LOSSY {
            return self.widen().scatter(dims, indices, updates.widen(), combine).to(LOSSY);
        }
        let rank = indices[0].rank();
        let attributes = format!(
            "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [{}], inserted_window_dims = [{dims}], \
             scatter_dims_to_operand_dims = [{dims}], index_vector_dim = {rank}>",
            joined(rank..shape.len()),
            dims = joined(dims),
        );
        let merge = region(vec![Type::new(self.dtype(), &[]); 2], |pair| vec![combine(pair[0], pair[1])]);
        append("stablehlo.scatter", &[self, positions, updates], attributes, vec![merge], vec![self.ty()])[0]
    }

    /// The indices as one array of positions, and the shape of what they address.
    fn addressing(self, dims: &[usize], indices: &[Value]) -> (Value, Shape) {
        assert!(dims.is_sorted() && !dims.is_empty() && dims.len() == indices.len(), "one index for each dimension");
        self.size(dims[dims.len() - 1]);
        require!(indices[0].dtype().is_int(), "expected integer indices, got {}", indices[0].dtype());
        let rest = (0..self.rank()).filter(|dim| !dims.contains(dim)).map(|dim| self.size(dim));
        (stack(indices, indices[0].rank()), indices[0].shape().into_iter().chain(rest).collect())
    }
}
