//! Group norm, on the input seen as (batch, group, channel of the group, position).

use super::{Moments, affine, moments, parameter_dtype, projected, require_gradient, restored, wanted};
use crate::ops::prelude::*;

/// The dimensions that share statistics.
const WITHIN: &[usize] = &[2, 3];

pub fn register(t: &mut Table) {
    let sizes = "SymInt N, SymInt C, SymInt HxW, int group";
    let layouts = [Layout::FormatOf(&["input"]), Layout::Contiguous];
    t.op(
        format!(
            "native_group_norm(Tensor input, Tensor? weight, Tensor? bias, {sizes}, float eps) \
             -> (Tensor, Tensor, Tensor)"
        ),
        |x: Value, weight, bias, batch, channels, positions, groups, eps: Number| {
            let dtype = parameter_dtype(x, &[weight, bias]);
            let grouped = grouped(x, batch, channels, positions, groups);
            let Moments { mean, variance, deviations } = moments(grouped, WITHIN);
            let rstd = (variance + eps).rsqrt();
            let y = affine(deviations * rstd, per_channel(weight, grouped), per_channel(bias, grouped));
            let saved = |statistic: Value| statistic.reshape(&[batch, groups]).to(dtype);
            (y.reshape(&x.shape()).to(x.dtype()), saved(mean), saved(rstd))
        },
    )
    .layouts(&layouts);
    t.op(
        format!(
            "native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? weight, \
             {sizes}, bool[3] output_mask) -> (Tensor, Tensor, Tensor)"
        ),
        |grad: Value,
         x: Value,
         mean: Value,
         rstd: Value,
         weight,
         batch,
         channels,
         positions,
         groups,
         mask: Vec<bool>| {
            require_gradient(grad, x);
            require_same_dtype(&[grad, x]);
            let dtype = parameter_dtype(x, &[weight]);
            let [grad, grouped] = [grad, x].map(|x| grouped(x, batch, channels, positions, groups));
            let [mean, rstd] = restored(grouped, WITHIN, [mean, rstd], None);
            let standardized = (grouped - mean) * rstd;
            let input = rstd * projected(affine(grad, per_channel(weight, grouped), None), standardized, WITHIN);
            let total = |terms: Value| terms.sum(&[0, 3]).flatten().to(dtype);
            wanted(&mask, [input.reshape(&x.shape()).to(x.dtype()), total(grad * standardized), total(grad)])
        },
    )
    .layouts(&layouts);
}

fn grouped(x: Value, batch: i64, channels: i64, positions: i64, groups: i64) -> Value {
    require!(groups > 0, "Expected num groups to be greater than 0, got {groups}");
    require!(
        channels % groups == 0,
        "Expected number of channels in input to be divisible by num_groups, but got input of shape {} and \
         num_groups={groups}",
        x.show()
    );
    x.widen().reshape(&[batch, groups, channels / groups, positions])
}

fn per_channel(parameter: Option<Value>, grouped: Value) -> Option<Value> {
    let (parameter, groups, members) = (parameter?, grouped.size(1), grouped.size(2));
    require!(
        parameter.shape()[..] == [groups * members],
        "Expected weight and bias to be vectors of size equal to the number of channels, {}, got shape {}",
        groups * members,
        parameter.show()
    );
    Some(parameter.reshape(&[groups, members, 1]))
}
