//! Emits a function's instructions again on padded values, so that no element of a result depends on any padding.

use std::collections::HashMap;

use super::Arguments;
use super::axis::{self, Along, Axis, clamped, resized, spread};
use super::inference::{Inference, addressed_dims, is_elementwise, leading_dims, paired_dims};
use crate::DType::{Bool, I32};
use crate::hlo::builder::{Block, Instruction, append, region};
use crate::hlo::print::{array, paddings};
use crate::hlo::{Type, Value, constant, emit, sort, stack};
use crate::reject;

pub(super) struct Rewriter<'a> {
    pub types: &'a [Type],
    pub inference: &'a Inference<'a>,
    pub arguments: &'a mut Arguments,
    /// The constants that become arguments, with their bits, by the value that each gives.
    pub lifted: HashMap<usize, u64>,
    /// The new value for each old one.
    pub values: HashMap<usize, Value>,
    /// By the numbers of [`Inference::of`].
    pub axes: HashMap<usize, Axis>,
}

fn require_fixed<'a>(axes: impl IntoIterator<Item = &'a Axis>, op: &str) {
    if axes.into_iter().any(Axis::is_padded) {
        reject!(Unsupported, "`{op}` would see the padding");
    }
}

/// With the 0-dim `fill` in the padding along `dims`.
fn filled(x: Value, axes: &[Axis], dims: &[usize], fill: Value) -> Value {
    dims.iter().fold(x, |x, &dim| Along(x, dim, &axes[dim]).filled(fill))
}

fn zeroed(x: Value, axes: &[Axis], dims: &[usize]) -> Value {
    filled(x, axes, dims, constant(x.dtype(), 0))
}

/// The dimensions along which one value is not simply the other, and that a static instruction cannot deal with.
fn changing(from: &[Axis], to: &[Axis]) -> Vec<usize> {
    let is_changing = |&dim: &usize| {
        from[dim].extent.size() != to[dim].extent.size() && (from[dim].is_padded() || to[dim].is_padded())
    };
    (0..from.len()).filter(is_changing).collect()
}

/// `base` with `block` at `offsets` along some dimensions. Along the others both are alike.
fn overlaid(base: Value, block: Value, from: &[Axis], to: &[Axis], offsets: &[(usize, Value)]) -> Value {
    let (mut block, mut is_block) = (block, constant(Bool, true));
    for &(dim, offset) in offsets {
        block = Along(block, dim, &from[dim]).placed(offset, &to[dim]);
        is_block = is_block & spread(from[dim].has(to[dim].positions() - offset), base, dim);
    }
    is_block.select(block, base)
}

