//! Keeps sizes that change from making new programs.
//!
//! At a flush, the dimensions that have varied (`history`) are rounded up to buckets, and each step's function is
//! replaced by one that takes the true sizes as arguments ([`hlo::padding`](crate::hlo::padding)). Results stay padded,
//! which only their promises know. Storages, the tape and the op table see exact shapes.
//!
//! Padding changes last bits, so every choice follows from the ops that the device has been asked to run.

mod conversion;
mod history;

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, OnceLock};

pub(super) use conversion::{Spreading, restore_inputs};
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use history::{FIXED, Family, History, operands};

use super::graph::{Graph, Step};
use super::tiers::{is_large, is_long};
use crate::hlo::Function;
use crate::hlo::padding::{Buckets, Extent, Layout, Padded, Request};
use crate::{Result, error, settings};

/// A short region is cheap to compile, and may be a loop's body over a model's weights. It is padded only after so many
/// sets of sizes, and only by so many bytes, unless an operand is padded already.
const FEWEST_FOR_SHORT: u64 = 4;
const MOST_ADDED_TO_SHORT: usize = 1 << 20;
/// Coarse buckets serve while they add no more to all of a region's values together.
const MOST_ADDED_COARSELY: usize = 1 << 30;
/// An exact operand gets its padding on the host.
const MOST_SPREAD: usize = 64 << 20;
/// With more kinds of op that need a program for each size, the whole region may as well have one.
const MOST_EXACT_OPS: usize = 8;
/// A memo that is full starts over.
const MOST_MEMOISED: usize = 1 << 14;

/// `TORCHTPU_PADDING`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Policy {
    Off,
    Auto,
    /// The padding holds what would spoil any result that depended on it.
    Poisoned,
    /// That, and every dimension is taken to vary.
    Everywhere,
}

impl Policy {
    pub fn current() -> Result<Self> {
        static POLICY: OnceLock<Result<Policy>> = OnceLock::new();
        let read = || match settings::var("TORCHTPU_PADDING").map(|name| name.to_ascii_lowercase()).as_deref() {
            None | Some("auto") => Ok(Self::Auto),
            Some("off") => Ok(Self::Off),
            Some("poisoned") => Ok(Self::Poisoned),
            Some("everywhere") => Ok(Self::Everywhere),
            Some(other) => Err(error!(
                InvalidArgument,
                "TORCHTPU_PADDING must be auto, off, poisoned or everywhere, not {other:?}"
            )),
        };
        POLICY.get_or_init(read).clone()
    }

    fn is_poisoned(self) -> bool {
        matches!(self, Self::Poisoned | Self::Everywhere)
    }
}

/// What has become of a region.
pub(super) enum Shapes {
    /// With whether it has run so before.
    Exact { is_repeat: bool },
    /// With the positions of the steps that take exact shapes all the same.
    Padded { exact: Vec<usize> },
}

pub(super) struct Padder {
    policy: Policy,
    history: History,
    /// By a hash of a region's exact functions.
    tallies: HashMap<u64, Tally>,
    /// By an exact function's fingerprint.
    functions: HashMap<(u128, Request), Arc<Padded>>,
    /// The sizes in a bucket share these.
    distinct: HashMap<u128, Arc<Function>>,
}

#[derive(Default)]
struct Tally {
    runs: u64,
    /// Whether it is to run with exact shapes from now on.
    is_settled: bool,
}

/// A region with its padding.
struct Rewritten {
    /// For each step that changes.
    functions: Vec<Option<Arc<Padded>>>,
    /// For each slot that is padded.
    layouts: Vec<Option<Arc<Layout>>>,
    /// The steps that need a program for each size all the same.
    exact: Vec<usize>,
}

impl Padder {
    pub fn new(policy: Policy) -> Self {
        let (history, tallies, functions, distinct) = Default::default();
        Self { policy, history, tallies, functions, distinct }
    }

