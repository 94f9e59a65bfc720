//! Where a TPU differs from XLA's CPU plugin: the one table of rules, checked on typed ops.
//!
//! Lowerings keep these rules on every plugin wherever they can, so the CPU plugin runs what a TPU would get. Where
//! the plugin's manifest has `tpu_rules` they keep one more (`float64.rs`), and a call that still breaks one is refused.

use std::fmt;

use super::{Shown, Type, listing, print};
use crate::DType::{self, *};

/// One op, as the rules see it.
pub(super) struct Op<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    pub operands: &'a [&'a Type],
    pub results: &'a [&'a Type],
}

/// What a TPU does with a program that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Refused,
    /// It runs, and gives other values.
    Inexact,
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// Seen with libtpu 0.0.55, or stated in Google's current code or documents.
    Known,
    /// In a bug report or a skipped test, so it was true once.
    Reported,
    Inferred,
}

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// What breaks it.
    pub breach: &'static str,
    pub harm: Harm,
    pub certainty: Certainty,
    pub source: &'static str,
    is_broken_by: fn(&Op) -> bool,
}

/// A batch of token ids has no more elements than this as a rule, and an activation has.
const MOST_INDICES: i64 = 1 << 16;

pub static RULES: [Rule; 16] = {
    use Certainty::*;
    use Harm::*;
    [
        Rule {
            name: "complex128",
            breach: "complex128 arithmetic",
            harm: Refused,
            certainty: Reported,
            source: "jax-ml/jax#19769",
            // libtpu 0.0.55 compiled casts to it, and took it apart.
            is_broken_by: |op| op.has(|dtype| dtype == C128) && !op.is(&MOVES),
        },
        Rule {
            name: "float64-bits",
            breach: "the bits of a float64",
            harm: Refused,
            certainty: Known,
            source: "JAX 0.12.2, `random/core.py`",
            is_broken_by: |op| op.is(&["bitcast_convert", "next_after"]) && op.has(|dtype| dtype == F64),
        },
        Rule {
            name: "int64-dot",
            breach: "a matrix product of 64-bit integers",
            harm: Refused,
            certainty: Known,
            source: "libtpu 0.0.55",
            is_broken_by: |op| op.is(&["dot_general", "dot"]) && op.has(is_long),
        },
        Rule {
            name: "int64-convolution",
            breach: "a convolution of 64-bit integers",
            harm: Refused,
            certainty: Reported,
            source: "the op tests of Google's TorchTPU",
            is_broken_by: |op| op.is(&["convolution"]) && op.has(is_long),
        },
        Rule {
            name: "wide-window",
            breach: "a window or a scan of 64-bit or complex values",
            harm: Refused,
            certainty: Reported,
            source: "pytorch/xla#759, pytorch/xla#9524",
            is_broken_by: |op| op.is(&["reduce_window"]) && op.has(|dtype| dtype.size() > 4),
        },
        Rule {
            name: "dilated-windows",
            breach: "a dilated window over several inputs",
            harm: Refused,
            certainty: Reported,
            source: "JAX, `lax_test.py`",
            is_broken_by: |op| {
                op.is(&["reduce_window"]) && op.results.len() > 1 && op.list("window_dilations").any(|step| step > 1)
            },
        },
        Rule {
            name: "select-and-scatter",
            breach: "a `select_and_scatter` whose window leaves fewer than two dimensions alone",
            harm: Refused,
            certainty: Reported,
            source: "JAX's test harnesses",
            is_broken_by: |op| {
                op.is(&["select_and_scatter"]) && op.list("window_dimensions").filter(|&size| size == 1).count() < 2
            },
        },
        Rule {
            name: "complex-all-reduce",
            breach: "a reduction of complex values among ranks",
            harm: Refused,
            certainty: Reported,
            source: "openxla/xla#26995",
            is_broken_by: |op| op.is(&["all_reduce", "reduce_scatter"]) && op.has(DType::is_complex),
        },
        Rule {
            name: "host-custom-call",
            breach: "a custom call of LAPACK or of another library of the host",
            harm: Refused,
            certainty: Known,
            source: "JAX 0.12.2, `export/_export.py`",
            is_broken_by: |op| op.is(&["custom_call"]) && op.mentions(&["lapack_", "blas_", "ducc_", "__onednn"]),
        },
        Rule {
            name: "dot-algorithm",
            breach: "a product's `algorithm` that is not of bfloat16 operands",
            harm: Refused,
            certainty: Reported,
            source: "JAX, `lax_test.py`",
            is_broken_by: |op| {
                op.is(&["dot_general"]) && op.mentions(&["algorithm"]) && !op.mentions(&["lhs_precision_type = bf16"])
            },
        },
        Rule {
            name: "float32-precision",
            breach: "a float32 product or convolution without `HIGHEST`",
            harm: Inexact,
            certainty: Known,
            source: "JAX 0.12.2, `lax/lax.py`",
            is_broken_by: |op| {
                op.is(&["dot_general", "dot", "convolution"])
                    && op.operands.iter().any(|ty| matches!(ty.dtype.real(), F32 | F64))
                    && op.attributes.matches("HIGHEST").count() < 2
            },
        },
        Rule {
            name: "random-bits",
            breach: "the platform's own random bits",
            harm: Inexact,
            certainty: Known,
            source: "the documents of `jax.random`",
            is_broken_by: |op| op.is(&["rng_bit_generator", "rng"]),
        },
        Rule {
            name: "rare-float8",
            breach: "values of the float8 types with no negative zero",
            harm: Slow,
            certainty: Inferred,
            source: "JAX 0.12.2, `test_util.py`",
            is_broken_by: |op| op.has(|dtype| matches!(dtype, F8E4M3FNUZ | F8E5M2FNUZ)),
        },
        Rule {
            name: "float64",
            breach: "float64 values, which are pairs of float32",
            harm: Slow,
            certainty: Known,
            source: "pytorch/xla#6197, jax-ml/jax#10158",
            is_broken_by: |op| op.has(|dtype| dtype == F64),
        },
        Rule {
            name: "int64-arithmetic",
            breach: "arithmetic on more than 65,536 64-bit integers",
            harm: Slow,
            certainty: Known,
            source: "pytorch/xla#6197",
            is_broken_by: |op| {
                op.operands.iter().any(|ty| is_long(ty.dtype) && ty.numel() > MOST_INDICES) && !op.is(&MOVES)
            },
        },
        Rule {
            name: "int64-indices",
            breach: "64-bit indices into a tensor that 32 bits can index",
            harm: Slow,
            certainty: Inferred,
            source: "pytorch/xla#6197",
            is_broken_by: |op| {
                let indices = match () {
                    () if op.is(&["gather", "dynamic_slice"]) => op.operands.get(1),
                    () if op.is(&["scatter"]) => op.operands.get(op.results.len()),
                    () if op.is(&["dynamic_update_slice"]) => op.operands.get(2),
                    () => None,
                };
                indices.is_some_and(|ty| is_long(ty.dtype)) && op.operands[0].numel() <= i32::MAX.into()
            },
        },
    ]
};