impl Rewriter<'_> {
    pub fn axes_of(&mut self, old: Value) -> Vec<Axis> {
        let Self { axes, arguments, inference, .. } = self;
        let axis = |(root, extent)| axes.entry(root).or_insert_with(|| arguments.axis(extent)).clone();
        inference.of(old).map(axis).collect()
    }

    fn ty(&self, old: Value) -> Type {
        Type { dtype: self.types[old.id].dtype, shape: self.inference.of(old).map(|(_, it)| it.capacity()).collect() }
    }

    pub fn block(&mut self, block: &Block, arguments: &[Value]) -> Vec<Value> {
        self.values.extend(block.parameters.iter().map(|old| old.id).zip(arguments.iter().copied()));
        for instruction in &block.instructions {
            let results = self.instruction(instruction);
            for (&old, new) in instruction.results.iter().zip(results) {
                assert_eq!(new.ty(), self.ty(old), "`{}` is rewritten to its padded type", instruction.name);
                self.values.insert(old.id, new);
            }
        }
        block.results.iter().map(|old| self.values[&old.id]).collect()
    }

    /// The instruction as it is, on other operands.
    fn copy(&mut self, instruction: &Instruction, operands: &[Value]) -> Vec<Value> {
        let types = instruction.results.iter().map(|&old| self.ty(old)).collect();
        self.copy_as(instruction, operands, instruction.attributes.clone(), types)
    }

    fn copy_as(&mut self, old: &Instruction, operands: &[Value], attributes: String, types: Vec<Type>) -> Vec<Value> {
        let mut copy = |block: &Block| {
            let parameters = block.parameters.iter().map(|&old| self.ty(old)).collect();
            region(parameters, |arguments| self.block(block, arguments))
        };
        append(old.name, operands, attributes, old.regions.iter().map(&mut copy).collect(), types)
    }

    fn instruction(&mut self, old: &Instruction) -> Vec<Value> {
        let mut operands: Vec<Value> = old.operands.iter().map(|old| self.values[&old.id]).collect();
        let all: Vec<Vec<Axis>> = old.operands.iter().chain(&old.results).map(|&it| self.axes_of(it)).collect();
        let (op, from, to, ty) = (old.op(), &all[0], &all[operands.len()], self.ty(old.results[0]));
        if let Some(&bits) = self.lifted.get(&old.results[0].id) {
            return vec![self.arguments.pass(ty.dtype, bits)];
        }
        if ty.numel() > i32::MAX.into() && to.iter().any(Axis::is_padded) {
            reject!(Unsupported, "its places would not fit in int32");
        }
        if !all.iter().flatten().any(Axis::is_padded) {
            return self.copy(old, &operands);
        }
        let single = match op {
            "constant" if ty.numel() == 0 => emit(old.name, &[], "", ty),
            "constant" => {
                let exact = self.types[old.results[0].id].clone();
                let axes: Vec<Axis> = exact.shape.iter().map(|&size| Axis::fixed(size)).collect();
                axis::converted(emit(old.name, &[], old.attributes.clone(), exact), &axes, to)
            }
            "iota" => match old.dims("iota_dimension =")[0] {
                dim if to[dim].extent.is_packed() => return self.copy(old, &[]),
                dim => to[dim].positions().to(ty.dtype).broadcast_in(&ty.shape, &[dim]),
            },
            "reshape" => axis::reshaped(operands[0], from, to),
            "slice" => self.slice(old, operands[0], from, to),
            "dynamic_slice" => dynamic_slice(operands[0], &operands[1..], from, to),
            "dynamic_update_slice" => dynamic_update(operands[0], operands[1], &operands[2..], &all[1], to),
            "pad" => self.pad(old, operands[0], operands[1], from, to),
            "concatenate" => concatenate(&operands, &all, old.dims("dimension =")[0]),
            "reverse" => old.dims("array<i64:").into_iter().fold(operands[0], |x, dim| match &from[dim] {
                axis if axis.is_padded() => Along(x, dim, axis).picked(axis.size() - 1 - axis.positions()),
                _ => x.reverse(&[dim]),
            }),
            "gather" => {
                let (dims, last) = (addressed_dims(old), operands[1].rank() - 1);
                let places = |(at, &dim): (usize, &usize)| from[dim].places_of(operands[1].at(last, at as i64));
                operands[0].gather(&dims, &dims.iter().enumerate().map(places).collect::<Vec<_>>())
            }
            "sort" => return self.sort(old, &operands, from),
            "reduce_window" | "convolution" => return self.slide(old, operands, &all),
            _ => {
                prepare(old, &mut operands, &all);
                return self.copy(old, &operands);
            }
        };
        vec![single]
    }

    fn slice(&mut self, old: &Instruction, mut x: Value, from: &[Axis], to: &[Axis]) -> Value {
        let [starts, limits, steps] = ["start_indices", "limit_indices", "strides"].map(|key| old.array(key));
        let changing = changing(from, to);
        for (dim, (from, to)) in from.iter().zip(to).enumerate() {
            let along = Along(x, dim, from);
            x = match (starts[dim], steps[dim]) {
                _ if from.is_padded() && !changing.contains(&dim) => x,
                (start, step) if !changing.contains(&dim) => x.slice(dim, start, limits[dim], step),
                (0, 1) => along.converted(to),
                (start, 1) => along.following(self.arguments.int(start), to),
                (start, step) => along.picked(to.positions() * step + self.arguments.int(start)),
            };
        }
        x
    }

    fn pad(&mut self, old: &Instruction, mut x: Value, fill: Value, from: &[Axis], to: &[Axis]) -> Value {
        let [lows, highs, gaps] = ["edge_padding_low", "edge_padding_high", "interior_padding"].map(|it| old.array(it));
        let mut fixed: Vec<_> = (0..from.len()).map(|dim| (lows[dim], highs[dim], gaps[dim])).collect();
        for (dim, (from, to)) in from.iter().zip(to).enumerate() {
            if fixed[dim] == (0, 0, 0) || !(from.is_padded() || to.is_padded()) {
                continue;
            }
            let ((low, _, gap), along) = (std::mem::take(&mut fixed[dim]), Along(x, dim, from));
            let offset = if low == 0 { constant(I32, 0) } else { self.arguments.int(low) };
            let distances = to.positions() - offset;
            let (moved, is_element) = match (low, gap) {
                (0, 0) => (along.converted(to), from.has(distances)),
                (1.., 0) => (along.placed(offset, to), from.has(distances)),
                _ => {
                    let positions = distances / (gap + 1);
                    (along.picked(positions), from.has(positions) & (distances % (gap + 1)).eq(0))
                }
            };
            x = spread(is_element, moved, dim).select(moved, fill);
        }
        x.pad(fill, &fixed)
    }

    /// The padding sorts last.
    fn sort(&mut self, old: &Instruction, inputs: &[Value], axes: &[Axis]) -> Vec<Value> {
        let dim = old.dims("dimension =")[0];
        let (axis, packed) = (&axes[dim], axes[dim].packed());
        if !axis.is_padded() {
            return self.copy(old, inputs);
        }
        let is_inside = spread(packed.is_inside(), inputs[0], dim);
        let inputs: Vec<Value> = inputs.iter().map(|&x| Along(x, dim, axis).converted(&packed)).collect();
        let sorted = sort(&[&[is_inside], &inputs[..]].concat(), dim, |left, right| {
            let pairs: Vec<Value> = left.iter().zip(right).skip(1).flat_map(|(&a, &b)| [a, b]).collect();
            left[0] & (!right[0] | self.block(&old.regions[0], &pairs)[0])
        });
        sorted[1..].iter().map(|&x| Along(x, dim, &packed).converted(axis)).collect()
    }

    /// A window or a kernel slides over elements, and after them over what it would have been padded with.
    fn slide(&mut self, old: &Instruction, mut operands: Vec<Value>, all: &[Vec<Axis>]) -> Vec<Value> {
        let (from, to, is_window) = (&all[0], &all[operands.len()], old.op() == "reduce_window");
        let (count, leading) = (old.results.len(), if is_window { 0 } else { 2 });
        let (sizes, dilations, holes, fills) = if is_window {
            let fills = operands[count..].to_vec();
            (old.array("window_dimensions"), old.array("window_dilations"), vec![1; from.len()], fills)
        } else {
            prepare_convolution(old, &mut operands, all);
            let (sizes, fills) = (operands[1].shape()[2..].to_vec(), vec![constant(operands[0].dtype(), 0)]);
            (sizes, old.array("rhs_dilation"), old.array("lhs_dilation"), fills)
        };
        let (strides, padding) = (old.array("window_strides"), old.paddings());
        let (mut new_sizes, mut new_padding, mut packed) = (sizes.clone(), padding.clone(), to.clone());
        for (at, dim) in (leading..from.len()).enumerate() {
            let is_untouched = is_window && (sizes[at], strides[at], padding[at]) == (1, 1, (0, 0));
            if is_untouched || !(from[dim].is_padded() || to[dim].is_padded()) {
                continue;
            }
            let (input, size) = (from[dim].packed(), from[dim].extent.size());
            packed[dim] = to[dim].packed();
            // A scan's window is as long as its input.
            if is_window && (sizes[at], strides[at], dilations[at], padding[at]) == (size, 1, 1, (size - 1, 0)) {
                (new_sizes[at], new_padding[at].0) = (input.capacity(), input.capacity() - 1);
            }
            let span = (new_sizes[at] - 1) * dilations[at] + 1;
            let reach = (packed[dim].capacity() - 1) * strides[at] + span - new_padding[at].0;
            let length = (reach - 1).max(0) / holes[at] + 1;
            new_padding[at].1 = reach - ((length - 1) * holes[at] + 1);
            for (x, &fill) in operands.iter_mut().zip(&fills) {
                let moved = resized(Along(*x, dim, &from[dim]).converted(&input), dim, length);
                *x = spread(input.has(Axis::fixed(length).positions()), moved, dim).select(moved, fill);
            }
        }
        let window = |sizes: &[i64]| format!("window_dimensions = {}", array(sizes));
        let attributes = old
            .attributes
            .replace(&paddings(&padding), &paddings(&new_padding))
            .replace(&window(&sizes), &window(&new_sizes));
        let types = old.results.iter().map(|&result| self.ty(result)).collect();
        let results = self.copy_as(old, &operands, attributes, types);
        results.into_iter().map(|result| axis::converted(result, &packed, to)).collect()
    }
}

