// Generated from the op table by `make wrappers`. Do not edit.
//
// A function for each entry. Names, parameters and results are PyTorch's. `torchtpu::Op` reaches the other entries.
#pragma once

#include "op.hpp"

namespace torchtpu {

// abs(Tensor self) -> Tensor
inline Tensor abs(const Tensor& self) {
  static const Op op("abs");
  return op.one({self});
}

// acos(Tensor self) -> Tensor
inline Tensor acos(const Tensor& self) {
  static const Op op("acos");
  return op.one({self});
}

// acosh(Tensor self) -> Tensor
inline Tensor acosh(const Tensor& self) {
  static const Op op("acosh");
  return op.one({self});
}

// adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
inline std::array<Tensor, 2> adaptive_max_pool2d(const Tensor& self, List<int64_t> output_size) {
  static const Op op("adaptive_max_pool2d");
  return op.fixed<2>({self, output_size});
}

// adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
inline std::array<Tensor, 2> adaptive_max_pool3d(const Tensor& self, List<int64_t> output_size) {
  static const Op op("adaptive_max_pool3d");
  return op.fixed<2>({self, output_size});
}

// add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
inline Tensor add(const Tensor& self, Scalar other, Scalar alpha = 1) {
  static const Op op("add.Scalar");
  return op.one({self, other, alpha});
}

// add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
inline Tensor add(const Tensor& self, const Tensor& other, Scalar alpha = 1) {
  static const Op op("add.Tensor");
  return op.one({self, other, alpha});
}

// addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, Scalar beta = 1,
                     Scalar alpha = 1) {
  static const Op op("addbmm");
  return op.one({self, batch1, batch2, beta, alpha});
}

// addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
inline Tensor addcdiv(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, Scalar value = 1) {
  static const Op op("addcdiv");
  return op.one({self, tensor1, tensor2, value});
}

// addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
inline Tensor addcmul(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, Scalar value = 1) {
  static const Op op("addcmul");
  return op.one({self, tensor1, tensor2, value});
}

// addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, Scalar beta = 1, Scalar alpha = 1) {
  static const Op op("addmm");
  return op.one({self, mat1, mat2, beta, alpha});
}

// addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, DType out_dtype, Scalar beta = 1,
                    Scalar alpha = 1) {
  static const Op op("addmm.dtype");
  return op.one({self, mat1, mat2, out_dtype, beta, alpha});
}

// addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, Scalar beta = 1, Scalar alpha = 1) {
  static const Op op("addmv");
  return op.one({self, mat, vec, beta, alpha});
}

// addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor addr(const Tensor& self, const Tensor& vec1, const Tensor& vec2, Scalar beta = 1, Scalar alpha = 1) {
  static const Op op("addr");
  return op.one({self, vec1, vec2, beta, alpha});
}

// alias(Tensor(a) self) -> Tensor(a)
inline Tensor alias(const Tensor& self) {
  static const Op op("alias");
  return op.one({self});
}

// all(Tensor self) -> Tensor
inline Tensor all(const Tensor& self) {
  static const Op op("all");
  return op.one({self});
}

// all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
inline Tensor all(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("all.dim");
  return op.one({self, dim, keepdim});
}

// all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
inline Tensor all(const Tensor& self, OptionalList<int64_t> dim, bool keepdim = false) {
  static const Op op("all.dims");
  return op.one({self, dim, keepdim});
}

// amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
inline Tensor amax(const Tensor& self, List<int64_t> dim = {}, bool keepdim = false) {
  static const Op op("amax");
  return op.one({self, dim, keepdim});
}

// amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
inline Tensor amin(const Tensor& self, List<int64_t> dim = {}, bool keepdim = false) {
  static const Op op("amin");
  return op.one({self, dim, keepdim});
}

// aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
inline std::array<Tensor, 2> aminmax(const Tensor& self, std::optional<int64_t> dim = {}, bool keepdim = false) {
  static const Op op("aminmax");
  return op.fixed<2>({self, dim, keepdim});
}

// angle(Tensor self) -> Tensor
inline Tensor angle(const Tensor& self) {
  static const Op op("angle");
  return op.one({self});
}

// any(Tensor self) -> Tensor
inline Tensor any(const Tensor& self) {
  static const Op op("any");
  return op.one({self});
}

// any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
inline Tensor any(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("any.dim");
  return op.one({self, dim, keepdim});
}

// any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
inline Tensor any(const Tensor& self, OptionalList<int64_t> dim, bool keepdim = false) {
  static const Op op("any.dims");
  return op.one({self, dim, keepdim});
}

// arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor arange(Scalar end, std::optional<DType> dtype = {}) {
  static const Op op("arange");
  return op.one({end, dtype});
}

// arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool?
// pin_memory=None) -> Tensor
inline Tensor arange(Scalar start, Scalar end, std::optional<DType> dtype = {}) {
  static const Op op("arange.start");
  return op.one({start, end, dtype});
}

// arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype = {}) {
  static const Op op("arange.start_step");
  return op.one({start, end, step, dtype});
}

// argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
inline Tensor argmax(const Tensor& self, std::optional<int64_t> dim = {}, bool keepdim = false) {
  static const Op op("argmax");
  return op.one({self, dim, keepdim});
}

// argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
inline Tensor argmin(const Tensor& self, std::optional<int64_t> dim = {}, bool keepdim = false) {
  static const Op op("argmin");
  return op.one({self, dim, keepdim});
}

// asin(Tensor self) -> Tensor
inline Tensor asin(const Tensor& self) {
  static const Op op("asin");
  return op.one({self});
}

// asinh(Tensor self) -> Tensor
inline Tensor asinh(const Tensor& self) {
  static const Op op("asinh");
  return op.one({self});
}

// atan(Tensor self) -> Tensor
inline Tensor atan(const Tensor& self) {
  static const Op op("atan");
  return op.one({self});
}

// atan2(Tensor self, Tensor other) -> Tensor
inline Tensor atan2(const Tensor& self, const Tensor& other) {
  static const Op op("atan2");
  return op.one({self, other});
}

// atanh(Tensor self) -> Tensor
inline Tensor atanh(const Tensor& self) {
  static const Op op("atanh");
  return op.one({self});
}

// avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool
// count_include_pad=True, int? divisor_override=None) -> Tensor
inline Tensor avg_pool2d(const Tensor& self, List<int64_t> kernel_size, List<int64_t> stride = {},
                         List<int64_t> padding = {0, 0}, bool ceil_mode = false, bool count_include_pad = true,
                         std::optional<int64_t> divisor_override = {}) {
  static const Op op("avg_pool2d");
  return op.one({self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override});
}

// avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool
// count_include_pad=True, int? divisor_override=None) -> Tensor
inline Tensor avg_pool3d(const Tensor& self, List<int64_t> kernel_size, List<int64_t> stride = {},
                         List<int64_t> padding = {0, 0, 0}, bool ceil_mode = false, bool count_include_pad = true,
                         std::optional<int64_t> divisor_override = {}) {
  static const Op op("avg_pool3d");
  return op.one({self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override});
}

// baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
inline Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, Scalar beta = 1,
                      Scalar alpha = 1) {
  static const Op op("baddbmm");
  return op.one({self, batch1, batch2, beta, alpha});
}

// baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) ->
// Tensor
inline Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, DType out_dtype, Scalar beta = 1,
                      Scalar alpha = 1) {
  static const Op op("baddbmm.dtype");
  return op.one({self, batch1, batch2, out_dtype, beta, alpha});
}

// bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
inline Tensor bernoulli(const Tensor& self, const Generator& generator = {}) {
  static const Op op("bernoulli");
  return op.one({self, generator});
}

// bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, Generator? generator=None) -> Tensor(a!)
inline Tensor bernoulli_(const Tensor& self, const Tensor& p, const Generator& generator = {}) {
  static const Op op("bernoulli_.Tensor");
  return op.one({self, p, generator});
}

// bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)
inline Tensor bernoulli_(const Tensor& self, double p = 0.5, const Generator& generator = {}) {
  static const Op op("bernoulli_.float");
  return op.one({self, p, generator});
}

// binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor
inline Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight = {},
                                   int64_t reduction = 1) {
  static const Op op("binary_cross_entropy");
  return op.one({self, target, weight, reduction});
}

// bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor
inline Tensor bincount(const Tensor& self, const Tensor& weights = {}, int64_t minlength = 0) {
  static const Op op("bincount");
  return op.one({self, weights, minlength});
}

// binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
inline Tensor binomial(const Tensor& count, const Tensor& prob, const Generator& generator = {}) {
  static const Op op("binomial");
  return op.one({count, prob, generator});
}

// bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor bitwise_and(const Tensor& self, Scalar other) {
  static const Op op("bitwise_and.Scalar");
  return op.one({self, other});
}

// bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor bitwise_and(const Tensor& self, const Tensor& other) {
  static const Op op("bitwise_and.Tensor");
  return op.one({self, other});
}

// bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor bitwise_left_shift(const Tensor& self, const Tensor& other) {
  static const Op op("bitwise_left_shift.Tensor");
  return op.one({self, other});
}

// bitwise_not(Tensor self) -> Tensor
inline Tensor bitwise_not(const Tensor& self) {
  static const Op op("bitwise_not");
  return op.one({self});
}

// bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor bitwise_or(const Tensor& self, Scalar other) {
  static const Op op("bitwise_or.Scalar");
  return op.one({self, other});
}

// bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor bitwise_or(const Tensor& self, const Tensor& other) {
  static const Op op("bitwise_or.Tensor");
  return op.one({self, other});
}

// bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor bitwise_right_shift(const Tensor& self, const Tensor& other) {
  static const Op op("bitwise_right_shift.Tensor");
  return op.one({self, other});
}

// bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor bitwise_xor(const Tensor& self, Scalar other) {
  static const Op op("bitwise_xor.Scalar");
  return op.one({self, other});
}

// bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor bitwise_xor(const Tensor& self, const Tensor& other) {
  static const Op op("bitwise_xor.Tensor");
  return op.one({self, other});
}

// bmm(Tensor self, Tensor mat2) -> Tensor
inline Tensor bmm(const Tensor& self, const Tensor& mat2) {
  static const Op op("bmm");
  return op.one({self, mat2});
}

// bmm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
inline Tensor bmm(const Tensor& self, const Tensor& mat2, DType out_dtype) {
  static const Op op("bmm.dtype");
  return op.one({self, mat2, out_dtype});
}

// bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
inline Tensor bucketize(Scalar self, const Tensor& boundaries, bool out_int32 = false, bool right = false) {
  static const Op op("bucketize.Scalar");
  return op.one({self, boundaries, out_int32, right});
}

// bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
inline Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32 = false, bool right = false) {
  static const Op op("bucketize.Tensor");
  return op.one({self, boundaries, out_int32, right});
}

// cat(Tensor[] tensors, int dim=0) -> Tensor
inline Tensor cat(List<Tensor> tensors, int64_t dim = 0) {
  static const Op op("cat");
  return op.one({tensors, dim});
}

