//! What each instruction of a function costs on any chip, taken while the function is still typed.
//!
//! An *outline* is a function with only that left: each instruction's role in fusion, its operands, the sizes of its
//! results, and its counts. `torchtpu/_cli/plan/outline.py` is the reader. Only a dry run wants them.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::builder::{Block, Instruction, append};
use super::{Type, Value, target};
use crate::DType;

const NOTE: &str = "note.";

/// Declares how often, on average, the loop that gives `result` turns each time that it is reached.
pub fn note_turns(result: Value, turns: f64) {
    note("note.turns", result, turns);
}

/// Declares what one rank sends for the collective that gives `result`, if the ranks form a ring.
pub(super) fn note_bytes_sent(result: Value, bytes: u64) {
    note("note.bytes_sent", result, bytes as f64);
}

/// A note is an instruction with no result. So it is pruned, and changes neither the text nor the fingerprint.
fn note(name: &'static str, about: Value, number: f64) {
    if target::is_dry_run() {
        append(name, &[about], number.to_string(), vec![], vec![]);
    }
}

/// A function's notes, by the value that each is about.
#[derive(Default)]
pub(super) struct Notes(HashMap<usize, (&'static str, f64)>);

impl Notes {
    /// Those of a body that has not been pruned, if outlines are wanted.
    pub fn of(body: &Block) -> Option<Self> {
        target::is_dry_run().then(|| Self::default().with(body))
    }

    fn with(mut self, block: &Block) -> Self {
        for instruction in &block.instructions {
            if let Some(key) = instruction.name.strip_prefix(NOTE) {
                let number = instruction.attributes.parse().expect("a note is a number");
                self.0.insert(instruction.operands[0].id, (key, number));
            }
            self = instruction.regions.iter().fold(self, Self::with);
        }
        self
    }

    pub fn outline(&self, block: &Block, types: &[Type]) -> Json {
        let typed = |values: &[Value]| -> Vec<Json> {
            values.iter().map(|it| json!([it.id, types[it.id].shape.as_slice(), types[it.id].dtype.size()])).collect()
        };
        let ids = |values: &[Value]| -> Vec<usize> { values.iter().map(|value| value.id).collect() };
        let describe = |instruction: &Instruction| {
            let name = instruction.op();
            let role = role(name);
            let (operands, results) = (ids(&instruction.operands), typed(&instruction.results));
            let mut described = json!({ "name": name, "role": role, "operands": operands, "results": results });
            match role {
                "loop" | "branch" => {
                    described["regions"] = instruction.regions.iter().map(|it| self.outline(it, types)).collect();
                }
                "call" => described["callee"] = instruction.attributes.rsplit('@').next().into(),
                "product" => described["product"] = product(instruction, types),
                _ => described["flops"] = vector_flops(name, role, instruction, types).into(),
            }
            for &(key, number) in instruction.results.iter().filter_map(|result| self.0.get(&result.id)) {
                described[key] = number.into();
            }
            described
        };
        let instructions: Vec<Json> = block.instructions.iter().map(describe).collect();
        json!({ "parameters": typed(&block.parameters), "instructions": instructions, "results": ids(&block.results) })
    }
}

pub(super) fn role(name: &str) -> &'static str {
    match name {
        "reshape" => "reshape",
        "constant" | "broadcast_in_dim" => "broadcast",
        "iota" | "replica_id" | "transpose" | "slice" | "dynamic_slice" | "pad" | "concatenate" | "reverse" => "move",
        "abs" | "negate" | "add" | "subtract" | "multiply" | "maximum" | "minimum" | "floor" | "ceil" => "cheap",
        "and" | "or" | "xor" | "not" | "shift_left" | "shift_right_logical" | "shift_right_arithmetic" => "cheap",
        "compare" | "select" | "convert" | "bitcast_convert" | "real" | "imag" | "complex" => "cheap",
        "gather" => "gather",
        "reduce" | "reduce_window" => "reduce",
        "dot_general" | "convolution" => "product",
        "dynamic_update_slice" | "scatter" => "update",
        "optimization_barrier" => "barrier",
        "while" => "loop",
        "if" => "branch",
        "call" => "call",
        "all_reduce" | "reduce_scatter" | "all_gather" | "all_to_all" | "collective_permute" => "collective",
        "sort" | "top_k" | "fft" | "cholesky" | "triangular_solve" | "custom_call" => "opaque",
        // The rest are functions of single elements, from `divide` to `zeta`.
        _ => "costly",
    }
}

/// One for each element that an arithmetic instruction gives or combines.
fn vector_flops(name: &str, role: &str, instruction: &Instruction, types: &[Type]) -> f64 {
    let elements = |value: Value| types[value.id].numel() as f64;
    let combining = || instruction.regions[0].instructions.len() as f64;
    match (role, name) {
        ("cheap" | "costly", _) => elements(instruction.results[0]),
        ("reduce", _) => elements(instruction.operands[0]) * combining(),
        (_, "scatter") => elements(instruction.operands[2]) * combining(),
        _ => 0.0,
    }
}

/// A product or a convolution as so many products of matrices, with the terms of each sum and the columns of each result.
fn matrices(instruction: &Instruction, types: &[Type]) -> (i64, f64, i64) {
    let [left, right, result] =
        [instruction.operands[0], instruction.operands[1], instruction.results[0]].map(|value| &types[value.id]);
    let numbers = |key: &str| instruction.ints(key);
    if instruction.name == "stablehlo.dot_general" {
        let size = |key: &str| -> i64 { numbers(key).iter().map(|&dim| left.shape[dim as usize]).product() };
        let (count, terms) = (size("lhs_batching_dimensions = ["), size("lhs_contracting_dimensions = ["));
        (count, terms as f64, right.numel() / (count * terms).max(1))
    } else {
        let factor = |key: &str| -> i64 { numbers(key).iter().product() };
        let groups = factor("feature_group_count =") * factor("batch_group_count =");
        let features = result.shape[usize::from(!instruction.attributes.contains("->[f"))];
        // The holes of a dilated input are skipped.
        let terms = (right.numel() / features.max(1)) as f64 / factor("lhs_dilation = array<i64:") as f64;
        (groups, terms, features / groups)
    }
}

pub(super) fn multiply_adds(instruction: &Instruction, types: &[Type]) -> u64 {
    (types[instruction.results[0].id].numel() as f64 * matrices(instruction, types).1) as u64
}

/// A product or a convolution as `[count, rows, terms, columns, passes]`: so many products of real matrices.
fn product(instruction: &Instruction, types: &[Type]) -> Json {
    let [left, result] = [instruction.operands[0], instruction.results[0]].map(|value| &types[value.id]);
    let (count, terms, columns) = matrices(instruction, types);
    let passes = match left.dtype {
        DType::BF16 => 1,
        _ if instruction.attributes.contains("precision HIGHEST>") => 6,
        _ if instruction.attributes.contains("precision HIGH>") => 3,
        _ => 1,
    };
    let (rows, parts) = (result.numel() / count / columns, if left.dtype.is_complex() { 4 } else { 1 });
    json!([count * parts, rows, terms, columns, passes])
}
