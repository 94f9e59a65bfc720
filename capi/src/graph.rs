//! Graphs: calls that are captured once, and replayed on the same storages.

use std::sync::Arc;

use torchtpu_core::runtime::Replay;

use crate::boundary::*;
use crate::error::torchtpu_error;
use crate::stream::torchtpu_stream;

/// Calls that were captured on a stream, to be replayed as one program. It keeps the storages that they used: a replay
/// reads what those hold then, and writes what the calls wrote, their results included. Numbers and data from the host
/// stay as they were captured. Random numbers come from the device's default generator at each replay.
pub struct torchtpu_graph;

impl Handle for torchtpu_graph {
    type Object = Replay;
}

/// Begins to capture the calls on `stream`, and on any stream that waits for an event which is recorded among them. They
/// change no tensor, and their results have no values until a replay. A read, an op whose shapes depend on its data, a
/// collective and a copy between devices fail with UNSUPPORTED, and are left out. A device has one capture at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_graph_begin(
    stream: *mut torchtpu_stream,
    graph: *mut *mut torchtpu_graph,
) -> *mut torchtpu_error {
    fallible! {
        output(graph, "graph")?.set(Handle::from_arc(Arc::new(Replay::begin(borrow(stream, "stream")?)?)))
    }
}

/// Ends the capture, even if it fails. Release the temporaries first: a replay stores each result that is still held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_graph_end(graph: *mut torchtpu_graph) -> *mut torchtpu_error {
    fallible! {
        borrow(graph, "graph")?.end()
    }
}

/// Launches the graph on a stream of its device, without waiting for it. The first replay compiles it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_graph_replay(
    stream: *mut torchtpu_stream,
    graph: *const torchtpu_graph,
) -> *mut torchtpu_error {
    fallible! {
        borrow(graph, "graph")?.run(borrow(stream, "stream")?)
    }
}

/// Whether the stream's calls are being captured for a graph. False for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_stream_is_capturing(stream: *const torchtpu_stream) -> bool {
    infallible! { borrow(stream, "stream")?.is_capturing()? }
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_graph_retain(graph: *mut torchtpu_graph) {
    infallible! { retain(graph) }
}

/// Gives up a reference. The last one abandons a capture that has not ended. Replays may still be pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_graph_release(graph: *mut torchtpu_graph) {
    infallible! { release(graph) }
}
