// Code generated from the op table by `make wrappers`. DO NOT EDIT.

package torchtpu

// Abs calls this op:
//
//	abs(Tensor self) -> Tensor
func (s *Scope) Abs(x *Tensor) *Tensor {
	return s.fixed(1, "abs", x)[0]
}

// Acos calls this op:
//
//	acos(Tensor self) -> Tensor
func (s *Scope) Acos(x *Tensor) *Tensor {
	return s.fixed(1, "acos", x)[0]
}

// Acosh calls this op:
//
//	acosh(Tensor self) -> Tensor
func (s *Scope) Acosh(x *Tensor) *Tensor {
	return s.fixed(1, "acosh", x)[0]
}

// AdaptiveMaxPool2d calls this op:
//
//	adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
func (s *Scope) AdaptiveMaxPool2d(x *Tensor, outputSize []int) (*Tensor, *Tensor) {
	r := s.fixed(2, "adaptive_max_pool2d", x, outputSize)
	return r[0], r[1]
}

// AdaptiveMaxPool3d calls this op:
//
//	adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
func (s *Scope) AdaptiveMaxPool3d(x *Tensor, outputSize []int) (*Tensor, *Tensor) {
	r := s.fixed(2, "adaptive_max_pool3d", x, outputSize)
	return r[0], r[1]
}

// AddScalarOptions holds the optional arguments of [Scope.AddScalar].
type AddScalarOptions struct {
	Alpha Scalar // default 1
}

// AddScalar calls this op:
//
//	add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
func (s *Scope) AddScalar(x *Tensor, other Scalar, opts ...AddScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "add.Scalar", x, other, orDefault(o.Alpha, 1))[0]
}

// AddOptions holds the optional arguments of [Scope.Add].
type AddOptions struct {
	Alpha Scalar // default 1
}

// Add calls this op:
//
//	add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
func (s *Scope) Add(x *Tensor, other *Tensor, opts ...AddOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "add.Tensor", x, other, orDefault(o.Alpha, 1))[0]
}

// AddbmmOptions holds the optional arguments of [Scope.Addbmm].
type AddbmmOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// Addbmm calls this op:
//
//	addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) Addbmm(x *Tensor, batch1 *Tensor, batch2 *Tensor, opts ...AddbmmOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addbmm", x, batch1, batch2, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// AddcdivOptions holds the optional arguments of [Scope.Addcdiv].
type AddcdivOptions struct {
	Value Scalar // default 1
}

// Addcdiv calls this op:
//
//	addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
func (s *Scope) Addcdiv(x *Tensor, tensor1 *Tensor, tensor2 *Tensor, opts ...AddcdivOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addcdiv", x, tensor1, tensor2, orDefault(o.Value, 1))[0]
}

// AddcmulOptions holds the optional arguments of [Scope.Addcmul].
type AddcmulOptions struct {
	Value Scalar // default 1
}

// Addcmul calls this op:
//
//	addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
func (s *Scope) Addcmul(x *Tensor, tensor1 *Tensor, tensor2 *Tensor, opts ...AddcmulOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addcmul", x, tensor1, tensor2, orDefault(o.Value, 1))[0]
}

// AddmmOptions holds the optional arguments of [Scope.Addmm].
type AddmmOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// Addmm calls this op:
//
//	addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) Addmm(x *Tensor, mat1 *Tensor, mat2 *Tensor, opts ...AddmmOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addmm", x, mat1, mat2, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// AddmmDTypeOptions holds the optional arguments of [Scope.AddmmDType].
type AddmmDTypeOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// AddmmDType calls this op:
//
//	addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) AddmmDType(x *Tensor, mat1 *Tensor, mat2 *Tensor, outDType DType, opts ...AddmmDTypeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addmm.dtype", x, mat1, mat2, outDType, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// AddmvOptions holds the optional arguments of [Scope.Addmv].
type AddmvOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// Addmv calls this op:
//
//	addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) Addmv(x *Tensor, mat *Tensor, vec *Tensor, opts ...AddmvOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addmv", x, mat, vec, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// AddrOptions holds the optional arguments of [Scope.Addr].
type AddrOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// Addr calls this op:
//
//	addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) Addr(x *Tensor, vec1 *Tensor, vec2 *Tensor, opts ...AddrOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "addr", x, vec1, vec2, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// Alias calls this op:
//
//	alias(Tensor(a) self) -> Tensor(a)
func (s *Scope) Alias(x *Tensor) *Tensor {
	return s.fixed(1, "alias", x)[0]
}

// All calls this op:
//
//	all(Tensor self) -> Tensor
func (s *Scope) All(x *Tensor) *Tensor {
	return s.fixed(1, "all", x)[0]
}

// AllDimOptions holds the optional arguments of [Scope.AllDim].
type AllDimOptions struct {
	Keepdim bool
}

// AllDim calls this op:
//
//	all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
func (s *Scope) AllDim(x *Tensor, dim int, opts ...AllDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "all.dim", x, dim, o.Keepdim)[0]
}

// AllDimsOptions holds the optional arguments of [Scope.AllDims].
type AllDimsOptions struct {
	Dim     []int
	Keepdim bool
}

// AllDims calls this op:
//
//	all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
func (s *Scope) AllDims(x *Tensor, opts ...AllDimsOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "all.dims", x, orDefault(o.Dim, nil), o.Keepdim)[0]
}

// AmaxOptions holds the optional arguments of [Scope.Amax].
type AmaxOptions struct {
	Dim     []int
	Keepdim bool
}

// Amax calls this op:
//
//	amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
func (s *Scope) Amax(x *Tensor, opts ...AmaxOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "amax", x, orDefault(o.Dim, []int{}), o.Keepdim)[0]
}

// AminOptions holds the optional arguments of [Scope.Amin].
type AminOptions struct {
	Dim     []int
	Keepdim bool
}

// Amin calls this op:
//
//	amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
func (s *Scope) Amin(x *Tensor, opts ...AminOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "amin", x, orDefault(o.Dim, []int{}), o.Keepdim)[0]
}

// AminmaxOptions holds the optional arguments of [Scope.Aminmax].
type AminmaxOptions struct {
	Dim     *int
	Keepdim bool
}

// Aminmax calls this op:
//
//	aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
func (s *Scope) Aminmax(x *Tensor, opts ...AminmaxOptions) (min, max *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "aminmax", x, orDefault(o.Dim, nil), o.Keepdim)
	return r[0], r[1]
}

// Angle calls this op:
//
//	angle(Tensor self) -> Tensor
func (s *Scope) Angle(x *Tensor) *Tensor {
	return s.fixed(1, "angle", x)[0]
}

// Any calls this op:
//
//	any(Tensor self) -> Tensor
func (s *Scope) Any(x *Tensor) *Tensor {
	return s.fixed(1, "any", x)[0]
}

// AnyDimOptions holds the optional arguments of [Scope.AnyDim].
type AnyDimOptions struct {
	Keepdim bool
}

// AnyDim calls this op:
//
//	any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
func (s *Scope) AnyDim(x *Tensor, dim int, opts ...AnyDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "any.dim", x, dim, o.Keepdim)[0]
}

// AnyDimsOptions holds the optional arguments of [Scope.AnyDims].
type AnyDimsOptions struct {
	Dim     []int
	Keepdim bool
}

// AnyDims calls this op:
//
//	any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
func (s *Scope) AnyDims(x *Tensor, opts ...AnyDimsOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "any.dims", x, orDefault(o.Dim, nil), o.Keepdim)[0]
}

// ArangeOptions holds the optional arguments of [Scope.Arange].
type ArangeOptions struct {
	DType DType
}

// Arange calls this op:
//
//	arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Arange(end Scalar, opts ...ArangeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "arange", end, orDefault(o.DType, nil))[0]
}

// ArangeStartOptions holds the optional arguments of [Scope.ArangeStart].
type ArangeStartOptions struct {
	DType DType
}

// ArangeStart calls this op:
//
//	arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) ArangeStart(start Scalar, end Scalar, opts ...ArangeStartOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "arange.start", start, end, orDefault(o.DType, nil))[0]
}

// ArangeStartStepOptions holds the optional arguments of [Scope.ArangeStartStep].
type ArangeStartStepOptions struct {
	Step  Scalar // default 1
	DType DType
}

// ArangeStartStep calls this op:
//
//	arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) ArangeStartStep(start Scalar, end Scalar, opts ...ArangeStartStepOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "arange.start_step", start, end, orDefault(o.Step, 1), orDefault(o.DType, nil))[0]
}

// ArgmaxOptions holds the optional arguments of [Scope.Argmax].
type ArgmaxOptions struct {
	Dim     *int
	Keepdim bool
}

// Argmax calls this op:
//
//	argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
func (s *Scope) Argmax(x *Tensor, opts ...ArgmaxOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "argmax", x, orDefault(o.Dim, nil), o.Keepdim)[0]
}

// ArgminOptions holds the optional arguments of [Scope.Argmin].
type ArgminOptions struct {
	Dim     *int
	Keepdim bool
}

// Argmin calls this op:
//
//	argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
func (s *Scope) Argmin(x *Tensor, opts ...ArgminOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "argmin", x, orDefault(o.Dim, nil), o.Keepdim)[0]
}

// Asin calls this op:
//
//	asin(Tensor self) -> Tensor
func (s *Scope) Asin(x *Tensor) *Tensor {
	return s.fixed(1, "asin", x)[0]
}

// Asinh calls this op:
//
//	asinh(Tensor self) -> Tensor
func (s *Scope) Asinh(x *Tensor) *Tensor {
	return s.fixed(1, "asinh", x)[0]
}

// Atan calls this op:
//
//	atan(Tensor self) -> Tensor
func (s *Scope) Atan(x *Tensor) *Tensor {
	return s.fixed(1, "atan", x)[0]
}

// Atan2 calls this op:
//
//	atan2(Tensor self, Tensor other) -> Tensor
func (s *Scope) Atan2(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "atan2", x, other)[0]
}

// Atanh calls this op:
//
//	atanh(Tensor self) -> Tensor
func (s *Scope) Atanh(x *Tensor) *Tensor {
	return s.fixed(1, "atanh", x)[0]
}

// AvgPool2dOptions holds the optional arguments of [Scope.AvgPool2d].
type AvgPool2dOptions struct {
	Stride          []int
	Padding         []int // default []int{0, 0}
	CeilMode        bool
	CountIncludePad *bool // default true
	DivisorOverride *int
}

// AvgPool2d calls this op:
//
//	avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
func (s *Scope) AvgPool2d(x *Tensor, kernelSize []int, opts ...AvgPool2dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "avg_pool2d", x, kernelSize, orDefault(o.Stride, []int{}), orDefault(o.Padding, []int{0, 0}), o.CeilMode, orDefault(o.CountIncludePad, true), orDefault(o.DivisorOverride, nil))[0]
}

// AvgPool3dOptions holds the optional arguments of [Scope.AvgPool3d].
type AvgPool3dOptions struct {
	Stride          []int
	Padding         []int // default []int{0, 0, 0}
	CeilMode        bool
	CountIncludePad *bool // default true
	DivisorOverride *int
}

// AvgPool3d calls this op:
//
//	avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
func (s *Scope) AvgPool3d(x *Tensor, kernelSize []int, opts ...AvgPool3dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "avg_pool3d", x, kernelSize, orDefault(o.Stride, []int{}), orDefault(o.Padding, []int{0, 0, 0}), o.CeilMode, orDefault(o.CountIncludePad, true), orDefault(o.DivisorOverride, nil))[0]
}

// BaddbmmOptions holds the optional arguments of [Scope.Baddbmm].
type BaddbmmOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// Baddbmm calls this op:
//
//	baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) Baddbmm(x *Tensor, batch1 *Tensor, batch2 *Tensor, opts ...BaddbmmOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "baddbmm", x, batch1, batch2, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// BaddbmmDTypeOptions holds the optional arguments of [Scope.BaddbmmDType].
type BaddbmmDTypeOptions struct {
	Beta  Scalar // default 1
	Alpha Scalar // default 1
}

// BaddbmmDType calls this op:
//
//	baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
func (s *Scope) BaddbmmDType(x *Tensor, batch1 *Tensor, batch2 *Tensor, outDType DType, opts ...BaddbmmDTypeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "baddbmm.dtype", x, batch1, batch2, outDType, orDefault(o.Beta, 1), orDefault(o.Alpha, 1))[0]
}

// BernoulliOptions holds the optional arguments of [Scope.Bernoulli].
type BernoulliOptions struct {
	Generator *Generator
}

// Bernoulli calls this op:
//
//	bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
func (s *Scope) Bernoulli(x *Tensor, opts ...BernoulliOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bernoulli", x, orDefault(o.Generator, nil))[0]
}

// BernoulliInPlaceOptions holds the optional arguments of [Scope.BernoulliInPlace].
type BernoulliInPlaceOptions struct {
	Generator *Generator
}

// BernoulliInPlace calls this op:
//
//	bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) BernoulliInPlace(x *Tensor, p *Tensor, opts ...BernoulliInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bernoulli_.Tensor", x, p, orDefault(o.Generator, nil))[0]
}

// BernoulliFloatInPlaceOptions holds the optional arguments of [Scope.BernoulliFloatInPlace].
type BernoulliFloatInPlaceOptions struct {
	P         *float64 // default 0.5
	Generator *Generator
}

// BernoulliFloatInPlace calls this op:
//
//	bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) BernoulliFloatInPlace(x *Tensor, opts ...BernoulliFloatInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bernoulli_.float", x, orDefault(o.P, 0.5), orDefault(o.Generator, nil))[0]
}

// BinaryCrossEntropyOptions holds the optional arguments of [Scope.BinaryCrossEntropy].
type BinaryCrossEntropyOptions struct {
	Weight    *Tensor
	Reduction *int // default 1
}

// BinaryCrossEntropy calls this op:
//
//	binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor
func (s *Scope) BinaryCrossEntropy(x *Tensor, target *Tensor, opts ...BinaryCrossEntropyOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "binary_cross_entropy", x, target, orDefault(o.Weight, nil), orDefault(o.Reduction, 1))[0]
}

// BincountOptions holds the optional arguments of [Scope.Bincount].
type BincountOptions struct {
	Weights   *Tensor
	Minlength int
}

// Bincount calls this op:
//
//	bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor
func (s *Scope) Bincount(x *Tensor, opts ...BincountOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bincount", x, orDefault(o.Weights, nil), o.Minlength)[0]
}

// BinomialOptions holds the optional arguments of [Scope.Binomial].
type BinomialOptions struct {
	Generator *Generator
}

// Binomial calls this op:
//
//	binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
func (s *Scope) Binomial(count *Tensor, prob *Tensor, opts ...BinomialOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "binomial", count, prob, orDefault(o.Generator, nil))[0]
}

// BitwiseAndScalar calls this op:
//
//	bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) BitwiseAndScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "bitwise_and.Scalar", x, other)[0]
}

// BitwiseAnd calls this op:
//
//	bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) BitwiseAnd(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "bitwise_and.Tensor", x, other)[0]
}

// BitwiseLeftShift calls this op:
//
//	bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) BitwiseLeftShift(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "bitwise_left_shift.Tensor", x, other)[0]
}

// BitwiseNot calls this op:
//
//	bitwise_not(Tensor self) -> Tensor
func (s *Scope) BitwiseNot(x *Tensor) *Tensor {
	return s.fixed(1, "bitwise_not", x)[0]
}

// BitwiseOrScalar calls this op:
//
//	bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) BitwiseOrScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "bitwise_or.Scalar", x, other)[0]
}

// BitwiseOr calls this op:
//
//	bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) BitwiseOr(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "bitwise_or.Tensor", x, other)[0]
}

// BitwiseRightShift calls this op:
//
//	bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) BitwiseRightShift(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "bitwise_right_shift.Tensor", x, other)[0]
}

// BitwiseXorScalar calls this op:
//
//	bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) BitwiseXorScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "bitwise_xor.Scalar", x, other)[0]
}

// BitwiseXor calls this op:
//
//	bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) BitwiseXor(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "bitwise_xor.Tensor", x, other)[0]
}

// Bmm calls this op:
//
//	bmm(Tensor self, Tensor mat2) -> Tensor
func (s *Scope) Bmm(x *Tensor, mat2 *Tensor) *Tensor {
	return s.fixed(1, "bmm", x, mat2)[0]
}

