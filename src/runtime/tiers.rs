//! The programs that a flush runs as, and how well each is optimised.
//!
//! A long region is cut into blocks (`blocks.rs`). A block that is new is compiled with little effort if its tensors
//! allow, and optimised during its third run. Where new blocks keep being made of the same ops, as in code whose path
//! depends on its data, each runs in small pieces that all of them share until it has come back as often.
//!
//! A large captured program is a piece like no other: it is optimised at once, and by itself, so that a change around
//! it does not compile it again. It joins the rest of its region only if that is long or has other programs, or if
//! it is a graph's replay.
//!
//! Fusion can change a result's last bits, so the choice depends only on what the device has been asked to run: never
//! on a clock, or on what a cache holds.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::blocks::{self, Block};
use super::graph::{Graph, Step};
use super::link::{Effort, Linked};
use super::mode::is_deterministic;
use super::program::REPLAY;
use super::queue::Launch;
use super::replicas::UNIT;
use super::tape::VIEW;
use crate::compile::{Compiler, Tuning};
use crate::hlo::Function;

/// A region of fewer pieces is cheap to compile whole.
pub(super) const FEWEST_PIECES: usize = 32;
/// So many ops before a large program or after it, as in choosing a token, are compiled once and never join it.
const MOST_BESIDE: usize = 128;
/// The most ops that a piece chains, apart from views.
const LONGEST_CHAIN: usize = 64;
/// With more new pieces than this, a region may be better off op by op. A model's step has about a hundred.
const MOST_NEW_PIECES: usize = 128;
/// A model's training and its evaluation make a few blocks of the same pieces. With so many, more will follow.
const FAMILIAR: u64 = 5;
/// A history that is full starts over.
const MOST_REMEMBERED: usize = 1 << 16;

/// Unoptimised code takes a few nanoseconds for a unit of work. With this much for each op it costs about as much as
/// the op's launch would, and with this much in all it serves even for a loop's body.
const QUICK_WORK: u64 = 1 << 13;
/// A piece is soon replaced, so it may be slower. Optimising it takes as long as this much unoptimised work does.
const QUICK_WORK_OF_A_PIECE: u64 = 1 << 24;
/// The same for each op of a region that is compiled whole.
const QUICK_WORK_OF_AN_OP: u64 = 1 << 21;
/// How often a region is expected to run in pieces.
const EXPECTED_RUNS: u64 = 4;

/// Whether it is a captured program that is long enough to be compiled by itself.
pub(super) fn is_large(function: &Function) -> bool {
    function.traits.ops >= FEWEST_PIECES
}

pub(super) fn has_large(steps: &[Step]) -> bool {
    steps.iter().any(|step| is_large(&step.action.function))
}

/// Barriers alone make no program.
pub(super) fn has_work(steps: &[Step]) -> bool {
    steps.iter().any(|step| !step.action.is_barrier())
}

pub(super) fn is_long(graph: &Graph) -> bool {
    graph.steps.len() >= FEWEST_PIECES
}

/// Whether a large program takes in a view of so many elements. A smaller one is not worth a variant of the program.
pub(super) fn is_worth_fusing(elements: i64) -> bool {
    elements >= 1 << 14
}

/// The blocks that a device has run, and their pieces, by [`Linked::identity`].
#[derive(Default)]
pub(super) struct History {
    regions: HashMap<u64, Region>,
    pieces: HashMap<u64, Piece>,
    /// How many flushes have had a block that was not hot. Were hot ones to count, a rare region beside them would be
    /// compiled hours into a job.
    clock: u64,
}

struct Region {
    runs: u64,
    last_run: u64,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// In pieces that chain at most so many ops.
    Split(usize),
    /// Its pieces have too little in common.
    Whole(Effort),
    Hot,
}

