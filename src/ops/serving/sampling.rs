//! Choosing a token from each row of logits, by the row's own settings and its own random key.
//!
//! The settings are data, and what no row asks for is skipped by a branch, so one program serves every batch. Nothing
//! is sorted: top-k and top-p search for their thresholds.

use super::require_ints;
use crate::ops::prelude::*;
use crate::ops::threefry::threefry;

pub fn register(t: &mut Table) {
    t.own_op(
        "_sample(Tensor logits, Tensor temperature, Tensor top_k, Tensor top_p, Tensor min_p, Tensor keys, \
         bool jointly) -> Tensor",
        sample,
    );
}

/// A temperature of 0 is greedy, and a `top_k` of 0 keeps all. `keys` has three words for each row. `top_p` is a
/// share of what `min_p` and `top_k` have left, or `jointly` of all the tokens.
fn sample(
    logits: Value,
    temperature: Value,
    top_k: Value,
    top_p: Value,
    min_p: Value,
    keys: Value,
    jointly: bool,
) -> Value {
    require!(
        logits.dtype() == F32 && logits.rank() == 2 && (1..1 << 24).contains(&logits.size(1)),
        "logits must be a float32 matrix with 1 to 2^24 columns, got {}",
        logits.ty()
    );
    let rows = logits.size(0);
    require_ints("top_k", top_k, rows);
    require!(
        [temperature, top_p, min_p].iter().all(|x| x.dtype() == F32 && x.shape()[..] == [rows]),
        "temperature, top_p and min_p must be float32 of shape ({rows},)"
    );
    require!(keys.dtype() == I32 && keys.shape()[..] == [rows, 3], "keys must be int32 of shape ({rows}, 3)");
    let [temperature, top_k, top_p, min_p] = [temperature, top_k, top_p, min_p].map(|x| x.unsqueeze(1));
    let is_random = temperature.gt(0);
    let draw = || {
        let all = ((logits.max(&[1]).keep(&[1]) - logits) / temperature).abs();
        let gaps = all.replace(all.gt(-min_p.log()), f64::INFINITY);
        let gaps = nearest(gaps, is_random & top_k.gt(0), || (gaps.full_like(1), top_k.to(F32)));
        let gaps = nearest(gaps, is_random & top_p.lt(1), || {
            let weights = (-if jointly { all } else { gaps }).exp();
            (weights, top_p * weights.sum(&[1]).keep(&[1]))
        });
        vec![first_greatest(is_random.select(gumbel(keys, logits.size(1)) - gaps, logits))]
    };
    hlo::branch(is_random.any(&[0, 1]), draw, || vec![first_greatest(logits)])[0]
}

/// In the rows that are cut, keeps the least gaps whose weights reach what is wanted, with their ties, and makes the
/// others infinite. Floats with no sign are ordered as their bits, so the threshold is found bit by bit.
fn nearest(gaps: Value, is_cut: Value, weighed: impl FnOnce() -> (Value, Value)) -> Value {
    let search = || {
        let (weights, wanted) = weighed();
        hlo::repeat(31, &[is_cut.to(I32).full_like(0)], |turn, found| {
            let tried = found[0] | (constant(I32, 1 << 30) >> turn);
            let below = gaps.bitcast(I32).lt(tried).select(weights, 0).sum(&[1]).keep(&[1]);
            vec![below.lt(wanted).select(tried, found[0])]
        })
    };
    let threshold = hlo::branch(is_cut.any(&[0, 1]), search, || vec![is_cut.to(I32)])[0];
    gaps.replace(is_cut & gaps.bitcast(I32).gt(threshold), f64::INFINITY)
}

/// Noise after which the greatest logit is a draw from their softmax. The last bits of the logits hardly ever change
/// that draw, whereas a search of their running sum would land on another of the many unlikely tokens.
fn gumbel(keys: Value, columns: i64) -> Value {
    let shape = [keys.size(0), columns];
    let [low, high, counter] = [0, 1, 2].map(|word| keys.narrow(1, word, 1).bitcast(U32).broadcast(&shape));
    let [bits, _] = threefry([low, high], [iota(U32, &shape, 1), counter]);
    // Small numbers give the winners, so that is where all the bits count.
    let unit = (((bits >> 1).to(I32).to(F32) + 0.5) * 0.5f64.powi(31)).minimum(1.0 - 0.5f64.powi(24));
    -(-(-unit).log1p()).log()
}

fn first_greatest(x: Value) -> Value {
    let is_greatest = x.eq(x.max(&[1]).keep(&[1])) | x.is_nan();
    is_greatest.select(iota(I32, &x.shape(), 1), x.size(1)).min(&[1])
}
