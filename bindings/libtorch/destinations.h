// What PyTorch refuses as the destination of an in-place or `out=` call.
//
// The device computes a result before it stores it, and so could take any. But a program that relied on that would fail
// on every other device.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace torchtpu::adapter {

class DestinationRules {
 public:
  DestinationRules() = default;
  explicit DestinationRules(const c10::OperatorHandle& op);

  // `operands` are the op's arguments without any `out=` tensors.
  void check_overlap(const at::Tensor& destination, c10::ArrayRef<c10::IValue> operands) const;
  void check_dtype(const at::Tensor& destination, c10::ScalarType result) const;

 private:
  // Which operands may share memory with the destination.
  enum class Sharing : uint8_t {
    kAny,
    kIdentical,  // those that have the same elements
    kFirst,      // the first, if it has the same elements
    kNone,
  };

  Sharing sharing_ = Sharing::kAny;
  bool converts_ = true;
  bool takes_any_dtype_ = false;
};

// One result must not overwrite another.
void check_apart(const at::Tensor& destination, c10::ArrayRef<c10::IValue> others);

}  // namespace torchtpu::adapter