// cauchy_(Tensor(a!) self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor(a!)
inline Tensor cauchy_(const Tensor& self, double median = 0.0, double sigma = 1.0, const Generator& generator = {}) {
  static const Op op("cauchy_");
  return op.one({self, median, sigma, generator});
}

// ceil(Tensor self) -> Tensor
inline Tensor ceil(const Tensor& self) {
  static const Op op("ceil");
  return op.one({self});
}

// channel_shuffle(Tensor self, SymInt groups) -> Tensor
inline Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  static const Op op("channel_shuffle");
  return op.one({self, groups});
}

// cholesky_inverse(Tensor self, bool upper=False) -> Tensor
inline Tensor cholesky_inverse(const Tensor& self, bool upper = false) {
  static const Op op("cholesky_inverse");
  return op.one({self, upper});
}

// cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
inline Tensor cholesky_solve(const Tensor& self, const Tensor& input2, bool upper = false) {
  static const Op op("cholesky_solve");
  return op.one({self, input2, upper});
}

// chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
inline std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim = 0) {
  static const Op op("chunk");
  return op({self, chunks, dim});
}

// clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
inline Tensor clamp(const Tensor& self, std::optional<Scalar> min = {}, std::optional<Scalar> max = {}) {
  static const Op op("clamp");
  return op.one({self, min, max});
}

// clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
inline Tensor clamp(const Tensor& self, const Tensor& min, const Tensor& max = {}) {
  static const Op op("clamp.Tensor");
  return op.one({self, min, max});
}

// clamp_max(Tensor self, Scalar max) -> Tensor
inline Tensor clamp_max(const Tensor& self, Scalar max) {
  static const Op op("clamp_max");
  return op.one({self, max});
}

// clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
inline Tensor clamp_max(const Tensor& self, const Tensor& max) {
  static const Op op("clamp_max.Tensor");
  return op.one({self, max});
}

// clamp_min(Tensor self, Scalar min) -> Tensor
inline Tensor clamp_min(const Tensor& self, Scalar min) {
  static const Op op("clamp_min");
  return op.one({self, min});
}

// clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
inline Tensor clamp_min(const Tensor& self, const Tensor& min) {
  static const Op op("clamp_min.Tensor");
  return op.one({self, min});
}

// clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
inline Tensor clone(const Tensor& self) {
  static const Op op("clone");
  return op.one({self});
}

// col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) ->
// Tensor
inline Tensor col2im(const Tensor& self, List<int64_t> output_size, List<int64_t> kernel_size, List<int64_t> dilation,
                     List<int64_t> padding, List<int64_t> stride) {
  static const Op op("col2im");
  return op.one({self, output_size, kernel_size, dilation, padding, stride});
}

// complex(Tensor real, Tensor imag) -> Tensor
inline Tensor complex(const Tensor& real, const Tensor& imag) {
  static const Op op("complex");
  return op.one({real, imag});
}

// conj_physical(Tensor self) -> Tensor
inline Tensor conj_physical(const Tensor& self) {
  static const Op op("conj_physical");
  return op.one({self});
}

// constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
inline Tensor constant_pad_nd(const Tensor& self, List<int64_t> pad, Scalar value = 0) {
  static const Op op("constant_pad_nd");
  return op.one({self, pad, value});
}

// convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool
// transposed, SymInt[] output_padding, SymInt groups) -> Tensor
inline Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias, List<int64_t> stride,
                          List<int64_t> padding, List<int64_t> dilation, bool transposed, List<int64_t> output_padding,
                          int64_t groups) {
  static const Op op("convolution");
  return op.one({input, weight, bias, stride, padding, dilation, transposed, output_padding, groups});
}

// copysign.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor copysign(const Tensor& self, Scalar other) {
  static const Op op("copysign.Scalar");
  return op.one({self, other});
}

// copysign.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor copysign(const Tensor& self, const Tensor& other) {
  static const Op op("copysign.Tensor");
  return op.one({self, other});
}

// cos(Tensor self) -> Tensor
inline Tensor cos(const Tensor& self) {
  static const Op op("cos");
  return op.one({self});
}

// cosh(Tensor self) -> Tensor
inline Tensor cosh(const Tensor& self) {
  static const Op op("cosh");
  return op.one({self});
}

// count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor
inline Tensor count_nonzero(const Tensor& self, List<int64_t> dim) {
  static const Op op("count_nonzero.dim_IntList");
  return op.one({self, dim});
}

// cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> cummax(const Tensor& self, int64_t dim) {
  static const Op op("cummax");
  return op.fixed<2>({self, dim});
}

// cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> cummin(const Tensor& self, int64_t dim) {
  static const Op op("cummin");
  return op.fixed<2>({self, dim});
}

// cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
inline Tensor cumprod(const Tensor& self, int64_t dim, std::optional<DType> dtype = {}) {
  static const Op op("cumprod");
  return op.one({self, dim, dtype});
}

// cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
inline Tensor cumsum(const Tensor& self, int64_t dim, std::optional<DType> dtype = {}) {
  static const Op op("cumsum");
  return op.one({self, dim, dtype});
}

// diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
inline Tensor diagonal(const Tensor& self, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) {
  static const Op op("diagonal");
  return op.one({self, offset, dim1, dim2});
}

// digamma(Tensor self) -> Tensor
inline Tensor digamma(const Tensor& self) {
  static const Op op("digamma");
  return op.one({self});
}

// div.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor div(const Tensor& self, Scalar other) {
  static const Op op("div.Scalar");
  return op.one({self, other});
}

// div.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor div(const Tensor& self, const Tensor& other) {
  static const Op op("div.Tensor");
  return op.one({self, other});
}

// div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
inline Tensor div(const Tensor& self, Scalar other, std::optional<std::string_view> rounding_mode) {
  static const Op op("div.Scalar_mode");
  return op.one({self, other, rounding_mode});
}

// div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
inline Tensor div(const Tensor& self, const Tensor& other, std::optional<std::string_view> rounding_mode) {
  static const Op op("div.Tensor_mode");
  return op.one({self, other, rounding_mode});
}

// dot(Tensor self, Tensor tensor) -> Tensor
inline Tensor dot(const Tensor& self, const Tensor& tensor) {
  static const Op op("dot");
  return op.one({self, tensor});
}

// elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
inline Tensor elu(const Tensor& self, Scalar alpha = 1, Scalar scale = 1, Scalar input_scale = 1) {
  static const Op op("elu");
  return op.one({self, alpha, scale, input_scale});
}

// embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) ->
// Tensor
inline Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx = -1,
                        bool scale_grad_by_freq = false) {
  static const Op op("embedding");
  return op.one({weight, indices, padding_idx, scale_grad_by_freq});
}

// embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)
inline Tensor embedding_renorm_(const Tensor& self, const Tensor& indices, double max_norm, double norm_type) {
  static const Op op("embedding_renorm_");
  return op.one({self, indices, max_norm, norm_type});
}

// eq.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor eq(const Tensor& self, Scalar other) {
  static const Op op("eq.Scalar");
  return op.one({self, other});
}

// eq.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor eq(const Tensor& self, const Tensor& other) {
  static const Op op("eq.Tensor");
  return op.one({self, other});
}

// equal(Tensor self, Tensor other) -> bool
inline Tensor equal(const Tensor& self, const Tensor& other) {
  static const Op op("equal");
  return op.one({self, other});
}

// erf(Tensor self) -> Tensor
inline Tensor erf(const Tensor& self) {
  static const Op op("erf");
  return op.one({self});
}

// erfc(Tensor self) -> Tensor
inline Tensor erfc(const Tensor& self) {
  static const Op op("erfc");
  return op.one({self});
}

// erfinv(Tensor self) -> Tensor
inline Tensor erfinv(const Tensor& self) {
  static const Op op("erfinv");
  return op.one({self});
}

// exp(Tensor self) -> Tensor
inline Tensor exp(const Tensor& self) {
  static const Op op("exp");
  return op.one({self});
}

// exp2(Tensor self) -> Tensor
inline Tensor exp2(const Tensor& self) {
  static const Op op("exp2");
  return op.one({self});
}

// expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
inline Tensor expand(const Tensor& self, List<int64_t> size) {
  static const Op op("expand");
  return op.one({self, size});
}

// expm1(Tensor self) -> Tensor
inline Tensor expm1(const Tensor& self) {
  static const Op op("expm1");
  return op.one({self});
}

// exponential_(Tensor(a!) self, float lambd=1, *, Generator? generator=None) -> Tensor(a!)
inline Tensor exponential_(const Tensor& self, double lambd = 1.0, const Generator& generator = {}) {
  static const Op op("exponential_");
  return op.one({self, lambd, generator});
}

// eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor eye(int64_t n, std::optional<DType> dtype = {}) {
  static const Op op("eye");
  return op.one({n, dtype});
}

// eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None)
// -> Tensor
inline Tensor eye(int64_t n, int64_t m, std::optional<DType> dtype = {}) {
  static const Op op("eye.m");
  return op.one({n, m, dtype});
}

// fill.Scalar(Tensor self, Scalar value) -> Tensor
inline Tensor fill(const Tensor& self, Scalar value) {
  static const Op op("fill.Scalar");
  return op.one({self, value});
}

// fill.Tensor(Tensor self, Tensor value) -> Tensor
inline Tensor fill(const Tensor& self, const Tensor& value) {
  static const Op op("fill.Tensor");
  return op.one({self, value});
}

// flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
inline Tensor flatten(const Tensor& self, int64_t start_dim = 0, int64_t end_dim = -1) {
  static const Op op("flatten.using_ints");
  return op.one({self, start_dim, end_dim});
}

// flip(Tensor self, int[] dims) -> Tensor
inline Tensor flip(const Tensor& self, List<int64_t> dims) {
  static const Op op("flip");
  return op.one({self, dims});
}

// floor(Tensor self) -> Tensor
inline Tensor floor(const Tensor& self) {
  static const Op op("floor");
  return op.one({self});
}

// floor_divide(Tensor self, Tensor other) -> Tensor
inline Tensor floor_divide(const Tensor& self, const Tensor& other) {
  static const Op op("floor_divide");
  return op.one({self, other});
}

// floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor floor_divide(const Tensor& self, Scalar other) {
  static const Op op("floor_divide.Scalar");
  return op.one({self, other});
}

// fmax(Tensor self, Tensor other) -> Tensor
inline Tensor fmax(const Tensor& self, const Tensor& other) {
  static const Op op("fmax");
  return op.one({self, other});
}

// fmin(Tensor self, Tensor other) -> Tensor
inline Tensor fmin(const Tensor& self, const Tensor& other) {
  static const Op op("fmin");
  return op.one({self, other});
}

// fmod.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor fmod(const Tensor& self, Scalar other) {
  static const Op op("fmod.Scalar");
  return op.one({self, other});
}