// BmmDType calls this op:
//
//	bmm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
func (s *Scope) BmmDType(x *Tensor, mat2 *Tensor, outDType DType) *Tensor {
	return s.fixed(1, "bmm.dtype", x, mat2, outDType)[0]
}

// BucketizeScalarOptions holds the optional arguments of [Scope.BucketizeScalar].
type BucketizeScalarOptions struct {
	OutInt32 bool
	Right    bool
}

// BucketizeScalar calls this op:
//
//	bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
func (s *Scope) BucketizeScalar(x Scalar, boundaries *Tensor, opts ...BucketizeScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bucketize.Scalar", x, boundaries, o.OutInt32, o.Right)[0]
}

// BucketizeOptions holds the optional arguments of [Scope.Bucketize].
type BucketizeOptions struct {
	OutInt32 bool
	Right    bool
}

// Bucketize calls this op:
//
//	bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
func (s *Scope) Bucketize(x *Tensor, boundaries *Tensor, opts ...BucketizeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "bucketize.Tensor", x, boundaries, o.OutInt32, o.Right)[0]
}

// CatOptions holds the optional arguments of [Scope.Cat].
type CatOptions struct {
	Dim int
}

// Cat calls this op:
//
//	cat(Tensor[] tensors, int dim=0) -> Tensor
func (s *Scope) Cat(tensors []*Tensor, opts ...CatOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cat", tensors, o.Dim)[0]
}

// CauchyInPlaceOptions holds the optional arguments of [Scope.CauchyInPlace].
type CauchyInPlaceOptions struct {
	Median    float64
	Sigma     *float64 // default 1.0
	Generator *Generator
}

// CauchyInPlace calls this op:
//
//	cauchy_(Tensor(a!) self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) CauchyInPlace(x *Tensor, opts ...CauchyInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cauchy_", x, o.Median, orDefault(o.Sigma, 1.0), orDefault(o.Generator, nil))[0]
}

// Ceil calls this op:
//
//	ceil(Tensor self) -> Tensor
func (s *Scope) Ceil(x *Tensor) *Tensor {
	return s.fixed(1, "ceil", x)[0]
}

// ChannelShuffle calls this op:
//
//	channel_shuffle(Tensor self, SymInt groups) -> Tensor
func (s *Scope) ChannelShuffle(x *Tensor, groups int) *Tensor {
	return s.fixed(1, "channel_shuffle", x, groups)[0]
}

// CholeskyInverseOptions holds the optional arguments of [Scope.CholeskyInverse].
type CholeskyInverseOptions struct {
	Upper bool
}

// CholeskyInverse calls this op:
//
//	cholesky_inverse(Tensor self, bool upper=False) -> Tensor
func (s *Scope) CholeskyInverse(x *Tensor, opts ...CholeskyInverseOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cholesky_inverse", x, o.Upper)[0]
}

// CholeskySolveOptions holds the optional arguments of [Scope.CholeskySolve].
type CholeskySolveOptions struct {
	Upper bool
}

// CholeskySolve calls this op:
//
//	cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
func (s *Scope) CholeskySolve(x *Tensor, input2 *Tensor, opts ...CholeskySolveOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cholesky_solve", x, input2, o.Upper)[0]
}

// ChunkOptions holds the optional arguments of [Scope.Chunk].
type ChunkOptions struct {
	Dim int
}

// Chunk calls this op:
//
//	chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
func (s *Scope) Chunk(x *Tensor, chunks int, opts ...ChunkOptions) []*Tensor {
	o := only(s, opts)
	return s.Call("chunk", x, chunks, o.Dim)
}

// ClampOptions holds the optional arguments of [Scope.Clamp].
type ClampOptions struct {
	Min Scalar
	Max Scalar
}

// Clamp calls this op:
//
//	clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
func (s *Scope) Clamp(x *Tensor, opts ...ClampOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "clamp", x, orDefault(o.Min, nil), orDefault(o.Max, nil))[0]
}

// ClampTensorOptions holds the optional arguments of [Scope.ClampTensor].
type ClampTensorOptions struct {
	Min *Tensor
	Max *Tensor
}

// ClampTensor calls this op:
//
//	clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
func (s *Scope) ClampTensor(x *Tensor, opts ...ClampTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "clamp.Tensor", x, orDefault(o.Min, nil), orDefault(o.Max, nil))[0]
}

// ClampMax calls this op:
//
//	clamp_max(Tensor self, Scalar max) -> Tensor
func (s *Scope) ClampMax(x *Tensor, max Scalar) *Tensor {
	return s.fixed(1, "clamp_max", x, max)[0]
}

// ClampMaxTensor calls this op:
//
//	clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
func (s *Scope) ClampMaxTensor(x *Tensor, max *Tensor) *Tensor {
	return s.fixed(1, "clamp_max.Tensor", x, max)[0]
}

// ClampMin calls this op:
//
//	clamp_min(Tensor self, Scalar min) -> Tensor
func (s *Scope) ClampMin(x *Tensor, min Scalar) *Tensor {
	return s.fixed(1, "clamp_min", x, min)[0]
}

// ClampMinTensor calls this op:
//
//	clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
func (s *Scope) ClampMinTensor(x *Tensor, min *Tensor) *Tensor {
	return s.fixed(1, "clamp_min.Tensor", x, min)[0]
}

// Clone calls this op:
//
//	clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
func (s *Scope) Clone(x *Tensor) *Tensor {
	return s.fixed(1, "clone", x)[0]
}

// Col2im calls this op:
//
//	col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
func (s *Scope) Col2im(x *Tensor, outputSize []int, kernelSize []int, dilation []int, padding []int, stride []int) *Tensor {
	return s.fixed(1, "col2im", x, outputSize, kernelSize, dilation, padding, stride)[0]
}

// Complex calls this op:
//
//	complex(Tensor real, Tensor imag) -> Tensor
func (s *Scope) Complex(real *Tensor, imag *Tensor) *Tensor {
	return s.fixed(1, "complex", real, imag)[0]
}

// ConjPhysical calls this op:
//
//	conj_physical(Tensor self) -> Tensor
func (s *Scope) ConjPhysical(x *Tensor) *Tensor {
	return s.fixed(1, "conj_physical", x)[0]
}

// ConstantPadNdOptions holds the optional arguments of [Scope.ConstantPadNd].
type ConstantPadNdOptions struct {
	Value Scalar
}

// ConstantPadNd calls this op:
//
//	constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
func (s *Scope) ConstantPadNd(x *Tensor, pad []int, opts ...ConstantPadNdOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "constant_pad_nd", x, pad, orDefault(o.Value, 0))[0]
}

// Convolution calls this op:
//
//	convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
func (s *Scope) Convolution(input *Tensor, weight *Tensor, bias *Tensor, stride []int, padding []int, dilation []int, transposed bool, outputPadding []int, groups int) *Tensor {
	return s.fixed(1, "convolution", input, weight, orDefault(bias, nil), stride, padding, dilation, transposed, outputPadding, groups)[0]
}

// CopysignScalar calls this op:
//
//	copysign.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) CopysignScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "copysign.Scalar", x, other)[0]
}

// Copysign calls this op:
//
//	copysign.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Copysign(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "copysign.Tensor", x, other)[0]
}

// Cos calls this op:
//
//	cos(Tensor self) -> Tensor
func (s *Scope) Cos(x *Tensor) *Tensor {
	return s.fixed(1, "cos", x)[0]
}

// Cosh calls this op:
//
//	cosh(Tensor self) -> Tensor
func (s *Scope) Cosh(x *Tensor) *Tensor {
	return s.fixed(1, "cosh", x)[0]
}

// CountNonzeroDim calls this op:
//
//	count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor
func (s *Scope) CountNonzeroDim(x *Tensor, dim []int) *Tensor {
	return s.fixed(1, "count_nonzero.dim_IntList", x, dim)[0]
}

// Cummax calls this op:
//
//	cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
func (s *Scope) Cummax(x *Tensor, dim int) (values, indices *Tensor) {
	r := s.fixed(2, "cummax", x, dim)
	return r[0], r[1]
}

// Cummin calls this op:
//
//	cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
func (s *Scope) Cummin(x *Tensor, dim int) (values, indices *Tensor) {
	r := s.fixed(2, "cummin", x, dim)
	return r[0], r[1]
}

// CumprodOptions holds the optional arguments of [Scope.Cumprod].
type CumprodOptions struct {
	DType DType
}

// Cumprod calls this op:
//
//	cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Cumprod(x *Tensor, dim int, opts ...CumprodOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cumprod", x, dim, orDefault(o.DType, nil))[0]
}

// CumsumOptions holds the optional arguments of [Scope.Cumsum].
type CumsumOptions struct {
	DType DType
}

// Cumsum calls this op:
//
//	cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Cumsum(x *Tensor, dim int, opts ...CumsumOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "cumsum", x, dim, orDefault(o.DType, nil))[0]
}

// DiagonalOptions holds the optional arguments of [Scope.Diagonal].
type DiagonalOptions struct {
	Offset int
	Dim1   int
	Dim2   *int // default 1
}

// Diagonal calls this op:
//
//	diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
func (s *Scope) Diagonal(x *Tensor, opts ...DiagonalOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "diagonal", x, o.Offset, o.Dim1, orDefault(o.Dim2, 1))[0]
}

// Digamma calls this op:
//
//	digamma(Tensor self) -> Tensor
func (s *Scope) Digamma(x *Tensor) *Tensor {
	return s.fixed(1, "digamma", x)[0]
}

// DivScalar calls this op:
//
//	div.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) DivScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "div.Scalar", x, other)[0]
}

// DivScalarMode calls this op:
//
//	div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
func (s *Scope) DivScalarMode(x *Tensor, other Scalar, roundingMode string) *Tensor {
	return s.fixed(1, "div.Scalar_mode", x, other, orDefault(roundingMode, nil))[0]
}

// Div calls this op:
//
//	div.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Div(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "div.Tensor", x, other)[0]
}

// DivTensorMode calls this op:
//
//	div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
func (s *Scope) DivTensorMode(x *Tensor, other *Tensor, roundingMode string) *Tensor {
	return s.fixed(1, "div.Tensor_mode", x, other, orDefault(roundingMode, nil))[0]
}

// Dot calls this op:
//
//	dot(Tensor self, Tensor tensor) -> Tensor
func (s *Scope) Dot(x *Tensor, tensor *Tensor) *Tensor {
	return s.fixed(1, "dot", x, tensor)[0]
}

// EluOptions holds the optional arguments of [Scope.Elu].
type EluOptions struct {
	Alpha      Scalar // default 1
	Scale      Scalar // default 1
	InputScale Scalar // default 1
}

// Elu calls this op:
//
//	elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
func (s *Scope) Elu(x *Tensor, opts ...EluOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "elu", x, orDefault(o.Alpha, 1), orDefault(o.Scale, 1), orDefault(o.InputScale, 1))[0]
}

// EmbeddingOptions holds the optional arguments of [Scope.Embedding].
type EmbeddingOptions struct {
	PaddingIdx      *int // default -1
	ScaleGradByFreq bool
}

// Embedding calls this op:
//
//	embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
func (s *Scope) Embedding(weight *Tensor, indices *Tensor, opts ...EmbeddingOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "embedding", weight, indices, orDefault(o.PaddingIdx, -1), o.ScaleGradByFreq)[0]
}

// EmbeddingRenormInPlace calls this op:
//
//	embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)
func (s *Scope) EmbeddingRenormInPlace(x *Tensor, indices *Tensor, maxNorm float64, normType float64) *Tensor {
	return s.fixed(1, "embedding_renorm_", x, indices, maxNorm, normType)[0]
}

// EqScalar calls this op:
//
//	eq.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) EqScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "eq.Scalar", x, other)[0]
}

// Eq calls this op:
//
//	eq.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Eq(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "eq.Tensor", x, other)[0]
}

// Equal calls this op:
//
//	equal(Tensor self, Tensor other) -> bool
func (s *Scope) Equal(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "equal", x, other)[0]
}

// Erf calls this op:
//
//	erf(Tensor self) -> Tensor
func (s *Scope) Erf(x *Tensor) *Tensor {
	return s.fixed(1, "erf", x)[0]
}

// Erfc calls this op:
//
//	erfc(Tensor self) -> Tensor
func (s *Scope) Erfc(x *Tensor) *Tensor {
	return s.fixed(1, "erfc", x)[0]
}

// Erfinv calls this op:
//
//	erfinv(Tensor self) -> Tensor
func (s *Scope) Erfinv(x *Tensor) *Tensor {
	return s.fixed(1, "erfinv", x)[0]
}

// Exp calls this op:
//
//	exp(Tensor self) -> Tensor
func (s *Scope) Exp(x *Tensor) *Tensor {
	return s.fixed(1, "exp", x)[0]
}

// Exp2 calls this op:
//
//	exp2(Tensor self) -> Tensor
func (s *Scope) Exp2(x *Tensor) *Tensor {
	return s.fixed(1, "exp2", x)[0]
}

// Expand calls this op:
//
//	expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
func (s *Scope) Expand(x *Tensor, size []int) *Tensor {
	return s.fixed(1, "expand", x, size)[0]
}

// Expm1 calls this op:
//
//	expm1(Tensor self) -> Tensor
func (s *Scope) Expm1(x *Tensor) *Tensor {
	return s.fixed(1, "expm1", x)[0]
}

// ExponentialInPlaceOptions holds the optional arguments of [Scope.ExponentialInPlace].
type ExponentialInPlaceOptions struct {
	Lambd     *float64 // default 1.0
	Generator *Generator
}

// ExponentialInPlace calls this op:
//
//	exponential_(Tensor(a!) self, float lambd=1, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) ExponentialInPlace(x *Tensor, opts ...ExponentialInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "exponential_", x, orDefault(o.Lambd, 1.0), orDefault(o.Generator, nil))[0]
}

// EyeOptions holds the optional arguments of [Scope.Eye].
type EyeOptions struct {
	DType DType
}

// Eye calls this op:
//
//	eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Eye(n int, opts ...EyeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "eye", n, orDefault(o.DType, nil))[0]
}

// EyeMOptions holds the optional arguments of [Scope.EyeM].
type EyeMOptions struct {
	DType DType
}

// EyeM calls this op:
//
//	eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) EyeM(n int, m int, opts ...EyeMOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "eye.m", n, m, orDefault(o.DType, nil))[0]
}

// FillScalar calls this op:
//
//	fill.Scalar(Tensor self, Scalar value) -> Tensor
func (s *Scope) FillScalar(x *Tensor, value Scalar) *Tensor {
	return s.fixed(1, "fill.Scalar", x, value)[0]
}

// Fill calls this op:
//
//	fill.Tensor(Tensor self, Tensor value) -> Tensor
func (s *Scope) Fill(x *Tensor, value *Tensor) *Tensor {
	return s.fixed(1, "fill.Tensor", x, value)[0]
}

// FlattenOptions holds the optional arguments of [Scope.Flatten].
type FlattenOptions struct {
	StartDim int
	EndDim   *int // default -1
}

// Flatten calls this op:
//
//	flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
func (s *Scope) Flatten(x *Tensor, opts ...FlattenOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "flatten.using_ints", x, o.StartDim, orDefault(o.EndDim, -1))[0]
}

// Flip calls this op:
//
//	flip(Tensor self, int[] dims) -> Tensor
func (s *Scope) Flip(x *Tensor, dims []int) *Tensor {
	return s.fixed(1, "flip", x, dims)[0]
}

// Floor calls this op:
//
//	floor(Tensor self) -> Tensor
func (s *Scope) Floor(x *Tensor) *Tensor {
	return s.fixed(1, "floor", x)[0]
}

// FloorDivide calls this op:
//
//	floor_divide(Tensor self, Tensor other) -> Tensor
func (s *Scope) FloorDivide(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "floor_divide", x, other)[0]
}

// FloorDivideScalar calls this op:
//
//	floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) FloorDivideScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "floor_divide.Scalar", x, other)[0]
}

// Fmax calls this op:
//
//	fmax(Tensor self, Tensor other) -> Tensor
func (s *Scope) Fmax(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "fmax", x, other)[0]
}

// Fmin calls this op:
//
//	fmin(Tensor self, Tensor other) -> Tensor
func (s *Scope) Fmin(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "fmin", x, other)[0]
}

// FmodScalar calls this op:
//
//	fmod.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) FmodScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "fmod.Scalar", x, other)[0]
}

// Fmod calls this op:
//
//	fmod.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Fmod(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "fmod.Tensor", x, other)[0]
}

