// The rules on an op's arguments that the table's kernel and the CPU fallback share.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>

#include "device.h"

namespace torchtpu::adapter {

inline bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

inline const c10::Type& without_optional(const c10::Argument& argument) {
  const c10::Type& type = *argument.real_type();
  return type.kind() == c10::TypeKind::OptionalType ? *type.containedType(0) : type;
}

// `value` with `change` applied to each defined tensor in it. Lists are copied: the caller may hold them too.
template <class Change>
c10::IValue map_tensors(const c10::IValue& value, const Change& change) {
  if (value.isTensor() && value.toTensor().defined()) {
    return change(value.toTensor());
  }
  if (!value.isList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  for (const auto& item : value.toListRef()) {
    list.push_back(map_tensors(item, change));
  }
  return list;
}

// Whether the op returns a view or changes a tensor's geometry, which no computation on values can stand in for.
inline bool is_view(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::inplace_view) || std::ranges::any_of(op.schema().returns(), [](const auto& result) {
           return result.alias_info() != nullptr && !is_written(result);
         });
}

// The position of the argument that the return `result` is.
inline std::optional<size_t> aliased_argument(const c10::FunctionSchema& schema, const c10::Argument& result) {
  const auto& arguments = schema.arguments();
  for (size_t index = 0; result.alias_info() != nullptr && index < arguments.size(); ++index) {
    if (is_written(arguments[index]) && *arguments[index].alias_info() == *result.alias_info()) {
      return index;
    }
  }
  return std::nullopt;
}

// Index lists and sequence lengths may be CPU tensors of any shape, as with CUDA.
inline bool may_be_on_host(const c10::Argument& argument) {
  return *argument.type() == *c10::ListType::ofOptionalTensors() || argument.name().ends_with("lengths");
}

inline bool is_host_scalar(const at::Tensor& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

// The device of the first tpu tensor or Device among `values`.
inline std::optional<c10::Device> find_device(c10::ArrayRef<c10::IValue> values) {
  for (const auto& value : values) {
    if (value.isTensor()) {
      if (value.toTensor().defined() && value.toTensor().is_privateuseone()) {
        return value.toTensor().device();
      }
    } else if (value.isList()) {
      if (const auto device = find_device(value.toListRef())) {
        return device;
      }
    } else if (value.isDevice() && value.toDevice().type() == kTpu) {
      return c10::Device(kTpu, resolve_device(value.toDevice().index()));
    }
  }
  return std::nullopt;
}

// The device that a call runs on. Only a generator can bring a call here that names none.
inline c10::Device device_of_call(c10::ArrayRef<c10::IValue> arguments) {
  const auto device = find_device(arguments);
  TORCH_CHECK(device, "Expected a 'cpu' device type for generator but found 'tpu'");
  return *device;
}

[[noreturn]] inline void raise_device_mismatch(const c10::OperatorHandle& op, c10::Device expected, c10::Device found) {
  TORCH_CHECK(false, "Expected all tensors to be on the same device, but found at least two devices, ", expected,
              " and ", found, "! (in ", op.operator_name(), ")");
}

}  // namespace torchtpu::adapter
