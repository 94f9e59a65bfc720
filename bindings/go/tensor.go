package torchtpu

// #include <torchtpu/torchtpu.h>
import "C"

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"unsafe"
)

// A Tensor is a strided view of memory on a device. Its dtype and shape never change; its elements can.
//
// The methods that describe a tensor also work once it is closed, and on nil, which is what ops return in a [Scope] that
// has failed.
type Tensor struct {
	handle handle[*C.torchtpu_tensor]
	kind   Type
	device int
}

// newTensor takes over a reference. Null, an op's undefined result, gives nil.
func newTensor(raw *C.torchtpu_tensor) *Tensor {
	var view C.torchtpu_view
	if raw == nil || check(C.torchtpu_tensor_get_view(raw, &view)) != nil {
		return nil
	}
	t := &Tensor{kind: newType(view.dtype, view.sizes, view.rank), device: int(C.torchtpu_storage_device(view.storage))}
	t.handle.own(raw, func(raw *C.torchtpu_tensor) { C.torchtpu_tensor_release(raw) })
	return t
}

func (t *Tensor) orEmpty() *Tensor {
	if t == nil {
		return new(Tensor)
	}
	return t
}

func (t *Tensor) lend(l *loan) *C.torchtpu_tensor { return borrow(l, &t.orEmpty().handle, "tensor") }

// FromSlice returns a tensor on the stream's device with a copy of data, which is row-major. With no shape it is a
// vector.
func FromSlice[T Element](stream *Stream, data []T, shape ...int) (*Tensor, error) {
	if shape == nil {
		shape = []int{len(data)}
	}
	return FromBytes(stream, DTypeOf[T](), bytesOf(data), shape...)
}

// FromBytes is [FromSlice] for any dtype, such as [Bfloat16]. With no shape the tensor has no dimensions.
func FromBytes(stream *Stream, dtype DType, data []byte, shape ...int) (*Tensor, error) {
	var l loan
	defer l.end()
	var raw *C.torchtpu_tensor
	if rawStream := stream.lend(&l); l.err == nil {
		sizes, rank, bytes := first[C.int64_t](shape), C.uint32_t(len(shape)), unsafe.Pointer(first[byte](data))
		l.fail(check(C.torchtpu_tensor_from_host(rawStream, C.torchtpu_dtype(dtype), sizes, rank, bytes,
			C.size_t(len(data)), &raw)))
	}
	return newTensor(raw), l.err
}

// ToSlice waits for the tensor's elements and returns them, row-major, or the failure of any op that they depend on.
// T must match the tensor's dtype.
func ToSlice[T Element](ctx context.Context, t *Tensor) ([]T, error) {
	data, err := allocate[T](t, 1)
	if err != nil {
		return nil, err
	}
	if err := t.read(ctx, DTypeOf[T](), bytesOf(data)); err != nil {
		return nil, err
	}
	return data, nil
}

// ReadInto is [ToSlice] into data, which has exactly as many elements as the tensor.
func ReadInto[T Element](ctx context.Context, t *Tensor, data []T) error {
	if ctx.Done() == nil {
		return t.read(ctx, DTypeOf[T](), bytesOf(data))
	}
	// A read that is abandoned goes on writing.
	private := make([]T, len(data))
	err := t.read(ctx, DTypeOf[T](), bytesOf(private))
	if err == nil {
		copy(data, private)
	}
	return err
}

// Item is [ToSlice] for a tensor of one element.
func Item[T Element](ctx context.Context, t *Tensor) (T, error) {
	var item [1]T
	err := ReadInto(ctx, t, item[:])
	return item[0], err
}

// Bytes is [ToSlice] for any dtype.
func (t *Tensor) Bytes(ctx context.Context) ([]byte, error) {
	data, err := allocate[byte](t, t.DType().Size())
	if err != nil {
		return nil, err
	}
	if err := t.read(ctx, t.DType(), data); err != nil {
		return nil, err
	}
	return data, nil
}

// allocate returns a slice with width items for each of the tensor's elements.
func allocate[T any](t *Tensor, width int) ([]T, error) {
	count := t.Numel() * width
	if !hostCanMap(count * int(unsafe.Sizeof(*new(T)))) {
		return nil, &Error{ErrOutOfMemory, fmt.Sprintf("the host has too little memory for %v", t)}
	}
	return make([]T, count), nil
}

// hostCanMap asks the system before make does, as a refusal there ends the process and cannot be recovered from.
func hostCanMap(bytes int) bool {
	// Small reads are spared the system calls.
	if bytes < 1<<28 {
		return true
	}
	trial, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(trial) == nil
}

func (t *Tensor) read(ctx context.Context, dtype DType, data []byte) error {
	l := new(loan)
	raw := t.lend(l)
	return wait(ctx, l, func() error {
		var stream *C.torchtpu_stream
		if err := check(C.torchtpu_stream_default(C.uint32_t(t.device), &stream)); err != nil {
			return err
		}
		defer C.torchtpu_stream_release(stream)
		bytes := unsafe.Pointer(first[byte](data))
		return check(C.torchtpu_tensor_to_host(stream, raw, C.torchtpu_dtype(dtype), bytes, C.size_t(len(data))))
	})
}

func bytesOf[T Element](data []T) []byte {
	return unsafe.Slice(first[byte](data), uintptr(len(data))*unsafe.Sizeof(*new(T)))
}

// Close gives up the tensor. Work that uses it goes on, and its other views stay valid.
func (t *Tensor) Close() error { return t.orEmpty().handle.close() }

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.orEmpty().kind.DType }

// Shape returns the size of each dimension.
func (t *Tensor) Shape() []int { return slices.Clone(t.orEmpty().kind.Shape) }

// Size returns the size of a dimension, which counts from the end if it is negative, or 0 if there is none such.
func (t *Tensor) Size(dim int) int {
	shape := t.orEmpty().kind.Shape
	if dim < -len(shape) || dim >= len(shape) {
		return 0
	}
	return shape[(dim+len(shape))%len(shape)]
}

// Numel returns the number of elements.
func (t *Tensor) Numel() int {
	if t.DType() == 0 {
		return 0
	}
	count := 1
	for _, size := range t.kind.Shape {
		count *= size
	}
	return count
}

// Device returns the index of the tensor's device.
func (t *Tensor) Device() int { return t.orEmpty().device }

// String describes the tensor without waiting for its elements.
func (t *Tensor) String() string {
	if t.DType() == 0 {
		return "<nil>"
	}
	return fmt.Sprintf("%v on tpu:%d", t.kind, t.device)
}