// fmod.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor fmod(const Tensor& self, const Tensor& other) {
  static const Op op("fmod.Tensor");
  return op.one({self, other});
}

// frac(Tensor self) -> Tensor
inline Tensor frac(const Tensor& self) {
  static const Op op("frac");
  return op.one({self});
}

// fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor random_samples) -> (Tensor, Tensor)
inline std::array<Tensor, 2> fractional_max_pool2d(const Tensor& self, List<int64_t> kernel_size,
                                                   List<int64_t> output_size, const Tensor& random_samples) {
  static const Op op("fractional_max_pool2d");
  return op.fixed<2>({self, kernel_size, output_size, random_samples});
}

// fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor random_samples) -> (Tensor, Tensor)
inline std::array<Tensor, 2> fractional_max_pool3d(const Tensor& self, List<int64_t> kernel_size,
                                                   List<int64_t> output_size, const Tensor& random_samples) {
  static const Op op("fractional_max_pool3d");
  return op.fixed<2>({self, kernel_size, output_size, random_samples});
}

// frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
inline std::array<Tensor, 2> frexp(const Tensor& self) {
  static const Op op("frexp.Tensor");
  return op.fixed<2>({self});
}

// full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool?
// pin_memory=None) -> Tensor
inline Tensor full(List<int64_t> size, Scalar fill_value, std::optional<DType> dtype = {}) {
  static const Op op("full");
  return op.one({size, fill_value, dtype});
}

// full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool?
// pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
inline Tensor full_like(const Tensor& self, Scalar fill_value, std::optional<DType> dtype = {}) {
  static const Op op("full_like");
  return op.one({self, fill_value, dtype});
}

// gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
inline Tensor gather(const Tensor& self, int64_t dim, const Tensor& index) {
  static const Op op("gather");
  return op.one({self, dim, index});
}

// gcd(Tensor self, Tensor other) -> Tensor
inline Tensor gcd(const Tensor& self, const Tensor& other) {
  static const Op op("gcd");
  return op.one({self, other});
}

// ge.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor ge(const Tensor& self, Scalar other) {
  static const Op op("ge.Scalar");
  return op.one({self, other});
}

// ge.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor ge(const Tensor& self, const Tensor& other) {
  static const Op op("ge.Tensor");
  return op.one({self, other});
}

// gelu(Tensor self, *, str approximate='none') -> Tensor
inline Tensor gelu(const Tensor& self, std::string_view approximate = "none") {
  static const Op op("gelu");
  return op.one({self, approximate});
}

// geometric_(Tensor(a!) self, float p, *, Generator? generator=None) -> Tensor(a!)
inline Tensor geometric_(const Tensor& self, double p, const Generator& generator = {}) {
  static const Op op("geometric_");
  return op.one({self, p, generator});
}

// geqrf(Tensor self) -> (Tensor a, Tensor tau)
inline std::array<Tensor, 2> geqrf(const Tensor& self) {
  static const Op op("geqrf");
  return op.fixed<2>({self});
}

// glu(Tensor self, int dim=-1) -> Tensor
inline Tensor glu(const Tensor& self, int64_t dim = -1) {
  static const Op op("glu");
  return op.one({self, dim});
}

// grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
inline Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
                              bool align_corners) {
  static const Op op("grid_sampler_2d");
  return op.one({input, grid, interpolation_mode, padding_mode, align_corners});
}

// grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
inline Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
                              bool align_corners) {
  static const Op op("grid_sampler_3d");
  return op.one({input, grid, interpolation_mode, padding_mode, align_corners});
}

// gt.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor gt(const Tensor& self, Scalar other) {
  static const Op op("gt.Scalar");
  return op.one({self, other});
}

// gt.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor gt(const Tensor& self, const Tensor& other) {
  static const Op op("gt.Tensor");
  return op.one({self, other});
}

// hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
inline Tensor hardshrink(const Tensor& self, Scalar lambd = 0.5) {
  static const Op op("hardshrink");
  return op.one({self, lambd});
}

// hardsigmoid(Tensor self) -> Tensor
inline Tensor hardsigmoid(const Tensor& self) {
  static const Op op("hardsigmoid");
  return op.one({self});
}

// hardswish(Tensor self) -> Tensor
inline Tensor hardswish(const Tensor& self) {
  static const Op op("hardswish");
  return op.one({self});
}

// hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
inline Tensor hardtanh(const Tensor& self, Scalar min_val = -1, Scalar max_val = 1) {
  static const Op op("hardtanh");
  return op.one({self, min_val, max_val});
}

// hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor
inline Tensor hash_tensor(const Tensor& self, List<int64_t> dim = {}, bool keepdim = false, int64_t mode = 0) {
  static const Op op("hash_tensor");
  return op.one({self, dim, keepdim, mode});
}

// heaviside(Tensor self, Tensor values) -> Tensor
inline Tensor heaviside(const Tensor& self, const Tensor& values) {
  static const Op op("heaviside");
  return op.one({self, values});
}

// histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
inline Tensor histc(const Tensor& self, int64_t bins = 100, Scalar min = 0, Scalar max = 0) {
  static const Op op("histc");
  return op.one({self, bins, min, max});
}

// histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor
// bin_edges)
inline std::array<Tensor, 2> histogram(const Tensor& self, const Tensor& bins, const Tensor& weight = {},
                                       bool density = false) {
  static const Op op("histogram.bins_tensor");
  return op.fixed<2>({self, bins, weight, density});
}

// histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool density=False) ->
// (Tensor hist, Tensor bin_edges)
inline std::array<Tensor, 2> histogram(const Tensor& self, int64_t bins = 100, OptionalList<double> range = {},
                                       const Tensor& weight = {}, bool density = false) {
  static const Op op("histogram.bin_ct");
  return op.fixed<2>({self, bins, range, weight, density});
}

// huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor
inline Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction = 1, double delta = 1.0) {
  static const Op op("huber_loss");
  return op.one({self, target, reduction, delta});
}

// hypot(Tensor self, Tensor other) -> Tensor
inline Tensor hypot(const Tensor& self, const Tensor& other) {
  static const Op op("hypot");
  return op.one({self, other});
}

// i0(Tensor self) -> Tensor
inline Tensor i0(const Tensor& self) {
  static const Op op("i0");
  return op.one({self});
}

// igamma(Tensor self, Tensor other) -> Tensor
inline Tensor igamma(const Tensor& self, const Tensor& other) {
  static const Op op("igamma");
  return op.one({self, other});
}

// igammac(Tensor self, Tensor other) -> Tensor
inline Tensor igammac(const Tensor& self, const Tensor& other) {
  static const Op op("igammac");
  return op.one({self, other});
}

// im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
inline Tensor im2col(const Tensor& self, List<int64_t> kernel_size, List<int64_t> dilation, List<int64_t> padding,
                     List<int64_t> stride) {
  static const Op op("im2col");
  return op.one({self, kernel_size, dilation, padding, stride});
}

// imag(Tensor(a) self) -> Tensor(a)
inline Tensor imag(const Tensor& self) {
  static const Op op("imag");
  return op.one({self});
}

// index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
inline Tensor index(const Tensor& self, List<Tensor> indices) {
  static const Op op("index.Tensor");
  return op.one({self, indices});
}

// index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
inline Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source, Scalar alpha = 1) {
  static const Op op("index_add");
  return op.one({self, dim, index, source, alpha});
}

// index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
inline Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  static const Op op("index_copy");
  return op.one({self, dim, index, source});
}

// index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
inline Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, Scalar value) {
  static const Op op("index_fill.int_Scalar");
  return op.one({self, dim, index, value});
}

// index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
inline Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  static const Op op("index_fill.int_Tensor");
  return op.one({self, dim, index, value});
}

// index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
inline Tensor index_put(const Tensor& self, List<Tensor> indices, const Tensor& values, bool accumulate = false) {
  static const Op op("index_put");
  return op.one({self, indices, values, accumulate});
}

// index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
inline Tensor index_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                           std::string_view reduce, bool include_self = true) {
  static const Op op("index_reduce");
  return op.one({self, dim, index, source, reduce, include_self});
}

// index_select(Tensor self, int dim, Tensor index) -> Tensor
inline Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  static const Op op("index_select");
  return op.one({self, dim, index});
}

// isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
inline Tensor isin(Scalar element, const Tensor& test_elements, bool assume_unique = false, bool invert = false) {
  static const Op op("isin.Scalar_Tensor");
  return op.one({element, test_elements, assume_unique, invert});
}

// isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool invert=False) -> Tensor
inline Tensor isin(const Tensor& elements, Scalar test_element, bool assume_unique = false, bool invert = false) {
  static const Op op("isin.Tensor_Scalar");
  return op.one({elements, test_element, assume_unique, invert});
}

// isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
inline Tensor isin(const Tensor& elements, const Tensor& test_elements, bool assume_unique = false,
                   bool invert = false) {
  static const Op op("isin.Tensor_Tensor");
  return op.one({elements, test_elements, assume_unique, invert});
}

// isinf(Tensor self) -> Tensor
inline Tensor isinf(const Tensor& self) {
  static const Op op("isinf");
  return op.one({self});
}

// isnan(Tensor self) -> Tensor
inline Tensor isnan(const Tensor& self) {
  static const Op op("isnan");
  return op.one({self});
}

// isneginf(Tensor self) -> Tensor
inline Tensor isneginf(const Tensor& self) {
  static const Op op("isneginf");
  return op.one({self});
}

// isposinf(Tensor self) -> Tensor
inline Tensor isposinf(const Tensor& self) {
  static const Op op("isposinf");
  return op.one({self});
}

// kaiser_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool?
// pin_memory=None) -> Tensor
inline Tensor kaiser_window(int64_t window_length, std::optional<DType> dtype = {}) {
  static const Op op("kaiser_window");
  return op.one({window_length, dtype});
}

// kaiser_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor kaiser_window(int64_t window_length, bool periodic, std::optional<DType> dtype = {}) {
  static const Op op("kaiser_window.periodic");
  return op.one({window_length, periodic, dtype});
}

// kaiser_window.beta(int window_length, bool periodic, float beta, *, ScalarType? dtype=None, Layout? layout=None,
// Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor kaiser_window(int64_t window_length, bool periodic, double beta, std::optional<DType> dtype = {}) {
  static const Op op("kaiser_window.beta");
  return op.one({window_length, periodic, beta, dtype});
}

// kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> kthvalue(const Tensor& self, int64_t k, int64_t dim = -1, bool keepdim = false) {
  static const Op op("kthvalue");
  return op.fixed<2>({self, k, dim, keepdim});
}

// layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool
// cudnn_enable=True) -> Tensor
inline Tensor layer_norm(const Tensor& input, List<int64_t> normalized_shape, const Tensor& weight = {},
                         const Tensor& bias = {}, double eps = 1e-05) {
  static const Op op("layer_norm");
  return op.one({input, normalized_shape, weight, bias, eps});
}

