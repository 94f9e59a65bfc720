//! Attention over long sequences, as loops over tiles of the scores, so that its memory is linear in their length.
//!
//! The softmax is the running one of Milakov and Gimelshein, "Online normalizer calculation for softmax", 2018.

use super::weights::{Attention, Corner};
use crate::ops::prelude::*;

/// Up to this many scores for each head, one pass over all of them is quicker.
const MOST_AT_ONCE: i64 = 1 << 20;
/// With so few queries or keys, the scores are no larger than the operands.
const FEW: i64 = 128;
const LONGEST_SIDE: i64 = 512;
/// A matrix unit's width.
const SIDE_MULTIPLE: i64 = 128;
/// A logarithm beyond this has rounded away too much of the total. A mask of a large negative number gives one.
const GREATEST_EXACT_LOGARITHM: f64 = 64.0;

/// The queries or the keys, cut into runs of one size.
#[derive(Clone, Copy)]
struct Axis {
    length: i64,
    side: i64,
}

impl Axis {
    fn of(x: Value) -> Self {
        let length = x.size(x.rank() - 2);
        let parts = |whole: i64, part: i64| (whole + part - 1) / part;
        let side = parts(parts(length, parts(length, LONGEST_SIDE)), SIDE_MULTIPLE) * SIDE_MULTIPLE;
        Self { length, side: side.min(length) }
    }

    fn runs(self) -> i64 {
        (self.length + self.side - 1) / self.side
    }

    /// The last run ends where the axis does, and so overlaps the one before. Padding would copy the operands.
    fn run(self, index: Value) -> Run {
        let (first, side) = (index * self.side, self.side);
        let start = first.minimum(self.length - side);
        let is_new = (self.length % side != 0).then(|| (iota(I32, &[side], 0) + start).ge(first));
        Run { start, side, is_new }
    }
}

#[derive(Clone, Copy)]
struct Run {
    start: Value,
    side: i64,
    /// Which of its positions no earlier run has, if runs overlap.
    is_new: Option<Value>,
}

/// A run, or all, of each of a value's last two dimensions. Dimensions that broadcast stay as they are.
#[derive(Clone, Copy)]
struct Block([Option<Run>; 2]);

impl Block {
    fn rows(run: Run) -> Self {
        Self([Some(run), None])
    }

    fn place(self, x: Value) -> (Vec<Value>, Shape) {
        let (mut starts, mut sizes) = (vec![constant(I32, 0); x.rank()], x.shape());
        for (dim, run) in x.dims().into_iter().rev().zip(self.0.into_iter().rev()) {
            if let Some(run) = run.filter(|_| sizes[dim] > 1) {
                (starts[dim], sizes[dim]) = (run.start, run.side);
            }
        }
        (starts, sizes)
    }

    fn of(self, x: Value) -> Value {
        let (starts, sizes) = self.place(x);
        x.dynamic_slice(&starts, &sizes)
    }

    fn set(self, x: Value, part: Value) -> Value {
        x.dynamic_update(&self.place(x).0, part)
    }

    fn add(self, x: Value, part: Value) -> Value {
        self.set(x, self.of(x) + part)
    }
}

/// An attention whose operands have been checked.
pub struct Tiles<'a> {
    whole: &'a Attention,
    queries: Axis,
    keys: Axis,
}

impl<'a> Tiles<'a> {
    /// `None` for sequences that are too short to gain.
    pub fn of(whole: &'a Attention) -> Option<Self> {
        let [queries, keys] = [whole.query, whole.key].map(|x| x.size(x.rank() - 2));
        let is_long = queries.min(keys) > FEW && queries.saturating_mul(keys) > MOST_AT_ONCE && whole.query.numel() > 0;
        is_long.then(|| Self { whole, queries: Axis::of(whole.query), keys: Axis::of(whole.key) })
    }

    fn tile(&self, rows: Run, columns: Run) -> Attention {
        let whole = self.whole;
        let is_key = whole.is_key.map(|is_key| Block([None, Some(columns)]).of(is_key));
        Attention {
            query: Block::rows(rows).of(whole.query),
            key: Block::rows(columns).of(whole.key),
            mask: whole.mask.map(|mask| Block([Some(rows), Some(columns)]).of(mask)),
            is_key: is_key.into_iter().chain(columns.is_new).reduce(|a, b| a & b),
            corner: Some(Corner { row: rows.start, column: columns.start, queries: self.queries.length }),
            ..*whole
        }
    }