impl Region {
    /// `copies` is how often its flush has it.
    fn new(known: &mut HashMap<u64, Piece>, graph: &mut Graph, whole: &Linked, copies: u64, clock: u64) -> Self {
        let identities = |pieces: &[Linked]| pieces.iter().map(Linked::identity).collect::<HashSet<u64>>();
        let pieces = link_pieces(graph, whole.steps.clone(), LONGEST_CHAIN);
        let distinct = identities(&pieces);
        let (mut uncompiled, mut unfamiliar, mut unseen) = (0, 0, 0);
        for &identity in &distinct {
            let piece = known.entry(identity).or_default();
            piece.regions += u64::from(std::mem::replace(&mut piece.last_region, clock) != clock);
            uncompiled += usize::from(piece.effort.is_none());
            unfamiliar += usize::from(!piece.is_familiar());
            unseen += usize::from(piece.regions == 1);
        }
        let mut kinds = || identities(&link_pieces(graph, whole.steps.clone(), 1)).len();
        // A few kinds of op in no order chain in countless ways.
        let stage = if uncompiled > MOST_NEW_PIECES && 4 * kinds() <= uncompiled {
            Stage::Split(1)
        // A piece takes several times as long to compile by itself as within a larger program.
        } else if has_large(&graph.steps[whole.steps.clone()])
            || (copies == 1 && pieces.len() >= FEWEST_PIECES.max(4 * unfamiliar))
        {
            Stage::Split(LONGEST_CHAIN)
        } else {
            let most_quick = QUICK_WORK_OF_AN_OP / EXPECTED_RUNS * whole.steps.len() as u64;
            Stage::Whole(effort(whole.traits.work.saturating_mul(copies), most_quick))
        };
        // A loop's first turn is often a little different, as when an optimizer makes its state, but it counts.
        Self { runs: u64::from(2 * unseen <= distinct.len()), last_run: clock, stage }
    }

    /// Counts a run, and tells whether it is to be the last before the region is hot. A loop of many regions is so much
    /// more to compile that it has to turn more often.
    fn count(&mut self, clock: u64) -> bool {
        let turn = clock - std::mem::replace(&mut self.last_run, clock);
        self.runs += 1;
        self.runs >= 2 * turn.max(2) - 1
    }
}

#[derive(Default)]
struct Piece {
    /// How many flushes have had it in a new block, and the clock at the last.
    regions: u64,
    last_region: u64,
    /// All that it has done by itself.
    work: u64,
    effort: Option<Effort>,
}

impl Piece {
    /// Whether it has been compiled, or keeps turning up and is worth it.
    fn is_familiar(&self) -> bool {
        self.effort.is_some() || self.regions >= FAMILIAR
    }

    /// The effort for a region whose work has been counted.
    fn choose_effort(&mut self) -> Effort {
        *self.effort.insert(match self.effort {
            None => effort(self.work.saturating_mul(EXPECTED_RUNS), QUICK_WORK_OF_A_PIECE),
            Some(Effort::Quick) => effort(self.work, QUICK_WORK_OF_A_PIECE),
            Some(full) => full,
        })
    }
}

fn effort(work: u64, most_quick: u64) -> Effort {
    if work <= most_quick { Effort::Quick } else { Effort::Full }
}

/// How a region is cut.
pub(super) enum Parts {
    /// Work on replicas.
    Unit,
    /// With the one that is a large program's own, if any is.
    Short(Ranges, Range<usize>),
    Blocks(Vec<Block>),
    /// One block of a region that has been cut before.
    Block,
}

type Ranges = SmallVec<[Range<usize>; 3]>;

impl Parts {
    /// Each of the steps at `alone` is kept apart from the others.
    #[inline]
    pub fn of(graph: &mut Graph, is_block: bool, alone: &[usize]) -> Self {
        if graph.steps.first().is_some_and(|step| step.action.name == UNIT) {
            Self::Unit
        } else if let Some((parts, own)) = short_parts(graph).filter(|(parts, _)| !is_block || parts.is_empty()) {
            Self::Short(parts, own)
        } else if is_block || is_deterministic() {
            Self::Block
        } else {
            Self::Blocks(blocks::cut(graph, alone))
        }
    }
}

