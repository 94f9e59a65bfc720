//! Batch norm in the pieces between which `SyncBatchNorm` exchanges statistics with other ranks.

use super::batch::{Running, across, per_channel, update};
use super::{Moments, affine, moments, require_gradient, wanted};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    t.op("batch_norm_stats(Tensor input, float eps) -> (Tensor, Tensor)", |x: Value, eps: Number| {
        let Moments { mean, variance, .. } = moments(x.widen(), &across(x));
        (mean.flatten(), (variance + eps).rsqrt().flatten())
    });
    t.op(
        "batch_norm_gather_stats_with_counts(Tensor input, Tensor mean, Tensor invstd, Tensor? running_mean, \
         Tensor? running_var, float momentum, float eps, Tensor counts) -> (Tensor, Tensor)",
        |x, means, rstds, mean, var, momentum, eps, counts| pooled(x, means, rstds, counts, [mean, var], momentum, eps),
    );
    t.op(
        "batch_norm_elemt(Tensor input, Tensor? weight, Tensor? bias, Tensor mean, Tensor invstd, float eps) -> Tensor",
        |x: Value, weight: Option<Value>, bias: Option<Value>, mean, rstd, _: Unused| {
            let [weight, bias] = [weight, bias].map(|vector| vector.map(|vector| per_channel(vector, x)));
            affine((x.widen() - per_channel(mean, x)) * per_channel(rstd, x), weight, bias).to(x.dtype())
        },
    )
    .layout(Layout::FormatOf(&["input"]));

    let saved = "Tensor grad_out, Tensor input, Tensor mean, Tensor invstd, Tensor? weight";
    t.op(
        format!(
            "batch_norm_backward_reduce({saved}, bool input_g, bool weight_g, bool bias_g) \
             -> (Tensor, Tensor, Tensor, Tensor)"
        ),
        |grad: Value, x: Value, mean, rstd, weight: Option<Value>, of_input: bool, of_weight, of_bias| {
            require_gradient(grad, x);
            let total = grad.widen().sum(&across(x));
            let moment = (grad.widen() * (x.widen() - per_channel(mean, x))).sum(&across(x));
            let dtype = weight.unwrap_or(total).dtype();
            let gradients = [moment, (moment * per_channel(rstd, x).flatten()).to(dtype), total.to(dtype)];
            (of_input.then_some(total), wanted(&[of_input, of_weight, of_bias], gradients))
        },
    );
    t.op(
        format!("batch_norm_backward_elemt({saved}, Tensor sum_dy, Tensor sum_dy_xmu, Tensor count) -> Tensor"),
        |grad: Value, x: Value, mean, rstd, weight: Option<Value>, total, moment, counts: Value| {
            require_gradient(grad, x);
            let [mean, rstd, total, moment] = [mean, rstd, total, moment].map(|vector| per_channel(vector, x));
            let count = counts.to(mean.dtype()).sum(&counts.dims());
            let projected = grad.widen() - total / count - (x.widen() - mean) * (rstd * rstd * moment / count);
            affine(projected * rstd, weight.map(|weight| per_channel(weight, x)), None).to(x.dtype())
        },
    )
    .layout(Layout::FormatOf(&["input"]));
}

/// The statistics of all ranks' elements, from a row of statistics and a count for each rank.
fn pooled(
    x: Value,
    means: Value,
    rstds: Value,
    counts: Value,
    running: Running,
    momentum: Number,
    eps: Number,
) -> (Value, Value) {
    require_float(x);
    let shape = [counts.numel(), x.size(1)];
    let [means, rstds] = [means, rstds].map(|rows| rows.to(x.dtype().widened()).reshape(&shape));
    let counts = counts.to(means.dtype()).reshape(&[shape[0], 1]);
    let count = counts.sum(&[0, 1]);
    // Shares and not counts, whose products with the statistics could overflow.
    let weighted = |rows: Value| (rows * (counts / count).sealed()).replace(counts.eq(0), 0).sum(&[0]);
    let rough = weighted(means);
    // The second step makes the mean of equal means exact, so that its rounding is not taken for a spread.
    let mean = rough.is_finite().select(rough + weighted(means - rough), rough);
    let deviations = (1.0 / rstds).sealed();
    let variance = weighted(deviations * deviations - eps + (means - mean) * (means - mean));
    update(running, [mean, variance * (count / (count - 1))], momentum);
    (mean, (variance + eps).rsqrt())
}