    /// Pads the graph's steps if that is likely to spare compiles, and gives its slots their layouts.
    pub fn pad(&mut self, graph: &mut Graph) -> Shapes {
        if self.tallies.len() > MOST_MEMOISED {
            self.tallies.retain(|_, tally| tally.is_settled && tally.runs > 2);
            self.tallies.values_mut().for_each(|tally| tally.runs = 2);
        }
        let mut hasher = FixedState::default().build_hasher();
        graph.steps.iter().for_each(|step| hasher.write_u64(step.action.function.fingerprint as u64));
        let key = hasher.finish();
        let tally = self.tallies.entry(key).or_default();
        tally.runs += 1;
        let (runs, is_everywhere) = (tally.runs, self.policy == Policy::Everywhere);
        let exact = Shapes::Exact { is_repeat: runs > 1 };
        if tally.is_settled || self.policy == Policy::Off {
            return exact;
        }

        let mut history = std::mem::take(&mut self.history);
        let family = history.family_of(graph, runs == 1);
        let is_due =
            family.is_ragged && (is_long(graph) || has_padded_input(graph) || family.members >= FEWEST_FOR_SHORT);
        let rewritten = (is_everywhere || (is_due && !family.settles(runs))).then(|| self.rewrite(graph, family));
        self.history = history;
        let Some(Rewritten { functions, layouts, exact: alone }) = rewritten.flatten() else {
            self.tallies.entry(key).or_default().is_settled = runs > 1;
            return exact;
        };

        conversion::note_padding();
        graph.slots.iter_mut().zip(layouts).for_each(|(slot, layout)| slot.layout = layout);
        for (step, padded) in graph.steps_mut().iter_mut().zip(functions) {
            let Some(padded) = padded else { continue };
            step.action.function = padded.function.clone();
            step.action.scalars.extend_from_slice(&padded.scalars);
        }
        Shapes::Padded { exact: alone }
    }

    /// `None` if it would gain too little, or take too much memory.
    fn rewrite(&mut self, graph: &Graph, family: &mut Family) -> Option<Rewritten> {
        if graph.steps.iter().any(|step| is_large(&step.action.function)) {
            return None;
        }
        let sizes = graph.steps.iter().flat_map(operands).flat_map(|(_, ty)| &ty.shape);
        let classes: Vec<u32> = match self.policy {
            Policy::Everywhere => sizes.map(|&size| if size > 1 { size as u32 } else { FIXED }).collect(),
            _ => family.classes.clone(),
        };
        let added = |it: &Rewritten| -> usize {
            it.layouts
                .iter()
                .flatten()
                .map(|it| it.padded_ty().nbytes() - it.ty().nbytes())
                .fold(0, usize::saturating_add)
        };
        let coarse =
            self.rewrite_to(Buckets::Coarse, graph, &classes, family).filter(|it| added(it) <= MOST_ADDED_COARSELY);
        let mut rewritten = coarse.or_else(|| self.rewrite_to(Buckets::Fine, graph, &classes, family))?;
        let (mut kinds, mut has_general) = (HashSet::default(), false);
        for (at, padded) in rewritten.functions.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            if padded.is_exact || family.follows_sizes(at, &padded.function) {
                rewritten.exact.push(at);
                kinds.insert(padded.function.fingerprint);
            } else {
                has_general = true;
            }
        }

