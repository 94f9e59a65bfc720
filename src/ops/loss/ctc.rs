//! Connectionist temporal classification (Graves et al., 2006), in log space.
//!
//! A target of `n` labels has `2n + 1` states: its labels, with a blank around each. At each step a path stays, moves
//! on by one state, or jumps a blank between two different labels.

use crate::ops::indexing::{Merge, Places};
use crate::ops::prelude::*;
use crate::ops::scan::log_add_exp;

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

pub fn register(t: &mut Table) {
    let forward = |overload, lengths| {
        format!(
            "_ctc_loss{overload}(Tensor log_probs, Tensor targets, {lengths} input_lengths, {lengths} target_lengths, \
             int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)"
        )
    };
    t.op(forward(".Tensor", "Tensor"), loss);
    t.op(forward("", "int[]"), |x, targets, steps, labels, blank, unused| {
        loss(x, targets, sent(steps), sent(labels), blank, unused)
    });

    let backward = |overload, lengths| {
        format!(
            "_ctc_loss_backward{overload}(Tensor grad, Tensor log_probs, Tensor targets, {lengths} input_lengths, \
             {lengths} target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int blank, \
             bool zero_infinity=False) -> Tensor"
        )
    };
    t.op(backward(".Tensor", "Tensor"), |grad, x, targets, steps, labels, loss, alpha, blank, zero| {
        gradient(grad, x, targets, [steps, labels], [loss, alpha], blank, zero)
    });
    t.op(backward("", "int[]"), |grad, x, targets, steps, labels, loss, alpha, blank, zero| {
        gradient(grad, x, targets, [sent(steps), sent(labels)], [loss, alpha], blank, zero)
    });
}

/// Lengths differ from batch to batch, so they are arguments of the program.
fn sent(lengths: Vec<Number>) -> Value {
    require!(!lengths.is_empty(), "expected a length for each sample of a batch that is not empty");
    stack(&lengths.iter().map(|length| length.to(I64)).collect::<Vec<_>>(), 0)
}

/// Checks that each sample has a length in `0..=most`, and makes them an int32 column.
fn checked_lengths(name: &str, lengths: Value, samples: i64, most: i64) -> Value {
    require!(lengths.dtype().is_int(), "{name} must be integral, got {}", lengths.dtype());
    require!(lengths.numel() == samples, "{name} must be of size batch_size, {samples}, got {}", lengths.numel());
    let lengths = lengths.to(I64).reshape(&[samples, 1]);
    let message = format!("Expected {name} to have value at least 0 and at most {most}, but got value {{}}");
    check(lengths.lt(0) | lengths.gt(most), lengths, ErrorKind::InvalidArgument, message);
    lengths.to(I32)
}

struct Lattice {
    /// The class of each (sample, state).
    classes: Value,
    /// The log probability of each (step, sample, state).
    emissions: Value,
    /// For each sample, as columns: how many steps it has, and its last state.
    steps: Value,
    last: Value,
}

impl Lattice {
    /// `width` is the room for each sample's labels, if it is known.
    fn new(x: Value, targets: Value, [steps, labels]: [Value; 2], blank: i64, width: Option<i64>) -> Self {
        require_float(x);
        require!(x.rank() == 3 && x.numel() > 0, "log_probs must be 3-D and not empty, got shape {}", x.show());
        let (samples, count) = (x.size(1), x.size(2));
        require!((0..count).contains(&blank), "blank must be in label range, got {blank} for {count} classes");
        require!(matches!(targets.dtype(), I32 | I64), "expected targets of int32 or int64, got {}", targets.dtype());
        let fits = targets.rank() == 1 || (targets.rank() == 2 && targets.size(0) == samples);
        require!(fits, "expected targets that are concatenated or have a row a sample, got shape {}", targets.show());
        let steps = checked_lengths("input_lengths", steps, samples, x.size(0));
        let labels = checked_lengths("target_lengths", labels, samples, targets.size(targets.rank() - 1));

        let targets = if targets.rank() == 2 { targets } else { rows(targets, labels, width) };
        let targets = iota(I32, &targets.shape(), 1).lt(labels).select(targets, blank);
        let targets = checked_index(targets, 2, count);
        let width = targets.size(1);
        let spacing = [(0, 0, 0), (1, width.min(1), 1)];
        let classes = targets.pad(constant(targets.dtype(), blank), &spacing);
        let emissions = x.widen().gather(&[1, 2], &[iota(classes.dtype(), &classes.shape(), 0), classes]);
        Self { classes, emissions: emissions.move_dim(2, 0), steps, last: labels * 2 }
    }

