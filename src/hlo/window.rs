//! Sliding windows and scans. Those that a TPU has no `reduce_window` for are loops: see [`super::rules`].

use super::builder::append;
use super::print::{array, paddings};
use super::reduce::{combiner, types};
use super::{Combine, Shape, Value, concat, constant, index_dtype, repeat};
use crate::{Scalar, require};

/// A window that slides over every dimension of its input.
#[derive(Clone, Debug)]
pub struct Window {
    pub sizes: Shape,
    pub strides: Shape,
    pub dilations: Shape,
    pub padding: Vec<(i64, i64)>,
}

impl Window {
    /// The window of one element, to be widened along some dimensions.
    pub fn unit(rank: usize) -> Self {
        let ones = Shape::from_elem(1, rank);
        Self { sizes: ones.clone(), strides: ones.clone(), dilations: ones, padding: vec![(0, 0); rank] }
    }

    /// How many places the window takes along each dimension of `shape`.
    pub fn positions(&self, shape: &[i64]) -> Shape {
        let count = |dim: usize| {
            let (size, stride, dilation) = (self.sizes[dim], self.strides[dim], self.dilations[dim]);
            require!(size > 0 && stride > 0 && dilation > 0, "a window's size, stride and dilation must be positive");
            let room = shape[dim] + self.padding[dim].0 + self.padding[dim].1 - (size - 1) * dilation - 1;
            if room < 0 { 0 } else { room / stride + 1 }
        };
        (0..shape.len()).map(count).collect()
    }

    /// [`super::reduce`] over each place of the window. The padding holds the identities.
    pub fn reduce(
        &self,
        inputs: &[Value],
        identities: &[Value],
        combine: impl Fn(&[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let shape = self.positions(&inputs[0].shape());
        if inputs[0].numel() == 0 || shape.contains(&0) {
            return identities.iter().map(|identity| identity.broadcast(&shape)).collect();
        }
        if inputs.iter().any(is_wide) || (inputs.len() > 1 && self.dilations.iter().any(|&step| step > 1)) {
            let along = |inputs: Vec<Value>, dim| self.reduce_along(dim, shape[dim], &inputs, identities, &combine);
            return (0..shape.len()).fold(inputs.to_vec(), along);
        }
        let attributes = format!(
            "window_dimensions = {}, window_strides = {}, window_dilations = {}, padding = {}",
            array(&self.sizes),
            array(&self.strides),
            array(&self.dilations),
            paddings(&self.padding)
        );
        let regions = vec![combiner(inputs, combine)];
        append("stablehlo.reduce_window", &[inputs, identities].concat(), attributes, regions, types(inputs, &shape))
    }

    /// [`Window::reduce`] along one dimension, where it has `count` places: a turn for each of the window's elements.
    fn reduce_along(
        &self,
        dim: usize,
        count: i64,
        inputs: &[Value],
        identities: &[Value],
        combine: impl Fn(&[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let mut paddings = vec![(0, 0, 0); self.sizes.len()];
        (paddings[dim].0, paddings[dim].1) = self.padding[dim];
        let padded: Vec<Value> = inputs.iter().zip(identities).map(|(x, &fill)| x.pad(fill, &paddings)).collect();
        let (span, dtype) = ((count - 1) * self.strides[dim] + 1, index_dtype(padded[0].size(dim)));
        let elements = |at: Value| -> Vec<Value> {
            let start = at.to(dtype) * self.dilations[dim];
            padded.iter().map(|&x| x.block_at(dim, start, span).slice(dim, 0, span, self.strides[dim])).collect()
        };
        let first = elements(constant(dtype, 0));
        match self.sizes[dim] {
            1 => first,
            size => repeat(size - 1, &first, |turn, reduced| combine(reduced, &elements(turn + 1))),
        }
    }
}

/// The running [`super::reduce`] along `dim`, each element included in its own result.
pub fn scan(
    inputs: &[Value],
    identities: &[Value],
    dim: usize,
    combine: impl Fn(&[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let size = inputs[0].size(dim);
    if size <= 1 {
        return inputs.to_vec();
    }
    if inputs.len() > 1 || is_wide(&inputs[0]) {
        return scan_by_doubling(inputs, identities, dim, combine);
    }
    // XLA recognises this window as a scan, and does not do its quadratic work.
    let mut window = Window::unit(inputs[0].rank());
    (window.sizes[dim], window.padding[dim]) = (size, (size - 1, 0));
    window.reduce(inputs, identities, combine)
}

/// [`scan`] as a loop, whose turns each reach twice as far back. XLA fails to rewrite a long window of several inputs.
fn scan_by_doubling(
    inputs: &[Value],
    identities: &[Value],
    dim: usize,
    combine: impl FnOnce(&[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let shape = inputs[0].shape();
    if inputs[0].numel() == 0 || shape[dim] == 1 {
        return inputs.to_vec();
    }
    repeat(i64::from((shape[dim] - 1).ilog2()) + 1, inputs, |turn, later| {
        let dtype = index_dtype(2 * shape[dim]);
        let start = constant(dtype, shape[dim]) - (constant(dtype, 1) << turn.to(dtype));
        let shifted = |(&x, identity): (&Value, &Value)| {
            concat(&[identity.broadcast(&shape), x], dim).block_at(dim, start, shape[dim])
        };
        combine(&later.iter().zip(identities).map(shifted).collect::<Vec<_>>(), later)
    })
}

impl Value {
    /// The running reduction along `dim`, each element included in its own result.
    pub fn scan(self, dim: usize, identity: impl Into<Scalar>, combine: Combine) -> Value {
        scan(&[self], &[constant(self.dtype(), identity)], dim, |a, b| vec![combine(a[0], b[0])])[0]
    }

    /// [`Value::scan`] for a `combine` that is not associative, with a turn of a loop for each element.
    pub fn scan_in_order(self, dim: usize, combine: Combine) -> Value {
        if self.numel() == 0 || self.size(dim) == 1 {
            return self;
        }
        repeat(self.size(dim) - 1, &[self, self.narrow(dim, 0, 1)], |turn, state| {
            let next = combine(state[1], self.block_at(dim, turn + 1, 1));
            vec![state[0].dynamic_update(&starts(self, dim, turn + 1), next), next]
        })[0]
    }

    /// The block that has `length` elements along `dim`, from `start`.
    pub(super) fn block_at(self, dim: usize, start: Value, length: i64) -> Value {
        self.dynamic_slice(&starts(self, dim, start), &self.shape_with(dim, length))
    }
}

fn is_wide(x: &Value) -> bool {
    x.dtype().size() > 4
}

fn starts(x: Value, dim: usize, start: Value) -> Vec<Value> {
    (0..x.rank()).map(|at| if at == dim { start } else { start.full_like(0) }).collect()
}