// Frac calls this op:
//
//	frac(Tensor self) -> Tensor
func (s *Scope) Frac(x *Tensor) *Tensor {
	return s.fixed(1, "frac", x)[0]
}

// FractionalMaxPool2d calls this op:
//
//	fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor random_samples) -> (Tensor, Tensor)
func (s *Scope) FractionalMaxPool2d(x *Tensor, kernelSize []int, outputSize []int, randomSamples *Tensor) (*Tensor, *Tensor) {
	r := s.fixed(2, "fractional_max_pool2d", x, kernelSize, outputSize, randomSamples)
	return r[0], r[1]
}

// FractionalMaxPool3d calls this op:
//
//	fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor random_samples) -> (Tensor, Tensor)
func (s *Scope) FractionalMaxPool3d(x *Tensor, kernelSize []int, outputSize []int, randomSamples *Tensor) (*Tensor, *Tensor) {
	r := s.fixed(2, "fractional_max_pool3d", x, kernelSize, outputSize, randomSamples)
	return r[0], r[1]
}

// Frexp calls this op:
//
//	frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
func (s *Scope) Frexp(x *Tensor) (mantissa, exponent *Tensor) {
	r := s.fixed(2, "frexp.Tensor", x)
	return r[0], r[1]
}

// FullOptions holds the optional arguments of [Scope.Full].
type FullOptions struct {
	DType DType
}

// Full calls this op:
//
//	full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Full(size []int, fillValue Scalar, opts ...FullOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "full", size, fillValue, orDefault(o.DType, nil))[0]
}

// FullLikeOptions holds the optional arguments of [Scope.FullLike].
type FullLikeOptions struct {
	DType DType
}

// FullLike calls this op:
//
//	full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func (s *Scope) FullLike(x *Tensor, fillValue Scalar, opts ...FullLikeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "full_like", x, fillValue, orDefault(o.DType, nil))[0]
}

// Gather calls this op:
//
//	gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
func (s *Scope) Gather(x *Tensor, dim int, index *Tensor) *Tensor {
	return s.fixed(1, "gather", x, dim, index)[0]
}

// Gcd calls this op:
//
//	gcd(Tensor self, Tensor other) -> Tensor
func (s *Scope) Gcd(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "gcd", x, other)[0]
}

// GeScalar calls this op:
//
//	ge.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) GeScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "ge.Scalar", x, other)[0]
}

// Ge calls this op:
//
//	ge.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Ge(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "ge.Tensor", x, other)[0]
}

// GeluOptions holds the optional arguments of [Scope.Gelu].
type GeluOptions struct {
	Approximate string // default "none"
}

// Gelu calls this op:
//
//	gelu(Tensor self, *, str approximate='none') -> Tensor
func (s *Scope) Gelu(x *Tensor, opts ...GeluOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "gelu", x, orDefault(o.Approximate, "none"))[0]
}

// GeometricInPlaceOptions holds the optional arguments of [Scope.GeometricInPlace].
type GeometricInPlaceOptions struct {
	Generator *Generator
}

// GeometricInPlace calls this op:
//
//	geometric_(Tensor(a!) self, float p, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) GeometricInPlace(x *Tensor, p float64, opts ...GeometricInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "geometric_", x, p, orDefault(o.Generator, nil))[0]
}

// Geqrf calls this op:
//
//	geqrf(Tensor self) -> (Tensor a, Tensor tau)
func (s *Scope) Geqrf(x *Tensor) (a, tau *Tensor) {
	r := s.fixed(2, "geqrf", x)
	return r[0], r[1]
}

// GluOptions holds the optional arguments of [Scope.Glu].
type GluOptions struct {
	Dim *int // default -1
}

// Glu calls this op:
//
//	glu(Tensor self, int dim=-1) -> Tensor
func (s *Scope) Glu(x *Tensor, opts ...GluOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "glu", x, orDefault(o.Dim, -1))[0]
}

// GridSampler2d calls this op:
//
//	grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
func (s *Scope) GridSampler2d(input *Tensor, grid *Tensor, interpolationMode int, paddingMode int, alignCorners bool) *Tensor {
	return s.fixed(1, "grid_sampler_2d", input, grid, interpolationMode, paddingMode, alignCorners)[0]
}

// GridSampler3d calls this op:
//
//	grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
func (s *Scope) GridSampler3d(input *Tensor, grid *Tensor, interpolationMode int, paddingMode int, alignCorners bool) *Tensor {
	return s.fixed(1, "grid_sampler_3d", input, grid, interpolationMode, paddingMode, alignCorners)[0]
}

// GtScalar calls this op:
//
//	gt.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) GtScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "gt.Scalar", x, other)[0]
}

// Gt calls this op:
//
//	gt.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Gt(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "gt.Tensor", x, other)[0]
}

// HardshrinkOptions holds the optional arguments of [Scope.Hardshrink].
type HardshrinkOptions struct {
	Lambd Scalar // default 0.5
}

// Hardshrink calls this op:
//
//	hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
func (s *Scope) Hardshrink(x *Tensor, opts ...HardshrinkOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "hardshrink", x, orDefault(o.Lambd, 0.5))[0]
}

// Hardsigmoid calls this op:
//
//	hardsigmoid(Tensor self) -> Tensor
func (s *Scope) Hardsigmoid(x *Tensor) *Tensor {
	return s.fixed(1, "hardsigmoid", x)[0]
}

// Hardswish calls this op:
//
//	hardswish(Tensor self) -> Tensor
func (s *Scope) Hardswish(x *Tensor) *Tensor {
	return s.fixed(1, "hardswish", x)[0]
}

// HardtanhOptions holds the optional arguments of [Scope.Hardtanh].
type HardtanhOptions struct {
	MinVal Scalar // default -1
	MaxVal Scalar // default 1
}

// Hardtanh calls this op:
//
//	hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
func (s *Scope) Hardtanh(x *Tensor, opts ...HardtanhOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "hardtanh", x, orDefault(o.MinVal, -1), orDefault(o.MaxVal, 1))[0]
}

// HashTensorOptions holds the optional arguments of [Scope.HashTensor].
type HashTensorOptions struct {
	Dim     []int
	Keepdim bool
	Mode    int
}

// HashTensor calls this op:
//
//	hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor
func (s *Scope) HashTensor(x *Tensor, opts ...HashTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "hash_tensor", x, orDefault(o.Dim, []int{}), o.Keepdim, o.Mode)[0]
}

// Heaviside calls this op:
//
//	heaviside(Tensor self, Tensor values) -> Tensor
func (s *Scope) Heaviside(x *Tensor, values *Tensor) *Tensor {
	return s.fixed(1, "heaviside", x, values)[0]
}

// HistcOptions holds the optional arguments of [Scope.Histc].
type HistcOptions struct {
	Bins *int // default 100
	Min  Scalar
	Max  Scalar
}

// Histc calls this op:
//
//	histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
func (s *Scope) Histc(x *Tensor, opts ...HistcOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "histc", x, orDefault(o.Bins, 100), orDefault(o.Min, 0), orDefault(o.Max, 0))[0]
}

// HistogramBinCtOptions holds the optional arguments of [Scope.HistogramBinCt].
type HistogramBinCtOptions struct {
	Bins    *int // default 100
	Range   []float64
	Weight  *Tensor
	Density bool
}

// HistogramBinCt calls this op:
//
//	histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
func (s *Scope) HistogramBinCt(x *Tensor, opts ...HistogramBinCtOptions) (hist, binEdges *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "histogram.bin_ct", x, orDefault(o.Bins, 100), orDefault(o.Range, nil), orDefault(o.Weight, nil), o.Density)
	return r[0], r[1]
}

// HistogramBinsTensorOptions holds the optional arguments of [Scope.HistogramBinsTensor].
type HistogramBinsTensorOptions struct {
	Weight  *Tensor
	Density bool
}

// HistogramBinsTensor calls this op:
//
//	histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
func (s *Scope) HistogramBinsTensor(x *Tensor, bins *Tensor, opts ...HistogramBinsTensorOptions) (hist, binEdges *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "histogram.bins_tensor", x, bins, orDefault(o.Weight, nil), o.Density)
	return r[0], r[1]
}

// HuberLossOptions holds the optional arguments of [Scope.HuberLoss].
type HuberLossOptions struct {
	Reduction *int     // default 1
	Delta     *float64 // default 1.0
}

// HuberLoss calls this op:
//
//	huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor
func (s *Scope) HuberLoss(x *Tensor, target *Tensor, opts ...HuberLossOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "huber_loss", x, target, orDefault(o.Reduction, 1), orDefault(o.Delta, 1.0))[0]
}

// Hypot calls this op:
//
//	hypot(Tensor self, Tensor other) -> Tensor
func (s *Scope) Hypot(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "hypot", x, other)[0]
}

// I0 calls this op:
//
//	i0(Tensor self) -> Tensor
func (s *Scope) I0(x *Tensor) *Tensor {
	return s.fixed(1, "i0", x)[0]
}

// Igamma calls this op:
//
//	igamma(Tensor self, Tensor other) -> Tensor
func (s *Scope) Igamma(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "igamma", x, other)[0]
}

// Igammac calls this op:
//
//	igammac(Tensor self, Tensor other) -> Tensor
func (s *Scope) Igammac(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "igammac", x, other)[0]
}

// Im2col calls this op:
//
//	im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
func (s *Scope) Im2col(x *Tensor, kernelSize []int, dilation []int, padding []int, stride []int) *Tensor {
	return s.fixed(1, "im2col", x, kernelSize, dilation, padding, stride)[0]
}

// Imag calls this op:
//
//	imag(Tensor(a) self) -> Tensor(a)
func (s *Scope) Imag(x *Tensor) *Tensor {
	return s.fixed(1, "imag", x)[0]
}

// Index calls this op:
//
//	index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
func (s *Scope) Index(x *Tensor, indices []*Tensor) *Tensor {
	return s.fixed(1, "index.Tensor", x, indices)[0]
}

// IndexAddOptions holds the optional arguments of [Scope.IndexAdd].
type IndexAddOptions struct {
	Alpha Scalar // default 1
}

// IndexAdd calls this op:
//
//	index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
func (s *Scope) IndexAdd(x *Tensor, dim int, index *Tensor, source *Tensor, opts ...IndexAddOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "index_add", x, dim, index, source, orDefault(o.Alpha, 1))[0]
}

// IndexCopy calls this op:
//
//	index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
func (s *Scope) IndexCopy(x *Tensor, dim int, index *Tensor, source *Tensor) *Tensor {
	return s.fixed(1, "index_copy", x, dim, index, source)[0]
}

// IndexFillScalar calls this op:
//
//	index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
func (s *Scope) IndexFillScalar(x *Tensor, dim int, index *Tensor, value Scalar) *Tensor {
	return s.fixed(1, "index_fill.int_Scalar", x, dim, index, value)[0]
}

// IndexFill calls this op:
//
//	index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
func (s *Scope) IndexFill(x *Tensor, dim int, index *Tensor, value *Tensor) *Tensor {
	return s.fixed(1, "index_fill.int_Tensor", x, dim, index, value)[0]
}

// IndexPutOptions holds the optional arguments of [Scope.IndexPut].
type IndexPutOptions struct {
	Accumulate bool
}

// IndexPut calls this op:
//
//	index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
func (s *Scope) IndexPut(x *Tensor, indices []*Tensor, values *Tensor, opts ...IndexPutOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "index_put", x, indices, values, o.Accumulate)[0]
}

// IndexReduceOptions holds the optional arguments of [Scope.IndexReduce].
type IndexReduceOptions struct {
	IncludeSelf *bool // default true
}

// IndexReduce calls this op:
//
//	index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
func (s *Scope) IndexReduce(x *Tensor, dim int, index *Tensor, source *Tensor, reduce string, opts ...IndexReduceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "index_reduce", x, dim, index, source, reduce, orDefault(o.IncludeSelf, true))[0]
}

// IndexSelect calls this op:
//
//	index_select(Tensor self, int dim, Tensor index) -> Tensor
func (s *Scope) IndexSelect(x *Tensor, dim int, index *Tensor) *Tensor {
	return s.fixed(1, "index_select", x, dim, index)[0]
}

// IsinScalarTensorOptions holds the optional arguments of [Scope.IsinScalarTensor].
type IsinScalarTensorOptions struct {
	AssumeUnique bool
	Invert       bool
}

// IsinScalarTensor calls this op:
//
//	isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
func (s *Scope) IsinScalarTensor(element Scalar, testElements *Tensor, opts ...IsinScalarTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "isin.Scalar_Tensor", element, testElements, o.AssumeUnique, o.Invert)[0]
}

// IsinTensorScalarOptions holds the optional arguments of [Scope.IsinTensorScalar].
type IsinTensorScalarOptions struct {
	AssumeUnique bool
	Invert       bool
}

// IsinTensorScalar calls this op:
//
//	isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool invert=False) -> Tensor
func (s *Scope) IsinTensorScalar(elements *Tensor, testElement Scalar, opts ...IsinTensorScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "isin.Tensor_Scalar", elements, testElement, o.AssumeUnique, o.Invert)[0]
}

// IsinOptions holds the optional arguments of [Scope.Isin].
type IsinOptions struct {
	AssumeUnique bool
	Invert       bool
}

// Isin calls this op:
//
//	isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
func (s *Scope) Isin(elements *Tensor, testElements *Tensor, opts ...IsinOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "isin.Tensor_Tensor", elements, testElements, o.AssumeUnique, o.Invert)[0]
}

// Isinf calls this op:
//
//	isinf(Tensor self) -> Tensor
func (s *Scope) Isinf(x *Tensor) *Tensor {
	return s.fixed(1, "isinf", x)[0]
}

// Isnan calls this op:
//
//	isnan(Tensor self) -> Tensor
func (s *Scope) Isnan(x *Tensor) *Tensor {
	return s.fixed(1, "isnan", x)[0]
}

// Isneginf calls this op:
//
//	isneginf(Tensor self) -> Tensor
func (s *Scope) Isneginf(x *Tensor) *Tensor {
	return s.fixed(1, "isneginf", x)[0]
}

// Isposinf calls this op:
//
//	isposinf(Tensor self) -> Tensor
func (s *Scope) Isposinf(x *Tensor) *Tensor {
	return s.fixed(1, "isposinf", x)[0]
}

// KaiserWindowOptions holds the optional arguments of [Scope.KaiserWindow].
type KaiserWindowOptions struct {
	DType DType
}

// KaiserWindow calls this op:
//
//	kaiser_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) KaiserWindow(windowLength int, opts ...KaiserWindowOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "kaiser_window", windowLength, orDefault(o.DType, nil))[0]
}

// KaiserWindowBetaOptions holds the optional arguments of [Scope.KaiserWindowBeta].
type KaiserWindowBetaOptions struct {
	DType DType
}

// KaiserWindowBeta calls this op:
//
//	kaiser_window.beta(int window_length, bool periodic, float beta, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) KaiserWindowBeta(windowLength int, periodic bool, beta float64, opts ...KaiserWindowBetaOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "kaiser_window.beta", windowLength, periodic, beta, orDefault(o.DType, nil))[0]
}

// KaiserWindowPeriodicOptions holds the optional arguments of [Scope.KaiserWindowPeriodic].
type KaiserWindowPeriodicOptions struct {
	DType DType
}

// KaiserWindowPeriodic calls this op:
//
//	kaiser_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) KaiserWindowPeriodic(windowLength int, periodic bool, opts ...KaiserWindowPeriodicOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "kaiser_window.periodic", windowLength, periodic, orDefault(o.DType, nil))[0]
}

// KthvalueOptions holds the optional arguments of [Scope.Kthvalue].
type KthvalueOptions struct {
	Dim     *int // default -1
	Keepdim bool
}

// Kthvalue calls this op:
//
//	kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) Kthvalue(x *Tensor, k int, opts ...KthvalueOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "kthvalue", x, k, orDefault(o.Dim, -1), o.Keepdim)
	return r[0], r[1]
}

// LayerNormOptions holds the optional arguments of [Scope.LayerNorm].
type LayerNormOptions struct {
	Weight *Tensor
	Bias   *Tensor
	Eps    *float64 // default 1e-05
}

// LayerNorm calls this op:
//
//	layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
func (s *Scope) LayerNorm(input *Tensor, normalizedShape []int, opts ...LayerNormOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "layer_norm", input, normalizedShape, orDefault(o.Weight, nil), orDefault(o.Bias, nil), orDefault(o.Eps, 1e-05))[0]
}