    fn states(&self) -> Value {
        iota(I32, &self.classes.shape(), 1)
    }

    /// Follows the paths through time, from the first state if `direction` is 1 and back from the last if it is -1.
    ///
    /// Gives the log probability of reaching each (step, sample, state), before its emission, and that of having
    /// ended in each (sample, state).
    fn sweep(&self, direction: i64) -> (Value, Value) {
        let (length, zero) = (self.emissions.size(0), constant(I32, 0));
        let moved = |x: Value, by: i64, fill: Scalar| {
            let (by, states) = (by * direction, x.size(1));
            x.pad_dim(1, by.max(0), (-by).max(0), fill).narrow(1, (-by).max(0), states)
        };
        let may_jump = self.classes.ne(moved(self.classes, 2, 0.into())) & (self.states() & 1).eq(1);
        let origin = self.states().eq(if direction > 0 { zero } else { self.last });
        let start = [self.emissions.full_like(IMPOSSIBLE), origin.to(self.emissions.dtype()).log()];
        let results = hlo::repeat(length, &start, |count, state| {
            let (history, paths) = (state[0], state[1]);
            let step = if direction > 0 { count } else { -count + (length - 1) };
            let [walked, jumped] = [1, 2].map(|by| moved(paths, by, IMPOSSIBLE.into()));
            let reached = log_add_exp(log_add_exp(paths, walked), may_jump.select(jumped, IMPOSSIBLE));
            let emitted = self.emissions.dynamic_slice(&[step, zero, zero], &history.shape_with(0, 1)).squeeze(0);
            let history = history.dynamic_update(&[step, zero, zero], reached.unsqueeze(0));
            vec![history, step.lt(self.steps).select(reached + emitted, paths)]
        });
        (results[0], results[1])
    }
}

/// Concatenated targets, as a row for each sample.
fn rows(targets: Value, labels: Value, width: Option<i64>) -> Value {
    let (total, size) = (labels.sum(&[0, 1]), targets.numel());
    let message = format!("Expected target_lengths to sum to the {size} concatenated targets, but got {{}}");
    check(total.ne(size), total, ErrorKind::InvalidArgument, message);
    let width = width.unwrap_or_else(|| read_size(labels.max(&[0, 1]).maximum(0).minimum(size)));
    let starts = labels.scan(0, 0, |a, b| a + b) - labels;
    targets.gather(&[0], &[starts + iota(I32, &[1, width], 1)])
}

fn loss(x: Value, targets: Value, steps: Value, labels: Value, blank: i64, _zero_infinity: Unused) -> (Value, Value) {
    let lattice = Lattice::new(x, targets, [steps, labels], blank, None);
    let (reached, ended) = lattice.sweep(1);
    let [on_blank, on_label] =
        [0, 1].map(|back| lattice.states().eq(lattice.last - back).select(ended, IMPOSSIBLE).max(&[1]));
    let alpha = (reached + lattice.emissions).move_dim(0, 1);
    let likelihood = log_add_exp(on_blank, on_label);
    // No probability is infinite, and PyTorch gives NaN for one.
    (-likelihood.replace(likelihood.eq(f64::INFINITY), f64::NAN).to(x.dtype()), alpha.to(x.dtype()))
}

/// As in PyTorch, it is the gradient for the logits under a log-softmax, through which it passes unchanged.
fn gradient(
    grad: Value,
    x: Value,
    targets: Value,
    lengths: [Value; 2],
    [loss, alpha]: [Value; 2],
    blank: i64,
    zero_infinity: bool,
) -> Value {
    let lattice = Lattice::new(x, targets, lengths, blank, Some(alpha.size(2) / 2));
    let [grad, loss] = [grad, loss].map(|vector| vector.widen().reshape(&[x.size(1), 1]));
    let visits = (alpha.widen().move_dim(1, 0) + lattice.sweep(-1).0 + loss).exp();
    let places = Places::new(vec![1, 2], &[iota(I32, &lattice.classes.shape(), 0), lattice.classes]);
    let posterior = places.write(x.widen().full_like(0), visits.move_dim(0, 2), Merge::Sum);
    let gradient = (x.widen().exp() - posterior) * grad;
    let gradient = gradient.replace(loss.eq(f64::INFINITY), if zero_infinity { 0.0 } else { f64::NAN });
    iota(I32, &x.shape(), 0).lt(lattice.steps).select(gradient, 0).to(x.dtype())
}
