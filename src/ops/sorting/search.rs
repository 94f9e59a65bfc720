//! Finding values among others.

use super::sorted;
use crate::ops::indexing::Places;
use crate::ops::prelude::*;

/// Up to this many candidates, comparing with all of them beats a binary search's loop of gathers.
const FEW: i64 = 128;

pub fn register(t: &mut Table) {
    let options = "*, bool assume_unique=False, bool invert=False";
    t.op(format!("isin.Tensor_Tensor(Tensor elements, Tensor test_elements, {options}) -> Tensor"), isin);
    t.op(format!("isin.Tensor_Scalar(Tensor elements, Scalar test_element, {options}) -> Tensor"), isin);
    t.op(format!("isin.Scalar_Tensor(Scalar element, Tensor test_elements, {options}) -> Tensor"), isin);

    let options = "*, bool out_int32=False, bool right=False";
    for kind in ["Tensor", "Scalar"] {
        t.op(
            format!(
                "searchsorted.{kind}(Tensor sorted_sequence, {kind} self, {options}, str? side=None, \
                 Tensor? sorter=None) -> Tensor"
            ),
            searchsorted,
        );
        t.op(
            format!("bucketize.{kind}({kind} self, Tensor boundaries, {options}) -> Tensor"),
            |values, boundaries: Value, narrow, right| {
                let rank = boundaries.rank();
                require!(rank == 1, "boundaries tensor must be 1 dimension, but got dim({rank})");
                searchsorted(boundaries, values, narrow, right, None, None)
            },
        );
    }
}

/// Where each value would go in an ascending sequence: before its equals, or to their `right`.
///
/// Both run along their last dimension. One sequence may serve values of any shape.
pub fn insertion_points(sequence: Value, values: Value, right: bool) -> Value {
    let (last, size) = (sequence.rank() - 1, sequence.size(sequence.rank() - 1));
    // Negated, so that a NaN goes past the end.
    let is_passed = |bound: Value, value: Value| !if right { bound.gt(value) } else { bound.ge(value) };
    if size <= FEW {
        let bounds = if last == 0 { sequence } else { sequence.unsqueeze(last) };
        // The first that is not passed, and not their count: a sort puts NaN last.
        let is_passed = is_passed(bounds, values.unsqueeze(values.rank()));
        let positions = iota(I32, &is_passed.shape(), values.rank()).replace(is_passed, size);
        return positions.fold(&[values.rank()], size, Value::minimum);
    }
    let range = [0, size].map(|end| full(index_dtype(2 * size), &values.shape(), end));
    let halve = |_, range: &[Value]| {
        let (low, high) = (range[0], range[1]);
        let middle = (low + high) >> 1;
        let places = if last == 0 { Places::slices(0, middle) } else { Places::elements(last, middle) };
        let is_passed = is_passed(places.read(sequence), values) & low.lt(high);
        vec![is_passed.select(middle + 1, low), is_passed.select(high, middle)]
    };
    hlo::repeat(i64::from(size.ilog2()) + 1, &range, halve)[0]
}

fn searchsorted(
    sequence: Value,
    values: Operand,
    out_int32: bool,
    right: bool,
    side: Option<String>,
    sorter: Option<Value>,
) -> Value {
    let right = match side.as_deref() {
        None => right,
        Some("right") => true,
        Some("left") if !right => false,
        Some("left") => reject!(InvalidArgument, "side and right can't be set to opposites, got side of left"),
        Some(side) => reject!(InvalidArgument, "side can only be 'left' or 'right' but got {side}"),
    };
    require!(sequence.rank() > 0, "boundaries tensor should have positive dimension, but got 0 dimension");
    let (last, shape) = (sequence.rank() - 1, values.shape());
    require!(
        last == 0 || (shape.len() == last + 1 && shape[..last] == sequence.shape()[..last]),
        "boundaries tensor should be 1 dimension or the first N-1 dimensions of boundaries tensor and input value \
         tensor must match, got {} and {}",
        sequence.show(),
        Tuple(&shape)
    );
    let dtype = result_type(&[sequence.into(), values]);
    let sequence = sorter.map_or(sequence, |sorter| {
        require!(sorter.dtype() == I64, "sorter must be a tensor of long dtype but got dtype {}", sorter.dtype());
        require!(sorter.shape() == sequence.shape(), "boundary and sorter must have the same size: {}", sorter.show());
        let size = sequence.size(last);
        check(sorter.lt(0) | sorter.ge(size), sorter, ErrorKind::InvalidArgument, "sorter index out of range: {}");
        Places::elements(last, sorter.to(index_dtype(size))).read(sequence)
    });
    insertion_points(sequence.to(dtype).widen(), values.to(dtype).widen(), right).to(if out_int32 { I32 } else { I64 })
}

fn isin(elements: Operand, tests: Operand, _assume_unique: Unused, invert: bool) -> Value {
    for dtype in [elements.dtype(), tests.dtype()] {
        require!(dtype != Bool && !dtype.is_complex(), "Unsupported input type encountered: {dtype}");
    }
    let dtype = result_type(&[elements, tests]);
    let (elements, tests) = (elements.to(dtype).widen(), tests.to(dtype).widen().flatten());
    let is_found = if tests.numel().min(elements.numel()) <= FEW {
        elements.unsqueeze(elements.rank()).eq(tests).any(&[elements.rank()])
    } else {
        // A NaN equals nothing, but it would mislead the search.
        let tests = sorted(tests, 0, false).0;
        let bounds = tests.replace(tests.is_nan(), tests.highest());
        tests.gather(&[0], &[insertion_points(bounds, elements, false)]).eq(elements)
    };
    if invert { !is_found } else { is_found }
}