// Lcm calls this op:
//
//	lcm(Tensor self, Tensor other) -> Tensor
func (s *Scope) Lcm(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "lcm", x, other)[0]
}

// Ldexp calls this op:
//
//	ldexp.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Ldexp(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "ldexp.Tensor", x, other)[0]
}

// LeScalar calls this op:
//
//	le.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) LeScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "le.Scalar", x, other)[0]
}

// Le calls this op:
//
//	le.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Le(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "le.Tensor", x, other)[0]
}

// LeakyReluOptions holds the optional arguments of [Scope.LeakyRelu].
type LeakyReluOptions struct {
	NegativeSlope Scalar // default 0.01
}

// LeakyRelu calls this op:
//
//	leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
func (s *Scope) LeakyRelu(x *Tensor, opts ...LeakyReluOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "leaky_relu", x, orDefault(o.NegativeSlope, 0.01))[0]
}

// LerpScalar calls this op:
//
//	lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
func (s *Scope) LerpScalar(x *Tensor, end *Tensor, weight Scalar) *Tensor {
	return s.fixed(1, "lerp.Scalar", x, end, weight)[0]
}

// Lerp calls this op:
//
//	lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
func (s *Scope) Lerp(x *Tensor, end *Tensor, weight *Tensor) *Tensor {
	return s.fixed(1, "lerp.Tensor", x, end, weight)[0]
}

// Lgamma calls this op:
//
//	lgamma(Tensor self) -> Tensor
func (s *Scope) Lgamma(x *Tensor) *Tensor {
	return s.fixed(1, "lgamma", x)[0]
}

// LinalgCholeskyExOptions holds the optional arguments of [Scope.LinalgCholeskyEx].
type LinalgCholeskyExOptions struct {
	Upper       bool
	CheckErrors bool
}

// LinalgCholeskyEx calls this op:
//
//	linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
func (s *Scope) LinalgCholeskyEx(x *Tensor, opts ...LinalgCholeskyExOptions) (l, info *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "linalg_cholesky_ex", x, o.Upper, o.CheckErrors)
	return r[0], r[1]
}

// LinalgCrossOptions holds the optional arguments of [Scope.LinalgCross].
type LinalgCrossOptions struct {
	Dim *int // default -1
}

// LinalgCross calls this op:
//
//	linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
func (s *Scope) LinalgCross(x *Tensor, other *Tensor, opts ...LinalgCrossOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linalg_cross", x, other, orDefault(o.Dim, -1))[0]
}

// LinalgEig calls this op:
//
//	linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
func (s *Scope) LinalgEig(x *Tensor) (eigenvalues, eigenvectors *Tensor) {
	r := s.fixed(2, "linalg_eig", x)
	return r[0], r[1]
}

// LinalgEigvals calls this op:
//
//	linalg_eigvals(Tensor self) -> Tensor
func (s *Scope) LinalgEigvals(x *Tensor) *Tensor {
	return s.fixed(1, "linalg_eigvals", x)[0]
}

// LinalgHouseholderProduct calls this op:
//
//	linalg_householder_product(Tensor input, Tensor tau) -> Tensor
func (s *Scope) LinalgHouseholderProduct(input *Tensor, tau *Tensor) *Tensor {
	return s.fixed(1, "linalg_householder_product", input, tau)[0]
}

// LinalgInvExOptions holds the optional arguments of [Scope.LinalgInvEx].
type LinalgInvExOptions struct {
	CheckErrors bool
}

// LinalgInvEx calls this op:
//
//	linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
func (s *Scope) LinalgInvEx(a *Tensor, opts ...LinalgInvExOptions) (inverse, info *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "linalg_inv_ex", a, o.CheckErrors)
	return r[0], r[1]
}

// LinalgLdlFactorExOptions holds the optional arguments of [Scope.LinalgLdlFactorEx].
type LinalgLdlFactorExOptions struct {
	Hermitian   bool
	CheckErrors bool
}

// LinalgLdlFactorEx calls this op:
//
//	linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> (Tensor LD, Tensor pivots, Tensor info)
func (s *Scope) LinalgLdlFactorEx(x *Tensor, opts ...LinalgLdlFactorExOptions) (ld, pivots, info *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "linalg_ldl_factor_ex", x, o.Hermitian, o.CheckErrors)
	return r[0], r[1], r[2]
}

// LinalgLdlSolveOptions holds the optional arguments of [Scope.LinalgLdlSolve].
type LinalgLdlSolveOptions struct {
	Hermitian bool
}

// LinalgLdlSolve calls this op:
//
//	linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
func (s *Scope) LinalgLdlSolve(ld *Tensor, pivots *Tensor, b *Tensor, opts ...LinalgLdlSolveOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linalg_ldl_solve", ld, pivots, b, o.Hermitian)[0]
}

// LinalgLstsqOptions holds the optional arguments of [Scope.LinalgLstsq].
type LinalgLstsqOptions struct {
	Rcond  *float64
	Driver string
}

// LinalgLstsq calls this op:
//
//	linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
func (s *Scope) LinalgLstsq(x *Tensor, b *Tensor, opts ...LinalgLstsqOptions) (solution, residuals, rank, singularValues *Tensor) {
	o := only(s, opts)
	r := s.fixed(4, "linalg_lstsq", x, b, orDefault(o.Rcond, nil), orDefault(o.Driver, nil))
	return r[0], r[1], r[2], r[3]
}

// LinalgLuOptions holds the optional arguments of [Scope.LinalgLu].
type LinalgLuOptions struct {
	Pivot *bool // default true
}

// LinalgLu calls this op:
//
//	linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
func (s *Scope) LinalgLu(a *Tensor, opts ...LinalgLuOptions) (p, l, u *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "linalg_lu", a, orDefault(o.Pivot, true))
	return r[0], r[1], r[2]
}

// LinalgLuFactorExOptions holds the optional arguments of [Scope.LinalgLuFactorEx].
type LinalgLuFactorExOptions struct {
	Pivot       *bool // default true
	CheckErrors bool
}

// LinalgLuFactorEx calls this op:
//
//	linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
func (s *Scope) LinalgLuFactorEx(a *Tensor, opts ...LinalgLuFactorExOptions) (lu, pivots, info *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "linalg_lu_factor_ex", a, orDefault(o.Pivot, true), o.CheckErrors)
	return r[0], r[1], r[2]
}

// LinalgLuSolveOptions holds the optional arguments of [Scope.LinalgLuSolve].
type LinalgLuSolveOptions struct {
	Left    *bool // default true
	Adjoint bool
}

// LinalgLuSolve calls this op:
//
//	linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
func (s *Scope) LinalgLuSolve(lu *Tensor, pivots *Tensor, b *Tensor, opts ...LinalgLuSolveOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linalg_lu_solve", lu, pivots, b, orDefault(o.Left, true), o.Adjoint)[0]
}

// LinalgMatrixExp calls this op:
//
//	linalg_matrix_exp(Tensor self) -> Tensor
func (s *Scope) LinalgMatrixExp(x *Tensor) *Tensor {
	return s.fixed(1, "linalg_matrix_exp", x)[0]
}

// LinalgMatrixSqrth calls this op:
//
//	linalg_matrix_sqrth(Tensor self) -> Tensor
func (s *Scope) LinalgMatrixSqrth(x *Tensor) *Tensor {
	return s.fixed(1, "linalg_matrix_sqrth", x)[0]
}

// LinalgPolar calls this op:
//
//	linalg_polar(Tensor A) -> (Tensor U, Tensor H)
func (s *Scope) LinalgPolar(a *Tensor) (u, h *Tensor) {
	r := s.fixed(2, "linalg_polar", a)
	return r[0], r[1]
}

// LinalgQrOptions holds the optional arguments of [Scope.LinalgQr].
type LinalgQrOptions struct {
	Mode string // default "reduced"
}

// LinalgQr calls this op:
//
//	linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
func (s *Scope) LinalgQr(a *Tensor, opts ...LinalgQrOptions) (q, rArg *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "linalg_qr", a, orDefault(o.Mode, "reduced"))
	return r[0], r[1]
}

// LinalgSolveTriangularOptions holds the optional arguments of [Scope.LinalgSolveTriangular].
type LinalgSolveTriangularOptions struct {
	Left          *bool // default true
	Unitriangular bool
}

// LinalgSolveTriangular calls this op:
//
//	linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
func (s *Scope) LinalgSolveTriangular(x *Tensor, b *Tensor, upper bool, opts ...LinalgSolveTriangularOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linalg_solve_triangular", x, b, upper, orDefault(o.Left, true), o.Unitriangular)[0]
}

// LinalgVectorNormOptions holds the optional arguments of [Scope.LinalgVectorNorm].
type LinalgVectorNormOptions struct {
	Ord     Scalar // default 2
	Dim     []int
	Keepdim bool
	DType   DType
}

// LinalgVectorNorm calls this op:
//
//	linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) LinalgVectorNorm(x *Tensor, opts ...LinalgVectorNormOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linalg_vector_norm", x, orDefault(o.Ord, 2), orDefault(o.Dim, nil), o.Keepdim, orDefault(o.DType, nil))[0]
}

// LinearOptions holds the optional arguments of [Scope.Linear].
type LinearOptions struct {
	Bias *Tensor
}

// Linear calls this op:
//
//	linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
func (s *Scope) Linear(input *Tensor, weight *Tensor, opts ...LinearOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linear", input, weight, orDefault(o.Bias, nil))[0]
}

// LinspaceOptions holds the optional arguments of [Scope.Linspace].
type LinspaceOptions struct {
	DType DType
}

// Linspace calls this op:
//
//	linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Linspace(start Scalar, end Scalar, steps int, opts ...LinspaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linspace", start, end, steps, orDefault(o.DType, nil))[0]
}

// LinspaceScalarTensorOptions holds the optional arguments of [Scope.LinspaceScalarTensor].
type LinspaceScalarTensorOptions struct {
	DType DType
}

// LinspaceScalarTensor calls this op:
//
//	linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LinspaceScalarTensor(start Scalar, end *Tensor, steps int, opts ...LinspaceScalarTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linspace.Scalar_Tensor", start, end, steps, orDefault(o.DType, nil))[0]
}

// LinspaceTensorScalarOptions holds the optional arguments of [Scope.LinspaceTensorScalar].
type LinspaceTensorScalarOptions struct {
	DType DType
}

// LinspaceTensorScalar calls this op:
//
//	linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LinspaceTensorScalar(start *Tensor, end Scalar, steps int, opts ...LinspaceTensorScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linspace.Tensor_Scalar", start, end, steps, orDefault(o.DType, nil))[0]
}

// LinspaceTensorTensorOptions holds the optional arguments of [Scope.LinspaceTensorTensor].
type LinspaceTensorTensorOptions struct {
	DType DType
}

// LinspaceTensorTensor calls this op:
//
//	linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LinspaceTensorTensor(start *Tensor, end *Tensor, steps int, opts ...LinspaceTensorTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "linspace.Tensor_Tensor", start, end, steps, orDefault(o.DType, nil))[0]
}

// Log calls this op:
//
//	log(Tensor self) -> Tensor
func (s *Scope) Log(x *Tensor) *Tensor {
	return s.fixed(1, "log", x)[0]
}

// Log10 calls this op:
//
//	log10(Tensor self) -> Tensor
func (s *Scope) Log10(x *Tensor) *Tensor {
	return s.fixed(1, "log10", x)[0]
}

// Log1p calls this op:
//
//	log1p(Tensor self) -> Tensor
func (s *Scope) Log1p(x *Tensor) *Tensor {
	return s.fixed(1, "log1p", x)[0]
}

// Log2 calls this op:
//
//	log2(Tensor self) -> Tensor
func (s *Scope) Log2(x *Tensor) *Tensor {
	return s.fixed(1, "log2", x)[0]
}

// LogNormalInPlaceOptions holds the optional arguments of [Scope.LogNormalInPlace].
type LogNormalInPlaceOptions struct {
	Mean      *float64 // default 1.0
	Std       *float64 // default 2.0
	Generator *Generator
}

// LogNormalInPlace calls this op:
//
//	log_normal_(Tensor(a!) self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) LogNormalInPlace(x *Tensor, opts ...LogNormalInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "log_normal_", x, orDefault(o.Mean, 1.0), orDefault(o.Std, 2.0), orDefault(o.Generator, nil))[0]
}

// LogSoftmaxOptions holds the optional arguments of [Scope.LogSoftmax].
type LogSoftmaxOptions struct {
	DType DType
}

// LogSoftmax calls this op:
//
//	log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
func (s *Scope) LogSoftmax(x *Tensor, dim int, opts ...LogSoftmaxOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "log_softmax.int", x, dim, orDefault(o.DType, nil))[0]
}

// Logaddexp calls this op:
//
//	logaddexp(Tensor self, Tensor other) -> Tensor
func (s *Scope) Logaddexp(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "logaddexp", x, other)[0]
}

// Logaddexp2 calls this op:
//
//	logaddexp2(Tensor self, Tensor other) -> Tensor
func (s *Scope) Logaddexp2(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "logaddexp2", x, other)[0]
}

// Logcumsumexp calls this op:
//
//	logcumsumexp(Tensor self, int dim) -> Tensor
func (s *Scope) Logcumsumexp(x *Tensor, dim int) *Tensor {
	return s.fixed(1, "logcumsumexp", x, dim)[0]
}

// LogicalAnd calls this op:
//
//	logical_and(Tensor self, Tensor other) -> Tensor
func (s *Scope) LogicalAnd(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "logical_and", x, other)[0]
}

// LogicalNot calls this op:
//
//	logical_not(Tensor self) -> Tensor
func (s *Scope) LogicalNot(x *Tensor) *Tensor {
	return s.fixed(1, "logical_not", x)[0]
}

// LogicalOr calls this op:
//
//	logical_or(Tensor self, Tensor other) -> Tensor
func (s *Scope) LogicalOr(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "logical_or", x, other)[0]
}

// LogicalXor calls this op:
//
//	logical_xor(Tensor self, Tensor other) -> Tensor
func (s *Scope) LogicalXor(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "logical_xor", x, other)[0]
}

// LogitOptions holds the optional arguments of [Scope.Logit].
type LogitOptions struct {
	Eps *float64
}

// Logit calls this op:
//
//	logit(Tensor self, float? eps=None) -> Tensor
func (s *Scope) Logit(x *Tensor, opts ...LogitOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logit", x, orDefault(o.Eps, nil))[0]
}

// LogspaceOptions holds the optional arguments of [Scope.Logspace].
type LogspaceOptions struct {
	Base  *float64 // default 10.0
	DType DType
}

// Logspace calls this op:
//
//	logspace(Scalar start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Logspace(start Scalar, end Scalar, steps int, opts ...LogspaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logspace", start, end, steps, orDefault(o.Base, 10.0), orDefault(o.DType, nil))[0]
}

// LogspaceScalarTensorOptions holds the optional arguments of [Scope.LogspaceScalarTensor].
type LogspaceScalarTensorOptions struct {
	Base  *float64 // default 10.0
	DType DType
}

// LogspaceScalarTensor calls this op:
//
//	logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LogspaceScalarTensor(start Scalar, end *Tensor, steps int, opts ...LogspaceScalarTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logspace.Scalar_Tensor", start, end, steps, orDefault(o.Base, 10.0), orDefault(o.DType, nil))[0]
}

// LogspaceTensorScalarOptions holds the optional arguments of [Scope.LogspaceTensorScalar].
type LogspaceTensorScalarOptions struct {
	Base  *float64 // default 10.0
	DType DType
}

// LogspaceTensorScalar calls this op:
//
//	logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LogspaceTensorScalar(start *Tensor, end Scalar, steps int, opts ...LogspaceTensorScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logspace.Tensor_Scalar", start, end, steps, orDefault(o.Base, 10.0), orDefault(o.DType, nil))[0]
}

// LogspaceTensorTensorOptions holds the optional arguments of [Scope.LogspaceTensorTensor].
type LogspaceTensorTensorOptions struct {
	Base  *float64 // default 10.0
	DType DType
}

// LogspaceTensorTensor calls this op:
//
//	logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) LogspaceTensorTensor(start *Tensor, end *Tensor, steps int, opts ...LogspaceTensorTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logspace.Tensor_Tensor", start, end, steps, orDefault(o.Base, 10.0), orDefault(o.DType, nil))[0]
}

// LogsumexpOptions holds the optional arguments of [Scope.Logsumexp].
type LogsumexpOptions struct {
	Keepdim bool
}

