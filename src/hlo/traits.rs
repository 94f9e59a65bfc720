//! What is known of a function's cost before it is compiled.

use smallvec::SmallVec;

use super::Type;
use super::builder::{Block, Instruction};
use super::rules::{Op, Rules};

const COSTLY: [&str; 6] = [
    "stablehlo.dot_general",
    "stablehlo.convolution",
    "stablehlo.custom_call",
    "stablehlo.scatter",
    "stablehlo.sort",
    "stablehlo.while",
];
/// Each takes several times as long in a compiler's second-best code, where other ops mostly wait for memory.
const DEMANDING: [&str; 10] = [
    "stablehlo.exponential",
    "stablehlo.exponential_minus_one",
    "stablehlo.log",
    "stablehlo.log_plus_one",
    "stablehlo.logistic",
    "stablehlo.rsqrt",
    "stablehlo.scatter",
    "stablehlo.sqrt",
    "stablehlo.tanh",
    "chlo.erf",
];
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
    /// The part of that which is in elementary functions and scatters.
    pub demanding_work: u64,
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
            demanding_work: self.demanding_work.saturating_add(other.demanding_work),
            is_costly: self.is_costly || other.is_costly,
            has_long_sum: self.has_long_sum || other.has_long_sum,
            has_loop: self.has_loop || other.has_loop,
            ops: self.ops.saturating_add(other.ops),
            broken: self.broken.and(other.broken),
        }
    }

    pub(super) fn of(block: &Block, types: &[Type]) -> Self {
        let of = |instruction: &Instruction| {
            let Instruction { name, attributes, operands, results, .. } = instruction;
            let [operands, results] = [&operands[..], &results[..]]
                .map(|values| values.iter().map(|value| &types[value.id]).collect::<SmallVec<[&Type; 4]>>());
            let sizes = operands.iter().chain(&results).map(|ty| ty.numel());
            let work = sizes.filter(|&size| size > NEGLIGIBLE).max().unwrap_or(0) as u64;
            let own = Self {
                work,
                demanding_work: if DEMANDING.contains(name) { work } else { 0 },
                is_costly: COSTLY.contains(&instruction.name),
                has_long_sum: instruction.name == "stablehlo.reduce" && is_long_sum(instruction, types),
                has_loop: instruction.name == "stablehlo.while",
                ops: 0,
                broken: Rules::broken_by(&Op { name, attributes, operands: &operands, results: &results }),
            };
            let regions = instruction.regions.iter().map(|region| Self::of(region, types));
            regions.map(|region| Self { work: region.work.saturating_mul(TURNS), ..region }).fold(own, Self::and)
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
    use crate::hlo::{Type, build, parameter};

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
