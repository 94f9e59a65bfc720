package torchtpu

// #include <torchtpu/torchtpu.h>
import "C"

import (
	"context"
	"maps"
)

// Safetensors is a safetensors file that is mapped into memory. It must not be changed in place while it is open.
type Safetensors struct {
	handle   handle[*C.torchtpu_safetensors]
	names    []string
	types    map[string]Type
	metadata map[string]string
}

// OpenSafetensors opens a file and checks its header.
func OpenSafetensors(path string) (*Safetensors, error) {
	text, err := cString(path)
	if err != nil {
		return nil, err
	}
	var raw *C.torchtpu_safetensors
	if err := check(C.torchtpu_safetensors_open(text, &raw)); err != nil {
		return nil, err
	}
	f := &Safetensors{types: map[string]Type{}, metadata: map[string]string{}}
	var l loan
	var key, value *C.char
	for i := range C.torchtpu_safetensors_count(raw) {
		var kind C.torchtpu_type
		l.fail(check(C.torchtpu_safetensors_at(raw, i, &key, &kind)))
		f.names = append(f.names, C.GoString(key))
		f.types[f.names[i]] = newType(kind.dtype, kind.sizes, kind.rank)
	}
	for i := range C.torchtpu_safetensors_metadata_count(raw) {
		l.fail(check(C.torchtpu_safetensors_metadata_at(raw, i, &key, &value)))
		f.metadata[C.GoString(key)] = C.GoString(value)
	}
	f.handle.own(raw, func(raw *C.torchtpu_safetensors) { C.torchtpu_safetensors_release(raw) })
	if l.err != nil {
		f.Close()
		return nil, l.err
	}
	return f, nil
}

func (f *Safetensors) orEmpty() *Safetensors {
	if f == nil {
		return new(Safetensors)
	}
	return f
}

// Close gives up the file. Tensors that were loaded from it stay valid.
func (f *Safetensors) Close() error { return f.orEmpty().handle.close() }

// Names returns the names of the tensors, sorted.
func (f *Safetensors) Names() []string { return append([]string{}, f.orEmpty().names...) }

// Type returns a tensor's type, and whether the file has that tensor. The dtype is 0 if the library lacks it.
func (f *Safetensors) Type(name string) (Type, bool) {
	kind, found := f.orEmpty().types[name]
	return Type{kind.DType, append([]int{}, kind.Shape...)}, found
}

// Metadata returns the file's metadata.
func (f *Safetensors) Metadata() map[string]string { return maps.Clone(f.orEmpty().metadata) }

// Load copies one tensor to the stream's device.
func (f *Safetensors) Load(stream *Stream, name string) (*Tensor, error) {
	text, err := cString(name)
	l := loan{err: err}
	defer l.end()
	var raw *C.torchtpu_tensor
	if rawStream, rawFile := stream.lend(&l), borrow(&l, &f.orEmpty().handle, "file"); l.err == nil {
		l.fail(check(C.torchtpu_safetensors_load(rawStream, rawFile, text, &raw)))
	}
	return newTensor(raw), l.err
}

// SaveSafetensors waits for tensors on the stream's device and writes them, with metadata that may be nil. The file
// appears whole or not at all. If the context ends the wait, it may still appear.
func SaveSafetensors(ctx context.Context, stream *Stream, path string, tensors map[string]*Tensor,
	metadata map[string]string) error {
	l := new(loan)
	var names, keys, values []*C.char
	var raw []*C.torchtpu_tensor
	for name, t := range tensors {
		names, raw = append(names, pinnedString(l, name)), append(raw, t.lend(l))
	}
	for key, value := range metadata {
		keys, values = append(keys, pinnedString(l, key)), append(values, pinnedString(l, value))
	}
	rawStream, rawPath := stream.lend(l), pinnedString(l, path)
	return wait(ctx, l, func() error {
		return check(C.torchtpu_safetensors_save(rawStream, rawPath, first[*C.char](names),
			first[*C.torchtpu_tensor](raw), C.size_t(len(raw)), first[*C.char](keys), first[*C.char](values),
			C.size_t(len(keys))))
	})
}