// Logsumexp calls this op:
//
//	logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
func (s *Scope) Logsumexp(x *Tensor, dim []int, opts ...LogsumexpOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "logsumexp", x, dim, o.Keepdim)[0]
}

// LtScalar calls this op:
//
//	lt.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) LtScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "lt.Scalar", x, other)[0]
}

// Lt calls this op:
//
//	lt.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Lt(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "lt.Tensor", x, other)[0]
}

// LuUnpackOptions holds the optional arguments of [Scope.LuUnpack].
type LuUnpackOptions struct {
	UnpackData   *bool // default true
	UnpackPivots *bool // default true
}

// LuUnpack calls this op:
//
//	lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
func (s *Scope) LuUnpack(luData *Tensor, luPivots *Tensor, opts ...LuUnpackOptions) (p, l, u *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "lu_unpack", luData, luPivots, orDefault(o.UnpackData, true), orDefault(o.UnpackPivots, true))
	return r[0], r[1], r[2]
}

// MaskedFillScalar calls this op:
//
//	masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
func (s *Scope) MaskedFillScalar(x *Tensor, mask *Tensor, value Scalar) *Tensor {
	return s.fixed(1, "masked_fill.Scalar", x, mask, value)[0]
}

// MaskedFill calls this op:
//
//	masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
func (s *Scope) MaskedFill(x *Tensor, mask *Tensor, value *Tensor) *Tensor {
	return s.fixed(1, "masked_fill.Tensor", x, mask, value)[0]
}

// MaskedScatter calls this op:
//
//	masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
func (s *Scope) MaskedScatter(x *Tensor, mask *Tensor, source *Tensor) *Tensor {
	return s.fixed(1, "masked_scatter", x, mask, source)[0]
}

// MaskedSelect calls this op:
//
//	masked_select(Tensor self, Tensor mask) -> Tensor
func (s *Scope) MaskedSelect(x *Tensor, mask *Tensor) *Tensor {
	return s.fixed(1, "masked_select", x, mask)[0]
}

// Matmul calls this op:
//
//	matmul(Tensor self, Tensor other) -> Tensor
func (s *Scope) Matmul(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "matmul", x, other)[0]
}

// Max calls this op:
//
//	max(Tensor self) -> Tensor
func (s *Scope) Max(x *Tensor) *Tensor {
	return s.fixed(1, "max", x)[0]
}

// MaxDimOptions holds the optional arguments of [Scope.MaxDim].
type MaxDimOptions struct {
	Keepdim bool
}

// MaxDim calls this op:
//
//	max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) MaxDim(x *Tensor, dim int, opts ...MaxDimOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "max.dim", x, dim, o.Keepdim)
	return r[0], r[1]
}

// MaxPool2dWithIndicesOptions holds the optional arguments of [Scope.MaxPool2dWithIndices].
type MaxPool2dWithIndicesOptions struct {
	Stride   []int
	Padding  []int // default []int{0, 0}
	Dilation []int // default []int{1, 1}
	CeilMode bool
}

// MaxPool2dWithIndices calls this op:
//
//	max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
func (s *Scope) MaxPool2dWithIndices(x *Tensor, kernelSize []int, opts ...MaxPool2dWithIndicesOptions) (*Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "max_pool2d_with_indices", x, kernelSize, orDefault(o.Stride, []int{}), orDefault(o.Padding, []int{0, 0}), orDefault(o.Dilation, []int{1, 1}), o.CeilMode)
	return r[0], r[1]
}

// MaxPool3dWithIndicesOptions holds the optional arguments of [Scope.MaxPool3dWithIndices].
type MaxPool3dWithIndicesOptions struct {
	Stride   []int
	Padding  []int // default []int{0, 0, 0}
	Dilation []int // default []int{1, 1, 1}
	CeilMode bool
}

// MaxPool3dWithIndices calls this op:
//
//	max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
func (s *Scope) MaxPool3dWithIndices(x *Tensor, kernelSize []int, opts ...MaxPool3dWithIndicesOptions) (*Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "max_pool3d_with_indices", x, kernelSize, orDefault(o.Stride, []int{}), orDefault(o.Padding, []int{0, 0, 0}), orDefault(o.Dilation, []int{1, 1, 1}), o.CeilMode)
	return r[0], r[1]
}

// MaxUnpool2d calls this op:
//
//	max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor
func (s *Scope) MaxUnpool2d(x *Tensor, indices *Tensor, outputSize []int) *Tensor {
	return s.fixed(1, "max_unpool2d", x, indices, outputSize)[0]
}

// MaxUnpool3d calls this op:
//
//	max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) -> Tensor
func (s *Scope) MaxUnpool3d(x *Tensor, indices *Tensor, outputSize []int, stride []int, padding []int) *Tensor {
	return s.fixed(1, "max_unpool3d", x, indices, outputSize, stride, padding)[0]
}

// Maximum calls this op:
//
//	maximum(Tensor self, Tensor other) -> Tensor
func (s *Scope) Maximum(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "maximum", x, other)[0]
}

// MeanOptions holds the optional arguments of [Scope.Mean].
type MeanOptions struct {
	DType DType
}

// Mean calls this op:
//
//	mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Mean(x *Tensor, opts ...MeanOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "mean", x, orDefault(o.DType, nil))[0]
}

// MeanDimOptions holds the optional arguments of [Scope.MeanDim].
type MeanDimOptions struct {
	Keepdim bool
	DType   DType
}

// MeanDim calls this op:
//
//	mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) MeanDim(x *Tensor, dim []int, opts ...MeanDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "mean.dim", x, orDefault(dim, nil), o.Keepdim, orDefault(o.DType, nil))[0]
}

// Median calls this op:
//
//	median(Tensor self) -> Tensor
func (s *Scope) Median(x *Tensor) *Tensor {
	return s.fixed(1, "median", x)[0]
}

// MedianDimOptions holds the optional arguments of [Scope.MedianDim].
type MedianDimOptions struct {
	Keepdim bool
}

// MedianDim calls this op:
//
//	median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) MedianDim(x *Tensor, dim int, opts ...MedianDimOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "median.dim", x, dim, o.Keepdim)
	return r[0], r[1]
}

// Min calls this op:
//
//	min(Tensor self) -> Tensor
func (s *Scope) Min(x *Tensor) *Tensor {
	return s.fixed(1, "min", x)[0]
}

// MinDimOptions holds the optional arguments of [Scope.MinDim].
type MinDimOptions struct {
	Keepdim bool
}

// MinDim calls this op:
//
//	min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) MinDim(x *Tensor, dim int, opts ...MinDimOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "min.dim", x, dim, o.Keepdim)
	return r[0], r[1]
}

// Minimum calls this op:
//
//	minimum(Tensor self, Tensor other) -> Tensor
func (s *Scope) Minimum(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "minimum", x, other)[0]
}

// Mish calls this op:
//
//	mish(Tensor self) -> Tensor
func (s *Scope) Mish(x *Tensor) *Tensor {
	return s.fixed(1, "mish", x)[0]
}

// Mm calls this op:
//
//	mm(Tensor self, Tensor mat2) -> Tensor
func (s *Scope) Mm(x *Tensor, mat2 *Tensor) *Tensor {
	return s.fixed(1, "mm", x, mat2)[0]
}

// MmDType calls this op:
//
//	mm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
func (s *Scope) MmDType(x *Tensor, mat2 *Tensor, outDType DType) *Tensor {
	return s.fixed(1, "mm.dtype", x, mat2, outDType)[0]
}

// ModeOptions holds the optional arguments of [Scope.Mode].
type ModeOptions struct {
	Dim     *int // default -1
	Keepdim bool
}

// Mode calls this op:
//
//	mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) Mode(x *Tensor, opts ...ModeOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "mode", x, orDefault(o.Dim, -1), o.Keepdim)
	return r[0], r[1]
}

// Movedim calls this op:
//
//	movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)
func (s *Scope) Movedim(x *Tensor, source int, destination int) *Tensor {
	return s.fixed(1, "movedim.int", x, source, destination)[0]
}

// MseLossOptions holds the optional arguments of [Scope.MseLoss].
type MseLossOptions struct {
	Reduction *int // default 1
}

// MseLoss calls this op:
//
//	mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
func (s *Scope) MseLoss(x *Tensor, target *Tensor, opts ...MseLossOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "mse_loss", x, target, orDefault(o.Reduction, 1))[0]
}

// MulScalar calls this op:
//
//	mul.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) MulScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "mul.Scalar", x, other)[0]
}

// Mul calls this op:
//
//	mul.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Mul(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "mul.Tensor", x, other)[0]
}

// MultiMarginLossOptions holds the optional arguments of [Scope.MultiMarginLoss].
type MultiMarginLossOptions struct {
	P         Scalar // default 1
	Margin    Scalar // default 1
	Weight    *Tensor
	Reduction *int // default 1
}

// MultiMarginLoss calls this op:
//
//	multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=Mean) -> Tensor
func (s *Scope) MultiMarginLoss(x *Tensor, target *Tensor, opts ...MultiMarginLossOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "multi_margin_loss", x, target, orDefault(o.P, 1), orDefault(o.Margin, 1), orDefault(o.Weight, nil), orDefault(o.Reduction, 1))[0]
}

// MultinomialOptions holds the optional arguments of [Scope.Multinomial].
type MultinomialOptions struct {
	Replacement bool
	Generator   *Generator
}

// Multinomial calls this op:
//
//	multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
func (s *Scope) Multinomial(x *Tensor, numSamples int, opts ...MultinomialOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "multinomial", x, numSamples, o.Replacement, orDefault(o.Generator, nil))[0]
}

// Mv calls this op:
//
//	mv(Tensor self, Tensor vec) -> Tensor
func (s *Scope) Mv(x *Tensor, vec *Tensor) *Tensor {
	return s.fixed(1, "mv", x, vec)[0]
}

// Mvlgamma calls this op:
//
//	mvlgamma(Tensor self, int p) -> Tensor
func (s *Scope) Mvlgamma(x *Tensor, p int) *Tensor {
	return s.fixed(1, "mvlgamma", x, p)[0]
}

// NanToNumOptions holds the optional arguments of [Scope.NanToNum].
type NanToNumOptions struct {
	Nan    *float64
	Posinf *float64
	Neginf *float64
}

// NanToNum calls this op:
//
//	nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
func (s *Scope) NanToNum(x *Tensor, opts ...NanToNumOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "nan_to_num", x, orDefault(o.Nan, nil), orDefault(o.Posinf, nil), orDefault(o.Neginf, nil))[0]
}

// Nanmedian calls this op:
//
//	nanmedian(Tensor self) -> Tensor
func (s *Scope) Nanmedian(x *Tensor) *Tensor {
	return s.fixed(1, "nanmedian", x)[0]
}

// NanmedianDimOptions holds the optional arguments of [Scope.NanmedianDim].
type NanmedianDimOptions struct {
	Keepdim bool
}

// NanmedianDim calls this op:
//
//	nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func (s *Scope) NanmedianDim(x *Tensor, dim int, opts ...NanmedianDimOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "nanmedian.dim", x, dim, o.Keepdim)
	return r[0], r[1]
}

// NansumOptions holds the optional arguments of [Scope.Nansum].
type NansumOptions struct {
	Dim     []int
	Keepdim bool
	DType   DType
}

// Nansum calls this op:
//
//	nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Nansum(x *Tensor, opts ...NansumOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "nansum", x, orDefault(o.Dim, nil), o.Keepdim, orDefault(o.DType, nil))[0]
}

// Narrow calls this op:
//
//	narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
func (s *Scope) Narrow(x *Tensor, dim int, start int, length int) *Tensor {
	return s.fixed(1, "narrow", x, dim, start, length)[0]
}

// NarrowCopy calls this op:
//
//	narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor
func (s *Scope) NarrowCopy(x *Tensor, dim int, start int, length int) *Tensor {
	return s.fixed(1, "narrow_copy", x, dim, start, length)[0]
}

// NeScalar calls this op:
//
//	ne.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) NeScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "ne.Scalar", x, other)[0]
}

// Ne calls this op:
//
//	ne.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Ne(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "ne.Tensor", x, other)[0]
}

// Neg calls this op:
//
//	neg(Tensor self) -> Tensor
func (s *Scope) Neg(x *Tensor) *Tensor {
	return s.fixed(1, "neg", x)[0]
}

// Nextafter calls this op:
//
//	nextafter(Tensor self, Tensor other) -> Tensor
func (s *Scope) Nextafter(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "nextafter", x, other)[0]
}

// Nonzero calls this op:
//
//	nonzero(Tensor self) -> Tensor
func (s *Scope) Nonzero(x *Tensor) *Tensor {
	return s.fixed(1, "nonzero", x)[0]
}

// NonzeroStaticOptions holds the optional arguments of [Scope.NonzeroStatic].
type NonzeroStaticOptions struct {
	FillValue *int // default -1
}

// NonzeroStatic calls this op:
//
//	nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor
func (s *Scope) NonzeroStatic(x *Tensor, size int, opts ...NonzeroStaticOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "nonzero_static", x, size, orDefault(o.FillValue, -1))[0]
}

// NormDimOptions holds the optional arguments of [Scope.NormDim].
type NormDimOptions struct {
	Keepdim bool
}

// NormDim calls this op:
//
//	norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor
func (s *Scope) NormDim(x *Tensor, p Scalar, dim []int, opts ...NormDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "norm.ScalarOpt_dim", x, orDefault(p, nil), dim, o.Keepdim)[0]
}

// NormDimDType calls this op:
//
//	norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype) -> Tensor
func (s *Scope) NormDimDType(x *Tensor, p Scalar, dim []int, keepdim bool, dtype DType) *Tensor {
	return s.fixed(1, "norm.ScalarOpt_dim_dtype", x, orDefault(p, nil), dim, keepdim, dtype)[0]
}

// NormalOptions holds the optional arguments of [Scope.Normal].
type NormalOptions struct {
	Generator *Generator
}

// Normal calls this op:
//
//	normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
func (s *Scope) Normal(mean *Tensor, std *Tensor, opts ...NormalOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "normal.Tensor_Tensor", mean, std, orDefault(o.Generator, nil))[0]
}

// NormalTensorFloatOptions holds the optional arguments of [Scope.NormalTensorFloat].
type NormalTensorFloatOptions struct {
	Std       *float64 // default 1.0
	Generator *Generator
}

// NormalTensorFloat calls this op:
//
//	normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
func (s *Scope) NormalTensorFloat(mean *Tensor, opts ...NormalTensorFloatOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "normal.Tensor_float", mean, orDefault(o.Std, 1.0), orDefault(o.Generator, nil))[0]
}

// NormalFloatTensorOptions holds the optional arguments of [Scope.NormalFloatTensor].
type NormalFloatTensorOptions struct {
	Generator *Generator
}

// NormalFloatTensor calls this op:
//
//	normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
func (s *Scope) NormalFloatTensor(mean float64, std *Tensor, opts ...NormalFloatTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "normal.float_Tensor", mean, std, orDefault(o.Generator, nil))[0]
}

// NormalInPlaceOptions holds the optional arguments of [Scope.NormalInPlace].
type NormalInPlaceOptions struct {
	Mean      float64
	Std       *float64 // default 1.0
	Generator *Generator
}

// NormalInPlace calls this op:
//
//	normal_(Tensor(a!) self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) NormalInPlace(x *Tensor, opts ...NormalInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "normal_", x, o.Mean, orDefault(o.Std, 1.0), orDefault(o.Generator, nil))[0]
}

// OnesOptions holds the optional arguments of [Scope.Ones].
type OnesOptions struct {
	DType DType
}

// Ones calls this op:
//
//	ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Ones(size []int, opts ...OnesOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "ones", size, orDefault(o.DType, nil))[0]
}

// OnesLikeOptions holds the optional arguments of [Scope.OnesLike].
type OnesLikeOptions struct {
	DType DType
}

// OnesLike calls this op:
//
//	ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func (s *Scope) OnesLike(x *Tensor, opts ...OnesLikeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "ones_like", x, orDefault(o.DType, nil))[0]
}

// OrmqrOptions holds the optional arguments of [Scope.Ormqr].
type OrmqrOptions struct {
	Left      *bool // default true
	Transpose bool
}

// Ormqr calls this op:
//
//	ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
func (s *Scope) Ormqr(x *Tensor, input2 *Tensor, input3 *Tensor, opts ...OrmqrOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "ormqr", x, input2, input3, orDefault(o.Left, true), o.Transpose)[0]
}

