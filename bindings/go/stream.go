package torchtpu

// #include <torchtpu/torchtpu.h>
import "C"

import (
	"context"
	"math"
)

// A Stream is a sequence of ops on a device. An op always follows the ops that made its operands, also across streams.
// Give each independent job a stream of its own: ops that share one are compiled together.
type Stream struct {
	handle handle[*C.torchtpu_stream]
	device int
}

// NewStream returns a new stream on the device with that index.
func NewStream(device int) (*Stream, error) {
	return openStream(device, func(raw **C.torchtpu_stream) *C.torchtpu_error {
		return C.torchtpu_stream_create(C.uint32_t(device), raw)
	})
}

// DefaultStream returns the stream that the whole process shares on a device. Closing it affects no other caller.
func DefaultStream(device int) (*Stream, error) {
	return openStream(device, func(raw **C.torchtpu_stream) *C.torchtpu_error {
		return C.torchtpu_stream_default(C.uint32_t(device), raw)
	})
}

func openStream(device int, open func(**C.torchtpu_stream) *C.torchtpu_error) (*Stream, error) {
	if err := checkABI(); err != nil {
		return nil, err
	}
	if device < 0 || device > math.MaxUint32 {
		return nil, invalid("there is no device %d", device)
	}
	var raw *C.torchtpu_stream
	if err := check(open(&raw)); err != nil {
		return nil, err
	}
	s := &Stream{device: device}
	s.handle.own(raw, func(raw *C.torchtpu_stream) { C.torchtpu_stream_release(raw) })
	return s, nil
}

func (s *Stream) orEmpty() *Stream {
	if s == nil {
		return new(Stream)
	}
	return s
}

func (s *Stream) lend(l *loan) *C.torchtpu_stream { return borrow(l, &s.orEmpty().handle, "stream") }

// Close gives up the stream. Its work goes on, and its tensors stay valid.
func (s *Stream) Close() error { return s.orEmpty().handle.close() }

// Device returns the index of the stream's device.
func (s *Stream) Device() int { return s.orEmpty().device }

// Synchronize waits for the stream's work, and returns its first failure that no read has returned.
func (s *Stream) Synchronize(ctx context.Context) error {
	event, err := NewEvent()
	if err != nil {
		return err
	}
	defer event.Close()
	// Recording launches the work, which may have to be compiled first.
	l := new(loan)
	rawEvent, rawStream := event.lend(l), s.lend(l)
	if err := wait(ctx, l, func() error { return check(C.torchtpu_event_record(rawEvent, rawStream)) }); err != nil {
		return err
	}
	return event.Synchronize(ctx)
}

// Query launches the stream's pending ops, and reports whether all its work has ended.
func (s *Stream) Query() (bool, error) {
	var l loan
	defer l.end()
	var done C.bool
	if raw := s.lend(&l); l.err == nil {
		l.fail(check(C.torchtpu_stream_query(raw, &done)))
	}
	return bool(done), l.err
}

// WaitEvent counts the work that the event marks among the stream's. It does not block.
func (s *Stream) WaitEvent(event *Event) error {
	var l loan
	defer l.end()
	if rawStream, rawEvent := s.lend(&l), event.lend(&l); l.err == nil {
		l.fail(check(C.torchtpu_stream_wait_event(rawStream, rawEvent)))
	}
	return l.err
}
