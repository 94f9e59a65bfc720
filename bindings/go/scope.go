package torchtpu

// #include <torchtpu/torchtpu.h>
import "C"

import (
	"fmt"
	"sync"
)

// A Scope calls ops on a stream, and owns their results until it is closed.
//
// It also holds their first error, so that ops can be nested: after a failure every op does nothing and returns nil, and
// Close returns the error. Wrong shapes and dtypes fail the scope. Wrong values, such as an index out of range, fail the
// reads that depend on them.
//
// Close a scope before reading what it computed. Every tensor that is still open has to be written to the device's
// memory; one that is closed can be fused away.
type Scope struct {
	stream *Stream

	mu     sync.Mutex
	owned  []*Tensor
	err    error
	closed bool
}

// Scope returns a new scope on the stream.
func (s *Stream) Scope() *Scope { return &Scope{stream: s} }

// Compute runs f in a new scope, closes that, and returns f's result, which the caller closes.
func (s *Stream) Compute(f func(*Scope) *Tensor) (*Tensor, error) {
	scope := s.Scope()
	defer scope.Close()
	result := scope.Keep(f(scope))
	if err := scope.Close(); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

// orFailed makes a nil scope one that has failed.
func (s *Scope) orFailed() *Scope {
	if s == nil {
		return &Scope{err: invalid("the scope is nil")}
	}
	return s
}

// Close closes the scope's tensors, and returns its first error.
func (s *Scope) Close() error {
	s = s.orFailed()
	s.mu.Lock()
	owned, err := s.owned, s.err
	s.owned, s.closed = nil, true
	s.mu.Unlock()
	for _, t := range owned {
		t.Close()
	}
	return err
}

// Err returns the scope's first error so far.
func (s *Scope) Err() error {
	s = s.orFailed()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Keep returns a second reference to t, which outlives the scope and which the caller closes. Nothing is copied.
func (s *Scope) Keep(t *Tensor) (kept *Tensor) {
	s.do(func(l *loan, _ *C.torchtpu_stream) []*Tensor {
		if raw := t.lend(l); l.err == nil {
			C.torchtpu_tensor_retain(raw)
			kept = newTensor(raw)
		}
		return nil
	})
	return kept
}

// Own hands a tensor, or the failure to make it, to the scope: s.Own(FromSlice(stream, data)).
func (s *Scope) Own(t *Tensor, err error) *Tensor {
	if s.settle([]*Tensor{t}, err) == nil {
		return nil
	}
	return t
}

// Assign writes from into to, broadcasting and converting, as PyTorch's copy_ does. Every view of to sees the write.
// from may be on another device.
func (s *Scope) Assign(to, from *Tensor) {
	s.do(func(l *loan, stream *C.torchtpu_stream) []*Tensor {
		var target, source C.torchtpu_view
		if rawTo, rawFrom := to.lend(l), from.lend(l); l.err == nil {
			l.fail(check(C.torchtpu_tensor_get_view(rawTo, &target)))
			l.fail(check(C.torchtpu_tensor_get_view(rawFrom, &source)))
			l.fail(check(C.torchtpu_view_copy(stream, &target, &source)))
		}
		return nil
	})
}

// do makes one call into the library, unless the scope has failed, and takes its results and its error.
func (s *Scope) do(call func(*loan, *C.torchtpu_stream) []*Tensor) []*Tensor {
	if s.settle(nil, nil); s.Err() != nil {
		return nil
	}
	var l loan
	defer l.end()
	var results []*Tensor
	if stream := s.stream.lend(&l); l.err == nil {
		results = call(&l, stream)
	}
	return s.settle(results, l.err)
}

// settle takes over the tensors and returns them. If the scope has failed or fails now, it closes them and returns nil.
func (s *Scope) settle(tensors []*Tensor, err error) []*Tensor {
	s = s.orFailed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.closed {
		err = fmt.Errorf("torchtpu: the scope is %w", ErrClosed)
	}
	if s.err == nil {
		s.err = err
	}
	if s.err != nil {
		for _, t := range tensors {
			t.Close()
		}
		return nil
	}
	s.owned = append(s.owned, tensors...)
	return tensors
}