// PagedAttentionOptions holds the optional arguments of [Scope.PagedAttention].
type PagedAttentionOptions struct {
	Scale   *float64
	Window  *int
	SoftCap *float64
}

// PagedAttention calls this op:
//
//	paged_attention(Tensor query, Tensor key_cache, Tensor value_cache, Tensor page_table, Tensor rows, Tensor query_bounds, Tensor key_lengths, float? scale=None, int? window=None, float? soft_cap=None) -> Tensor
func (s *Scope) PagedAttention(query *Tensor, keyCache *Tensor, valueCache *Tensor, pageTable *Tensor, rows *Tensor, queryBounds *Tensor, keyLengths *Tensor, opts ...PagedAttentionOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "paged_attention", query, keyCache, valueCache, pageTable, rows, queryBounds, keyLengths, orDefault(o.Scale, nil), orDefault(o.Window, nil), orDefault(o.SoftCap, nil))[0]
}

// PagedCacheWrite calls this op:
//
//	paged_cache_write(Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor key, Tensor value, Tensor slots) -> ()
func (s *Scope) PagedCacheWrite(keyCache *Tensor, valueCache *Tensor, key *Tensor, value *Tensor, slots *Tensor) {
	s.Call("paged_cache_write", keyCache, valueCache, key, value, slots)
}

// Permute calls this op:
//
//	permute(Tensor(a) self, int[] dims) -> Tensor(a)
func (s *Scope) Permute(x *Tensor, dims []int) *Tensor {
	return s.fixed(1, "permute", x, dims)[0]
}

// PixelShuffle calls this op:
//
//	pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
func (s *Scope) PixelShuffle(x *Tensor, upscaleFactor int) *Tensor {
	return s.fixed(1, "pixel_shuffle", x, upscaleFactor)[0]
}

// PixelUnshuffle calls this op:
//
//	pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
func (s *Scope) PixelUnshuffle(x *Tensor, downscaleFactor int) *Tensor {
	return s.fixed(1, "pixel_unshuffle", x, downscaleFactor)[0]
}

// PoissonOptions holds the optional arguments of [Scope.Poisson].
type PoissonOptions struct {
	Generator *Generator
}

// Poisson calls this op:
//
//	poisson(Tensor self, Generator? generator=None) -> Tensor
func (s *Scope) Poisson(x *Tensor, opts ...PoissonOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "poisson", x, orDefault(o.Generator, nil))[0]
}

// Polar calls this op:
//
//	polar(Tensor abs, Tensor angle) -> Tensor
func (s *Scope) Polar(abs *Tensor, angle *Tensor) *Tensor {
	return s.fixed(1, "polar", abs, angle)[0]
}

// Polygamma calls this op:
//
//	polygamma(int n, Tensor self) -> Tensor
func (s *Scope) Polygamma(n int, x *Tensor) *Tensor {
	return s.fixed(1, "polygamma", n, x)[0]
}

// PowScalarTensor calls this op:
//
//	pow.Scalar(Scalar self, Tensor exponent) -> Tensor
func (s *Scope) PowScalarTensor(x Scalar, exponent *Tensor) *Tensor {
	return s.fixed(1, "pow.Scalar", x, exponent)[0]
}

// PowScalar calls this op:
//
//	pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
func (s *Scope) PowScalar(x *Tensor, exponent Scalar) *Tensor {
	return s.fixed(1, "pow.Tensor_Scalar", x, exponent)[0]
}

// Pow calls this op:
//
//	pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
func (s *Scope) Pow(x *Tensor, exponent *Tensor) *Tensor {
	return s.fixed(1, "pow.Tensor_Tensor", x, exponent)[0]
}

// ProdOptions holds the optional arguments of [Scope.Prod].
type ProdOptions struct {
	DType DType
}

// Prod calls this op:
//
//	prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Prod(x *Tensor, opts ...ProdOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "prod", x, orDefault(o.DType, nil))[0]
}

// ProdDimOptions holds the optional arguments of [Scope.ProdDim].
type ProdDimOptions struct {
	Keepdim bool
	DType   DType
}

// ProdDim calls this op:
//
//	prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) ProdDim(x *Tensor, dim int, opts ...ProdDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "prod.dim_int", x, dim, o.Keepdim, orDefault(o.DType, nil))[0]
}

// PutOptions holds the optional arguments of [Scope.Put].
type PutOptions struct {
	Accumulate bool
}

// Put calls this op:
//
//	put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
func (s *Scope) Put(x *Tensor, index *Tensor, source *Tensor, opts ...PutOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "put", x, index, source, o.Accumulate)[0]
}

// RandOptions holds the optional arguments of [Scope.Rand].
type RandOptions struct {
	DType DType
}

// Rand calls this op:
//
//	rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Rand(size []int, opts ...RandOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "rand", size, orDefault(o.DType, nil))[0]
}

// RandGeneratorOptions holds the optional arguments of [Scope.RandGenerator].
type RandGeneratorOptions struct {
	DType DType
}

// RandGenerator calls this op:
//
//	rand.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) RandGenerator(size []int, generator *Generator, opts ...RandGeneratorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "rand.generator", size, orDefault(generator, nil), orDefault(o.DType, nil))[0]
}

// RandintOptions holds the optional arguments of [Scope.Randint].
type RandintOptions struct {
	DType DType // default Int64
}

// Randint calls this op:
//
//	randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Randint(high int, size []int, opts ...RandintOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randint", high, size, orDefault(o.DType, Int64))[0]
}

// RandintLowOptions holds the optional arguments of [Scope.RandintLow].
type RandintLowOptions struct {
	DType DType // default Int64
}

// RandintLow calls this op:
//
//	randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) RandintLow(low int, high int, size []int, opts ...RandintLowOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randint.low", low, high, size, orDefault(o.DType, Int64))[0]
}

// RandnOptions holds the optional arguments of [Scope.Randn].
type RandnOptions struct {
	DType DType
}

// Randn calls this op:
//
//	randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Randn(size []int, opts ...RandnOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randn", size, orDefault(o.DType, nil))[0]
}

// RandnGeneratorOptions holds the optional arguments of [Scope.RandnGenerator].
type RandnGeneratorOptions struct {
	DType DType
}

// RandnGenerator calls this op:
//
//	randn.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) RandnGenerator(size []int, generator *Generator, opts ...RandnGeneratorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randn.generator", size, orDefault(generator, nil), orDefault(o.DType, nil))[0]
}

// RandomInPlaceOptions holds the optional arguments of [Scope.RandomInPlace].
type RandomInPlaceOptions struct {
	Generator *Generator
}

// RandomInPlace calls this op:
//
//	random_(Tensor(a!) self, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) RandomInPlace(x *Tensor, opts ...RandomInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "random_", x, orDefault(o.Generator, nil))[0]
}

// RandomFromInPlaceOptions holds the optional arguments of [Scope.RandomFromInPlace].
type RandomFromInPlaceOptions struct {
	Generator *Generator
}

// RandomFromInPlace calls this op:
//
//	random_.from(Tensor(a!) self, int from, int? to, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) RandomFromInPlace(x *Tensor, from int, to *int, opts ...RandomFromInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "random_.from", x, from, orDefault(to, nil), orDefault(o.Generator, nil))[0]
}

// RandomToInPlaceOptions holds the optional arguments of [Scope.RandomToInPlace].
type RandomToInPlaceOptions struct {
	Generator *Generator
}

// RandomToInPlace calls this op:
//
//	random_.to(Tensor(a!) self, int to, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) RandomToInPlace(x *Tensor, to int, opts ...RandomToInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "random_.to", x, to, orDefault(o.Generator, nil))[0]
}

// RandpermOptions holds the optional arguments of [Scope.Randperm].
type RandpermOptions struct {
	DType DType // default Int64
}

// Randperm calls this op:
//
//	randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Randperm(n int, opts ...RandpermOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randperm", n, orDefault(o.DType, Int64))[0]
}

// RandpermGeneratorOptions holds the optional arguments of [Scope.RandpermGenerator].
type RandpermGeneratorOptions struct {
	DType DType // default Int64
}

// RandpermGenerator calls this op:
//
//	randperm.generator(SymInt n, *, Generator? generator, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) RandpermGenerator(n int, generator *Generator, opts ...RandpermGeneratorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "randperm.generator", n, orDefault(generator, nil), orDefault(o.DType, Int64))[0]
}

// RangeOptions holds the optional arguments of [Scope.Range].
type RangeOptions struct {
	Step  Scalar // default 1
	DType DType
}

// Range calls this op:
//
//	range.step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Range(start Scalar, end Scalar, opts ...RangeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "range.step", start, end, orDefault(o.Step, 1), orDefault(o.DType, nil))[0]
}

// Real calls this op:
//
//	real(Tensor(a) self) -> Tensor(a)
func (s *Scope) Real(x *Tensor) *Tensor {
	return s.fixed(1, "real", x)[0]
}

// Reciprocal calls this op:
//
//	reciprocal(Tensor self) -> Tensor
func (s *Scope) Reciprocal(x *Tensor) *Tensor {
	return s.fixed(1, "reciprocal", x)[0]
}

// ReflectionPad1d calls this op:
//
//	reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
func (s *Scope) ReflectionPad1d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "reflection_pad1d", x, padding)[0]
}

// ReflectionPad2d calls this op:
//
//	reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
func (s *Scope) ReflectionPad2d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "reflection_pad2d", x, padding)[0]
}

// ReflectionPad3d calls this op:
//
//	reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
func (s *Scope) ReflectionPad3d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "reflection_pad3d", x, padding)[0]
}

// Relu calls this op:
//
//	relu(Tensor self) -> Tensor
func (s *Scope) Relu(x *Tensor) *Tensor {
	return s.fixed(1, "relu", x)[0]
}

// RemainderScalar calls this op:
//
//	remainder.Scalar(Tensor self, Scalar other) -> Tensor
func (s *Scope) RemainderScalar(x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "remainder.Scalar", x, other)[0]
}

// RemainderScalarTensor calls this op:
//
//	remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
func (s *Scope) RemainderScalarTensor(x Scalar, other *Tensor) *Tensor {
	return s.fixed(1, "remainder.Scalar_Tensor", x, other)[0]
}

// Remainder calls this op:
//
//	remainder.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Remainder(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "remainder.Tensor", x, other)[0]
}

// Renorm calls this op:
//
//	renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
func (s *Scope) Renorm(x *Tensor, p Scalar, dim int, maxnorm Scalar) *Tensor {
	return s.fixed(1, "renorm", x, p, dim, maxnorm)[0]
}

// Repeat calls this op:
//
//	repeat(Tensor self, SymInt[] repeats) -> Tensor
func (s *Scope) Repeat(x *Tensor, repeats []int) *Tensor {
	return s.fixed(1, "repeat", x, repeats)[0]
}

// ReplicationPad1d calls this op:
//
//	replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
func (s *Scope) ReplicationPad1d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "replication_pad1d", x, padding)[0]
}

// ReplicationPad2d calls this op:
//
//	replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
func (s *Scope) ReplicationPad2d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "replication_pad2d", x, padding)[0]
}

// ReplicationPad3d calls this op:
//
//	replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
func (s *Scope) ReplicationPad3d(x *Tensor, padding []int) *Tensor {
	return s.fixed(1, "replication_pad3d", x, padding)[0]
}

// Reshape calls this op:
//
//	reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
func (s *Scope) Reshape(x *Tensor, shape []int) *Tensor {
	return s.fixed(1, "reshape", x, shape)[0]
}

// RmsNormOptions holds the optional arguments of [Scope.RmsNorm].
type RmsNormOptions struct {
	Weight *Tensor
	Eps    *float64
}

// RmsNorm calls this op:
//
//	rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
func (s *Scope) RmsNorm(input *Tensor, normalizedShape []int, opts ...RmsNormOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "rms_norm", input, normalizedShape, orDefault(o.Weight, nil), orDefault(o.Eps, nil))[0]
}

// RollOptions holds the optional arguments of [Scope.Roll].
type RollOptions struct {
	Dims []int
}

// Roll calls this op:
//
//	roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
func (s *Scope) Roll(x *Tensor, shifts []int, opts ...RollOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "roll", x, shifts, orDefault(o.Dims, []int{}))[0]
}

// Round calls this op:
//
//	round(Tensor self) -> Tensor
func (s *Scope) Round(x *Tensor) *Tensor {
	return s.fixed(1, "round", x)[0]
}

// RoundDecimals calls this op:
//
//	round.decimals(Tensor self, *, int decimals) -> Tensor
func (s *Scope) RoundDecimals(x *Tensor, decimals int) *Tensor {
	return s.fixed(1, "round.decimals", x, decimals)[0]
}

// Rsqrt calls this op:
//
//	rsqrt(Tensor self) -> Tensor
func (s *Scope) Rsqrt(x *Tensor) *Tensor {
	return s.fixed(1, "rsqrt", x)[0]
}

// RsubScalarOptions holds the optional arguments of [Scope.RsubScalar].
type RsubScalarOptions struct {
	Alpha Scalar // default 1
}

// RsubScalar calls this op:
//
//	rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
func (s *Scope) RsubScalar(x *Tensor, other Scalar, opts ...RsubScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "rsub.Scalar", x, other, orDefault(o.Alpha, 1))[0]
}

// RsubOptions holds the optional arguments of [Scope.Rsub].
type RsubOptions struct {
	Alpha Scalar // default 1
}

// Rsub calls this op:
//
//	rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
func (s *Scope) Rsub(x *Tensor, other *Tensor, opts ...RsubOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "rsub.Tensor", x, other, orDefault(o.Alpha, 1))[0]
}

// ScalarTensorOptions holds the optional arguments of [Scope.ScalarTensor].
type ScalarTensorOptions struct {
	DType DType
}

// ScalarTensor calls this op:
//
//	scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) ScalarTensor(sArg Scalar, opts ...ScalarTensorOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "scalar_tensor", sArg, orDefault(o.DType, nil))[0]
}

// ScaledDotProductAttentionOptions holds the optional arguments of [Scope.ScaledDotProductAttention].
type ScaledDotProductAttentionOptions struct {
	AttnMask  *Tensor
	DropoutP  float64
	IsCausal  bool
	Scale     *float64
	EnableGqa bool
}

// ScaledDotProductAttention calls this op:
//
//	scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
func (s *Scope) ScaledDotProductAttention(query *Tensor, key *Tensor, value *Tensor, opts ...ScaledDotProductAttentionOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "scaled_dot_product_attention", query, key, value, orDefault(o.AttnMask, nil), o.DropoutP, o.IsCausal, orDefault(o.Scale, nil), o.EnableGqa)[0]
}

// ScatterSrcReduce calls this op:
//
//	scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor
func (s *Scope) ScatterSrcReduce(x *Tensor, dim int, index *Tensor, src *Tensor, reduce string) *Tensor {
	return s.fixed(1, "scatter.reduce", x, dim, index, src, reduce)[0]
}

// Scatter calls this op:
//
//	scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
func (s *Scope) Scatter(x *Tensor, dim int, index *Tensor, src *Tensor) *Tensor {
	return s.fixed(1, "scatter.src", x, dim, index, src)[0]
}

// ScatterValue calls this op:
//
//	scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
func (s *Scope) ScatterValue(x *Tensor, dim int, index *Tensor, value Scalar) *Tensor {
	return s.fixed(1, "scatter.value", x, dim, index, value)[0]
}

// ScatterValueReduce calls this op:
//
//	scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor
func (s *Scope) ScatterValueReduce(x *Tensor, dim int, index *Tensor, value Scalar, reduce string) *Tensor {
	return s.fixed(1, "scatter.value_reduce", x, dim, index, value, reduce)[0]
}

// ScatterAdd calls this op:
//
//	scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
func (s *Scope) ScatterAdd(x *Tensor, dim int, index *Tensor, src *Tensor) *Tensor {
	return s.fixed(1, "scatter_add", x, dim, index, src)[0]
}

// ScatterReduceOptions holds the optional arguments of [Scope.ScatterReduce].
type ScatterReduceOptions struct {
	IncludeSelf *bool // default true
}

// ScatterReduce calls this op:
//
//	scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
func (s *Scope) ScatterReduce(x *Tensor, dim int, index *Tensor, src *Tensor, reduce string, opts ...ScatterReduceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "scatter_reduce.two", x, dim, index, src, reduce, orDefault(o.IncludeSelf, true))[0]
}