impl History {
    /// Hands the launches that run the graph to `submit`, in order, each with its number of ops.
    pub fn launch(
        &mut self,
        graph: &mut Graph,
        parts: Parts,
        compiler: &Compiler,
        mut submit: impl FnMut(Launch, usize),
    ) {
        let mut launch = |graph: &mut Graph, program: Linked, effort: Effort| {
            let ops = program.steps.len() + program.traits.ops;
            submit(program.launch(graph, effort, compiler), ops);
        };
        match parts {
            Parts::Unit => {
                let unit = Linked::link(graph, 1..graph.steps.len());
                let effort = effort(unit.traits.work, QUICK_WORK);
                launch(graph, unit, effort);
            }
            Parts::Short(parts, own) => {
                for steps in parts {
                    let program = Linked::link(graph, steps.clone());
                    let short = effort(program.traits.work, QUICK_WORK * steps.len() as u64);
                    launch(graph, program, if steps == own { Effort::Full } else { short });
                }
            }
            Parts::Blocks(blocks) => self.launch_blocks(graph, &blocks, 1, compiler, launch),
            Parts::Block => self.launch_blocks(graph, &[Block::whole(graph)], 0, compiler, launch),
        }
    }

    /// The clock moves on by `ticks`, unless all the blocks are hot.
    fn launch_blocks(
        &mut self,
        graph: &mut Graph,
        blocks: &[Block],
        ticks: u64,
        compiler: &Compiler,
        mut launch: impl FnMut(&mut Graph, Linked, Effort),
    ) {
        if self.regions.len() + self.pieces.len() > MOST_REMEMBERED {
            *self = Self::default();
        }
        let linked: Vec<Linked> = blocks.iter().map(|block| Linked::link(graph, block.steps.clone())).collect();
        let identities: Vec<u64> = linked.iter().map(Linked::identity).collect();
        let is_hot = |it: &u64| self.regions.get(it).is_some_and(|region| matches!(region.stage, Stage::Hot));
        // A layer's block gives the same bits wherever it is in the region.
        let mut stages: HashMap<u64, Stage> =
            identities.iter().filter(|it| is_deterministic() || is_hot(it)).map(|&it| (it, Stage::Hot)).collect();
        self.clock += ticks * u64::from(identities.iter().any(|identity| !stages.contains_key(identity)));
        let mut replaced = Vec::new();
        for (mut block, identity) in linked.into_iter().zip(&identities) {
            let hot = effort(block.traits.work, QUICK_WORK);
            let stage = *stages.entry(*identity).or_insert_with(|| {
                let copies = identities.iter().filter(|&other| other == identity).count() as u64;
                let new = || Region::new(&mut self.pieces, graph, &block, copies, self.clock);
                let region = self.regions.entry(*identity).or_insert_with(new);
                let stage = region.stage;
                if region.count(self.clock) {
                    region.stage = Stage::Hot;
                    block.compile(graph, hot, compiler);
                    if matches!((stage, hot), (Stage::Whole(Effort::Quick), Effort::Full)) && compiler.tunings().quick {
                        replaced.push(block.key(Tuning::QUICK).to_vec());
                    }
                }
                stage
            });
            match stage {
                Stage::Hot => launch(graph, block, hot),
                Stage::Whole(effort) => launch(graph, block, effort),
                Stage::Split(chain) => self.launch_pieces(graph, block.steps, chain, &mut launch),
            }
        }
        replaced.iter().for_each(|key| compiler.forget(key));
    }

    fn launch_pieces(
        &mut self,
        graph: &mut Graph,
        steps: Range<usize>,
        longest_chain: usize,
        mut launch: impl FnMut(&mut Graph, Linked, Effort),
    ) {
        let pieces = link_pieces(graph, steps, longest_chain);
        for piece in &pieces {
            let known = self.pieces.entry(piece.identity()).or_default();
            known.work = known.work.saturating_add(piece.traits.work);
        }
        for piece in pieces {
            let chosen = self.pieces.entry(piece.identity()).or_default().choose_effort();
            let effort =
                if is_large(&graph.steps[piece.steps.end - 1].action.function) { Effort::Full } else { chosen };
            launch(graph, piece, effort);
        }
    }
}

