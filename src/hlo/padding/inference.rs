//! Finds an extent for every dimension inside a function, from those of its parameters and results.
//!
//! Dimensions that an instruction needs to be equal are *tied*, and share one. Whatever is chosen for the rest, the
//! rewritten function is exact. A poor choice costs a move of elements, or a program that serves only one size.

use super::extent::{Extent, Layout};
use crate::hlo::builder::{Block, Instruction};
use crate::hlo::function::Body;
use crate::hlo::{Type, Value};

type Dim = (Value, usize);

const ELEMENTWISE: &str = "abs acos acosh add and asin asinh atan atan2 atanh bitcast_convert cbrt ceil compare complex \
    convert cosh cosine count_leading_zeros digamma divide erf erf_inv erfc exponential exponential_minus_one floor imag \
    lgamma log log_plus_one logistic maximum minimum multiply negate next_after not or popcnt power real remainder \
    round_nearest_even rsqrt select shift_left shift_right_arithmetic shift_right_logical sine sinh sqrt subtract tan \
    tanh xor zeta";

pub(super) fn is_elementwise(name: &str) -> bool {
    ELEMENTWISE.split_whitespace().any(|known| known == name)
}

/// A convolution's batch and feature dimensions in its input, its kernel's outputs and inputs, and its result's.
pub(super) fn leading_dims(convolution: &Instruction) -> [[usize; 2]; 3] {
    ["conv<[f", "]x[i", "->[f"].map(|swapped| if convolution.attributes.contains(swapped) { [1, 0] } else { [0, 1] })
}

/// A product's batch or contracted dimensions, in each operand.
pub(super) fn paired_dims(product: &Instruction, kind: &str) -> [Vec<usize>; 2] {
    ["lhs", "rhs"].map(|side| product.dims(&format!("{side}_{kind}_dimensions = [")))
}

/// The dimensions of its operand that a gather or a scatter addresses.
pub(super) fn addressed_dims(instruction: &Instruction) -> Vec<usize> {
    instruction.dims(if instruction.op() == "gather" { "start_index_map = [" } else { "operand_dims = [" })
}

pub(super) struct Inference<'a> {
    types: &'a [Type],
    /// For each value, the number of its first dimension.
    first: Vec<usize>,
    /// For each dimension, one that it is tied to and that has no higher number.
    parents: Vec<usize>,
    /// For each dimension that is its own parent.
    extents: Vec<Option<Extent>>,
    reshapes: Vec<[Value; 2]>,
    /// A dimension, and another that is cut from it or holds it.
    moves: Vec<[Dim; 2]>,
    values: Vec<Value>,
}

impl<'a> Inference<'a> {
    /// A result's extent that is `None` is to be padded. `bucket` gives the capacity for a size.
    pub fn new(
        body: &'a Body,
        parameters: &[Layout],
        results: &[Vec<Option<Extent>>],
        bucket: impl Fn(i64) -> i64,
    ) -> Self {
        let (Body { block, types }, mut count) = (body, 0);
        let first = types.iter().map(|ty| (count, count += ty.shape.len()).0).collect();
        let (parents, extents) = ((0..count).collect(), vec![None; count]);
        let mut this = Self { types, first, parents, extents, reshapes: vec![], moves: vec![], values: vec![] };
        this.tie_block(block, true);

        for (&parameter, layout) in block.parameters.iter().zip(parameters) {
            layout.extents.iter().enumerate().for_each(|(dim, it)| _ = this.suggest((parameter, dim), it.clone()));
        }
        let mut open = Vec::new();
        for (&result, extents) in block.results.iter().zip(results) {
            for (dim, extent) in extents.iter().enumerate() {
                match extent {
                    Some(extent) => _ = this.suggest((result, dim), extent.clone()),
                    None => open.push((result, dim)),
                }
            }
        }
        let all: Vec<Dim> = this.values.iter().flat_map(|&value| this.dims(value)).collect();
        for &dim in &all {
            if this.size(dim) < 2 {
                this.suggest(dim, Extent::fixed(this.size(dim)));
            }
        }
        // The last first, so that a flat source takes the factors of the shape that it is given.
        let mut rest = all.into_iter().rev();
        loop {
            while this.follow_reshapes() {}
            let is_moved =
                |[from, to]: &&[Dim; 2]| this.known(*from).is_some_and(Extent::is_padded) && this.is_open(*to);
            let moved = this.moves.iter().find(is_moved).map(|[_, to]| *to);
            if let Some(dim) = moved.or_else(|| open.iter().copied().find(|&dim| this.is_open(dim))) {
                this.suggest(dim, Extent::padded(this.size(dim), bucket(this.size(dim))));
            } else if let Some(dim) = rest.find(|&dim| this.is_open(dim)) {
                // What is made from nothing, as long as an operand, is most likely made to its length.
                let mut padded = parameters.iter().flat_map(|layout| &layout.extents).filter(|it| it.is_padded());
                let alike = padded.find(|extent| extent.size() == this.size(dim));
                this.suggest(dim, alike.cloned().unwrap_or_else(|| Extent::fixed(this.size(dim))));
            } else {
                return this;
            }
        }
    }

    /// For each of a value's dimensions, a number that the tied ones share, and its extent.
    pub fn of(&self, value: Value) -> impl Iterator<Item = (usize, &Extent)> {
        self.dims(value).map(|dim| (self.root(dim), self.known(dim).expect("every dimension has been settled")))
    }

    fn dims(&self, value: Value) -> impl Iterator<Item = Dim> + use<> {
        (0..self.types[value.id].shape.len()).map(move |dim| (value, dim))
    }