    /// How many runs of keys these queries can see, and the mean of that over the runs of queries.
    fn seen_by(&self, rows: Run) -> (Value, f64) {
        let (Self { queries, keys, .. }, all) = (self, constant(I32, self.keys.runs()));
        if !self.whole.is_causal {
            return (all, keys.runs() as f64);
        }
        let seen = |run: i64| keys.runs().min(((run * queries.side).min(queries.length) - 1) / keys.side + 1) as f64;
        // Evenly spaced runs stand for the rest, so that tracing takes no longer for a longer sequence.
        let sample = (1..=queries.runs()).step_by(1 + queries.runs() as usize / 4096);
        let (total, count) = sample.fold((0.0, 0.0), |(total, count), run| (total + seen(run), count + 1.0));
        (all.minimum((rows.start + (rows.side - 1)) / keys.side + 1), total / count)
    }

    /// [`Attention::attend`], whose results are like those of `like`.
    pub fn attend(&self, value: Value, like: [Value; 2]) -> [Value; 2] {
        let zeros = like.map(|x| x.full_like(0));
        let results = hlo::repeat(self.queries.runs(), &zeros, |index, results| {
            let rows = self.queries.run(index);
            let [sum, total] = zeros.map(|zeros| Block::rows(rows).of(zeros).widen().full_like(0));
            let start = [sum, total, total.full_like(f64::NEG_INFINITY)];
            let end = hlo::repeat_until(self.seen_by(rows), &start, |index, state| {
                let (columns, [sum, total, peak]) = (self.keys.run(index), [state[0], state[1], state[2]]);
                let tile = self.tile(rows, columns);
                let scores = tile.scores();
                let last = scores.rank() - 1;
                let higher = peak.maximum(scores.max(&[last]).keep(&[last]));
                let [powers, decay] = [scores, peak].map(|x| x.below(finite(higher)).exp());
                let part = tile.weighted(powers, Block::rows(columns).of(value));
                vec![sum * decay + part, total * decay + powers.sum(&[last]).keep(&[last]), higher]
            });
            let total = end[1].replace(end[1].eq(0), 1);
            let parts = [(end[0] / total).to(value.dtype()), finite(end[2]) + total.log()];
            results.iter().zip(parts).map(|(&whole, part)| Block::rows(rows).set(whole, part)).collect()
        });
        [results[0], results[1]]
    }

    /// [`Attention::gradients`], from the forward pass's `logsumexp`.
    pub fn gradients(&self, value: Value, grad: Value, centre: Value, logsumexp: Value, of_mask: bool) -> Vec<Value> {
        let Attention { query, key, mask, .. } = *self.whole;
        let wanted = [query, key, value].into_iter().chain(mask.filter(|_| of_mask));
        let zeros: Vec<Value> = wanted.map(|x| full(logsumexp.dtype(), &x.shape(), 0)).collect();
        hlo::repeat(self.queries.runs(), &zeros, |index, sums| {
            let rows = self.queries.run(index);
            let [grad, centre, logsumexp] = [grad, centre, logsumexp].map(|x| Block::rows(rows).of(x));
            let share = 1.0 / self.lost_total(rows, logsumexp);
            let share = rows.is_new.map_or(share, |is_new| is_new.unsqueeze(1).select(share, 0));
            let start = [&[Block::rows(rows).of(sums[0])], &sums[1..]].concat();
            let mut end = hlo::repeat_until(self.seen_by(rows), &start, |index, sums| {
                let columns = self.keys.run(index);
                let tile = self.tile(rows, columns);
                let weights = tile.scores().below(logsumexp).exp() * share;
                let parts = tile.gradients(Block::rows(columns).of(value), grad, centre, weights, of_mask);
                let (of_keys, of_both) = (Block::rows(columns), Block([Some(rows), Some(columns)]));
                let blocks = [Block([None; 2]), of_keys, of_keys, of_both];
                sums.iter().zip(parts).zip(blocks).map(|((&sum, part), block)| block.add(sum, part)).collect()
            });
            end[0] = Block::rows(rows).set(sums[0], end[0]);
            end
        })
    }

    /// What the weights that follow from `logsumexp` add up to. They are summed only if that may not be 1.
    fn lost_total(&self, rows: Run, logsumexp: Value) -> Value {
        if !self.whole.has_bias() {
            return logsumexp.full_like(1);
        }
        let is_lost = logsumexp.abs().gt(GREATEST_EXACT_LOGARITHM).any(&logsumexp.dims());
        let rarely = (is_lost.select(self.seen_by(rows).0, 0), 0.0);
        let total = hlo::repeat_until(rarely, &[logsumexp.full_like(0)], |index, total| {
            let powers = self.tile(rows, self.keys.run(index)).scores().below(logsumexp).exp();
            vec![total[0] + powers.sum(&[powers.rank() - 1]).keep(&[powers.rank() - 1])]
        })[0];
        total.replace(total.eq(0), 1)
    }
}

/// A peak of scores, with 0 for a query that has seen no key.
pub fn finite(peak: Value) -> Value {
    peak.replace(peak.eq(f64::NEG_INFINITY), 0)
}
