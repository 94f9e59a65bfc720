package torchtpu

// #include <torchtpu/torchtpu.h>
import "C"

// A Graph is ops that were captured once, to be replayed as one program. A replay reads what their tensors hold then,
// and writes what they wrote, their kept results included. Numbers and data from the host stay as they were captured.
type Graph struct {
	handle handle[*C.torchtpu_graph]
}

// Capture calls f with a new scope, and returns the graph of the ops that the stream is given meanwhile. They do not
// run: a result that f keeps with [Scope.Keep] has no value until a replay. A device has one capture at a time.
func (s *Stream) Capture(f func(*Scope)) (*Graph, error) {
	var l loan
	defer l.end()
	var raw *C.torchtpu_graph
	if stream := s.lend(&l); l.err == nil {
		l.fail(check(C.torchtpu_graph_begin(stream, &raw)))
	}
	if l.err != nil {
		return nil, l.err
	}
	// Unless the graph gets a reference of its own, this abandons the capture, also in a panic.
	defer C.torchtpu_graph_release(raw)
	scope := s.Scope()
	defer scope.Close()
	f(scope)
	if err := scope.Close(); err != nil {
		return nil, err
	}
	if err := check(C.torchtpu_graph_end(raw)); err != nil {
		return nil, err
	}
	C.torchtpu_graph_retain(raw)
	g := new(Graph)
	g.handle.own(raw, func(raw *C.torchtpu_graph) { C.torchtpu_graph_release(raw) })
	return g, nil
}

// Replay launches the graph on a stream of its device, without waiting for its results.
func (g *Graph) Replay(stream *Stream) error {
	if g == nil {
		g = new(Graph)
	}
	var l loan
	defer l.end()
	if rawGraph, rawStream := borrow(&l, &g.handle, "graph"), stream.lend(&l); l.err == nil {
		l.fail(check(C.torchtpu_graph_replay(rawStream, rawGraph)))
	}
	return l.err
}

// Close gives up the graph. Its replays go on, and its tensors stay valid.
func (g *Graph) Close() error {
	if g == nil {
		return nil
	}
	return g.handle.close()
}
