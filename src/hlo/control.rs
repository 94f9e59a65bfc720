//! Branches and loops, whose bodies may use values from outside, and barriers.

use super::builder::{append, region};
use super::{IntoValue, Type, Value, constant, cost};
use crate::DType;

/// The same values. The compiler moves no work across it, and merges none before it with any after.
pub fn barrier(values: &[Value]) -> Vec<Value> {
    let types = values.iter().map(|value| value.ty()).collect();
    append("stablehlo.optimization_barrier", values, String::new(), vec![], types)
}

/// What `then` gives if the 0-dim bool `condition` holds, and else what `otherwise` does. Only one of them runs.
pub fn branch(
    condition: Value,
    then: impl FnOnce() -> Vec<Value>,
    otherwise: impl FnOnce() -> Vec<Value>,
) -> Vec<Value> {
    let regions = vec![region(vec![], |_| then()), region(vec![], |_| otherwise())];
    let types = regions[0].results.iter().map(|value| value.ty()).collect();
    append("stablehlo.if", &[condition], String::new(), regions, types)
}

/// Replaces `state` by `step(state)` while `condition(state)`, a 0-dim bool, holds.
pub fn while_loop(
    state: &[Value],
    condition: impl FnOnce(&[Value]) -> Value,
    step: impl FnOnce(&[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let types: Vec<Type> = state.iter().map(|value| value.ty()).collect();
    let condition = region(types.clone(), |state| vec![condition(state)]);
    let step = region(types.clone(), step);
    let stepped: Vec<Type> = step.results.iter().map(|value| value.ty()).collect();
    assert_eq!(stepped, types, "a loop's state keeps its types");
    append("stablehlo.while", state, String::new(), vec![condition, step], types)
}

/// Replaces `state` by `step(index, state)` for each int32 index below `count`.
pub fn repeat(count: i64, state: &[Value], step: impl FnOnce(Value, &[Value]) -> Vec<Value>) -> Vec<Value> {
    repeat_until((count, count.max(0) as f64), state, step)
}

/// [`repeat`] for a `count` that may be a 0-dim int32, which is `mean` on average.
pub fn repeat_until(
    (count, mean): (impl IntoValue, f64),
    state: &[Value],
    step: impl FnOnce(Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let state = [&[constant(DType::I32, 0)], state].concat();
    let counted = |state: &[Value]| [vec![state[0] + 1], step(state[0], &state[1..])].concat();
    let mut end = while_loop(&state, |state| state[0].lt(count), counted);
    cost::note_turns(end[0], mean);
    end.split_off(1)
}
