//! Sums of floats at places that get very many updates, as a frequent token's row of an embedding does.
//!
//! A scatter adds the updates of one place in a chain, which drifts: a million tenths come to 100,958. So a crowded
//! place's updates are first added in groups, and the groups as a tree. Whether any is crowded is decided on the
//! device, from a sample of the indices, and a scatter without one pays for little more than that.

use super::places::{Merge, Places, running_total, segment_ids};
use crate::hlo::LONGEST_CHAIN;
use crate::ops::prelude::*;

/// The mean number of updates in a group.
const GROUP: i64 = 32;
/// One index in so many is sampled. It is prime, so that few periodic patterns escape.
const SAMPLING: i64 = 17;

/// Adds `updates` to `x`, at `indices` of one shape along `dims`. Those beyond the end are dropped.
pub fn add(x: Value, dims: &[usize], indices: &[Value], updates: Value) -> Value {
    let sizes: Shape = dims.iter().map(|&dim| x.size(dim)).collect();
    let places = sizes.iter().product::<i64>();
    let (place, groups) = (numbered(indices, &sizes), indices[0].numel() / GROUP);
    let rest = x.dims().into_iter().filter(|dim| !dims.contains(dim)).map(|dim| x.size(dim));
    let zeros = full(x.dtype(), &[groups].into_iter().chain(rest).collect::<Shape>(), 0);
    let found = hlo::branch(
        is_crowded(place.flatten(), places),
        || grouped(place, places, updates, zeros).into(),
        || vec![full(Bool, &place.shape(), false), full(place.dtype(), &[groups], places), zeros],
    );
    let (is_grouped, owners, totals) = (found[0], found[1], found[2]);

    // Both scatters are outside the branch, which would copy `x`.
    let others = [&[indices[0].replace(is_grouped, sizes[0])], &indices[1..]].concat();
    let sum = Merge::Sum.combine();
    x.scatter(dims, &others, updates, sum).scatter(dims, &coordinates(owners, &sizes), totals, sum)
}

/// Each place's number in row-major order. One that is outside `sizes` gets the number of places.
fn numbered(indices: &[Value], sizes: &[i64]) -> Value {
    let places = sizes.iter().product::<i64>();
    let mut number = constant(index_dtype(places.max(indices[0].numel())), 0);
    let mut is_outside = constant(Bool, false);
    for (&index, &size) in indices.iter().zip(sizes) {
        number = number * size + index.to(number.dtype());
        is_outside = is_outside | index.lt(0) | index.ge(size);
    }
    number.replace(is_outside, places)
}

/// The inverse of [`numbered`]. The number of places is beyond the end of the first dimension.
fn coordinates(number: Value, sizes: &[i64]) -> Vec<Value> {
    let coordinate = |dim: usize| {
        let quotient = number / sizes[dim + 1..].iter().product::<i64>();
        if dim == 0 { quotient } else { quotient % sizes[dim] }
    };
    (0..sizes.len()).map(coordinate).collect()
}

fn tally(place: Value, places: i64) -> Value {
    Places::slices(0, place).write(full(place.dtype(), &[places], 0), constant(place.dtype(), 1), Merge::Sum)
}

/// Places share counters, so that the cost is that of the sample however large the tensor is.
fn is_crowded(place: Value, places: i64) -> Value {
    let sample = place.slice(0, 0, place.numel(), SAMPLING);
    let counters = places.min(sample.numel());
    tally(sample.lt(places).select(sample % counters, counters), counters).max(&[0]).gt(LONGEST_CHAIN / SAMPLING)
}

/// Which updates are in a group, and for each row of `zeros` a place and the total to add there.
fn grouped(place: Value, places: i64, updates: Value, zeros: Value) -> [Value; 3] {
    let groups = zeros.size(0);
    let shares = tally(place, places) / GROUP;
    let ends = running_total(shares, 0);
    let [share, end] = [shares, ends].map(|of_place| of_place.gather(&[0], &[place]));
    let is_grouped = share.gt(0) & place.lt(places);
    let group = end - 1 - scrambled_positions(place) % share.maximum(1);
    let sums = zeros.scatter(&[0], &[is_grouped.select(group, groups)], updates, Merge::Sum.combine());

    // A place's groups are adjacent, and the last of them ends up with their total.
    let owners = segment_ids(ends, groups).to(place.dtype());
    let runs = [owners.broadcast_in(&sums.shape(), &[0]), sums];
    let totals = hlo::scan(&runs, &[constant(owners.dtype(), -1), constant(sums.dtype(), 0)], 0, |earlier, later| {
        vec![later[0], earlier[0].eq(later[0]).select(earlier[1] + later[1], later[1])]
    });
    [is_grouped, owners.replace(owners.eq(owners.pad_dim(0, -1, 1, places)), places), totals[1]]
}

/// A hash of each element's position. Positions themselves would put the updates of a periodic index in one group.
fn scrambled_positions(like: Value) -> Value {
    const GOLDEN_RATIO: i64 = 0x9e37_79b1;
    ((iota(U32, &[like.numel()], 0) * GOLDEN_RATIO) >> 8).to(like.dtype()).reshape(&like.shape())
}
