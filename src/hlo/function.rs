//! Finished functions, calls to them, and whole modules.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value as Json};

use super::builder::{Block, Builder, append, with_builder};
use super::cost::Notes;
use super::padding::Constant;
use super::{Collective, Traits, Type, Value, print};

/// A traced function.
#[derive(Debug)]
pub struct Function {
    /// For each parameter that was kept, its position among those that the trace declared.
    pub kept: Vec<usize>,
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
    /// A hash of everything that the function does. Equal functions have equal ones, in any process.
    pub fingerprint: u128,
    pub traits: Traits,
    /// Its ops that need other ranks, and its callees'.
    pub collectives: Vec<Collective>,
    /// For each result, the parameter whose buffer it may take, as if it updated that in place.
    pub predecessors: Vec<Option<usize>>,
    /// See [`Function::constants`].
    pub(super) constants: OnceLock<Vec<Constant>>,
    /// See [`cost`](super::cost).
    pub outline: Option<Json>,
    /// Definitions from outside that `body` calls.
    pub(super) imported: String,
    pub(super) body: Body,
    callees: Vec<Arc<Function>>,
}

pub(super) struct Body {
    pub block: Block,
    pub types: Vec<Type>,
}

// SAFETY: a value is a number. It is tied to its thread only so that it is not used in another thread's trace.
unsafe impl Send for Body {}
// SAFETY: as above.
unsafe impl Sync for Body {}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&print::body(&self.block, &self.types))
    }
}

impl Function {
    pub(super) fn new(mut builder: Builder, results: Vec<Value>) -> Self {
        let mut block = Block { results, ..builder.blocks.swap_remove(0) };
        let mut used = vec![false; builder.types.len()];
        let notes = Notes::of(&block);
        prune(&mut block, &mut used);
        let kept = (0..block.parameters.len()).filter(|&at| used[block.parameters[at].id]).collect();
        block.parameters.retain(|parameter| used[parameter.id]);

        let types = |values: &[Value]| -> Vec<Type> { values.iter().map(|v| builder.types[v.id].clone()).collect() };
        let (parameters, results) = (types(&block.parameters), types(&block.results));
        let body = print::body(&block, &builder.types);
        let hash =
            blake3::Hasher::new().update(print::joined(&parameters).as_bytes()).update(body.as_bytes()).finalize();
        let fingerprint = bytemuck::pod_read_unaligned(&hash.as_bytes()[..16]);
        let called = builder.callees.iter().map(|callee| callee.traits);
        let traits = called.fold(Traits::of(&block, &builder.types), Traits::and);
        let called = builder.callees.iter().flat_map(|callee| callee.collectives.iter().cloned());
        let collectives = called.chain(builder.collectives).collect();
        let (predecessors, callees) = (predecessors(&parameters, &results), builder.callees);
        Self {
            constants: OnceLock::new(),
            kept,
            parameters,
            results,
            fingerprint,
            traits,
            collectives,
            predecessors,
            outline: notes.map(|notes| notes.outline(&block, &builder.types)),
            imported: String::new(),
            body: Body { block, types: builder.types },
            callees,
        }
    }

    /// Calls the function from the one being traced, with an argument for each parameter that was kept.
    pub fn call(self: &Arc<Self>, arguments: &[Value]) -> Vec<Value> {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        assert_eq!(types, self.parameters, "a call's arguments have the parameters' types");
        with_builder(|builder| builder.callees.push(self.clone()));
        append("func.call", arguments, format!("callee = @{}", self.symbol()), vec![], self.results.clone())
    }

