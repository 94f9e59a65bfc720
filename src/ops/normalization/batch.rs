//! Batch norm, under each of ATen's names for it.

use super::{Gradients, Moments, affine, moments, parameter_dtype, projected, require_gradient, restored, wanted};
use crate::ops::prelude::*;
use crate::ops::reduction::extent;

/// The running mean and variance.
pub type Running = [Option<Mutable>; 2];

pub fn register(t: &mut Table) {
    let layouts = [Layout::FormatOf(&["input"]), Layout::Contiguous];
    let input = "Tensor input, Tensor? weight, Tensor? bias";
    let optional = "Tensor? running_mean, Tensor? running_var";
    let written = "Tensor(a!) running_mean, Tensor(b!) running_var";
    let (rates, three) = ("float momentum, float eps", "Tensor, Tensor, Tensor");

    // `native_batch_norm` writes to its running statistics too, though its schema does not say so.
    for (name, running) in [("native_batch_norm", optional), ("_native_batch_norm_legit", written)] {
        t.op(
            format!("{name}({input}, {running}, bool training, {rates}) -> ({three})"),
            |x, weight, bias, mean, var, training, momentum, eps| {
                batch_norm(x, [weight, bias], [mean, var], training, momentum, eps)
            },
        )
        .layouts(&layouts);
    }
    t.op(
        format!("_native_batch_norm_legit.no_stats({input}, bool training, {rates}) -> ({three})"),
        |x, weight, bias, training, momentum, eps| batch_norm(x, [weight, bias], [None; 2], training, momentum, eps),
    )
    .layouts(&layouts);
    for (name, running, training) in
        [("_batch_norm_with_update", written, true), ("_batch_norm_no_update", optional, false)]
    {
        t.op(
            format!("{name}({input}, {running}, {rates}) -> ({three}, Tensor)"),
            move |x, weight, bias, mean, var, momentum, eps| {
                (batch_norm(x, [weight, bias], [mean, var], training, momentum, eps), full(U8, &[0], 0))
            },
        )
        .layouts(&layouts);
    }
    t.op(
        format!("batch_norm_update_stats(Tensor input, {optional}, float momentum) -> (Tensor, Tensor)"),
        |x, mean, var, momentum| {
            let dtype = parameter_dtype(x, &values([mean, var]));
            let Moments { mean, variance, .. } = track(x, [mean, var], momentum);
            (mean.flatten().to(dtype), variance.flatten().to(dtype))
        },
    );

    t.op(
        format!(
            "native_batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight, {optional}, Tensor? save_mean, \
             Tensor? save_invstd, bool train, float eps, bool[3] output_mask) -> ({three})"
        ),
        |grad, x, weight, mean, var, saved_mean, rstd, training, eps, mask| {
            backward(grad, x, [weight, mean, var], [saved_mean, rstd], training, eps, mask)
        },
    )
    .layouts(&layouts);
    t.op(
        format!(
            "batch_norm_backward(Tensor grad_out, Tensor input, Tensor weight, {optional}, Tensor? save_mean, \
             Tensor? save_var, bool update, float eps, bool[3] output_mask, Tensor reserve) -> ({three})"
        ),
        |grad, x, weight, mean, var, saved_mean, rstd, training, eps, mask, _: Unused| {
            backward(grad, x, [weight, mean, var], [saved_mean, rstd], training, eps, mask)
        },
    )
    .layouts(&layouts);
}

fn values(running: Running) -> [Option<Value>; 2] {
    running.map(|statistic| statistic.as_deref().copied())
}

/// Every dimension but the channels'.
pub fn across(x: Value) -> Vec<usize> {
    require_float(x);
    require!(x.rank() >= 2, "expected an input with a batch and channels, got shape {}", x.show());
    (0..x.rank()).filter(|&dim| dim != 1).collect()
}

fn require_channels(vector: Value, channels: i64) {
    require!(vector.numel() == channels, "a parameter should contain {channels} elements not {}", vector.numel());
}