// lcm(Tensor self, Tensor other) -> Tensor
inline Tensor lcm(const Tensor& self, const Tensor& other) {
  static const Op op("lcm");
  return op.one({self, other});
}

// ldexp.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor ldexp(const Tensor& self, const Tensor& other) {
  static const Op op("ldexp.Tensor");
  return op.one({self, other});
}

// le.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor le(const Tensor& self, Scalar other) {
  static const Op op("le.Scalar");
  return op.one({self, other});
}

// le.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor le(const Tensor& self, const Tensor& other) {
  static const Op op("le.Tensor");
  return op.one({self, other});
}

// leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
inline Tensor leaky_relu(const Tensor& self, Scalar negative_slope = 0.01) {
  static const Op op("leaky_relu");
  return op.one({self, negative_slope});
}

// lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
inline Tensor lerp(const Tensor& self, const Tensor& end, Scalar weight) {
  static const Op op("lerp.Scalar");
  return op.one({self, end, weight});
}

// lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
inline Tensor lerp(const Tensor& self, const Tensor& end, const Tensor& weight) {
  static const Op op("lerp.Tensor");
  return op.one({self, end, weight});
}

// lgamma(Tensor self) -> Tensor
inline Tensor lgamma(const Tensor& self) {
  static const Op op("lgamma");
  return op.one({self});
}

// linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
inline std::array<Tensor, 2> linalg_cholesky_ex(const Tensor& self, bool upper = false, bool check_errors = false) {
  static const Op op("linalg_cholesky_ex");
  return op.fixed<2>({self, upper, check_errors});
}

// linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
inline Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim = -1) {
  static const Op op("linalg_cross");
  return op.one({self, other, dim});
}

// linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
inline std::array<Tensor, 2> linalg_eig(const Tensor& self) {
  static const Op op("linalg_eig");
  return op.fixed<2>({self});
}

// linalg_eigvals(Tensor self) -> Tensor
inline Tensor linalg_eigvals(const Tensor& self) {
  static const Op op("linalg_eigvals");
  return op.one({self});
}

// linalg_householder_product(Tensor input, Tensor tau) -> Tensor
inline Tensor linalg_householder_product(const Tensor& input, const Tensor& tau) {
  static const Op op("linalg_householder_product");
  return op.one({input, tau});
}

// linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
inline std::array<Tensor, 2> linalg_inv_ex(const Tensor& A, bool check_errors = false) {
  static const Op op("linalg_inv_ex");
  return op.fixed<2>({A, check_errors});
}

// linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> (Tensor LD, Tensor pivots,
// Tensor info)
inline std::array<Tensor, 3> linalg_ldl_factor_ex(const Tensor& self, bool hermitian = false,
                                                  bool check_errors = false) {
  static const Op op("linalg_ldl_factor_ex");
  return op.fixed<3>({self, hermitian, check_errors});
}

// linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
inline Tensor linalg_ldl_solve(const Tensor& LD, const Tensor& pivots, const Tensor& B, bool hermitian = false) {
  static const Op op("linalg_ldl_solve");
  return op.one({LD, pivots, B, hermitian});
}

// linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals,
// Tensor rank, Tensor singular_values)
inline std::array<Tensor, 4> linalg_lstsq(const Tensor& self, const Tensor& b, std::optional<double> rcond = {},
                                          std::optional<std::string_view> driver = {}) {
  static const Op op("linalg_lstsq");
  return op.fixed<4>({self, b, rcond, driver});
}

// linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
inline std::array<Tensor, 3> linalg_lu(const Tensor& A, bool pivot = true) {
  static const Op op("linalg_lu");
  return op.fixed<3>({A, pivot});
}

// linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
inline std::array<Tensor, 3> linalg_lu_factor_ex(const Tensor& A, bool pivot = true, bool check_errors = false) {
  static const Op op("linalg_lu_factor_ex");
  return op.fixed<3>({A, pivot, check_errors});
}

// linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
inline Tensor linalg_lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left = true,
                              bool adjoint = false) {
  static const Op op("linalg_lu_solve");
  return op.one({LU, pivots, B, left, adjoint});
}

// linalg_matrix_exp(Tensor self) -> Tensor
inline Tensor linalg_matrix_exp(const Tensor& self) {
  static const Op op("linalg_matrix_exp");
  return op.one({self});
}

// linalg_matrix_sqrth(Tensor self) -> Tensor
inline Tensor linalg_matrix_sqrth(const Tensor& self) {
  static const Op op("linalg_matrix_sqrth");
  return op.one({self});
}

// linalg_polar(Tensor A) -> (Tensor U, Tensor H)
inline std::array<Tensor, 2> linalg_polar(const Tensor& A) {
  static const Op op("linalg_polar");
  return op.fixed<2>({A});
}

// linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
inline std::array<Tensor, 2> linalg_qr(const Tensor& A, std::string_view mode = "reduced") {
  static const Op op("linalg_qr");
  return op.fixed<2>({A, mode});
}

// linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
inline Tensor linalg_solve_triangular(const Tensor& self, const Tensor& B, bool upper, bool left = true,
                                      bool unitriangular = false) {
  static const Op op("linalg_solve_triangular");
  return op.one({self, B, upper, left, unitriangular});
}

// linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) ->
// Tensor
inline Tensor linalg_vector_norm(const Tensor& self, Scalar ord = 2, OptionalList<int64_t> dim = {},
                                 bool keepdim = false, std::optional<DType> dtype = {}) {
  static const Op op("linalg_vector_norm");
  return op.one({self, ord, dim, keepdim, dtype});
}

// linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
inline Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {}) {
  static const Op op("linear");
  return op.one({input, weight, bias});
}

// linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
// bool? pin_memory=None) -> Tensor
inline Tensor linspace(Scalar start, Scalar end, int64_t steps, std::optional<DType> dtype = {}) {
  static const Op op("linspace");
  return op.one({start, end, steps, dtype});
}

// linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor linspace(Scalar start, const Tensor& end, int64_t steps, std::optional<DType> dtype = {}) {
  static const Op op("linspace.Scalar_Tensor");
  return op.one({start, end, steps, dtype});
}

// linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor linspace(const Tensor& start, Scalar end, int64_t steps, std::optional<DType> dtype = {}) {
  static const Op op("linspace.Tensor_Scalar");
  return op.one({start, end, steps, dtype});
}

// linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor linspace(const Tensor& start, const Tensor& end, int64_t steps, std::optional<DType> dtype = {}) {
  static const Op op("linspace.Tensor_Tensor");
  return op.one({start, end, steps, dtype});
}

// log(Tensor self) -> Tensor
inline Tensor log(const Tensor& self) {
  static const Op op("log");
  return op.one({self});
}

// log10(Tensor self) -> Tensor
inline Tensor log10(const Tensor& self) {
  static const Op op("log10");
  return op.one({self});
}

// log1p(Tensor self) -> Tensor
inline Tensor log1p(const Tensor& self) {
  static const Op op("log1p");
  return op.one({self});
}

// log2(Tensor self) -> Tensor
inline Tensor log2(const Tensor& self) {
  static const Op op("log2");
  return op.one({self});
}

// log_normal_(Tensor(a!) self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor(a!)
inline Tensor log_normal_(const Tensor& self, double mean = 1.0, double std = 2.0, const Generator& generator = {}) {
  static const Op op("log_normal_");
  return op.one({self, mean, std, generator});
}

// log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
inline Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<DType> dtype = {}) {
  static const Op op("log_softmax.int");
  return op.one({self, dim, dtype});
}

// logaddexp(Tensor self, Tensor other) -> Tensor
inline Tensor logaddexp(const Tensor& self, const Tensor& other) {
  static const Op op("logaddexp");
  return op.one({self, other});
}

// logaddexp2(Tensor self, Tensor other) -> Tensor
inline Tensor logaddexp2(const Tensor& self, const Tensor& other) {
  static const Op op("logaddexp2");
  return op.one({self, other});
}

// logcumsumexp(Tensor self, int dim) -> Tensor
inline Tensor logcumsumexp(const Tensor& self, int64_t dim) {
  static const Op op("logcumsumexp");
  return op.one({self, dim});
}

// logical_and(Tensor self, Tensor other) -> Tensor
inline Tensor logical_and(const Tensor& self, const Tensor& other) {
  static const Op op("logical_and");
  return op.one({self, other});
}

// logical_not(Tensor self) -> Tensor
inline Tensor logical_not(const Tensor& self) {
  static const Op op("logical_not");
  return op.one({self});
}

// logical_or(Tensor self, Tensor other) -> Tensor
inline Tensor logical_or(const Tensor& self, const Tensor& other) {
  static const Op op("logical_or");
  return op.one({self, other});
}

// logical_xor(Tensor self, Tensor other) -> Tensor
inline Tensor logical_xor(const Tensor& self, const Tensor& other) {
  static const Op op("logical_xor");
  return op.one({self, other});
}

// logit(Tensor self, float? eps=None) -> Tensor
inline Tensor logit(const Tensor& self, std::optional<double> eps = {}) {
  static const Op op("logit");
  return op.one({self, eps});
}

// logspace(Scalar start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None,
// Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor logspace(Scalar start, Scalar end, int64_t steps, double base = 10.0, std::optional<DType> dtype = {}) {
  static const Op op("logspace");
  return op.one({start, end, steps, base, dtype});
}

// logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout?
// layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor logspace(Scalar start, const Tensor& end, int64_t steps, double base = 10.0,
                       std::optional<DType> dtype = {}) {
  static const Op op("logspace.Scalar_Tensor");
  return op.one({start, end, steps, base, dtype});
}

// logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout?
// layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor logspace(const Tensor& start, Scalar end, int64_t steps, double base = 10.0,
                       std::optional<DType> dtype = {}) {
  static const Op op("logspace.Tensor_Scalar");
  return op.one({start, end, steps, base, dtype});
}

// logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout?
// layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
inline Tensor logspace(const Tensor& start, const Tensor& end, int64_t steps, double base = 10.0,
                       std::optional<DType> dtype = {}) {
  static const Op op("logspace.Tensor_Tensor");
  return op.one({start, end, steps, base, dtype});
}

// logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
inline Tensor logsumexp(const Tensor& self, List<int64_t> dim, bool keepdim = false) {
  static const Op op("logsumexp");
  return op.one({self, dim, keepdim});
}

// lt.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor lt(const Tensor& self, Scalar other) {
  static const Op op("lt.Scalar");
  return op.one({self, other});
}

// lt.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor lt(const Tensor& self, const Tensor& other) {
  static const Op op("lt.Tensor");
  return op.one({self, other});
}

// lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L,
// Tensor U)
inline std::array<Tensor, 3> lu_unpack(const Tensor& LU_data, const Tensor& LU_pivots, bool unpack_data = true,
                                       bool unpack_pivots = true) {
  static const Op op("lu_unpack");
  return op.fixed<3>({LU_data, LU_pivots, unpack_data, unpack_pivots});
}

// masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
inline Tensor masked_fill(const Tensor& self, const Tensor& mask, Scalar value) {
  static const Op op("masked_fill.Scalar");
  return op.one({self, mask, value});
}

// masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
inline Tensor masked_fill(const Tensor& self, const Tensor& mask, const Tensor& value) {
  static const Op op("masked_fill.Tensor");
  return op.one({self, mask, value});
}

// masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
inline Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  static const Op op("masked_scatter");
  return op.one({self, mask, source});
}

// masked_select(Tensor self, Tensor mask) -> Tensor
inline Tensor masked_select(const Tensor& self, const Tensor& mask) {
  static const Op op("masked_select");
  return op.one({self, mask});
}

// matmul(Tensor self, Tensor other) -> Tensor
inline Tensor matmul(const Tensor& self, const Tensor& other) {
  static const Op op("matmul");
  return op.one({self, other});
}

// max(Tensor self) -> Tensor
inline Tensor max(const Tensor& self) {
  static const Op op("max");
  return op.one({self});
}

// max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> max(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("max.dim");
  return op.fixed<2>({self, dim, keepdim});
}

// max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool
// ceil_mode=False) -> (Tensor, Tensor)
inline std::array<Tensor, 2> max_pool2d_with_indices(const Tensor& self, List<int64_t> kernel_size,
                                                     List<int64_t> stride = {}, List<int64_t> padding = {0, 0},
                                                     List<int64_t> dilation = {1, 1}, bool ceil_mode = false) {
  static const Op op("max_pool2d_with_indices");
  return op.fixed<2>({self, kernel_size, stride, padding, dilation, ceil_mode});
}

// max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool
// ceil_mode=False) -> (Tensor, Tensor)
inline std::array<Tensor, 2> max_pool3d_with_indices(const Tensor& self, List<int64_t> kernel_size,
                                                     List<int64_t> stride = {}, List<int64_t> padding = {0, 0, 0},
                                                     List<int64_t> dilation = {1, 1, 1}, bool ceil_mode = false) {
  static const Op op("max_pool3d_with_indices");
  return op.fixed<2>({self, kernel_size, stride, padding, dilation, ceil_mode});
}

// max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor
inline Tensor max_unpool2d(const Tensor& self, const Tensor& indices, List<int64_t> output_size) {
  static const Op op("max_unpool2d");
  return op.one({self, indices, output_size});
}

// max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) -> Tensor
inline Tensor max_unpool3d(const Tensor& self, const Tensor& indices, List<int64_t> output_size, List<int64_t> stride,
                           List<int64_t> padding) {
  static const Op op("max_unpool3d");
  return op.one({self, indices, output_size, stride, padding});
}

// maximum(Tensor self, Tensor other) -> Tensor
inline Tensor maximum(const Tensor& self, const Tensor& other) {
  static const Op op("maximum");
  return op.one({self, other});
}

// mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
inline Tensor mean(const Tensor& self, std::optional<DType> dtype = {}) {
  static const Op op("mean");
  return op.one({self, dtype});
}

// mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
inline Tensor mean(const Tensor& self, OptionalList<int64_t> dim, bool keepdim = false,
                   std::optional<DType> dtype = {}) {
  static const Op op("mean.dim");
  return op.one({self, dim, keepdim, dtype});
}

// median(Tensor self) -> Tensor
inline Tensor median(const Tensor& self) {
  static const Op op("median");
  return op.one({self});
}

// median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> median(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("median.dim");
  return op.fixed<2>({self, dim, keepdim});
}

// min(Tensor self) -> Tensor
inline Tensor min(const Tensor& self) {
  static const Op op("min");
  return op.one({self});
}

// min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> min(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("min.dim");
  return op.fixed<2>({self, dim, keepdim});
}

// minimum(Tensor self, Tensor other) -> Tensor
inline Tensor minimum(const Tensor& self, const Tensor& other) {
  static const Op op("minimum");
  return op.one({self, other});
}

// mish(Tensor self) -> Tensor
inline Tensor mish(const Tensor& self) {
  static const Op op("mish");
  return op.one({self});
}

// mm(Tensor self, Tensor mat2) -> Tensor
inline Tensor mm(const Tensor& self, const Tensor& mat2) {
  static const Op op("mm");
  return op.one({self, mat2});
}

// mm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
inline Tensor mm(const Tensor& self, const Tensor& mat2, DType out_dtype) {
  static const Op op("mm.dtype");
  return op.one({self, mat2, out_dtype});
}

// mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> mode(const Tensor& self, int64_t dim = -1, bool keepdim = false) {
  static const Op op("mode");
  return op.fixed<2>({self, dim, keepdim});
}

// movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)
inline Tensor movedim(const Tensor& self, int64_t source, int64_t destination) {
  static const Op op("movedim.int");
  return op.one({self, source, destination});
}

// mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
inline Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction = 1) {
  static const Op op("mse_loss");
  return op.one({self, target, reduction});
}

// mul.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor mul(const Tensor& self, Scalar other) {
  static const Op op("mul.Scalar");
  return op.one({self, other});
}

// mul.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor mul(const Tensor& self, const Tensor& other) {
  static const Op op("mul.Tensor");
  return op.one({self, other});
}

// multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=Mean)
// -> Tensor
inline Tensor multi_margin_loss(const Tensor& self, const Tensor& target, Scalar p = 1, Scalar margin = 1,
                                const Tensor& weight = {}, int64_t reduction = 1) {
  static const Op op("multi_margin_loss");
  return op.one({self, target, p, margin, weight, reduction});
}

// multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
inline Tensor multinomial(const Tensor& self, int64_t num_samples, bool replacement = false,
                          const Generator& generator = {}) {
  static const Op op("multinomial");
  return op.one({self, num_samples, replacement, generator});
}

// mv(Tensor self, Tensor vec) -> Tensor
inline Tensor mv(const Tensor& self, const Tensor& vec) {
  static const Op op("mv");
  return op.one({self, vec});
}

// mvlgamma(Tensor self, int p) -> Tensor
inline Tensor mvlgamma(const Tensor& self, int64_t p) {
  static const Op op("mvlgamma");
  return op.one({self, p});
}

// nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
inline Tensor nan_to_num(const Tensor& self, std::optional<double> nan = {}, std::optional<double> posinf = {},
                         std::optional<double> neginf = {}) {
  static const Op op("nan_to_num");
  return op.one({self, nan, posinf, neginf});
}

// nanmedian(Tensor self) -> Tensor
inline Tensor nanmedian(const Tensor& self) {
  static const Op op("nanmedian");
  return op.one({self});
}

// nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> nanmedian(const Tensor& self, int64_t dim, bool keepdim = false) {
  static const Op op("nanmedian.dim");
  return op.fixed<2>({self, dim, keepdim});
}

// nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
inline Tensor nansum(const Tensor& self, OptionalList<int64_t> dim = {}, bool keepdim = false,
                     std::optional<DType> dtype = {}) {
  static const Op op("nansum");
  return op.one({self, dim, keepdim, dtype});
}

// narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
inline Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  static const Op op("narrow");
  return op.one({self, dim, start, length});
}

// narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor
inline Tensor narrow_copy(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  static const Op op("narrow_copy");
  return op.one({self, dim, start, length});
}

// ne.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor ne(const Tensor& self, Scalar other) {
  static const Op op("ne.Scalar");
  return op.one({self, other});
}

// ne.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor ne(const Tensor& self, const Tensor& other) {
  static const Op op("ne.Tensor");
  return op.one({self, other});
}

// neg(Tensor self) -> Tensor
inline Tensor neg(const Tensor& self) {
  static const Op op("neg");
  return op.one({self});
}

// nextafter(Tensor self, Tensor other) -> Tensor
inline Tensor nextafter(const Tensor& self, const Tensor& other) {
  static const Op op("nextafter");
  return op.one({self, other});
}

// nonzero(Tensor self) -> Tensor
inline Tensor nonzero(const Tensor& self) {
  static const Op op("nonzero");
  return op.one({self});
}

// nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor
inline Tensor nonzero_static(const Tensor& self, int64_t size, int64_t fill_value = -1) {
  static const Op op("nonzero_static");
  return op.one({self, size, fill_value});
}

// norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor
inline Tensor norm(const Tensor& self, std::optional<Scalar> p, List<int64_t> dim, bool keepdim = false) {
  static const Op op("norm.ScalarOpt_dim");
  return op.one({self, p, dim, keepdim});
}

// norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype) -> Tensor
inline Tensor norm(const Tensor& self, std::optional<Scalar> p, List<int64_t> dim, bool keepdim, DType dtype) {
  static const Op op("norm.ScalarOpt_dim_dtype");
  return op.one({self, p, dim, keepdim, dtype});
}

// normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
inline Tensor normal(const Tensor& mean, const Tensor& std, const Generator& generator = {}) {
  static const Op op("normal.Tensor_Tensor");
  return op.one({mean, std, generator});
}

// normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
inline Tensor normal(const Tensor& mean, double std = 1.0, const Generator& generator = {}) {
  static const Op op("normal.Tensor_float");
  return op.one({mean, std, generator});
}

// normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
inline Tensor normal(double mean, const Tensor& std, const Generator& generator = {}) {
  static const Op op("normal.float_Tensor");
  return op.one({mean, std, generator});
}

// normal_(Tensor(a!) self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)
inline Tensor normal_(const Tensor& self, double mean = 0.0, double std = 1.0, const Generator& generator = {}) {
  static const Op op("normal_");
  return op.one({self, mean, std, generator});
}

// ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor ones(List<int64_t> size, std::optional<DType> dtype = {}) {
  static const Op op("ones");
  return op.one({size, dtype});
}

// ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None,
// MemoryFormat? memory_format=None) -> Tensor
inline Tensor ones_like(const Tensor& self, std::optional<DType> dtype = {}) {
  static const Op op("ones_like");
  return op.one({self, dtype});
}

// ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
inline Tensor ormqr(const Tensor& self, const Tensor& input2, const Tensor& input3, bool left = true,
                    bool transpose = false) {
  static const Op op("ormqr");
  return op.one({self, input2, input3, left, transpose});
}

// paged_attention(Tensor query, Tensor key_cache, Tensor value_cache, Tensor page_table, Tensor rows, Tensor
// query_bounds, Tensor key_lengths, float? scale=None, int? window=None, float? soft_cap=None) -> Tensor
inline Tensor paged_attention(const Tensor& query, const Tensor& key_cache, const Tensor& value_cache,
                              const Tensor& page_table, const Tensor& rows, const Tensor& query_bounds,
                              const Tensor& key_lengths, std::optional<double> scale = {},
                              std::optional<int64_t> window = {}, std::optional<double> soft_cap = {}) {
  static const Op op("paged_attention");
  return op.one({query, key_cache, value_cache, page_table, rows, query_bounds, key_lengths, scale, window, soft_cap});
}

