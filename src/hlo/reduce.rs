//! Ops that combine elements: reductions, windows and sorting.

use super::builder::{Block, append, region};
use super::print::{array, paddings};
use super::{Combine, Shape, Type, Value, concat, constant, repeat};
use crate::{DType, Scalar, require};

/// A region over two 0-dim elements of each input: first one element of each, then the other.
fn combiner(inputs: &[Value], combine: impl FnOnce(&[Value], &[Value]) -> Vec<Value>) -> Block {
    let elements = inputs.iter().chain(inputs).map(|input| Type::new(input.dtype(), &[])).collect();
    region(elements, |elements| combine(&elements[..inputs.len()], &elements[inputs.len()..]))
}

fn types(inputs: &[Value], shape: &[i64]) -> Vec<Type> {
    inputs.iter().map(|input| Type::new(input.dtype(), shape)).collect()
}

/// Reduces inputs of one shape together. `combine` is associative and commutative, with `identities` as its identity.
pub fn reduce(
    inputs: &[Value],
    identities: &[Value],
    dims: &[usize],
    combine: impl FnOnce(&[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let first = inputs[0];
    dims.iter().for_each(|&dim| _ = first.size(dim));
    let shape: Shape = (0..first.rank()).filter(|dim| !dims.contains(dim)).map(|dim| first.size(dim)).collect();
    if first.numel() == 0 {
        return identities.iter().map(|identity| identity.broadcast(&shape)).collect();
    }
    if first.numel() == shape.iter().product::<i64>() {
        return inputs.iter().map(|input| input.reshape(&shape)).collect();
    }
    let (operands, attributes) = ([inputs, identities].concat(), format!("dimensions = {}", array(dims)));
    append("stablehlo.reduce", &operands, attributes, vec![combiner(inputs, combine)], types(inputs, &shape))
}

/// The running [`reduce`] along `dim`, each element included in its own result.
pub fn scan(
    inputs: &[Value],
    identities: &[Value],
    dim: usize,
    combine: impl FnOnce(&[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let size = inputs[0].size(dim);
    if size <= 1 {
        return inputs.to_vec();
    }
    if inputs.len() > 1 {
        return scan_by_doubling(inputs, identities, dim, combine);
    }
    // XLA recognises this window as a scan, and does not do its quadratic work.
    let mut window = Window::unit(inputs[0].rank());
    (window.sizes[dim], window.padding[dim]) = (size, (size - 1, 0));
    window.reduce(inputs, identities, combine)
}

/// [`scan`] as a loop, whose turns each reach twice as far back. XLA fails to rewrite a long window of several inputs,
/// and libtpu is very slow to compile one with a large `combine`.
pub fn scan_by_doubling(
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
        let start = constant(DType::I64, shape[dim]) - (constant(DType::I64, 1) << turn.to(DType::I64));
        let starts: Vec<Value> =
            (0..shape.len()).map(|at| if at == dim { start } else { start.full_like(0) }).collect();
        let shifted = |(&x, identity): (&Value, &Value)| {
            concat(&[identity.broadcast(&shape), x], dim).dynamic_slice(&starts, &shape)
        };
        combine(&later.iter().zip(identities).map(shifted).collect::<Vec<_>>(), later)
    })
}

/// Sorts inputs of one shape together along `dim`, stably. `less` sees one element of each input for each side.
pub fn sort(inputs: &[Value], dim: usize, less: impl FnOnce(&[Value], &[Value]) -> Value) -> Vec<Value> {
    if inputs[0].size(dim) == 1 || inputs[0].numel() == 0 {
        return inputs.to_vec();
    }
    let elements = inputs.iter().flat_map(|input| vec![Type::new(input.dtype(), &[]); 2]).collect();
    let comparator = region(elements, |elements| {
        let (left, right): (Vec<_>, Vec<_>) = elements.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
        vec![less(&left, &right)]
    });
    let attributes = format!("dimension = {dim} : i64, is_stable = true");
    append("stablehlo.sort", inputs, attributes, vec![comparator], types(inputs, &inputs[0].shape()))
}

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

    /// [`reduce`] over each place of the window. The padding holds the identities.
    pub fn reduce(
        &self,
        inputs: &[Value],
        identities: &[Value],
        combine: impl FnOnce(&[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let shape = self.positions(&inputs[0].shape());
        if inputs[0].numel() == 0 || shape.contains(&0) {
            return identities.iter().map(|identity| identity.broadcast(&shape)).collect();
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
}

impl Value {
    /// Reduces `dims` away with an associative and commutative function.
    pub fn fold(self, dims: &[usize], identity: impl Into<Scalar>, combine: Combine) -> Value {
        reduce(&[self], &[constant(self.dtype(), identity)], dims, |a, b| vec![combine(a[0], b[0])])[0]
    }

    /// XLA's CPU plugin adds all of a window with 32 elements along each of `dims` in one chain, which over several
    /// dimensions is long enough to lose whole digits. So those are summed one at a time.
    pub fn sum(self, dims: &[usize]) -> Value {
        // So many equal terms, whose roundings all go one way, stay within PyTorch's tolerance.
        const LONGEST_WINDOW: i64 = 128;
        let chain = dims.iter().map(|&dim| self.size(dim).min(32)).fold(1, i64::saturating_mul);
        if let Some(&last) = dims.iter().max().filter(|_| self.dtype().is_inexact() && chain > LONGEST_WINDOW) {
            let rest: Vec<usize> = dims.iter().copied().filter(|&dim| dim != last).collect();
            return self.sum(&[last]).sealed().sum(&rest);
        }
        self.fold(dims, 0, |a, b| a + b)
    }

    pub fn prod(self, dims: &[usize]) -> Value {
        self.fold(dims, 1, |a, b| a * b)
    }

    pub fn max(self, dims: &[usize]) -> Value {
        self.fold(dims, self.lowest(), Value::maximum)
    }

    pub fn min(self, dims: &[usize]) -> Value {
        self.fold(dims, self.highest(), Value::minimum)
    }

    pub fn any(self, dims: &[usize]) -> Value {
        self.to(DType::Bool).fold(dims, false, |a, b| a | b)
    }

    pub fn all(self, dims: &[usize]) -> Value {
        self.to(DType::Bool).fold(dims, true, |a, b| a & b)
    }

    /// Every dimension, to reduce them all.
    pub fn dims(self) -> Vec<usize> {
        (0..self.rank()).collect()
    }

    /// Puts reduced dimensions back, with size 1.
    pub fn keep(self, dims: &[usize]) -> Value {
        let mut sizes = self.shape().into_iter();
        let size = |dim| if dims.contains(&dim) { 1 } else { sizes.next().expect("dims are distinct and in range") };
        self.reshape(&(0..self.rank() + dims.len()).map(size).collect::<Shape>())
    }

    /// The running reduction along `dim`, each element included in its own result.
    pub fn scan(self, dim: usize, identity: impl Into<Scalar>, combine: Combine) -> Value {
        scan(&[self], &[constant(self.dtype(), identity)], dim, |a, b| vec![combine(a[0], b[0])])[0]
    }

    /// The `k` greatest elements along the last dimension in IEEE's total order, and their int32 indices.
    pub fn top_k(self, k: i64) -> (Value, Value) {
        let shape = self.shape_with(self.rank() - 1, k);
        let types = vec![Type::new(self.dtype(), &shape), Type::new(DType::I32, &shape)];
        let results = append("chlo.top_k", &[self], format!("k = {k} : i64"), vec![], types);
        (results[0], results[1])
    }

    /// The number that no element of this dtype is below.
    pub fn lowest(self) -> Scalar {
        if self.dtype().is_inexact() { f64::NEG_INFINITY.into() } else { self.dtype().int_range().0.into() }
    }

    /// The number that no element of this dtype is above.
    pub fn highest(self) -> Scalar {
        if self.dtype().is_inexact() { f64::INFINITY.into() } else { self.dtype().int_range().1.into() }
    }
}
