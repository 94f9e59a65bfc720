package torchtpu_test

import (
	"errors"
	"testing"

	"torchtpu"
)

func TestAGraphReplaysOnTheValuesOfTheMoment(t *testing.T) {
	stream, s := open(t)
	x := s.Own(torchtpu.FromSlice(stream, []float32{1, 2}))
	var negated *torchtpu.Tensor
	graph := must(stream.Capture(func(s *torchtpu.Scope) {
		s.Assign(x, s.Add(x, x))
		negated = s.Keep(s.Neg(x))
	}))
	defer negated.Close()
	expect[float32](t, x, 1, 2)
	s.Assign(x, s.Own(torchtpu.FromSlice(stream, []float32{3, 4})))
	if err := errors.Join(graph.Replay(stream), graph.Replay(stream), graph.Close()); err != nil {
		t.Fatal(err)
	}
	expect[float32](t, negated, -12, -16)
	expectError(t, graph.Replay(stream), torchtpu.ErrClosed, "graph")
}

func TestACaptureThatFailsChangesNothing(t *testing.T) {
	stream, s := open(t)
	x := s.Own(torchtpu.FromSlice(stream, []float32{1, 2}))
	_, err := stream.Capture(func(s *torchtpu.Scope) {
		s.Assign(x, s.Add(x, x))
		expectError(t, errorOf(torchtpu.ToSlice[float32](t.Context(), x)), torchtpu.ErrUnsupported, "a read")
		s.Nonzero(x)
	})
	expectError(t, err, torchtpu.ErrUnsupported, "nonzero")
	expect[float32](t, s.Neg(x), -1, -2)
}