    fn dims_but<'b>(&self, value: Value, others: &'b [usize]) -> impl Iterator<Item = Dim> + use<'b> {
        self.dims(value).filter(|(_, dim)| !others.contains(dim))
    }

    fn size(&self, (value, dim): Dim) -> i64 {
        self.types[value.id].shape[dim]
    }

    fn root(&self, (value, dim): Dim) -> usize {
        let mut at = self.first[value.id] + dim;
        while self.parents[at] != at {
            at = self.parents[at];
        }
        at
    }

    fn known(&self, dim: Dim) -> Option<&Extent> {
        self.extents[self.root(dim)].as_ref()
    }

    fn is_open(&self, dim: Dim) -> bool {
        self.known(dim).is_none()
    }

    /// Only the first suggestion counts. Tells whether this was it.
    fn suggest(&mut self, dim: Dim, extent: Extent) -> bool {
        let (root, is_first) = (self.root(dim), self.is_open(dim));
        self.extents[root].get_or_insert(extent);
        is_first
    }

    /// Tells whether any extent was found.
    fn follow_reshapes(&mut self) -> bool {
        let mut has_found = false;
        for [from, to] in self.reshapes.clone().into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
            let known: Option<Vec<&Extent>> = self.dims(from).map(|dim| self.known(dim)).collect();
            let Some(whole) = known.filter(|_| self.dims(to).any(|dim| self.is_open(dim))).map(Extent::joined) else {
                continue;
            };
            for (dim, extent) in self.dims(to).zip(whole.cut(&self.types[to.id].shape)) {
                has_found |= self.suggest(dim, extent);
            }
        }
        has_found
    }

    /// Ties each pair of dimensions that have one size. Any other is noted as a move.
    fn tie(&mut self, from: impl IntoIterator<Item = Dim>, to: impl IntoIterator<Item = Dim>) {
        for (from, to) in from.into_iter().zip(to) {
            if self.size(from) == self.size(to) {
                let (a, b) = (self.root(from), self.root(to));
                self.parents[a.max(b)] = a.min(b);
            } else {
                self.moves.push([from, to]);
            }
        }
    }

    fn tie_values(&mut self, from: &[Value], to: &[Value]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.tie(self.dims(from), self.dims(to)));
    }

    fn tie_all(&mut self, values: &[Value], to: Value) {
        values.iter().for_each(|&value| self.tie_values(&[value], &[to]));
    }

    fn tie_block(&mut self, block: &Block, is_body: bool) {
        self.values.extend(&block.parameters);
        for instruction in &block.instructions {
            instruction.regions.iter().for_each(|region| self.tie_block(region, false));
            self.values.extend(&instruction.results);
            let moves = self.moves.len();
            self.tie_instruction(instruction);
            // What a loop cuts out is a tile, whose size does not follow the whole's.
            if !is_body && instruction.op() == "dynamic_slice" {
                self.moves.truncate(moves);
            }
        }
    }

    fn tie_instruction(&mut self, instruction: &Instruction) {
        let Instruction { operands, results, regions, .. } = instruction;
        let (Some(&x), result) = (operands.first(), results[0]) else { return };
        let at = |value: Value, dims: &[usize]| dims.iter().map(|&dim| (value, dim)).collect::<Vec<_>>();
        match instruction.op() {
            "reshape" => self.reshapes.push([x, result]),
            "broadcast_in_dim" => self.tie(self.dims(x), at(result, &instruction.dims("array<i64:"))),
            "transpose" => self.tie(at(x, &instruction.dims("array<i64:")), self.dims(result)),
            "reduce" => {
                self.tie_all(&operands[..results.len()], x);
                self.tie_all(results, result);
                self.tie(self.dims_but(x, &instruction.dims("array<i64:")), self.dims(result));
            }
            "reduce_window" | "sort" | "top_k" => {
                self.tie_all(&operands[..operands.len().min(results.len())], x);
                self.tie_all(results, result);
                self.tie_values(&[x], &[result]);
            }
            "dot_general" => {
                let [batch, contracted] = ["batching", "contracting"].map(|kind| paired_dims(instruction, kind));
                let [left, right] = [0, 1].map(|side| [&batch[side][..], &contracted[side]].concat());
                self.tie(at(x, &left), at(operands[1], &right));
                let free = self.dims_but(x, &left).chain(self.dims_but(operands[1], &right));
                self.tie(at(x, &batch[0]).into_iter().chain(free), self.dims(result));
            }
            "convolution" => {
                let ([[batch, features], [outputs, inputs], leading], kernel) =
                    (leading_dims(instruction), operands[1]);
                self.tie([(x, features)], [(kernel, inputs)]);
                self.tie([(x, batch), (kernel, outputs)], at(result, &leading));
                self.tie(self.dims(x).skip(2), self.dims(result).skip(2));
            }
            op @ ("gather" | "scatter") => {
                let (dims, rank) = (addressed_dims(instruction), self.dims(operands[1]).count());
                let addressed = self.dims(operands[1]).take(rank - 1).chain(self.dims_but(x, &dims));
                self.tie(addressed, self.dims(if op == "gather" { result } else { operands[2] }));
                if op == "scatter" {
                    self.tie_values(&[x], &[result]);
                }
            }
            "optimization_barrier" => self.tie_values(operands, results),
            "while" => {
                let states = [&operands[..], &regions[0].parameters, &regions[1].parameters, &regions[1].results];
                states.into_iter().for_each(|state| self.tie_values(state, results));
            }
            "if" => regions.iter().for_each(|region| self.tie_values(&region.results, results)),
            "slice" | "dynamic_slice" | "dynamic_update_slice" | "pad" | "concatenate" | "reverse" => {
                self.tie_all(operands, result);
            }
            op if is_elementwise(op) => self.tie_all(operands, result),
            _ => {}
        }
    }
}
