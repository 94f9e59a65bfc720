//! Devices, streams, storages and the tape: when ops run, and what holds their results.
//!
//! A [`Call`] records nodes on its stream's tape. A flush links nodes into programs and hands them to the device's
//! queue. Values are immutable and a write swaps a storage's value as it is recorded, so the order of calls is the
//! order of effects, whatever the streams. This layer may import all the others.

mod array;
mod barrier;
mod blocks;
mod call;
mod collective;
mod completion;
mod context;
mod device;
mod dry_run;
mod event;
mod fault;
mod generator;
mod graph;
mod growth;
mod link;
mod memo;
mod memory;
mod micro_batches;
mod mode;
mod observer;
mod overlap;
mod padding;
mod program;
mod queue;
mod recorder;
mod recovery;
mod repetition;
mod replicas;
mod routine;
mod scalars;
mod stats;
mod storage;
mod stream;
mod subject;
mod tape;
mod tenure;
mod tiers;
mod transfer;

pub use call::{Call, Results};
pub use collective::{CheckIn, CheckInFn, Communicator};
pub use context::Context;
pub use device::Device;
pub use dry_run::set_dry_run;
pub use event::Event;
pub use generator::Generator;
pub use mode::{Mode, set_deterministic};
pub use observer::set_observer;
pub use program::{Capture, Form, Program, Replay, Standalone};
pub use routine::{Role, Routine};
pub use stats::Stats;
pub use storage::{Storage, Tensor};
pub use stream::Stream;