// SearchsortedScalarOptions holds the optional arguments of [Scope.SearchsortedScalar].
type SearchsortedScalarOptions struct {
	OutInt32 bool
	Right    bool
	Side     string
	Sorter   *Tensor
}

// SearchsortedScalar calls this op:
//
//	searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
func (s *Scope) SearchsortedScalar(sortedSequence *Tensor, x Scalar, opts ...SearchsortedScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "searchsorted.Scalar", sortedSequence, x, o.OutInt32, o.Right, orDefault(o.Side, nil), orDefault(o.Sorter, nil))[0]
}

// SearchsortedOptions holds the optional arguments of [Scope.Searchsorted].
type SearchsortedOptions struct {
	OutInt32 bool
	Right    bool
	Side     string
	Sorter   *Tensor
}

// Searchsorted calls this op:
//
//	searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
func (s *Scope) Searchsorted(sortedSequence *Tensor, x *Tensor, opts ...SearchsortedOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "searchsorted.Tensor", sortedSequence, x, o.OutInt32, o.Right, orDefault(o.Side, nil), orDefault(o.Sorter, nil))[0]
}

// SegmentReduceOptions holds the optional arguments of [Scope.SegmentReduce].
type SegmentReduceOptions struct {
	Lengths *Tensor
	Indices *Tensor
	Offsets *Tensor
	Axis    int
	Unsafe  bool
	Initial Scalar
}

// SegmentReduce calls this op:
//
//	segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
func (s *Scope) SegmentReduce(data *Tensor, reduce string, opts ...SegmentReduceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "segment_reduce", data, reduce, orDefault(o.Lengths, nil), orDefault(o.Indices, nil), orDefault(o.Offsets, nil), o.Axis, o.Unsafe, orDefault(o.Initial, nil))[0]
}

// Select calls this op:
//
//	select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
func (s *Scope) Select(x *Tensor, dim int, index int) *Tensor {
	return s.fixed(1, "select.int", x, dim, index)[0]
}

// Sgn calls this op:
//
//	sgn(Tensor self) -> Tensor
func (s *Scope) Sgn(x *Tensor) *Tensor {
	return s.fixed(1, "sgn", x)[0]
}

// Sigmoid calls this op:
//
//	sigmoid(Tensor self) -> Tensor
func (s *Scope) Sigmoid(x *Tensor) *Tensor {
	return s.fixed(1, "sigmoid", x)[0]
}

// Sign calls this op:
//
//	sign(Tensor self) -> Tensor
func (s *Scope) Sign(x *Tensor) *Tensor {
	return s.fixed(1, "sign", x)[0]
}

// Signbit calls this op:
//
//	signbit(Tensor self) -> Tensor
func (s *Scope) Signbit(x *Tensor) *Tensor {
	return s.fixed(1, "signbit", x)[0]
}

// Silu calls this op:
//
//	silu(Tensor self) -> Tensor
func (s *Scope) Silu(x *Tensor) *Tensor {
	return s.fixed(1, "silu", x)[0]
}

// Sin calls this op:
//
//	sin(Tensor self) -> Tensor
func (s *Scope) Sin(x *Tensor) *Tensor {
	return s.fixed(1, "sin", x)[0]
}

// Sinc calls this op:
//
//	sinc(Tensor self) -> Tensor
func (s *Scope) Sinc(x *Tensor) *Tensor {
	return s.fixed(1, "sinc", x)[0]
}

// Sinh calls this op:
//
//	sinh(Tensor self) -> Tensor
func (s *Scope) Sinh(x *Tensor) *Tensor {
	return s.fixed(1, "sinh", x)[0]
}

// SliceOptions holds the optional arguments of [Scope.Slice].
type SliceOptions struct {
	Dim   int
	Start *int
	End   *int
	Step  *int // default 1
}

// Slice calls this op:
//
//	slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
func (s *Scope) Slice(x *Tensor, opts ...SliceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "slice.Tensor", x, o.Dim, orDefault(o.Start, nil), orDefault(o.End, nil), orDefault(o.Step, 1))[0]
}

// SmoothL1LossOptions holds the optional arguments of [Scope.SmoothL1Loss].
type SmoothL1LossOptions struct {
	Reduction *int     // default 1
	Beta      *float64 // default 1.0
}

// SmoothL1Loss calls this op:
//
//	smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
func (s *Scope) SmoothL1Loss(x *Tensor, target *Tensor, opts ...SmoothL1LossOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "smooth_l1_loss", x, target, orDefault(o.Reduction, 1), orDefault(o.Beta, 1.0))[0]
}

// SoftmaxOptions holds the optional arguments of [Scope.Softmax].
type SoftmaxOptions struct {
	DType DType
}

// Softmax calls this op:
//
//	softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
func (s *Scope) Softmax(x *Tensor, dim int, opts ...SoftmaxOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "softmax.int", x, dim, orDefault(o.DType, nil))[0]
}

// SoftplusOptions holds the optional arguments of [Scope.Softplus].
type SoftplusOptions struct {
	Beta      Scalar // default 1
	Threshold Scalar // default 20
}

// Softplus calls this op:
//
//	softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
func (s *Scope) Softplus(x *Tensor, opts ...SoftplusOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "softplus", x, orDefault(o.Beta, 1), orDefault(o.Threshold, 20))[0]
}

// SoftshrinkOptions holds the optional arguments of [Scope.Softshrink].
type SoftshrinkOptions struct {
	Lambd Scalar // default 0.5
}

// Softshrink calls this op:
//
//	softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
func (s *Scope) Softshrink(x *Tensor, opts ...SoftshrinkOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "softshrink", x, orDefault(o.Lambd, 0.5))[0]
}

// SortOptions holds the optional arguments of [Scope.Sort].
type SortOptions struct {
	Dim        *int // default -1
	Descending bool
}

// Sort calls this op:
//
//	sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
func (s *Scope) Sort(x *Tensor, opts ...SortOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "sort", x, orDefault(o.Dim, -1), o.Descending)
	return r[0], r[1]
}

// SortStableOptions holds the optional arguments of [Scope.SortStable].
type SortStableOptions struct {
	Dim        *int // default -1
	Descending bool
}

// SortStable calls this op:
//
//	sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
func (s *Scope) SortStable(x *Tensor, stable *bool, opts ...SortStableOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "sort.stable", x, orDefault(stable, nil), orDefault(o.Dim, -1), o.Descending)
	return r[0], r[1]
}

// SpecialAiryAi calls this op:
//
//	special_airy_ai(Tensor x) -> Tensor
func (s *Scope) SpecialAiryAi(x *Tensor) *Tensor {
	return s.fixed(1, "special_airy_ai", x)[0]
}

// SpecialBesselJ0 calls this op:
//
//	special_bessel_j0(Tensor self) -> Tensor
func (s *Scope) SpecialBesselJ0(x *Tensor) *Tensor {
	return s.fixed(1, "special_bessel_j0", x)[0]
}

// SpecialBesselJ1 calls this op:
//
//	special_bessel_j1(Tensor self) -> Tensor
func (s *Scope) SpecialBesselJ1(x *Tensor) *Tensor {
	return s.fixed(1, "special_bessel_j1", x)[0]
}

// SpecialBesselY0 calls this op:
//
//	special_bessel_y0(Tensor self) -> Tensor
func (s *Scope) SpecialBesselY0(x *Tensor) *Tensor {
	return s.fixed(1, "special_bessel_y0", x)[0]
}

// SpecialBesselY1 calls this op:
//
//	special_bessel_y1(Tensor self) -> Tensor
func (s *Scope) SpecialBesselY1(x *Tensor) *Tensor {
	return s.fixed(1, "special_bessel_y1", x)[0]
}

// SpecialChebyshevPolynomialT calls this op:
//
//	special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialChebyshevPolynomialT(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_chebyshev_polynomial_t", x, n)[0]
}

// SpecialChebyshevPolynomialU calls this op:
//
//	special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialChebyshevPolynomialU(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_chebyshev_polynomial_u", x, n)[0]
}

// SpecialChebyshevPolynomialV calls this op:
//
//	special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialChebyshevPolynomialV(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_chebyshev_polynomial_v", x, n)[0]
}

// SpecialChebyshevPolynomialW calls this op:
//
//	special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialChebyshevPolynomialW(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_chebyshev_polynomial_w", x, n)[0]
}

// SpecialEntr calls this op:
//
//	special_entr(Tensor self) -> Tensor
func (s *Scope) SpecialEntr(x *Tensor) *Tensor {
	return s.fixed(1, "special_entr", x)[0]
}

// SpecialErfcx calls this op:
//
//	special_erfcx(Tensor self) -> Tensor
func (s *Scope) SpecialErfcx(x *Tensor) *Tensor {
	return s.fixed(1, "special_erfcx", x)[0]
}

// SpecialHermitePolynomialH calls this op:
//
//	special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialHermitePolynomialH(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_hermite_polynomial_h", x, n)[0]
}

// SpecialHermitePolynomialHe calls this op:
//
//	special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialHermitePolynomialHe(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_hermite_polynomial_he", x, n)[0]
}

// SpecialI0e calls this op:
//
//	special_i0e(Tensor self) -> Tensor
func (s *Scope) SpecialI0e(x *Tensor) *Tensor {
	return s.fixed(1, "special_i0e", x)[0]
}

// SpecialI1 calls this op:
//
//	special_i1(Tensor self) -> Tensor
func (s *Scope) SpecialI1(x *Tensor) *Tensor {
	return s.fixed(1, "special_i1", x)[0]
}

// SpecialI1e calls this op:
//
//	special_i1e(Tensor self) -> Tensor
func (s *Scope) SpecialI1e(x *Tensor) *Tensor {
	return s.fixed(1, "special_i1e", x)[0]
}

// SpecialLaguerrePolynomialL calls this op:
//
//	special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialLaguerrePolynomialL(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_laguerre_polynomial_l", x, n)[0]
}

// SpecialLegendrePolynomialP calls this op:
//
//	special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialLegendrePolynomialP(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_legendre_polynomial_p", x, n)[0]
}

// SpecialLogNdtr calls this op:
//
//	special_log_ndtr(Tensor self) -> Tensor
func (s *Scope) SpecialLogNdtr(x *Tensor) *Tensor {
	return s.fixed(1, "special_log_ndtr", x)[0]
}

// SpecialModifiedBesselI0 calls this op:
//
//	special_modified_bessel_i0(Tensor self) -> Tensor
func (s *Scope) SpecialModifiedBesselI0(x *Tensor) *Tensor {
	return s.fixed(1, "special_modified_bessel_i0", x)[0]
}

// SpecialModifiedBesselI1 calls this op:
//
//	special_modified_bessel_i1(Tensor self) -> Tensor
func (s *Scope) SpecialModifiedBesselI1(x *Tensor) *Tensor {
	return s.fixed(1, "special_modified_bessel_i1", x)[0]
}

// SpecialModifiedBesselK0 calls this op:
//
//	special_modified_bessel_k0(Tensor self) -> Tensor
func (s *Scope) SpecialModifiedBesselK0(x *Tensor) *Tensor {
	return s.fixed(1, "special_modified_bessel_k0", x)[0]
}

// SpecialModifiedBesselK1 calls this op:
//
//	special_modified_bessel_k1(Tensor self) -> Tensor
func (s *Scope) SpecialModifiedBesselK1(x *Tensor) *Tensor {
	return s.fixed(1, "special_modified_bessel_k1", x)[0]
}

// SpecialNdtri calls this op:
//
//	special_ndtri(Tensor self) -> Tensor
func (s *Scope) SpecialNdtri(x *Tensor) *Tensor {
	return s.fixed(1, "special_ndtri", x)[0]
}

// SpecialScaledModifiedBesselK0 calls this op:
//
//	special_scaled_modified_bessel_k0(Tensor x) -> Tensor
func (s *Scope) SpecialScaledModifiedBesselK0(x *Tensor) *Tensor {
	return s.fixed(1, "special_scaled_modified_bessel_k0", x)[0]
}

// SpecialScaledModifiedBesselK1 calls this op:
//
//	special_scaled_modified_bessel_k1(Tensor x) -> Tensor
func (s *Scope) SpecialScaledModifiedBesselK1(x *Tensor) *Tensor {
	return s.fixed(1, "special_scaled_modified_bessel_k1", x)[0]
}

// SpecialShiftedChebyshevPolynomialT calls this op:
//
//	special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialShiftedChebyshevPolynomialT(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_shifted_chebyshev_polynomial_t", x, n)[0]
}

// SpecialShiftedChebyshevPolynomialU calls this op:
//
//	special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialShiftedChebyshevPolynomialU(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_shifted_chebyshev_polynomial_u", x, n)[0]
}

// SpecialShiftedChebyshevPolynomialV calls this op:
//
//	special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialShiftedChebyshevPolynomialV(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_shifted_chebyshev_polynomial_v", x, n)[0]
}

// SpecialShiftedChebyshevPolynomialW calls this op:
//
//	special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
func (s *Scope) SpecialShiftedChebyshevPolynomialW(x *Tensor, n *Tensor) *Tensor {
	return s.fixed(1, "special_shifted_chebyshev_polynomial_w", x, n)[0]
}

// SpecialSphericalBesselJ0 calls this op:
//
//	special_spherical_bessel_j0(Tensor x) -> Tensor
func (s *Scope) SpecialSphericalBesselJ0(x *Tensor) *Tensor {
	return s.fixed(1, "special_spherical_bessel_j0", x)[0]
}

// SpecialXlog1py calls this op:
//
//	special_xlog1py(Tensor self, Tensor other) -> Tensor
func (s *Scope) SpecialXlog1py(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "special_xlog1py", x, other)[0]
}

// SpecialZeta calls this op:
//
//	special_zeta(Tensor self, Tensor other) -> Tensor
func (s *Scope) SpecialZeta(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "special_zeta", x, other)[0]
}

// SplitOptions holds the optional arguments of [Scope.Split].
type SplitOptions struct {
	Dim int
}

// Split calls this op:
//
//	split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
func (s *Scope) Split(x *Tensor, splitSize int, opts ...SplitOptions) []*Tensor {
	o := only(s, opts)
	return s.Call("split.Tensor", x, splitSize, o.Dim)
}

// SplitWithSizesOptions holds the optional arguments of [Scope.SplitWithSizes].
type SplitWithSizesOptions struct {
	Dim int
}

// SplitWithSizes calls this op:
//
//	split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
func (s *Scope) SplitWithSizes(x *Tensor, splitSizes []int, opts ...SplitWithSizesOptions) []*Tensor {
	o := only(s, opts)
	return s.Call("split_with_sizes", x, splitSizes, o.Dim)
}

// Sqrt calls this op:
//
//	sqrt(Tensor self) -> Tensor
func (s *Scope) Sqrt(x *Tensor) *Tensor {
	return s.fixed(1, "sqrt", x)[0]
}

// Squeeze calls this op:
//
//	squeeze(Tensor(a) self) -> Tensor(a)
func (s *Scope) Squeeze(x *Tensor) *Tensor {
	return s.fixed(1, "squeeze", x)[0]
}

// SqueezeDim calls this op:
//
//	squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
func (s *Scope) SqueezeDim(x *Tensor, dim int) *Tensor {
	return s.fixed(1, "squeeze.dim", x, dim)[0]
}

// SqueezeDims calls this op:
//
//	squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
func (s *Scope) SqueezeDims(x *Tensor, dim []int) *Tensor {
	return s.fixed(1, "squeeze.dims", x, dim)[0]
}

// StackOptions holds the optional arguments of [Scope.Stack].
type StackOptions struct {
	Dim int
}

// Stack calls this op:
//
//	stack(Tensor[] tensors, int dim=0) -> Tensor
func (s *Scope) Stack(tensors []*Tensor, opts ...StackOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "stack", tensors, o.Dim)[0]
}

// StdOptions holds the optional arguments of [Scope.Std].
type StdOptions struct {
	Dim        []int
	Correction Scalar
	Keepdim    bool
}

// Std calls this op:
//
//	std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
func (s *Scope) Std(x *Tensor, opts ...StdOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "std.correction", x, orDefault(o.Dim, nil), orDefault(o.Correction, nil), o.Keepdim)[0]
}

// StdMeanOptions holds the optional arguments of [Scope.StdMean].
type StdMeanOptions struct {
	Dim        []int
	Correction Scalar
	Keepdim    bool
}

