//! What is known of a function's cost before it is compiled.

use smallvec::SmallVec;

use super::Type;
use super::builder::{Block, Instruction};
use super::cost::{multiply_adds, role};
use super::rules::{Op, Rules};

const COSTLY: [&str; 6] = [
    "stablehlo.dot_general",
    "stablehlo.convolution",
    "stablehlo.custom_call",
    "stablehlo.scatter",
    "stablehlo.sort",
    "stablehlo.while",
];
/// An elementary function or a scatter takes as long as so many additions.
const DEAR: u64 = 16;
/// An estimate of how many of a product's multiply-adds take as long as one of a convolution's.
const CONVOLVED: u64 = 8;
/// A guess at how often a region runs.
const TURNS: u64 = 16;
/// Starting an instruction costs as much as this many elements do, however well it is compiled.
const NEGLIGIBLE: i64 = 512;
/// The rounding errors of so many terms in a row stay within PyTorch's tolerances.
pub const LONGEST_CHAIN: i64 = 512;
/// Adjacent terms are summed in this many lanes.
const LANES: i64 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// Roughly how many elements it reads and writes, in instructions that are large enough to optimise.
    pub work: u64,
    /// What those instructions compute: in multiply-adds for its products, and in additions for the rest.
    pub products: u64,
    pub arithmetic: u64,
    /// Whether it has an op that takes a compiler long, and that fusion does little for.
    pub is_costly: bool,
    /// Whether it reduces so many floats that they have to be combined as a tree.
    pub has_long_sum: bool,
    /// Whether it has a loop, so that no size bounds its time.
    pub has_loop: bool,
    /// How many ops were captured to make it. None for a single op.
    pub ops: usize,
    /// The TPU's rules that it breaks.
    pub broken: Rules,
}

impl Traits {
    /// Those of one function after another.
    pub fn and(self, other: Self) -> Self {
        Self {
            work: self.work.saturating_add(other.work),
            products: self.products.saturating_add(other.products),
            arithmetic: self.arithmetic.saturating_add(other.arithmetic),
            is_costly: self.is_costly || other.is_costly,
            has_long_sum: self.has_long_sum || other.has_long_sum,
            has_loop: self.has_loop || other.has_loop,
            ops: self.ops.saturating_add(other.ops),
            broken: self.broken.and(other.broken),
        }
    }

    fn turned(self) -> Self {
        let [work, products, arithmetic] =
            [self.work, self.products, self.arithmetic].map(|it| it.saturating_mul(TURNS));
        Self { work, products, arithmetic, ..self }
    }

    pub(super) fn of(block: &Block, types: &[Type]) -> Self {
        let of = |instruction: &Instruction| {
            let Instruction { name, attributes, operands, results, .. } = instruction;
            let [operands, results] = [&operands[..], &results[..]]
                .map(|values| values.iter().map(|value| &types[value.id]).collect::<SmallVec<[&Type; 4]>>());
            let sizes = operands.iter().chain(&results).map(|ty| ty.numel());
            let work = sizes.filter(|&size| size > NEGLIGIBLE).max().unwrap_or(0) as u64;
            let (products, arithmetic) = match (role(instruction.op()), instruction.op()) {
                _ if work == 0 => (0, 0),
                ("product", "convolution") => (multiply_adds(instruction, types).saturating_mul(CONVOLVED), 0),
                ("product", _) => (multiply_adds(instruction, types), 0),
                ("cheap", _) => (0, work),
                ("costly" | "opaque", _) | (_, "scatter") => (0, work.saturating_mul(DEAR)),
                _ => (0, 0),
            };
            let own = Self {
                work,
                products,
                arithmetic,
                is_costly: COSTLY.contains(&instruction.name),
                has_long_sum: instruction.name == "stablehlo.reduce" && is_long_sum(instruction, types),
                has_loop: instruction.name == "stablehlo.while",
                ops: 0,
                broken: Rules::broken_by(&Op { name, attributes, operands: &operands, results: &results }),
            };
            let regions = instruction.regions.iter().map(|region| Self::of(region, types));
            regions.map(Self::turned).fold(own, Self::and)
        };
        block.instructions.iter().map(of).fold(Self::default(), Self::and)
    }
}

fn is_long_sum(reduce: &Instruction, types: &[Type]) -> bool {
    let (input, output) = (&types[reduce.operands[0].id], &types[reduce.results[0].id]);
    let last = input.shape.len() - 1;
    let lanes = if reduce.attributes.ends_with(&format!(" {last}>")) { input.shape[last].min(LANES) } else { 1 };
    input.dtype.is_inexact() && input.numel() / output.numel() > lanes * LONGEST_CHAIN
}

#[cfg(test)]
mod tests {
    use crate::DType;
    use crate::hlo::{Precision, Type, build, parameter};

    #[test]
    fn products_and_arithmetic_are_counted_apart() {
        let layer = || {
            let [x, weight] = [[64, 32], [32, 16]].map(|shape| parameter(Type::new(DType::F32, &shape)));
            vec![(-x.dot(weight, &[], &[(1, 0)], Precision::Highest)).sqrt()]
        };
        let traits = build(layer).unwrap().traits;
        assert_eq!((traits.products, traits.arithmetic), (64 * 32 * 16, 64 * 16 * (1 + super::DEAR)));
    }

    #[test]
    fn a_sum_is_long_sooner_across_rows_than_along_them() {
        let is_long = |dtype, shape: &[i64], dims: &[usize]| {
            build(|| vec![parameter(Type::new(dtype, shape)).sum(dims)]).unwrap().traits.has_long_sum
        };
        assert!(!is_long(DType::F32, &[1000, 1000], &[1]));
        assert!(is_long(DType::F32, &[1000, 1000], &[0]));
        assert!(is_long(DType::F32, &[1000, 1], &[0, 1]));
        assert!(!is_long(DType::I32, &[1000, 1000], &[0, 1]));
    }
}
