//! Ops that rescale a tensor by its own statistics.
//!
//! Layer, group and batch norm differ only in the dimensions that share statistics and those that the weight runs along.

mod batch;
mod group;
mod layer;
mod synchronized;
mod weight;

use super::prelude::*;
use super::reduction::{average, centred};

/// The gradients of the input, the weight and the bias.
type Gradients = (Option<Value>, Option<Value>, Option<Value>);

pub fn register(t: &mut Table) {
    batch::register(t);
    group::register(t);
    layer::register(t);
    synchronized::register(t);
    weight::register(t);
}

/// Statistics over some dimensions, which stay with size 1.
struct Moments {
    mean: Value,
    /// The biased one.
    variance: Value,
    /// Each element less the mean, with more digits than subtracting the rounded mean would leave.
    deviations: Value,
}

fn moments(x: Value, dims: &[usize]) -> Moments {
    let (mean, deviations) = centred(x, dims);
    Moments { mean, variance: average(deviations * deviations, dims), deviations }
}

/// The mean and the reciprocal of the standard deviation of `x`, for its gradient, from those that were `saved`.
///
/// The CPU's results set their dtype, and 16 bits of a mean are too few beside a small spread. So such statistics are
/// computed again, which within one program XLA can share with the forward pass.
fn restored(x: Value, dims: &[usize], saved: [Value; 2], eps: Option<Number>) -> [Value; 2] {
    const USUAL_EPS: f64 = 1e-5;
    let shape: Shape = x.dims().into_iter().map(|dim| if dims.contains(&dim) { 1 } else { x.size(dim) }).collect();
    let [mean, rstd] = saved.map(|statistic| statistic.reshape(&shape));
    if mean.dtype() == mean.dtype().widened() || x.numel() == 0 {
        return [mean, rstd].map(|statistic| statistic.to(x.dtype()));
    }
    let Moments { mean, variance, .. } = moments(x, dims);
    // Not every gradient is told `eps`. A guess that rounds to what was saved is as good a reading of that as any.
    let guess = (variance + eps.map_or_else(|| constant(x.dtype(), USUAL_EPS), |eps| eps.to(x.dtype()))).rsqrt();
    [mean, guess.to(rstd.dtype()).eq(rstd).select(guess, rstd.to(x.dtype()))]
}

fn affine(x: Value, weight: Option<Value>, bias: Option<Value>) -> Value {
    let x = weight.map_or(x, |weight| x * weight.to(x.dtype()));
    bias.map_or(x, |bias| x + bias.to(x.dtype()))
}

/// The part of the gradient of a `standardized` tensor that its mean and variance over `dims` do not absorb.
fn projected(grad: Value, standardized: Value, dims: &[usize]) -> Value {
    grad - average(grad, dims) - standardized * average(grad * standardized, dims)
}

/// The dtype of the parameters, and so of the saved statistics: the input's, or float32 beside a narrower input.
fn parameter_dtype(x: Value, parameters: &[Option<Value>]) -> DType {
    require_float(x);
    let parameters: Vec<Value> = parameters.iter().flatten().copied().collect();
    require_same_dtype(&parameters);
    let dtype = parameters.first().unwrap_or(&x).dtype();
    let fits = [x.dtype(), x.dtype().widened()].contains(&dtype);
    require!(fits, "mixed dtype: an input of {} cannot have parameters of {dtype}", x.dtype());
    dtype
}

fn require_gradient(grad: Value, x: Value) {
    require!(grad.shape() == x.shape(), "expected a gradient of shape {}, got {}", x.show(), grad.show());
}

/// The gradients that an `output_mask` asks for.
fn wanted(mask: &[bool], [input, weight, bias]: [Value; 3]) -> Gradients {
    require!(mask.len() == 3, "expected an output_mask of 3 elements, got {}", mask.len());
    (mask[0].then_some(input), mask[1].then_some(weight), mask[2].then_some(bias))
}
