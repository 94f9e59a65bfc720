package torchtpu_test

import (
	"os"
	"path/filepath"
	"testing"

	"torchtpu"
)

func TestBadOpCallsNameTheCause(t *testing.T) {
	stream, owner := open(t)
	x, closed := owner.Ones([]int{2, 3}), owner.Ones([]int{2, 3})
	closed.Close()
	invalid := torchtpu.ErrInvalidArgument
	type scope = *torchtpu.Scope
	for text, test := range map[string]struct {
		kind error
		call func(scope)
	}{
		"`other` must be of type Tensor, got none": {invalid, func(s scope) { s.Add(x, nil) }},
		"the tensor is nil":                        {invalid, func(s scope) { s.Add(x, new(torchtpu.Tensor)) }},
		"the program is nil":                       {invalid, func(s scope) { s.Run(nil) }},
		"the tensor is closed":                     {torchtpu.ErrClosed, func(s scope) { s.Cat([]*torchtpu.Tensor{x, closed}) }},
		"the scope is closed":                      {torchtpu.ErrClosed, func(s scope) { s.Close(); s.Exp(x) }},
		"float32":                                  {invalid, func(s scope) { s.BitwiseNot(x) }},
		"unknown dtype 99":                         {invalid, func(s scope) { s.To(x, 99) }},
		"too few arguments: `other`":               {invalid, func(s scope) { s.Call("add.Tensor", x) }},
		"too many arguments: it takes at most 1":   {invalid, func(s scope) { s.Call("relu", x, x) }},
		"at most one torchtpu.SumOptions":          {invalid, func(s scope) { s.Sum(x, make([]torchtpu.SumOptions, 2)...) }},
		"unknown op `frobnicate`":                  {invalid, func(s scope) { s.Call("frobnicate", x) }},
		"has a NUL":                                {invalid, func(s scope) { s.Call("relu\x00", x) }},
		"struct {} cannot be an op's argument":     {invalid, func(s scope) { s.AddScalar(x, struct{}{}) }},
		"overflow":                                 {invalid, func(s scope) { s.Zeros([]int{1 << 40, 1 << 40}) }},
		"(2, 3)":                                   {invalid, func(s scope) { s.Exp(s.Mm(x, x)) }},
		"out of range":                             {torchtpu.ErrOutOfRange, func(s scope) { s.MaxDim(x, 5) }},
	} {
		s := stream.Scope()
		test.call(s)
		expectError(t, s.Close(), test.kind, text)
	}
}

func TestBadTransfersNameTheCause(t *testing.T) {
	stream, s := open(t)
	x, ctx, invalid := s.Ones([]int{2, 3}), t.Context(), torchtpu.ErrInvalidArgument
	expectError(t, errorOf(torchtpu.FromSlice(nil, []int{1})), invalid, "the stream is nil")
	expectError(t, errorOf(torchtpu.ToSlice[float32](ctx, nil)), invalid, "the tensor is nil")
	expectError(t, stream.WaitEvent(nil), invalid, "the event is nil")
	expectError(t, errorOf(torchtpu.ToSlice[int32](ctx, x)), invalid, "dtype float32 as int32")
	expectError(t, errorOf(torchtpu.FromSlice(stream, []float32{1, 2}, 2, 3)), invalid, "24 bytes, got 8")
	expectError(t, torchtpu.ReadInto(ctx, x, make([]float32, 5)), invalid, "24 bytes, got 20")
	expectError(t, errorOf(torchtpu.FromSlice(stream, []float32{}, 1<<32, 1<<32)), invalid, "overflow")
	expectError(t, errorOf(torchtpu.NewStream(1<<32)), invalid, "no device 4294967296")
}

func TestNilGivesErrorsAndZeroValues(t *testing.T) {
	_, owner := open(t)
	x, invalid := owner.Ones([]int{2}), torchtpu.ErrInvalidArgument
	var stream *torchtpu.Stream
	var file *torchtpu.Safetensors
	if _, found := file.Type("x"); found || len(file.Names()) != 0 || len(file.Metadata()) != 0 || stream.Device() != 0 {
		t.Error("a nil file or stream describes something")
	}
	var s *torchtpu.Scope
	s.Assign(x, x)
	if s.Exp(x) != nil || s.Keep(x) != nil || s.Sum(x, make([]torchtpu.SumOptions, 2)...) != nil || s.Own(x, nil) != nil {
		t.Error("a nil scope gave a tensor")
	}
	expectError(t, s.Err(), invalid, "the scope is nil")
	expectError(t, s.Close(), invalid, "the scope is nil")
}

func TestAReadTooLargeForTheHostFails(t *testing.T) {
	_, s := open(t)
	// Beyond any address space; the second is also beyond what make accepts.
	for _, size := range []int{1 << 46, 1 << 47} {
		x := s.Expand(s.Ones([]int{1}), []int{size})
		expectError(t, errorOf(torchtpu.ToSlice[float32](t.Context(), x)), torchtpu.ErrOutOfMemory, "the host")
		expectError(t, errorOf(torchtpu.ToSlice[complex128](t.Context(), x)), torchtpu.ErrOutOfMemory, "the host")
		expectError(t, errorOf(x.Bytes(t.Context())), torchtpu.ErrOutOfMemory, "the host")
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	stream, s := open(t)
	path := filepath.Join(t.TempDir(), "x.safetensors")
	tensors := map[string]*torchtpu.Tensor{"x": s.Ones([]int{8})}
	if err := torchtpu.SaveSafetensors(t.Context(), stream, path, tensors, nil); err != nil {
		t.Fatal(err)
	}
	file := must(torchtpu.OpenSafetensors(path))
	expectError(t, errorOf(file.Load(stream, "missing")), torchtpu.ErrInvalidArgument, "missing")
	file.Close()
	if err := os.Truncate(path, must(os.Stat(path)).Size()-1); err != nil {
		t.Fatal(err)
	}
	expectError(t, errorOf(torchtpu.OpenSafetensors(path)), torchtpu.ErrIO, "truncated")
}

func TestAWrongValueFailsTheWaitAndSparesTheStream(t *testing.T) {
	stream, s := open(t)
	x := s.Arange(3)
	bad := s.IndexSelect(x, 0, s.Own(torchtpu.FromSlice(stream, []int{7})))
	expectError(t, stream.Synchronize(t.Context()), torchtpu.ErrOutOfRange, "index_select")
	expectError(t, errorOf(torchtpu.ToSlice[int](t.Context(), bad)), torchtpu.ErrOutOfRange, "index_select")
	expect(t, s.Neg(x), 0, -1, -2)
}
