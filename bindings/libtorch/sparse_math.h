// What ATen computes on sparse COO tensors through pointers, composed of dense ops. Each costs in proportion to the
// specified elements, and waits for the device only where it says so.
#pragma once

#include <ATen/core/Tensor.h>

namespace torchtpu::adapter::sparse {

// The position of each column of `indices` in a contiguous tensor whose sizes begin with `sizes`.
at::Tensor flat_indices(const at::Tensor& indices, c10::IntArrayRef sizes);

// Waits for the number of distinct indices.
at::Tensor coalesce(const at::Tensor& self);

// `other` is sparse. So is `out` if `self` is, and then this may coalesce.
at::Tensor& add_out(const at::Tensor& self, const at::Tensor& other, const c10::Scalar& alpha, at::Tensor& out);

// Coalesces a sparse `self`.
at::Tensor mask(const at::Tensor& self, const at::Tensor& mask);

// One of the factors is sparse.
at::Tensor addmm(const at::Tensor& self, const at::Tensor& left, const at::Tensor& right, const c10::Scalar& beta,
                 const c10::Scalar& alpha);

}  // namespace torchtpu::adapter::sparse