// paged_cache_write(Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor key, Tensor value, Tensor slots) -> ()
inline void paged_cache_write(const Tensor& key_cache, const Tensor& value_cache, const Tensor& key,
                              const Tensor& value, const Tensor& slots) {
  static const Op op("paged_cache_write");
  op({key_cache, value_cache, key, value, slots});
}

// permute(Tensor(a) self, int[] dims) -> Tensor(a)
inline Tensor permute(const Tensor& self, List<int64_t> dims) {
  static const Op op("permute");
  return op.one({self, dims});
}

// pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
inline Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  static const Op op("pixel_shuffle");
  return op.one({self, upscale_factor});
}

// pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
inline Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  static const Op op("pixel_unshuffle");
  return op.one({self, downscale_factor});
}

// poisson(Tensor self, Generator? generator=None) -> Tensor
inline Tensor poisson(const Tensor& self, const Generator& generator = {}) {
  static const Op op("poisson");
  return op.one({self, generator});
}

// polar(Tensor abs, Tensor angle) -> Tensor
inline Tensor polar(const Tensor& abs, const Tensor& angle) {
  static const Op op("polar");
  return op.one({abs, angle});
}

// polygamma(int n, Tensor self) -> Tensor
inline Tensor polygamma(int64_t n, const Tensor& self) {
  static const Op op("polygamma");
  return op.one({n, self});
}

// pow.Scalar(Scalar self, Tensor exponent) -> Tensor
inline Tensor pow(Scalar self, const Tensor& exponent) {
  static const Op op("pow.Scalar");
  return op.one({self, exponent});
}

// pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
inline Tensor pow(const Tensor& self, Scalar exponent) {
  static const Op op("pow.Tensor_Scalar");
  return op.one({self, exponent});
}

// pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
inline Tensor pow(const Tensor& self, const Tensor& exponent) {
  static const Op op("pow.Tensor_Tensor");
  return op.one({self, exponent});
}

// prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
inline Tensor prod(const Tensor& self, std::optional<DType> dtype = {}) {
  static const Op op("prod");
  return op.one({self, dtype});
}

// prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
inline Tensor prod(const Tensor& self, int64_t dim, bool keepdim = false, std::optional<DType> dtype = {}) {
  static const Op op("prod.dim_int");
  return op.one({self, dim, keepdim, dtype});
}

// put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
inline Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate = false) {
  static const Op op("put");
  return op.one({self, index, source, accumulate});
}

// rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor rand(List<int64_t> size, std::optional<DType> dtype = {}) {
  static const Op op("rand");
  return op.one({size, dtype});
}

// rand.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor rand(List<int64_t> size, const Generator& generator, std::optional<DType> dtype = {}) {
  static const Op op("rand.generator");
  return op.one({size, generator, dtype});
}

// randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool?
// pin_memory=None) -> Tensor
inline Tensor randint(int64_t high, List<int64_t> size, std::optional<DType> dtype = DType::Int64) {
  static const Op op("randint");
  return op.one({high, size, dtype});
}

// randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor randint(int64_t low, int64_t high, List<int64_t> size, std::optional<DType> dtype = DType::Int64) {
  static const Op op("randint.low");
  return op.one({low, high, size, dtype});
}

// randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor randn(List<int64_t> size, std::optional<DType> dtype = {}) {
  static const Op op("randn");
  return op.one({size, dtype});
}

// randn.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor randn(List<int64_t> size, const Generator& generator, std::optional<DType> dtype = {}) {
  static const Op op("randn.generator");
  return op.one({size, generator, dtype});
}

// random_(Tensor(a!) self, *, Generator? generator=None) -> Tensor(a!)
inline Tensor random_(const Tensor& self, const Generator& generator = {}) {
  static const Op op("random_");
  return op.one({self, generator});
}

// random_.to(Tensor(a!) self, int to, *, Generator? generator=None) -> Tensor(a!)
inline Tensor random_(const Tensor& self, int64_t to, const Generator& generator = {}) {
  static const Op op("random_.to");
  return op.one({self, to, generator});
}

// random_.from(Tensor(a!) self, int from, int? to, *, Generator? generator=None) -> Tensor(a!)
inline Tensor random_(const Tensor& self, int64_t from, std::optional<int64_t> to, const Generator& generator = {}) {
  static const Op op("random_.from");
  return op.one({self, from, to, generator});
}

// randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor randperm(int64_t n, std::optional<DType> dtype = DType::Int64) {
  static const Op op("randperm");
  return op.one({n, dtype});
}

// randperm.generator(SymInt n, *, Generator? generator, ScalarType? dtype=long, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor randperm(int64_t n, const Generator& generator, std::optional<DType> dtype = DType::Int64) {
  static const Op op("randperm.generator");
  return op.one({n, generator, dtype});
}

// range.step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device?
// device=None, bool? pin_memory=None) -> Tensor
inline Tensor range(Scalar start, Scalar end, Scalar step = 1, std::optional<DType> dtype = {}) {
  static const Op op("range.step");
  return op.one({start, end, step, dtype});
}

// real(Tensor(a) self) -> Tensor(a)
inline Tensor real(const Tensor& self) {
  static const Op op("real");
  return op.one({self});
}

// reciprocal(Tensor self) -> Tensor
inline Tensor reciprocal(const Tensor& self) {
  static const Op op("reciprocal");
  return op.one({self});
}

// reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
inline Tensor reflection_pad1d(const Tensor& self, List<int64_t> padding) {
  static const Op op("reflection_pad1d");
  return op.one({self, padding});
}

// reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
inline Tensor reflection_pad2d(const Tensor& self, List<int64_t> padding) {
  static const Op op("reflection_pad2d");
  return op.one({self, padding});
}

// reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
inline Tensor reflection_pad3d(const Tensor& self, List<int64_t> padding) {
  static const Op op("reflection_pad3d");
  return op.one({self, padding});
}

// relu(Tensor self) -> Tensor
inline Tensor relu(const Tensor& self) {
  static const Op op("relu");
  return op.one({self});
}

// remainder.Scalar(Tensor self, Scalar other) -> Tensor
inline Tensor remainder(const Tensor& self, Scalar other) {
  static const Op op("remainder.Scalar");
  return op.one({self, other});
}

// remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
inline Tensor remainder(Scalar self, const Tensor& other) {
  static const Op op("remainder.Scalar_Tensor");
  return op.one({self, other});
}

// remainder.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor remainder(const Tensor& self, const Tensor& other) {
  static const Op op("remainder.Tensor");
  return op.one({self, other});
}

// renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
inline Tensor renorm(const Tensor& self, Scalar p, int64_t dim, Scalar maxnorm) {
  static const Op op("renorm");
  return op.one({self, p, dim, maxnorm});
}

// repeat(Tensor self, SymInt[] repeats) -> Tensor
inline Tensor repeat(const Tensor& self, List<int64_t> repeats) {
  static const Op op("repeat");
  return op.one({self, repeats});
}

// replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
inline Tensor replication_pad1d(const Tensor& self, List<int64_t> padding) {
  static const Op op("replication_pad1d");
  return op.one({self, padding});
}

// replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
inline Tensor replication_pad2d(const Tensor& self, List<int64_t> padding) {
  static const Op op("replication_pad2d");
  return op.one({self, padding});
}

// replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
inline Tensor replication_pad3d(const Tensor& self, List<int64_t> padding) {
  static const Op op("replication_pad3d");
  return op.one({self, padding});
}

// reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
inline Tensor reshape(const Tensor& self, List<int64_t> shape) {
  static const Op op("reshape");
  return op.one({self, shape});
}

// rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
inline Tensor rms_norm(const Tensor& input, List<int64_t> normalized_shape, const Tensor& weight = {},
                       std::optional<double> eps = {}) {
  static const Op op("rms_norm");
  return op.one({input, normalized_shape, weight, eps});
}

// roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
inline Tensor roll(const Tensor& self, List<int64_t> shifts, List<int64_t> dims = {}) {
  static const Op op("roll");
  return op.one({self, shifts, dims});
}

// round(Tensor self) -> Tensor
inline Tensor round(const Tensor& self) {
  static const Op op("round");
  return op.one({self});
}

// round.decimals(Tensor self, *, int decimals) -> Tensor
inline Tensor round(const Tensor& self, int64_t decimals) {
  static const Op op("round.decimals");
  return op.one({self, decimals});
}

// rsqrt(Tensor self) -> Tensor
inline Tensor rsqrt(const Tensor& self) {
  static const Op op("rsqrt");
  return op.one({self});
}

// rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
inline Tensor rsub(const Tensor& self, Scalar other, Scalar alpha = 1) {
  static const Op op("rsub.Scalar");
  return op.one({self, other, alpha});
}

// rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
inline Tensor rsub(const Tensor& self, const Tensor& other, Scalar alpha = 1) {
  static const Op op("rsub.Tensor");
  return op.one({self, other, alpha});
}

// scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None)
// -> Tensor
inline Tensor scalar_tensor(Scalar s, std::optional<DType> dtype = {}) {
  static const Op op("scalar_tensor");
  return op.one({s, dtype});
}

// scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0,
// bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
inline Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                           const Tensor& attn_mask = {}, double dropout_p = 0.0, bool is_causal = false,
                                           std::optional<double> scale = {}, bool enable_gqa = false) {
  static const Op op("scaled_dot_product_attention");
  return op.one({query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa});
}

// scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
inline Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  static const Op op("scatter.src");
  return op.one({self, dim, index, src});
}

// scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
inline Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, Scalar value) {
  static const Op op("scatter.value");
  return op.one({self, dim, index, value});
}

// scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor
inline Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce) {
  static const Op op("scatter.reduce");
  return op.one({self, dim, index, src, reduce});
}

// scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor
inline Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, Scalar value, std::string_view reduce) {
  static const Op op("scatter.value_reduce");
  return op.one({self, dim, index, value, reduce});
}

// scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
inline Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  static const Op op("scatter_add");
  return op.one({self, dim, index, src});
}

// scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
inline Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                             std::string_view reduce, bool include_self = true) {
  static const Op op("scatter_reduce.two");
  return op.one({self, dim, index, src, reduce, include_self});
}

// searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None,
// Tensor? sorter=None) -> Tensor
inline Tensor searchsorted(const Tensor& sorted_sequence, Scalar self, bool out_int32 = false, bool right = false,
                           std::optional<std::string_view> side = {}, const Tensor& sorter = {}) {
  static const Op op("searchsorted.Scalar");
  return op.one({sorted_sequence, self, out_int32, right, side, sorter});
}

// searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None,
// Tensor? sorter=None) -> Tensor
inline Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32 = false,
                           bool right = false, std::optional<std::string_view> side = {}, const Tensor& sorter = {}) {
  static const Op op("searchsorted.Tensor");
  return op.one({sorted_sequence, self, out_int32, right, side, sorter});
}

// segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int
// axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
inline Tensor segment_reduce(const Tensor& data, std::string_view reduce, const Tensor& lengths = {},
                             const Tensor& indices = {}, const Tensor& offsets = {}, int64_t axis = 0,
                             bool unsafe = false, std::optional<Scalar> initial = {}) {
  static const Op op("segment_reduce");
  return op.one({data, reduce, lengths, indices, offsets, axis, unsafe, initial});
}

// select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
inline Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  static const Op op("select.int");
  return op.one({self, dim, index});
}

// sgn(Tensor self) -> Tensor
inline Tensor sgn(const Tensor& self) {
  static const Op op("sgn");
  return op.one({self});
}

// sigmoid(Tensor self) -> Tensor
inline Tensor sigmoid(const Tensor& self) {
  static const Op op("sigmoid");
  return op.one({self});
}

// sign(Tensor self) -> Tensor
inline Tensor sign(const Tensor& self) {
  static const Op op("sign");
  return op.one({self});
}

// signbit(Tensor self) -> Tensor
inline Tensor signbit(const Tensor& self) {
  static const Op op("signbit");
  return op.one({self});
}

// silu(Tensor self) -> Tensor
inline Tensor silu(const Tensor& self) {
  static const Op op("silu");
  return op.one({self});
}

// sin(Tensor self) -> Tensor
inline Tensor sin(const Tensor& self) {
  static const Op op("sin");
  return op.one({self});
}

// sinc(Tensor self) -> Tensor
inline Tensor sinc(const Tensor& self) {
  static const Op op("sinc");
  return op.one({self});
}

// sinh(Tensor self) -> Tensor
inline Tensor sinh(const Tensor& self) {
  static const Op op("sinh");
  return op.one({self});
}

// slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
inline Tensor slice(const Tensor& self, int64_t dim = 0, std::optional<int64_t> start = {},
                    std::optional<int64_t> end = {}, int64_t step = 1) {
  static const Op op("slice.Tensor");
  return op.one({self, dim, start, end, step});
}

// smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
inline Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction = 1, double beta = 1.0) {
  static const Op op("smooth_l1_loss");
  return op.one({self, target, reduction, beta});
}

// softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
inline Tensor softmax(const Tensor& self, int64_t dim, std::optional<DType> dtype = {}) {
  static const Op op("softmax.int");
  return op.one({self, dim, dtype});
}

// softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
inline Tensor softplus(const Tensor& self, Scalar beta = 1, Scalar threshold = 20) {
  static const Op op("softplus");
  return op.one({self, beta, threshold});
}

// softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
inline Tensor softshrink(const Tensor& self, Scalar lambd = 0.5) {
  static const Op op("softshrink");
  return op.one({self, lambd});
}

// sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> sort(const Tensor& self, int64_t dim = -1, bool descending = false) {
  static const Op op("sort");
  return op.fixed<2>({self, dim, descending});
}

// sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> sort(const Tensor& self, std::optional<bool> stable, int64_t dim = -1,
                                  bool descending = false) {
  static const Op op("sort.stable");
  return op.fixed<2>({self, stable, dim, descending});
}

// special_airy_ai(Tensor x) -> Tensor
inline Tensor special_airy_ai(const Tensor& x) {
  static const Op op("special_airy_ai");
  return op.one({x});
}

// special_bessel_j0(Tensor self) -> Tensor
inline Tensor special_bessel_j0(const Tensor& self) {
  static const Op op("special_bessel_j0");
  return op.one({self});
}

// special_bessel_j1(Tensor self) -> Tensor
inline Tensor special_bessel_j1(const Tensor& self) {
  static const Op op("special_bessel_j1");
  return op.one({self});
}

// special_bessel_y0(Tensor self) -> Tensor
inline Tensor special_bessel_y0(const Tensor& self) {
  static const Op op("special_bessel_y0");
  return op.one({self});
}

// special_bessel_y1(Tensor self) -> Tensor
inline Tensor special_bessel_y1(const Tensor& self) {
  static const Op op("special_bessel_y1");
  return op.one({self});
}

// special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
inline Tensor special_chebyshev_polynomial_t(const Tensor& x, const Tensor& n) {
  static const Op op("special_chebyshev_polynomial_t");
  return op.one({x, n});
}

// special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
inline Tensor special_chebyshev_polynomial_u(const Tensor& x, const Tensor& n) {
  static const Op op("special_chebyshev_polynomial_u");
  return op.one({x, n});
}

// special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
inline Tensor special_chebyshev_polynomial_v(const Tensor& x, const Tensor& n) {
  static const Op op("special_chebyshev_polynomial_v");
  return op.one({x, n});
}

// special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
inline Tensor special_chebyshev_polynomial_w(const Tensor& x, const Tensor& n) {
  static const Op op("special_chebyshev_polynomial_w");
  return op.one({x, n});
}

// special_entr(Tensor self) -> Tensor
inline Tensor special_entr(const Tensor& self) {
  static const Op op("special_entr");
  return op.one({self});
}

// special_erfcx(Tensor self) -> Tensor
inline Tensor special_erfcx(const Tensor& self) {
  static const Op op("special_erfcx");
  return op.one({self});
}

// special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor
inline Tensor special_hermite_polynomial_h(const Tensor& x, const Tensor& n) {
  static const Op op("special_hermite_polynomial_h");
  return op.one({x, n});
}

// special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor
inline Tensor special_hermite_polynomial_he(const Tensor& x, const Tensor& n) {
  static const Op op("special_hermite_polynomial_he");
  return op.one({x, n});
}

// special_i0e(Tensor self) -> Tensor
inline Tensor special_i0e(const Tensor& self) {
  static const Op op("special_i0e");
  return op.one({self});
}

// special_i1(Tensor self) -> Tensor
inline Tensor special_i1(const Tensor& self) {
  static const Op op("special_i1");
  return op.one({self});
}

// special_i1e(Tensor self) -> Tensor
inline Tensor special_i1e(const Tensor& self) {
  static const Op op("special_i1e");
  return op.one({self});
}

// special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor
inline Tensor special_laguerre_polynomial_l(const Tensor& x, const Tensor& n) {
  static const Op op("special_laguerre_polynomial_l");
  return op.one({x, n});
}

// special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor
inline Tensor special_legendre_polynomial_p(const Tensor& x, const Tensor& n) {
  static const Op op("special_legendre_polynomial_p");
  return op.one({x, n});
}

// special_log_ndtr(Tensor self) -> Tensor
inline Tensor special_log_ndtr(const Tensor& self) {
  static const Op op("special_log_ndtr");
  return op.one({self});
}

// special_modified_bessel_i0(Tensor self) -> Tensor
inline Tensor special_modified_bessel_i0(const Tensor& self) {
  static const Op op("special_modified_bessel_i0");
  return op.one({self});
}

// special_modified_bessel_i1(Tensor self) -> Tensor
inline Tensor special_modified_bessel_i1(const Tensor& self) {
  static const Op op("special_modified_bessel_i1");
  return op.one({self});
}

// special_modified_bessel_k0(Tensor self) -> Tensor
inline Tensor special_modified_bessel_k0(const Tensor& self) {
  static const Op op("special_modified_bessel_k0");
  return op.one({self});
}

// special_modified_bessel_k1(Tensor self) -> Tensor
inline Tensor special_modified_bessel_k1(const Tensor& self) {
  static const Op op("special_modified_bessel_k1");
  return op.one({self});
}

// special_ndtri(Tensor self) -> Tensor
inline Tensor special_ndtri(const Tensor& self) {
  static const Op op("special_ndtri");
  return op.one({self});
}

// special_scaled_modified_bessel_k0(Tensor x) -> Tensor
inline Tensor special_scaled_modified_bessel_k0(const Tensor& x) {
  static const Op op("special_scaled_modified_bessel_k0");
  return op.one({x});
}

// special_scaled_modified_bessel_k1(Tensor x) -> Tensor
inline Tensor special_scaled_modified_bessel_k1(const Tensor& x) {
  static const Op op("special_scaled_modified_bessel_k1");
  return op.one({x});
}

// special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
inline Tensor special_shifted_chebyshev_polynomial_t(const Tensor& x, const Tensor& n) {
  static const Op op("special_shifted_chebyshev_polynomial_t");
  return op.one({x, n});
}

// special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
inline Tensor special_shifted_chebyshev_polynomial_u(const Tensor& x, const Tensor& n) {
  static const Op op("special_shifted_chebyshev_polynomial_u");
  return op.one({x, n});
}

// special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
inline Tensor special_shifted_chebyshev_polynomial_v(const Tensor& x, const Tensor& n) {
  static const Op op("special_shifted_chebyshev_polynomial_v");
  return op.one({x, n});
}

// special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
inline Tensor special_shifted_chebyshev_polynomial_w(const Tensor& x, const Tensor& n) {
  static const Op op("special_shifted_chebyshev_polynomial_w");
  return op.one({x, n});
}

// special_spherical_bessel_j0(Tensor x) -> Tensor
inline Tensor special_spherical_bessel_j0(const Tensor& x) {
  static const Op op("special_spherical_bessel_j0");
  return op.one({x});
}

// special_xlog1py(Tensor self, Tensor other) -> Tensor
inline Tensor special_xlog1py(const Tensor& self, const Tensor& other) {
  static const Op op("special_xlog1py");
  return op.one({self, other});
}

// special_zeta(Tensor self, Tensor other) -> Tensor
inline Tensor special_zeta(const Tensor& self, const Tensor& other) {
  static const Op op("special_zeta");
  return op.one({self, other});
}

// split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
inline std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim = 0) {
  static const Op op("split.Tensor");
  return op({self, split_size, dim});
}

// split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
inline std::vector<Tensor> split_with_sizes(const Tensor& self, List<int64_t> split_sizes, int64_t dim = 0) {
  static const Op op("split_with_sizes");
  return op({self, split_sizes, dim});
}

// sqrt(Tensor self) -> Tensor
inline Tensor sqrt(const Tensor& self) {
  static const Op op("sqrt");
  return op.one({self});
}

// squeeze(Tensor(a) self) -> Tensor(a)
inline Tensor squeeze(const Tensor& self) {
  static const Op op("squeeze");
  return op.one({self});
}

// squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
inline Tensor squeeze(const Tensor& self, int64_t dim) {
  static const Op op("squeeze.dim");
  return op.one({self, dim});
}

// squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
inline Tensor squeeze(const Tensor& self, List<int64_t> dim) {
  static const Op op("squeeze.dims");
  return op.one({self, dim});
}

// stack(Tensor[] tensors, int dim=0) -> Tensor
inline Tensor stack(List<Tensor> tensors, int64_t dim = 0) {
  static const Op op("stack");
  return op.one({tensors, dim});
}

// std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
inline Tensor std(const Tensor& self, OptionalList<int64_t> dim = {}, std::optional<Scalar> correction = {},
                  bool keepdim = false) {
  static const Op op("std.correction");
  return op.one({self, dim, correction, keepdim});
}

