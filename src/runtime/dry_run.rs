//! Dry runs: ops are recorded, flushed and linked as usual, but nothing is compiled, run or stored.
//!
//! The observer gets each flush as the programs that `tiers` would make of it in the end, and as their pieces.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashSet;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::array::{Array, Promise};
use super::graph::{Graph, Step};
use super::link::Linked;
use super::{observer, tiers};
use crate::DType;

/// Uploaded integers are kept up to this size, since programs read back sizes and indices of their own.
const LARGEST_KEPT: usize = 64 << 10;

static IS_ON: AtomicBool = AtomicBool::new(false);
/// The programs whose text the observer has had, by [`Linked::identity`].
static DESCRIBED: Mutex<Option<HashSet<u64>>> = Mutex::new(None);

/// A value made in a dry run fails any real launch that takes it.
pub fn set_dry_run(is_on: bool) {
    *DESCRIBED.lock() = None;
    IS_ON.store(is_on, Relaxed);
}

#[inline(always)]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Stands for a buffer.
pub(super) struct Placeholder {
    id: usize,
    /// What a read gets: these bytes over and over.
    pattern: Box<[u8]>,
}

impl Placeholder {
    fn give_to(array: &Array, pattern: &[u8]) {
        array.promise.get_or_init(|| Promise::placeholder(Self { id: observer::id(array), pattern: pattern.into() }));
    }

    pub fn read(&self, out: &mut [u8]) {
        match *self.pattern {
            [byte] => out.fill(byte),
            _ => out.copy_from_slice(&self.pattern),
        }
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        observer::emit(|| json!({ "kind": "free", "value": self.id }));
    }
}

/// What a transfer makes. `data` may be left empty.
pub(super) fn transferred(dtype: DType, data: &[u8]) -> Arc<Array> {
    let array = Arc::new(Array::default());
    let is_kept = !dtype.is_inexact() && (1..=LARGEST_KEPT).contains(&data.len());
    Placeholder::give_to(&array, if is_kept { data } else { &[0] });
    array
}

/// In place of a graph's launches.
pub(super) fn rehearse(mut graph: Graph) {
    for steps in tiers::settled(&graph) {
        let (mut event, is_new) = describe(&mut graph, steps.clone());
        if is_new {
            let pieces =
                tiers::split(&graph, tiers::LONGEST_CHAIN).into_iter().filter(|piece| steps.contains(&piece.start));
            event["pieces"] =
                pieces.map(|piece| describe(&mut graph, piece.start..piece.end.min(steps.end)).0).collect();
        }
        let (mut inputs, mut results) = (Vec::new(), Vec::new());
        for step in &graph.steps[steps.clone()] {
            inputs.extend(&step.inputs);
            for (at, slot) in graph.slots[step.outputs.clone()].iter().enumerate() {
                if slot.outlives(steps.end) {
                    Placeholder::give_to(slot.array(), made_up(&graph, step, at));
                    results.push(observer::id(slot.array()));
                }
            }
        }
        (event["kind"], event["results"]) = ("rehearsal".into(), results.into());
        observer::emit(|| event);
        graph.release(&inputs, steps.end);
    }
}

/// The pattern of a step's output: zero, but for what scripts and PyTorch itself rely on.
fn made_up<'a>(graph: &'a Graph, step: &Step, output: usize) -> &'a [u8] {
    let ty = &step.action.function.results[output];
    match step.action.name {
        // Checks should pass. `isfinite` ends in a product of two comparisons.
        "all" | "mul" if ty.dtype == DType::Bool => &[1],
        // The other ranks are taken to be alike. DDP lays its buckets out by a broadcast.
        "broadcast" if step.action.function.parameters.get(output) == Some(ty) => {
            let sent = step.inputs.get(output).and_then(|&input| graph.slots[input].array().promise.get());
            sent.and_then(|sent| sent.placeholder.as_ref()).map_or(&[0], |sent| &sent.pattern)
        }
        _ => &[0],
    }
}

/// Also tells whether the program is new.
fn describe(graph: &mut Graph, steps: Range<usize>) -> (Json, bool) {
    let linked = Linked::link(graph, steps.clone());
    let identity = linked.identity();
    let is_new = DESCRIBED.lock().get_or_insert_default().insert(identity);
    let collectives = graph.steps[steps.clone()].iter().flat_map(|step| step.action.function.collectives.iter());
    let sent: u64 = collectives.map(|collective| collective.bytes_sent).sum();
    let text = is_new.then(|| linked.text(graph));
    (json!({ "program": identity, "start": steps.start, "end": steps.end, "text": text, "bytes_sent": sent }), is_new)
}