// StdMean calls this op:
//
//	std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
func (s *Scope) StdMean(x *Tensor, opts ...StdMeanOptions) (*Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "std_mean.correction", x, orDefault(o.Dim, nil), orDefault(o.Correction, nil), o.Keepdim)
	return r[0], r[1]
}

// SubScalarOptions holds the optional arguments of [Scope.SubScalar].
type SubScalarOptions struct {
	Alpha Scalar // default 1
}

// SubScalar calls this op:
//
//	sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
func (s *Scope) SubScalar(x *Tensor, other Scalar, opts ...SubScalarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "sub.Scalar", x, other, orDefault(o.Alpha, 1))[0]
}

// SubOptions holds the optional arguments of [Scope.Sub].
type SubOptions struct {
	Alpha Scalar // default 1
}

// Sub calls this op:
//
//	sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
func (s *Scope) Sub(x *Tensor, other *Tensor, opts ...SubOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "sub.Tensor", x, other, orDefault(o.Alpha, 1))[0]
}

// SumOptions holds the optional arguments of [Scope.Sum].
type SumOptions struct {
	DType DType
}

// Sum calls this op:
//
//	sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) Sum(x *Tensor, opts ...SumOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "sum", x, orDefault(o.DType, nil))[0]
}

// SumDimOptions holds the optional arguments of [Scope.SumDim].
type SumDimOptions struct {
	Keepdim bool
	DType   DType
}

// SumDim calls this op:
//
//	sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func (s *Scope) SumDim(x *Tensor, dim []int, opts ...SumDimOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "sum.dim_IntList", x, orDefault(dim, nil), o.Keepdim, orDefault(o.DType, nil))[0]
}

// T calls this op:
//
//	t(Tensor(a) self) -> Tensor(a)
func (s *Scope) T(x *Tensor) *Tensor {
	return s.fixed(1, "t", x)[0]
}

// Take calls this op:
//
//	take(Tensor self, Tensor index) -> Tensor
func (s *Scope) Take(x *Tensor, index *Tensor) *Tensor {
	return s.fixed(1, "take", x, index)[0]
}

// Tan calls this op:
//
//	tan(Tensor self) -> Tensor
func (s *Scope) Tan(x *Tensor) *Tensor {
	return s.fixed(1, "tan", x)[0]
}

// Tanh calls this op:
//
//	tanh(Tensor self) -> Tensor
func (s *Scope) Tanh(x *Tensor) *Tensor {
	return s.fixed(1, "tanh", x)[0]
}

// Threshold calls this op:
//
//	threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
func (s *Scope) Threshold(x *Tensor, threshold Scalar, value Scalar) *Tensor {
	return s.fixed(1, "threshold", x, threshold, value)[0]
}

// ToOptions holds the optional arguments of [Scope.To].
type ToOptions struct {
	Copy bool
}

// To calls this op:
//
//	to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
func (s *Scope) To(x *Tensor, dtype DType, opts ...ToOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "to.dtype", x, dtype, false, o.Copy)[0]
}

// TopkOptions holds the optional arguments of [Scope.Topk].
type TopkOptions struct {
	Dim     *int  // default -1
	Largest *bool // default true
	Sorted  *bool // default true
}

// Topk calls this op:
//
//	topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
func (s *Scope) Topk(x *Tensor, k int, opts ...TopkOptions) (values, indices *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "topk", x, k, orDefault(o.Dim, -1), orDefault(o.Largest, true), orDefault(o.Sorted, true))
	return r[0], r[1]
}

// Trace calls this op:
//
//	trace(Tensor self) -> Tensor
func (s *Scope) Trace(x *Tensor) *Tensor {
	return s.fixed(1, "trace", x)[0]
}

// Transpose calls this op:
//
//	transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
func (s *Scope) Transpose(x *Tensor, dim0 int, dim1 int) *Tensor {
	return s.fixed(1, "transpose.int", x, dim0, dim1)[0]
}

// TriangularSolveOptions holds the optional arguments of [Scope.TriangularSolve].
type TriangularSolveOptions struct {
	Upper         *bool // default true
	Transpose     bool
	Unitriangular bool
}

// TriangularSolve calls this op:
//
//	triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
func (s *Scope) TriangularSolve(x *Tensor, a *Tensor, opts ...TriangularSolveOptions) (solution, clonedCoefficient *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "triangular_solve", x, a, orDefault(o.Upper, true), o.Transpose, o.Unitriangular)
	return r[0], r[1]
}

// TrilOptions holds the optional arguments of [Scope.Tril].
type TrilOptions struct {
	Diagonal int
}

// Tril calls this op:
//
//	tril(Tensor self, SymInt diagonal=0) -> Tensor
func (s *Scope) Tril(x *Tensor, opts ...TrilOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "tril", x, o.Diagonal)[0]
}

// TrilIndicesOptions holds the optional arguments of [Scope.TrilIndices].
type TrilIndicesOptions struct {
	Offset int
	DType  DType // default Int64
}

// TrilIndices calls this op:
//
//	tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) TrilIndices(row int, col int, opts ...TrilIndicesOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "tril_indices", row, col, o.Offset, orDefault(o.DType, Int64))[0]
}

// TriuOptions holds the optional arguments of [Scope.Triu].
type TriuOptions struct {
	Diagonal int
}

// Triu calls this op:
//
//	triu(Tensor self, SymInt diagonal=0) -> Tensor
func (s *Scope) Triu(x *Tensor, opts ...TriuOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "triu", x, o.Diagonal)[0]
}

// TriuIndicesOptions holds the optional arguments of [Scope.TriuIndices].
type TriuIndicesOptions struct {
	Offset int
	DType  DType // default Int64
}

// TriuIndices calls this op:
//
//	triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) TriuIndices(row int, col int, opts ...TriuIndicesOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "triu_indices", row, col, o.Offset, orDefault(o.DType, Int64))[0]
}

// Trunc calls this op:
//
//	trunc(Tensor self) -> Tensor
func (s *Scope) Trunc(x *Tensor) *Tensor {
	return s.fixed(1, "trunc", x)[0]
}

// UnbindOptions holds the optional arguments of [Scope.Unbind].
type UnbindOptions struct {
	Dim int
}

// Unbind calls this op:
//
//	unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
func (s *Scope) Unbind(x *Tensor, opts ...UnbindOptions) []*Tensor {
	o := only(s, opts)
	return s.Call("unbind.int", x, o.Dim)
}

// Unflatten calls this op:
//
//	unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
func (s *Scope) Unflatten(x *Tensor, dim int, sizes []int) *Tensor {
	return s.fixed(1, "unflatten.int", x, dim, sizes)[0]
}

// Unfold calls this op:
//
//	unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
func (s *Scope) Unfold(x *Tensor, dimension int, size int, step int) *Tensor {
	return s.fixed(1, "unfold", x, dimension, size, step)[0]
}

// UniformInPlaceOptions holds the optional arguments of [Scope.UniformInPlace].
type UniformInPlaceOptions struct {
	From      float64
	To        *float64 // default 1.0
	Generator *Generator
}

// UniformInPlace calls this op:
//
//	uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
func (s *Scope) UniformInPlace(x *Tensor, opts ...UniformInPlaceOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "uniform_", x, o.From, orDefault(o.To, 1.0), orDefault(o.Generator, nil))[0]
}

// UniqueConsecutiveOptions holds the optional arguments of [Scope.UniqueConsecutive].
type UniqueConsecutiveOptions struct {
	ReturnInverse bool
	ReturnCounts  bool
	Dim           *int
}

// UniqueConsecutive calls this op:
//
//	unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)
func (s *Scope) UniqueConsecutive(x *Tensor, opts ...UniqueConsecutiveOptions) (*Tensor, *Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "unique_consecutive", x, o.ReturnInverse, o.ReturnCounts, orDefault(o.Dim, nil))
	return r[0], r[1], r[2]
}

// UniqueDimOptions holds the optional arguments of [Scope.UniqueDim].
type UniqueDimOptions struct {
	Sorted        *bool // default true
	ReturnInverse bool
	ReturnCounts  bool
}

// UniqueDim calls this op:
//
//	unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
func (s *Scope) UniqueDim(x *Tensor, dim int, opts ...UniqueDimOptions) (*Tensor, *Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "unique_dim", x, dim, orDefault(o.Sorted, true), o.ReturnInverse, o.ReturnCounts)
	return r[0], r[1], r[2]
}

// UniqueDimConsecutiveOptions holds the optional arguments of [Scope.UniqueDimConsecutive].
type UniqueDimConsecutiveOptions struct {
	ReturnInverse bool
	ReturnCounts  bool
}

// UniqueDimConsecutive calls this op:
//
//	unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
func (s *Scope) UniqueDimConsecutive(x *Tensor, dim int, opts ...UniqueDimConsecutiveOptions) (*Tensor, *Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(3, "unique_dim_consecutive", x, dim, o.ReturnInverse, o.ReturnCounts)
	return r[0], r[1], r[2]
}

// Unsqueeze calls this op:
//
//	unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
func (s *Scope) Unsqueeze(x *Tensor, dim int) *Tensor {
	return s.fixed(1, "unsqueeze", x, dim)[0]
}

// UpsampleBicubic2dOptions holds the optional arguments of [Scope.UpsampleBicubic2d].
type UpsampleBicubic2dOptions struct {
	ScalesH *float64
	ScalesW *float64
}

// UpsampleBicubic2d calls this op:
//
//	upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
func (s *Scope) UpsampleBicubic2d(x *Tensor, outputSize []int, alignCorners bool, opts ...UpsampleBicubic2dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_bicubic2d", x, outputSize, alignCorners, orDefault(o.ScalesH, nil), orDefault(o.ScalesW, nil))[0]
}

// UpsampleBilinear2dOptions holds the optional arguments of [Scope.UpsampleBilinear2d].
type UpsampleBilinear2dOptions struct {
	ScalesH *float64
	ScalesW *float64
}

// UpsampleBilinear2d calls this op:
//
//	upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
func (s *Scope) UpsampleBilinear2d(x *Tensor, outputSize []int, alignCorners bool, opts ...UpsampleBilinear2dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_bilinear2d", x, outputSize, alignCorners, orDefault(o.ScalesH, nil), orDefault(o.ScalesW, nil))[0]
}

// UpsampleLinear1dOptions holds the optional arguments of [Scope.UpsampleLinear1d].
type UpsampleLinear1dOptions struct {
	Scales *float64
}

// UpsampleLinear1d calls this op:
//
//	upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) -> Tensor
func (s *Scope) UpsampleLinear1d(x *Tensor, outputSize []int, alignCorners bool, opts ...UpsampleLinear1dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_linear1d", x, outputSize, alignCorners, orDefault(o.Scales, nil))[0]
}

// UpsampleNearest1dOptions holds the optional arguments of [Scope.UpsampleNearest1d].
type UpsampleNearest1dOptions struct {
	Scales *float64
}

// UpsampleNearest1d calls this op:
//
//	upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
func (s *Scope) UpsampleNearest1d(x *Tensor, outputSize []int, opts ...UpsampleNearest1dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_nearest1d", x, outputSize, orDefault(o.Scales, nil))[0]
}

// UpsampleNearest2dOptions holds the optional arguments of [Scope.UpsampleNearest2d].
type UpsampleNearest2dOptions struct {
	ScalesH *float64
	ScalesW *float64
}

// UpsampleNearest2d calls this op:
//
//	upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
func (s *Scope) UpsampleNearest2d(x *Tensor, outputSize []int, opts ...UpsampleNearest2dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_nearest2d", x, outputSize, orDefault(o.ScalesH, nil), orDefault(o.ScalesW, nil))[0]
}

// UpsampleNearest3dOptions holds the optional arguments of [Scope.UpsampleNearest3d].
type UpsampleNearest3dOptions struct {
	ScalesD *float64
	ScalesH *float64
	ScalesW *float64
}

// UpsampleNearest3d calls this op:
//
//	upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
func (s *Scope) UpsampleNearest3d(x *Tensor, outputSize []int, opts ...UpsampleNearest3dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_nearest3d", x, outputSize, orDefault(o.ScalesD, nil), orDefault(o.ScalesH, nil), orDefault(o.ScalesW, nil))[0]
}

// UpsampleTrilinear3dOptions holds the optional arguments of [Scope.UpsampleTrilinear3d].
type UpsampleTrilinear3dOptions struct {
	ScalesD *float64
	ScalesH *float64
	ScalesW *float64
}

// UpsampleTrilinear3d calls this op:
//
//	upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
func (s *Scope) UpsampleTrilinear3d(x *Tensor, outputSize []int, alignCorners bool, opts ...UpsampleTrilinear3dOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "upsample_trilinear3d", x, outputSize, alignCorners, orDefault(o.ScalesD, nil), orDefault(o.ScalesH, nil), orDefault(o.ScalesW, nil))[0]
}

// VarOptions holds the optional arguments of [Scope.Var].
type VarOptions struct {
	Dim        []int
	Correction Scalar
	Keepdim    bool
}

// Var calls this op:
//
//	var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
func (s *Scope) Var(x *Tensor, opts ...VarOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "var.correction", x, orDefault(o.Dim, nil), orDefault(o.Correction, nil), o.Keepdim)[0]
}

// VarMeanOptions holds the optional arguments of [Scope.VarMean].
type VarMeanOptions struct {
	Dim        []int
	Correction Scalar
	Keepdim    bool
}

// VarMean calls this op:
//
//	var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
func (s *Scope) VarMean(x *Tensor, opts ...VarMeanOptions) (*Tensor, *Tensor) {
	o := only(s, opts)
	r := s.fixed(2, "var_mean.correction", x, orDefault(o.Dim, nil), orDefault(o.Correction, nil), o.Keepdim)
	return r[0], r[1]
}

// Vdot calls this op:
//
//	vdot(Tensor self, Tensor other) -> Tensor
func (s *Scope) Vdot(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "vdot", x, other)[0]
}

// View calls this op:
//
//	view(Tensor(a) self, SymInt[] size) -> Tensor(a)
func (s *Scope) View(x *Tensor, size []int) *Tensor {
	return s.fixed(1, "view", x, size)[0]
}

// ViewDType calls this op:
//
//	view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
func (s *Scope) ViewDType(x *Tensor, dtype DType) *Tensor {
	return s.fixed(1, "view.dtype", x, dtype)[0]
}

// ViewAsComplex calls this op:
//
//	view_as_complex(Tensor(a) self) -> Tensor(a)
func (s *Scope) ViewAsComplex(x *Tensor) *Tensor {
	return s.fixed(1, "view_as_complex", x)[0]
}

// ViewAsReal calls this op:
//
//	view_as_real(Tensor(a) self) -> Tensor(a)
func (s *Scope) ViewAsReal(x *Tensor) *Tensor {
	return s.fixed(1, "view_as_real", x)[0]
}

// WhereScalar calls this op:
//
//	where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
func (s *Scope) WhereScalar(condition *Tensor, x Scalar, other Scalar) *Tensor {
	return s.fixed(1, "where.Scalar", condition, x, other)[0]
}

// WhereScalarOther calls this op:
//
//	where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
func (s *Scope) WhereScalarOther(condition *Tensor, x *Tensor, other Scalar) *Tensor {
	return s.fixed(1, "where.ScalarOther", condition, x, other)[0]
}

// WhereScalarSelf calls this op:
//
//	where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
func (s *Scope) WhereScalarSelf(condition *Tensor, x Scalar, other *Tensor) *Tensor {
	return s.fixed(1, "where.ScalarSelf", condition, x, other)[0]
}

// Where calls this op:
//
//	where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
func (s *Scope) Where(condition *Tensor, x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "where.self", condition, x, other)[0]
}

// Xlogy calls this op:
//
//	xlogy.Tensor(Tensor self, Tensor other) -> Tensor
func (s *Scope) Xlogy(x *Tensor, other *Tensor) *Tensor {
	return s.fixed(1, "xlogy.Tensor", x, other)[0]
}

// ZerosOptions holds the optional arguments of [Scope.Zeros].
type ZerosOptions struct {
	DType DType
}

// Zeros calls this op:
//
//	zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func (s *Scope) Zeros(size []int, opts ...ZerosOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "zeros", size, orDefault(o.DType, nil))[0]
}

// ZerosLikeOptions holds the optional arguments of [Scope.ZerosLike].
type ZerosLikeOptions struct {
	DType DType
}

// ZerosLike calls this op:
//
//	zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func (s *Scope) ZerosLike(x *Tensor, opts ...ZerosLikeOptions) *Tensor {
	o := only(s, opts)
	return s.fixed(1, "zeros_like", x, orDefault(o.DType, nil))[0]
}