// std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor,
// Tensor)
inline std::array<Tensor, 2> std_mean(const Tensor& self, OptionalList<int64_t> dim = {},
                                      std::optional<Scalar> correction = {}, bool keepdim = false) {
  static const Op op("std_mean.correction");
  return op.fixed<2>({self, dim, correction, keepdim});
}

// sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
inline Tensor sub(const Tensor& self, Scalar other, Scalar alpha = 1) {
  static const Op op("sub.Scalar");
  return op.one({self, other, alpha});
}

// sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
inline Tensor sub(const Tensor& self, const Tensor& other, Scalar alpha = 1) {
  static const Op op("sub.Tensor");
  return op.one({self, other, alpha});
}

// sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
inline Tensor sum(const Tensor& self, std::optional<DType> dtype = {}) {
  static const Op op("sum");
  return op.one({self, dtype});
}

// sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
inline Tensor sum(const Tensor& self, OptionalList<int64_t> dim, bool keepdim = false,
                  std::optional<DType> dtype = {}) {
  static const Op op("sum.dim_IntList");
  return op.one({self, dim, keepdim, dtype});
}

// t(Tensor(a) self) -> Tensor(a)
inline Tensor t(const Tensor& self) {
  static const Op op("t");
  return op.one({self});
}

// take(Tensor self, Tensor index) -> Tensor
inline Tensor take(const Tensor& self, const Tensor& index) {
  static const Op op("take");
  return op.one({self, index});
}

// tan(Tensor self) -> Tensor
inline Tensor tan(const Tensor& self) {
  static const Op op("tan");
  return op.one({self});
}

// tanh(Tensor self) -> Tensor
inline Tensor tanh(const Tensor& self) {
  static const Op op("tanh");
  return op.one({self});
}

// threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
inline Tensor threshold(const Tensor& self, Scalar threshold, Scalar value) {
  static const Op op("threshold");
  return op.one({self, threshold, value});
}

// to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat?
// memory_format=None) -> Tensor(a)
inline Tensor to(const Tensor& self, DType dtype, bool copy = false) {
  static const Op op("to.dtype");
  return op.one({self, dtype, false, copy});
}

// topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
inline std::array<Tensor, 2> topk(const Tensor& self, int64_t k, int64_t dim = -1, bool largest = true,
                                  bool sorted = true) {
  static const Op op("topk");
  return op.fixed<2>({self, k, dim, largest, sorted});
}

// trace(Tensor self) -> Tensor
inline Tensor trace(const Tensor& self) {
  static const Op op("trace");
  return op.one({self});
}

// transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
inline Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  static const Op op("transpose.int");
  return op.one({self, dim0, dim1});
}

// triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor
// solution, Tensor cloned_coefficient)
inline std::array<Tensor, 2> triangular_solve(const Tensor& self, const Tensor& A, bool upper = true,
                                              bool transpose = false, bool unitriangular = false) {
  static const Op op("triangular_solve");
  return op.fixed<2>({self, A, upper, transpose, unitriangular});
}

// tril(Tensor self, SymInt diagonal=0) -> Tensor
inline Tensor tril(const Tensor& self, int64_t diagonal = 0) {
  static const Op op("tril");
  return op.one({self, diagonal});
}

// tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None,
// bool? pin_memory=None) -> Tensor
inline Tensor tril_indices(int64_t row, int64_t col, int64_t offset = 0, std::optional<DType> dtype = DType::Int64) {
  static const Op op("tril_indices");
  return op.one({row, col, offset, dtype});
}

// triu(Tensor self, SymInt diagonal=0) -> Tensor
inline Tensor triu(const Tensor& self, int64_t diagonal = 0) {
  static const Op op("triu");
  return op.one({self, diagonal});
}

// triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None,
// bool? pin_memory=None) -> Tensor
inline Tensor triu_indices(int64_t row, int64_t col, int64_t offset = 0, std::optional<DType> dtype = DType::Int64) {
  static const Op op("triu_indices");
  return op.one({row, col, offset, dtype});
}

// trunc(Tensor self) -> Tensor
inline Tensor trunc(const Tensor& self) {
  static const Op op("trunc");
  return op.one({self});
}

// unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
inline std::vector<Tensor> unbind(const Tensor& self, int64_t dim = 0) {
  static const Op op("unbind.int");
  return op({self, dim});
}

// unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
inline Tensor unflatten(const Tensor& self, int64_t dim, List<int64_t> sizes) {
  static const Op op("unflatten.int");
  return op.one({self, dim, sizes});
}

// unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
inline Tensor unfold(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  static const Op op("unfold");
  return op.one({self, dimension, size, step});
}

// uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
inline Tensor uniform_(const Tensor& self, double from = 0.0, double to = 1.0, const Generator& generator = {}) {
  static const Op op("uniform_");
  return op.one({self, from, to, generator});
}

// unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> (Tensor,
// Tensor, Tensor)
inline std::array<Tensor, 3> unique_consecutive(const Tensor& self, bool return_inverse = false,
                                                bool return_counts = false, std::optional<int64_t> dim = {}) {
  static const Op op("unique_consecutive");
  return op.fixed<3>({self, return_inverse, return_counts, dim});
}

// unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor,
// Tensor, Tensor)
inline std::array<Tensor, 3> unique_dim(const Tensor& self, int64_t dim, bool sorted = true,
                                        bool return_inverse = false, bool return_counts = false) {
  static const Op op("unique_dim");
  return op.fixed<3>({self, dim, sorted, return_inverse, return_counts});
}

// unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor,
// Tensor)
inline std::array<Tensor, 3> unique_dim_consecutive(const Tensor& self, int64_t dim, bool return_inverse = false,
                                                    bool return_counts = false) {
  static const Op op("unique_dim_consecutive");
  return op.fixed<3>({self, dim, return_inverse, return_counts});
}

// unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
inline Tensor unsqueeze(const Tensor& self, int64_t dim) {
  static const Op op("unsqueeze");
  return op.one({self, dim});
}

// upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float?
// scales_w=None) -> Tensor
inline Tensor upsample_bicubic2d(const Tensor& self, List<int64_t> output_size, bool align_corners,
                                 std::optional<double> scales_h = {}, std::optional<double> scales_w = {}) {
  static const Op op("upsample_bicubic2d");
  return op.one({self, output_size, align_corners, scales_h, scales_w});
}

// upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float?
// scales_w=None) -> Tensor
inline Tensor upsample_bilinear2d(const Tensor& self, List<int64_t> output_size, bool align_corners,
                                  std::optional<double> scales_h = {}, std::optional<double> scales_w = {}) {
  static const Op op("upsample_bilinear2d");
  return op.one({self, output_size, align_corners, scales_h, scales_w});
}

// upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) -> Tensor
inline Tensor upsample_linear1d(const Tensor& self, List<int64_t> output_size, bool align_corners,
                                std::optional<double> scales = {}) {
  static const Op op("upsample_linear1d");
  return op.one({self, output_size, align_corners, scales});
}

// upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
inline Tensor upsample_nearest1d(const Tensor& self, List<int64_t> output_size, std::optional<double> scales = {}) {
  static const Op op("upsample_nearest1d");
  return op.one({self, output_size, scales});
}

// upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
inline Tensor upsample_nearest2d(const Tensor& self, List<int64_t> output_size, std::optional<double> scales_h = {},
                                 std::optional<double> scales_w = {}) {
  static const Op op("upsample_nearest2d");
  return op.one({self, output_size, scales_h, scales_w});
}

// upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float?
// scales_w=None) -> Tensor
inline Tensor upsample_nearest3d(const Tensor& self, List<int64_t> output_size, std::optional<double> scales_d = {},
                                 std::optional<double> scales_h = {}, std::optional<double> scales_w = {}) {
  static const Op op("upsample_nearest3d");
  return op.one({self, output_size, scales_d, scales_h, scales_w});
}

// upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? scales_d=None, float?
// scales_h=None, float? scales_w=None) -> Tensor
inline Tensor upsample_trilinear3d(const Tensor& self, List<int64_t> output_size, bool align_corners,
                                   std::optional<double> scales_d = {}, std::optional<double> scales_h = {},
                                   std::optional<double> scales_w = {}) {
  static const Op op("upsample_trilinear3d");
  return op.one({self, output_size, align_corners, scales_d, scales_h, scales_w});
}

// var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
inline Tensor var(const Tensor& self, OptionalList<int64_t> dim = {}, std::optional<Scalar> correction = {},
                  bool keepdim = false) {
  static const Op op("var.correction");
  return op.one({self, dim, correction, keepdim});
}

// var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor,
// Tensor)
inline std::array<Tensor, 2> var_mean(const Tensor& self, OptionalList<int64_t> dim = {},
                                      std::optional<Scalar> correction = {}, bool keepdim = false) {
  static const Op op("var_mean.correction");
  return op.fixed<2>({self, dim, correction, keepdim});
}

// vdot(Tensor self, Tensor other) -> Tensor
inline Tensor vdot(const Tensor& self, const Tensor& other) {
  static const Op op("vdot");
  return op.one({self, other});
}

// view(Tensor(a) self, SymInt[] size) -> Tensor(a)
inline Tensor view(const Tensor& self, List<int64_t> size) {
  static const Op op("view");
  return op.one({self, size});
}

// view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
inline Tensor view(const Tensor& self, DType dtype) {
  static const Op op("view.dtype");
  return op.one({self, dtype});
}

// view_as_complex(Tensor(a) self) -> Tensor(a)
inline Tensor view_as_complex(const Tensor& self) {
  static const Op op("view_as_complex");
  return op.one({self});
}

// view_as_real(Tensor(a) self) -> Tensor(a)
inline Tensor view_as_real(const Tensor& self) {
  static const Op op("view_as_real");
  return op.one({self});
}

// where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
inline Tensor where(const Tensor& condition, Scalar self, Scalar other) {
  static const Op op("where.Scalar");
  return op.one({condition, self, other});
}

// where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
inline Tensor where(const Tensor& condition, const Tensor& self, Scalar other) {
  static const Op op("where.ScalarOther");
  return op.one({condition, self, other});
}

// where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
inline Tensor where(const Tensor& condition, Scalar self, const Tensor& other) {
  static const Op op("where.ScalarSelf");
  return op.one({condition, self, other});
}

// where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
inline Tensor where(const Tensor& condition, const Tensor& self, const Tensor& other) {
  static const Op op("where.self");
  return op.one({condition, self, other});
}

// xlogy.Tensor(Tensor self, Tensor other) -> Tensor
inline Tensor xlogy(const Tensor& self, const Tensor& other) {
  static const Op op("xlogy.Tensor");
  return op.one({self, other});
}

// zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) ->
// Tensor
inline Tensor zeros(List<int64_t> size, std::optional<DType> dtype = {}) {
  static const Op op("zeros");
  return op.one({size, dtype});
}

// zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None,
// MemoryFormat? memory_format=None) -> Tensor
inline Tensor zeros_like(const Tensor& self, std::optional<DType> dtype = {}) {
  static const Op op("zeros_like");
  return op.one({self, dtype});
}

}  // namespace torchtpu