        let spread = graph.slots.iter().zip(&rewritten.layouts).filter_map(|(slot, layout)| {
            layout.as_ref().filter(|_| slot.array().promise.get().is_some_and(|it| it.layout.is_none()))
        });
        let gains = if is_long(graph) {
            kinds.len() <= MOST_EXACT_OPS && has_general
        } else {
            kinds.is_empty() && (has_padded_input(graph) || added(&rewritten) <= MOST_ADDED_TO_SHORT)
        };
        let is_affordable = spread.map(|layout| layout.padded_ty().nbytes()).sum::<usize>() <= MOST_SPREAD;
        ((gains || self.policy == Policy::Everywhere) && is_affordable).then_some(rewritten)
    }

    /// A class takes its extent from the first value that has it.
    fn rewrite_to(
        &mut self,
        buckets: Buckets,
        graph: &Graph,
        mut classes: &[u32],
        family: &Family,
    ) -> Option<Rewritten> {
        let mut extents: HashMap<u32, Extent> = HashMap::default();
        let mut rewritten =
            Rewritten { functions: Vec::new(), layouts: vec![None; graph.slots.len()], exact: Vec::new() };
        for (at, step) in graph.steps.iter().enumerate() {
            let mut own = classes.split_off(..operands(step).map(|(_, ty)| ty.shape.len()).sum())?;
            if own.iter().all(|&class| class == FIXED) {
                rewritten.functions.push(None);
                continue;
            }
            let (lifted, is_poisoned) = (family.lifted(at), self.policy.is_poisoned());
            let mut request = Request { parameters: Vec::new(), results: Vec::new(), lifted, buckets, is_poisoned };
            let mut of_results = Vec::new();
            for (position, (slot, ty)) in operands(step).enumerate() {
                let dims = own.split_off(..ty.shape.len())?;
                let is_input = position < step.inputs.len();
                let has = graph.slots[slot].array().promise.get().and_then(|promise| promise.layout.as_ref());
                let extent = |(dim, (&class, &size)): (usize, (&u32, &i64))| match class {
                    FIXED => Some(Extent::fixed(size)),
                    _ if !is_input => extents.get(&class).cloned(),
                    _ => {
                        let has = has.map(|layout| &layout.extents[dim]).filter(|extent| extent.is_padded());
                        let first = || has.cloned().unwrap_or_else(|| Extent::padded(size, buckets.of(size)));
                        Some(extents.entry(class).or_insert_with(first).clone())
                    }
                };
                let wanted: Vec<Option<Extent>> = dims.iter().zip(&ty.shape).enumerate().map(extent).collect();
                if is_input {
                    let layout = Layout { dtype: ty.dtype, extents: wanted.into_iter().flatten().collect() };
                    // Two results of one step may have come out of it with different extents for one class.
                    let known = &mut rewritten.layouts[slot];
                    *known = known.take().or_else(|| layout.is_padded().then(|| Arc::new(layout.clone())));
                    request.parameters.push(known.as_deref().cloned().unwrap_or(layout));
                } else {
                    request.results.push(wanted);
                    of_results.push(dims);
                }
            }
            let padded = self.function(step, request)?;
            for ((slot, layout), dims) in step.outputs.clone().zip(&padded.results).zip(of_results) {
                dims.iter()
                    .zip(&layout.extents)
                    .for_each(|(&class, it)| _ = extents.entry(class).or_insert_with(|| it.clone()));
                rewritten.layouts[slot] = layout.is_padded().then(|| Arc::new(layout.clone()));
            }
            rewritten.functions.push(Some(padded));
        }
        Some(rewritten)
    }

    fn function(&mut self, step: &Step, request: Request) -> Option<Arc<Padded>> {
        let key = (step.action.function.fingerprint, request);
        if let Some(known) = self.functions.get(&key) {
            return Some(known.clone());
        }
        if self.functions.len() >= MOST_MEMOISED {
            (self.functions, self.distinct) = Default::default();
        }
        let mut padded = step.action.function.padded(&key.1).ok()?;
        padded.function = self.distinct.entry(padded.function.fingerprint).or_insert(padded.function).clone();
        Some(self.functions.entry(key).or_insert(Arc::new(padded)).clone())
    }
}

fn has_padded_input(graph: &Graph) -> bool {
    graph.slots.iter().any(|slot| slot.array().promise.get().is_some_and(|promise| promise.layout.is_some()))
}