/// The ops that copy or convert an element's halves, and compute nothing with them outside their regions.
const MOVES: [&str; 22] = [
    "broadcast_in_dim",
    "call",
    "complex",
    "concatenate",
    "constant",
    "convert",
    "dynamic_slice",
    "dynamic_update_slice",
    "gather",
    "if",
    "imag",
    "optimization_barrier",
    "pad",
    "real",
    "reshape",
    "return",
    "reverse",
    "scatter",
    "select",
    "slice",
    "transpose",
    "while",
];

fn is_long(dtype: DType) -> bool {
    matches!(dtype, I64 | U64)
}

impl Op<'_> {
    /// Whatever its dialect.
    fn is(&self, names: &[&str]) -> bool {
        self.name.split_once('.').is_some_and(|(_, name)| names.contains(&name))
    }

    fn has(&self, is_it: fn(DType) -> bool) -> bool {
        self.operands.iter().chain(self.results).any(|ty| is_it(ty.dtype))
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.attributes.contains(word))
    }

    /// The integers in `attribute = array<i64: ...>`.
    fn list(&self, attribute: &str) -> impl Iterator<Item = i64> {
        let items = self.attributes.split_once(attribute).and_then(|(_, rest)| rest.split_once('>')?.0.split_once(':'));
        items.into_iter().flat_map(|(_, items)| items.split(',')).filter_map(|item| item.trim().parse().ok())
    }
}

/// Some of the [`RULES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules(u32);

impl Rules {
    fn such_that(holds: impl Fn(&Rule) -> bool) -> Self {
        Self(RULES.iter().enumerate().map(|(at, rule)| u32::from(holds(rule)) << at).sum())
    }

    pub(super) fn broken_by(op: &Op) -> Self {
        Self::such_that(|rule| (rule.is_broken_by)(op))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Rule> {
        RULES.iter().enumerate().filter(move |(at, _)| self.0 >> at & 1 == 1).map(|(_, rule)| rule)
    }
}

pub struct Breach {
    pub rule: &'static Rule,
    /// The op and its operands' types.
    pub op: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} breaks the rule {}: {}", self.op, self.rule.name, self.rule.breach)
    }
}

/// For whoever has only a program's text. Text that is not a program breaks no rule.
pub fn breaches_in(text: &str) -> Vec<Breach> {
    let mut breaches = Vec::new();
    listing::for_each_op(text, |op| {
        let shown = || format!("{}({})", op.name, print::joined(op.operands.iter().map(|ty| Shown(ty))));
        breaches.extend(Rules::broken_by(op).iter().map(|rule| Breach { rule, op: shown() }));
    });
    breaches
}

#[cfg(test)]
mod tests;
