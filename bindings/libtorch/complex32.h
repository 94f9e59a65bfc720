// complex32, which XLA lacks. The core holds it as pairs of float16, and computes on it in complex64 as ATen does.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace torchtpu::adapter {

// `copy_` on the device, between complex32 and another dtype.
void convert_complex32(const at::Tensor& to, const at::Tensor& from);

// Makes a call that takes or gives complex32, unless its floats are of several widths. Returns whether it did.
bool call_in_complex64(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace torchtpu::adapter
