#include "complex32.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/view_as_real.h>

#include "operands.h"
#include "tensors.h"

namespace torchtpu::adapter {
namespace {

using c10::ScalarType;

ScalarType widened(ScalarType dtype) {
  return dtype == c10::kComplexHalf ? c10::kComplexFloat : dtype == c10::kHalf ? c10::kFloat : dtype;
}

ScalarType narrowed(ScalarType dtype) {
  return dtype == c10::kComplexFloat ? c10::kComplexHalf : dtype == c10::kFloat ? c10::kHalf : dtype;
}

at::Tensor converted(const at::Tensor& tensor, ScalarType dtype) {
  if (dtype == tensor.scalar_type()) {
    return tensor;
  }
  const at::Tensor result = at::empty_like(tensor, tensor.options().dtype(dtype));
  copy_into(result, tensor);
  return result;
}

// The real and imaginary parts as they are stored, whatever the conjugate and negative bits say.
at::Tensor stored_parts(const at::Tensor& tensor) {
  const at::Tensor stored = tensor.tensor_data();
  stored._set_conj(false);
  stored._set_neg(false);
  return at::view_as_real(stored);
}

bool is_number(const at::Tensor& tensor) { return tensor.unsafeGetTensorImpl()->is_wrapped_number(); }

bool is_dtype(const c10::Argument& argument, const c10::IValue& value) {
  return !value.isNone() && without_optional(argument).kind() == c10::TypeKind::ScalarTypeType;
}

bool is_in_complex32(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> values) {
  bool is_complex = schema.name() == "aten::complex" || schema.name() == "aten::polar";
  bool has_narrow = false;
  bool has_other = false;
  const auto note = [&](ScalarType dtype, bool promotes) {
    is_complex |= c10::isComplexType(dtype);
    if (promotes && (c10::isComplexType(dtype) || c10::isFloatingType(dtype))) {
      (widened(dtype) != dtype ? has_narrow : has_other) = true;
    }
  };
  for (size_t index = 0; index < values.size(); ++index) {
    if (is_dtype(schema.arguments()[index], values[index])) {
      note(values[index].toScalarType(), true);
    }
    is_complex |= values[index].isComplexDouble();
    map_tensors(values[index], [&](const at::Tensor& tensor) {
      note(tensor.scalar_type(), !is_number(tensor));
      return tensor;
    });
  }
  return is_complex && has_narrow && !has_other;
}

}  // namespace

void convert_complex32(const at::Tensor& to, const at::Tensor& from) {
  const bool narrows = to.scalar_type() == c10::kComplexHalf;
  const at::Tensor& narrow = narrows ? to : from;
  const at::Tensor wide = at::empty_like(narrow, narrow.options().dtype(c10::kComplexFloat));
  wide._set_conj(narrow.is_conj());
  wide._set_neg(narrow.is_neg());
  if (narrows) {
    copy_into(wide, from);
    copy_into(stored_parts(to), stored_parts(wide));
  } else {
    copy_into(stored_parts(wide), stored_parts(from));
    copy_into(to, wide);
  }
}

bool call_in_complex64(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const auto& schema = op.schema();
  const auto values = torch::jit::last(stack, schema.arguments().size());
  if (is_view(op) || !is_in_complex32(schema, values)) {
    return false;
  }
  // Rounding a uniform draw could give its excluded bound, so each part is drawn as it is stored.
  if (schema.name() == "aten::rand" || schema.name() == "aten::rand_like") {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, stack);
    return true;
  }
  if (schema.name() == "aten::uniform_") {
    const at::Tensor self =
        std::exchange(*(stack.end() - values.size()), stored_parts(values[0].toTensor())).toTensor();
    op.callBoxedForDispatchKey(c10::DispatchKey::PrivateUse1, stack);
    stack.back() = self;
    return true;
  }
  torch::jit::Stack wide;
  std::vector<std::pair<at::Tensor, at::Tensor>> written;
  for (size_t index = 0; index < values.size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    if (is_dtype(argument, values[index])) {
      wide.emplace_back(widened(values[index].toScalarType()));
      continue;
    }
    wide.push_back(map_tensors(values[index], [&](const at::Tensor& tensor) {
      const at::Tensor copy = converted(tensor, widened(tensor.scalar_type()));
      return is_written(argument) ? written.emplace_back(tensor, copy).second : copy;
    }));
  }
  op.callBoxedForDispatchKey(c10::DispatchKey::PrivateUse1, wide);
  for (const auto& [tensor, copy] : written) {
    if (tensor.sizes() != copy.sizes()) {
      resize_like(tensor, copy);
    }
    copy_into(tensor, copy);
  }
  for (size_t index = 0; index < wide.size(); ++index) {
    const auto source = aliased_argument(schema, schema.returns()[index]);
    wide[index] = source ? values[*source] : map_tensors(wide[index], [](const at::Tensor& result) {
      return converted(result, narrowed(result.scalar_type()));
    });
  }
  torch::jit::drop(stack, values.size());
  std::ranges::move(wide, std::back_inserter(stack));
  return true;
}

}  // namespace torchtpu::adapter