/// Changes the operands of an instruction that can otherwise stay as it is, or refuses one that cannot.
fn prepare(old: &Instruction, operands: &mut [Value], all: &[Vec<Axis>]) {
    let (op, from, to) = (old.op(), &all[0], &all[operands.len()]);
    match op {
        "reduce" => {
            let (inputs, identities) = operands.split_at_mut(old.results.len());
            for (x, &identity) in inputs.iter_mut().zip(&*identities) {
                *x = filled(*x, from, &old.dims("array<i64:"), identity);
            }
        }
        // Both, since zero times NaN is NaN.
        "dot_general" => {
            for (side, dims) in paired_dims(old, "contracting").iter().enumerate() {
                operands[side] = zeroed(operands[side], &all[side], dims);
            }
        }
        // An update beyond the operand's end is dropped.
        "scatter" => {
            let (dims, indices, last) = (addressed_dims(old), operands[1], operands[1].rank() - 1);
            let positions: Vec<Value> = (0..dims.len()).map(|at| indices.at(last, at as i64)).collect();
            let found = dims.iter().zip(&positions).map(|(&dim, &positions)| from[dim].has(positions));
            let is_found = found.reduce(|a, b| a & b).expect("a scatter addresses a dimension");
            let is_kept = zeroed(is_found, &all[1], &is_found.dims());
            let places = |(&dim, &at): (&usize, &Value)| is_kept.select(from[dim].places_of(at), from[dim].capacity());
            operands[1] = stack(&dims.iter().zip(&positions).map(places).collect::<Vec<_>>(), last);
        }
        "top_k" => require_fixed(from.last().into_iter().chain(to.last()), op),
        "bitcast_convert" => require_fixed(from.iter().skip(to.len()).chain(to.iter().skip(from.len())), op),
        "broadcast_in_dim" | "transpose" | "optimization_barrier" | "while" | "if" => {}
        _ if is_elementwise(op) => {}
        _ => require_fixed(all.iter().flatten(), op),
    }
}

