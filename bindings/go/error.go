package torchtpu

// #cgo pkg-config: torchtpu
// #include <torchtpu/torchtpu.h>
import "C"

import (
	"errors"
	"fmt"
	"strings"
)

// A Code says what went wrong, as far as a caller can act on it. Test for one with [errors.Is].
type Code uint32

// The codes.
const (
	ErrInvalidArgument Code = C.TORCHTPU_CODE_INVALID_ARGUMENT // a nil, a shape, a dtype, a name
	ErrOutOfRange      Code = C.TORCHTPU_CODE_OUT_OF_RANGE     // a dimension or an index
	ErrUnsupported     Code = C.TORCHTPU_CODE_UNSUPPORTED      // valid, but the library cannot run it
	ErrOutOfMemory     Code = C.TORCHTPU_CODE_OUT_OF_MEMORY    // on the device, or on the host for a read
	ErrPlugin          Code = C.TORCHTPU_CODE_PLUGIN           // it is missing, or cannot start
	ErrDevice          Code = C.TORCHTPU_CODE_DEVICE           // compiling, running or a transfer failed
	ErrTimeout         Code = C.TORCHTPU_CODE_TIMEOUT          // a wait outlasted TORCHTPU_TIMEOUT
	ErrIO              Code = C.TORCHTPU_CODE_IO               // a file cannot be read or written
	ErrInternal        Code = C.TORCHTPU_CODE_INTERNAL         // a fault of the library
)

// ErrClosed is wrapped by the error of a call on something that has been closed.
var ErrClosed = errors.New("closed")

func (c Code) Error() string { return fmt.Sprintf("torchtpu: error code %d", uint32(c)) }

// An Error is a failure that the library reports.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return "torchtpu: " + e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// check frees the library's error, and returns Go's.
func check(err *C.torchtpu_error) error {
	if err == nil {
		return nil
	}
	defer C.torchtpu_error_free(err)
	return &Error{Code(C.torchtpu_error_code(err)), C.GoString(C.torchtpu_error_message(err))}
}

func invalid(format string, args ...any) error {
	return &Error{ErrInvalidArgument, fmt.Sprintf(format, args...)}
}

// pinnedString is cString, for a string that is passed inside other memory.
func pinnedString(l *loan, text string) *C.char {
	pointer, err := cString(text)
	if l.fail(err); err == nil {
		l.pinner.Pin(pointer)
	}
	return pointer
}

// cString returns a C string in Go's memory, for one call.
func cString(text string) (*C.char, error) {
	if strings.ContainsRune(text, 0) {
		return nil, invalid("%q has a NUL in it", text)
	}
	return first[C.char]([]byte(text + "\x00")), nil
}
