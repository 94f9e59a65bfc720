//! Layer norm and RMS norm, over the last dimensions.

use super::{Gradients, Moments, affine, moments, parameter_dtype, projected, require_gradient, restored, wanted};
use crate::ops::prelude::*;
use crate::ops::reduction::average;

pub fn register(t: &mut Table) {
    let input = "Tensor input, SymInt[] normalized_shape";
    t.op(
        format!("native_layer_norm({input}, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)"),
        layer_norm,
    );
    t.op(
        format!(
            "layer_norm({input}, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) \
             -> Tensor"
        ),
        |x, shape, weight, bias, eps, _: Unused| layer_norm(x, shape, weight, bias, eps).0,
    );
    t.op(
        format!(
            "native_layer_norm_backward(Tensor grad_out, {input}, Tensor mean, Tensor rstd, Tensor? weight, \
             Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)"
        ),
        |grad, x, shape: Vec<i64>, mean, rstd, weight, bias, mask: Vec<bool>| {
            backward(grad, x, &shape, [mean, rstd], [weight, bias], &mask)
        },
    );
    t.op(format!("rms_norm({input}, Tensor? weight=None, float? eps=None) -> Tensor"), rms_norm);
}

/// The dimensions before `normalized_shape`, and its own.
fn split(x: Value, shape: &[i64], parameters: &[Option<Value>]) -> (Vec<usize>, Vec<usize>) {
    require!(!shape.is_empty(), "Expected normalized_shape to be at least 1-dimensional");
    for (name, parameter) in ["weight", "bias"].into_iter().zip(parameters) {
        let own = parameter.map_or(shape.into(), Value::shape);
        let (got, wanted) = (Tuple(&own), Tuple(shape));
        require!(own[..] == *shape, "Expected {name} to be of same shape as normalized_shape {wanted}, got {got}");
    }
    require!(
        x.shape().ends_with(shape),
        "Given normalized_shape={shape:?}, expected input with shape [*, {}], but got input of size {:?}",
        format!("{shape:?}").trim_matches(['[', ']']),
        x.shape()
    );
    let mut outer = x.dims();
    let inner = outer.split_off(x.rank() - shape.len());
    (outer, inner)
}

fn layer_norm(
    x: Value,
    shape: Vec<i64>,
    weight: Option<Value>,
    bias: Option<Value>,
    eps: Number,
) -> (Value, Value, Value) {
    let (_, inner) = split(x, &shape, &[weight, bias]);
    let dtype = parameter_dtype(x, &[weight, bias]);
    let Moments { mean, variance, deviations } = moments(x.widen(), &inner);
    let rstd = (variance + eps).rsqrt();
    let y = affine(deviations * rstd, weight, bias);
    let mean = if shape.contains(&0) { mean.full_like(0) } else { mean };
    (y.to(x.dtype()), mean.to(dtype), rstd.to(dtype))
}

fn backward(
    grad: Value,
    x: Value,
    shape: &[i64],
    statistics: [Value; 2],
    parameters: [Option<Value>; 2],
    mask: &[bool],
) -> Gradients {
    require_gradient(grad, x);
    let (outer, inner) = split(x, shape, &parameters);
    let (dtype, wide) = (parameter_dtype(x, &parameters), x.dtype().widened());
    let [mean, rstd] = restored(x.widen(), &inner, statistics, None);
    let (grad, standardized) = (grad.to(wide), (x.widen() - mean) * rstd);
    let input = rstd * projected(affine(grad, parameters[0], None), standardized, &inner);
    wanted(mask, [input.to(x.dtype()), (grad * standardized).sum(&outer).to(dtype), grad.sum(&outer).to(dtype)])
}

fn rms_norm(x: Value, shape: Vec<i64>, weight: Option<Value>, eps: Option<Number>) -> Value {
    require_float(x);
    let (_, inner) = split(x, &shape, &[weight]);
    let eps = eps.unwrap_or_else(|| Number::fixed(if x.dtype() == F64 { f64::EPSILON } else { f32::EPSILON.into() }));
    let wide = x.widen();
    affine(wide * (average(wide * wide, &inner) + eps).rsqrt(), weight, None).to(x.dtype())
}