fn prepare_convolution(old: &Instruction, operands: &mut [Value], all: &[Vec<Axis>]) {
    let [[batch, features], [outputs, inputs], [rows, _]] = leading_dims(old);
    // A kernel's zeros would meet elements that the exact kernel never does, and those may be infinite.
    require_fixed(&all[1][2..], old.op());
    if old.ints("feature_group_count =") != [1] {
        require_fixed([&all[0][features], &all[1][inputs], &all[1][outputs]], old.op());
    }
    if old.ints("batch_group_count =") != [1] {
        require_fixed([&all[0][batch], &all[2][rows], &all[1][outputs]], old.op());
    }
    operands[0] = zeroed(operands[0], &all[0], &[features]);
    operands[1] = zeroed(operands[1], &all[1], &[inputs]);
}

fn dynamic_slice(mut x: Value, starts: &[Value], from: &[Axis], to: &[Axis]) -> Value {
    let mut rest = starts.to_vec();
    for dim in changing(from, to) {
        x = Along(x, dim, &from[dim]).following(clamped(starts[dim], from[dim].size() - to[dim].size()), &to[dim]);
        rest[dim] = starts[dim].full_like(0);
    }
    x.dynamic_slice(&rest, &to.iter().map(Axis::capacity).collect::<Vec<_>>())
}

fn dynamic_update(base: Value, block: Value, starts: &[Value], from: &[Axis], to: &[Axis]) -> Value {
    let start = |dim: usize| clamped(starts[dim], to[dim].size() - from[dim].size());
    if changing(from, to).into_iter().all(|dim| !from[dim].is_padded() && to[dim].extent.is_packed()) {
        return base.dynamic_update(&(0..to.len()).map(start).collect::<Vec<_>>(), block);
    }
    let partial = (0..to.len()).filter(|&dim| from[dim].extent.size() != to[dim].extent.size());
    overlaid(base, block, from, to, &partial.map(|dim| (dim, start(dim))).collect::<Vec<_>>())
}

/// `all` has the parts' axes, and then the result's.
fn concatenate(parts: &[Value], all: &[Vec<Axis>], dim: usize) -> Value {
    if !all.iter().any(|axes| axes[dim].is_padded()) {
        return crate::hlo::concat(parts, dim);
    }
    let to = &all[parts.len()];
    let (mut joined, mut end) = (Along(parts[0], dim, &all[0][dim]).converted(&to[dim]), all[0][dim].size());
    for (&part, from) in parts.iter().zip(all).skip(1) {
        (joined, end) = (overlaid(joined, part, from, to, &[(dim, end)]), end + from[dim].size());
    }
    joined
}