    /// A module with this function as `main`. Each `(parameter, result)` in `donations` lets the result take over the
    /// parameter's buffer.
    pub fn module(&self, donations: &[(usize, usize)]) -> String {
        let mut attributes = vec![String::new(); self.parameters.len()];
        for &(parameter, result) in donations {
            attributes[parameter] = format!(" {{tf.aliasing_output = {result} : i32}}");
        }
        let mut text = String::from("module @torchtpu {\n");
        self.define("public @main", &attributes, &mut text);
        let mut defined = HashSet::new();
        let mut waiting: Vec<&Arc<Function>> = self.callees.iter().rev().collect();
        while let Some(callee) = waiting.pop() {
            if defined.insert(callee.fingerprint) {
                callee.define(&format!("private @{}", callee.symbol()), &[], &mut text);
                waiting.extend(&callee.callees);
            }
        }
        text + "}\n"
    }

    /// Adds the outlines of all that it calls, by their symbols, apart from those whose fingerprints are `known`.
    pub fn outline_callees(&self, known: &mut HashSet<u128>, outlines: &mut Map<String, Json>) {
        for callee in &self.callees {
            if known.insert(callee.fingerprint) {
                outlines.extend(callee.outline.clone().map(|outline| (callee.symbol(), outline)));
                callee.outline_callees(known, outlines);
            }
        }
    }

    pub(super) fn calls_others(&self) -> bool {
        !self.callees.is_empty() || !self.imported.is_empty()
    }

    fn symbol(&self) -> String {
        format!("f{:032x}", self.fingerprint)
    }

    fn define(&self, name: &str, attributes: &[String], text: &mut String) {
        let parameters = self.parameters.iter().enumerate();
        let parameters =
            parameters.map(|(at, ty)| format!("%{at}: {ty}{}", attributes.get(at).map_or("", String::as_str)));
        let (parameters, results) = (print::joined(parameters), print::joined(&self.results));
        let _ = write!(text, "func.func {name}({parameters}) -> ({results}) {{\n{:?}}}\n{}", self.body, self.imported);
    }
}

/// The nth result of a type is taken to replace the nth parameter of that type.
fn predecessors(parameters: &[Type], results: &[Type]) -> Vec<Option<usize>> {
    let mut unclaimed: HashMap<&Type, Vec<usize>> = HashMap::new();
    parameters.iter().enumerate().rev().for_each(|(at, ty)| unclaimed.entry(ty).or_default().push(at));
    results.iter().map(|ty| unclaimed.get_mut(ty)?.pop()).collect()
}

/// Drops the instructions that the block's results do not need, and marks the values that they do.
fn prune(block: &mut Block, used: &mut [bool]) {
    block.results.iter().for_each(|result| used[result.id] = true);
    block.instructions.reverse();
    block.instructions.retain_mut(|instruction| {
        let needed = instruction.results.iter().any(|result| used[result.id]);
        if needed {
            instruction.operands.iter().for_each(|operand| used[operand.id] = true);
            instruction.regions.iter_mut().for_each(|region| prune(region, used));
        }
        needed
    });
    block.instructions.reverse();
    block.instructions.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use crate::hlo::{Type, build, parameter};
    use crate::{DType, ErrorKind};

    fn vector(size: i64) -> crate::hlo::Value {
        parameter(Type::new(DType::F32, &[size]))
    }

    #[test]
    fn dead_code_and_unused_parameters_leave_no_trace() {
        let plain = build(|| vec![vector(3).exp()]).unwrap();
        let cluttered = build(|| {
            let _ = vector(5).log();
            vec![vector(3).exp()]
        })
        .unwrap();
        assert_eq!(cluttered.kept, [1]);
        assert_eq!(cluttered.fingerprint, plain.fingerprint);
    }

    #[test]
    fn wiring_changes_the_fingerprint() {
        let subtract = |swap: bool| {
            let function = build(|| {
                let (a, b) = (vector(3), vector(3));
                vec![if swap { b - a } else { a - b }]
            });
            function.unwrap().fingerprint
        };
        assert_ne!(subtract(false), subtract(true));
    }

    #[test]
    fn an_ill_typed_op_ends_the_trace_with_an_error() {
        let error = build(|| vec![vector(3) + vector(4)]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.message().contains("(3,) and (4,)"), "{error}");
    }
}