/// For a short region, its programs, and which of them is a large one's own if any is.
#[inline]
fn short_parts(graph: &Graph) -> Option<(Ranges, Range<usize>)> {
    let length = graph.steps.len();
    let mut large = (0..length).filter(|&at| is_large(&graph.steps[at].action.function));
    let (first_large, has_two) = (large.next(), large.next().is_some());
    let own = first_large.map_or(0..0, |at| with_views(graph, at));
    // The graphs of a compiled step join, however small, as does what a loop does before a replay.
    let has_only_ops = (0..own.start).chain(own.end..length).all(|at| graph.steps[at].action.function.traits.ops <= 1);
    let joins_replay = own.start > 0 && graph.steps[own.end - 1].action.name == REPLAY;
    let stays_apart = !has_two && has_only_ops && !joins_replay && own.start.max(length - own.end) <= MOST_BESIDE;
    let is_short = if own.is_empty() { length < FEWEST_PIECES } else { stays_apart };
    let is_program = |steps: &Range<usize>| has_work(&graph.steps[steps.clone()]);
    is_short.then(|| ([0..own.start, own.clone(), own.end..length].into_iter().filter(is_program).collect(), own))
}

/// The programs that a region runs as once it has come back often enough.
pub(super) fn settled(graph: &mut Graph) -> Ranges {
    match Parts::of(graph, false, &[]) {
        Parts::Unit => std::iter::once(1..graph.steps.len()).collect(),
        Parts::Short(parts, _) => parts,
        Parts::Blocks(blocks) => blocks.into_iter().map(|block| block.steps).collect(),
        Parts::Block => std::iter::once(0..graph.steps.len()).collect(),
    }
}

fn link_pieces(graph: &mut Graph, steps: Range<usize>, longest_chain: usize) -> Vec<Linked> {
    split(graph, steps, longest_chain).into_iter().map(|steps| Linked::link(graph, steps)).collect()
}

/// Cuts the steps into pieces: each a step, with those just before it whose outputs nothing else needs. A costly step
/// takes in only its views, so that it is compiled once whatever surrounds it.
fn split(graph: &Graph, steps: Range<usize>, longest_chain: usize) -> Vec<Range<usize>> {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    // Nothing joins the piece that starts at `sealed`.
    let (mut room, mut sealed) = (0, usize::MAX);
    for (at, step) in steps.rev().map(|at| (at, &graph.steps[at])) {
        // Programs are kept apart anyway.
        if step.action.is_barrier() || at >= sealed {
            continue;
        }
        if is_large(&step.action.function) {
            let own = with_views(graph, at);
            sealed = own.start;
            pieces.push(own);
            continue;
        }
        let (is_view, is_costly) = (step.action.name == VIEW, step.is_costly());
        let is_private =
            |piece: &Range<usize>| !graph.slots[step.outputs.clone()].iter().any(|it| it.outlives(piece.end));
        match pieces.last_mut().filter(|piece| {
            piece.start == at + 1 && piece.start != sealed && is_private(piece) && (is_view || (room > 0 && !is_costly))
        }) {
            Some(piece) => (piece.start, room) = (at, room - usize::from(!is_view)),
            None => {
                pieces.push(at..at + 1);
                room = if is_costly { 0 } else { longest_chain - 1 };
            }
        }
    }
    pieces.reverse();
    pieces
}

/// The step of a large program, with the views just before it that are worth fusing and that only it needs.
fn with_views(graph: &Graph, program: usize) -> Range<usize> {
    let is_taken = |step: &&Step| {
        step.action.name == VIEW
            && is_worth_fusing(step.action.function.results[0].numel())
            && !graph.slots[step.outputs.start].outlives(program + 1)
    };
    program - graph.steps[..program].iter().rev().take_while(is_taken).count()..program + 1
}