/// A vector with an element for each channel of `x`, shaped and typed to compute with it.
pub fn per_channel(vector: Value, x: Value) -> Value {
    let dims = across(x);
    require_channels(vector, x.size(1));
    vector.flatten().keep(&dims).to(x.dtype().widened())
}

/// The batch's statistics. The running ones follow the unbiased variance.
fn track(x: Value, running: Running, momentum: Number) -> Moments {
    let dims = across(x);
    require!(x.numel() > 0, "input tensor must have at least one element, but got input_sizes = {}", x.show());
    let seen = moments(x.widen(), &dims);
    let count = extent(x, &dims) as f64;
    update(running, [seen.mean, seen.variance * (count / (count - 1.0))], momentum);
    seen
}

/// Moves the running statistics toward those `seen` in a batch.
pub fn update(running: Running, seen: [Value; 2], momentum: Number) {
    for (running, seen) in running.into_iter().zip(seen) {
        let Some(running) = running else { continue };
        require_channels(*running, seen.numel());
        let kept = running.to(seen.dtype()) * momentum.map(|momentum| 1.0 - momentum);
        running.set(kept + seen.reshape(&running.shape()) * momentum);
    }
}

/// The mean and the reciprocal of the standard deviation that evaluation uses.
fn frozen(x: Value, running: [Option<Value>; 2], eps: Number) -> [Value; 2] {
    let [Some(mean), Some(variance)] = running else {
        reject!(InvalidArgument, "running_mean and running_var must be defined in evaluation mode")
    };
    [per_channel(mean, x), (per_channel(variance, x) + eps).rsqrt()]
}

fn batch_norm(
    x: Value,
    parameters: [Option<Value>; 2],
    running: Running,
    training: bool,
    momentum: Number,
    eps: Number,
) -> (Value, Value, Value) {
    let is_paired = running[0].is_some() == running[1].is_some();
    require!(is_paired, "running_mean and running_var must either both be None or neither be None");
    let dtype = parameter_dtype(x, &[parameters, values(running)].concat());
    let (mean, rstd, deviations) = if training {
        let Moments { mean, variance, deviations } = track(x, running, momentum);
        (mean, (variance + eps).rsqrt(), deviations)
    } else {
        let [mean, rstd] = frozen(x, values(running), eps);
        (mean, rstd, x.widen() - mean)
    };
    let [weight, bias] = parameters.map(|parameter| parameter.map(|vector| per_channel(vector, x)));
    let y = affine(deviations, Some(affine(rstd, weight, None)), bias);
    let saved = |statistic: Value| if training { statistic.flatten().to(dtype) } else { full(dtype, &[0], 0) };
    (y.to(x.dtype()), saved(mean), saved(rstd))
}

fn backward(
    grad: Value,
    x: Value,
    [weight, running_mean, running_var]: [Option<Value>; 3],
    saved: [Option<Value>; 2],
    training: bool,
    eps: Number,
    mask: Vec<bool>,
) -> Gradients {
    require_gradient(grad, x);
    let (dtype, dims) = (parameter_dtype(x, &[weight, running_mean, running_var]), across(x));
    let [mean, rstd] = match saved {
        _ if !training => frozen(x, [running_mean, running_var], eps),
        [Some(mean), Some(rstd)] => {
            [mean, rstd].into_iter().for_each(|saved| require_channels(saved, x.size(1)));
            restored(x.widen(), &dims, [mean, rstd], Some(eps))
        }
        _ => reject!(InvalidArgument, "the saved statistics must be defined in training mode"),
    };
    let (grad, standardized) = (grad.to(mean.dtype()), (x.widen() - mean) * rstd);
    let scale = affine(rstd, weight.map(|weight| per_channel(weight, x)), None);
    let input = scale * if training { projected(grad, standardized, &dims) } else { grad };
    wanted(&mask, [input.to(x.dtype()), (grad * standardized).sum(&dims).to(dtype), grad.sum(&dims).to(dtype)])
}
