#include "vision.h"

#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <algorithm>

#include "core.h"
#include "fallback.h"

namespace torchtpu::adapter {
namespace {

using c10::DispatchKey;

// Calls the table's entry for a torchvision op.
class Forward final : public c10::OperatorKernel {
 public:
  explicit Forward(std::string_view name)
      : entry_(c10::Dispatcher::singleton().findSchemaOrThrow(
            c10::str("torchtpu::_vision_", name.substr(name.starts_with('_'))).c_str(), "")) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, torch::jit::Stack* stack) {
    const auto is_same = [](const auto& a, const auto& b) { return a.name() == b.name() && *a.type() == *b.type(); };
    if (!std::ranges::equal(op.schema().arguments(), entry_.schema().arguments(), is_same)) {
      return fall_back(op, stack, "this version of torchvision gives it other arguments");
    }
    entry_.redispatchBoxed(c10::DispatchKeySet(DispatchKey::PrivateUse1), stack);
    // That of `nms` also says how much of its result counts.
    if (stack->back().isInt()) {
      const int64_t count = torch::jit::pop(*stack).toInt();
      stack->back() = stack->back().toTensor().narrow(0, 0, count);
    }
  }

 private:
  const c10::OperatorHandle entry_;
};

// As on CUDA, the op computes in float32, and its result has the input's dtype.
void autocast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(DispatchKey::AutocastPrivateUse1);
  const auto first = stack->end() - op.schema().arguments().size();
  const c10::ScalarType dtype = first->toTensor().scalar_type();
  std::for_each(first, stack->end(), [](c10::IValue& value) {
    if (value.isTensor()) {
      value = at::autocast::cached_cast(c10::kFloat, value.toTensor(), kTpu);
    }
  });
  op.callBoxed(stack);
  c10::IValue& result = stack->end()[-static_cast<int64_t>(op.schema().returns().size())];
  if (result.toTensor().is_floating_point()) {
    result = result.toTensor().to(dtype);
  }
}

}  // namespace

void register_vision() {
  using torch::CppFunction;
  auto& ops = *new torch::Library(torch::Library::IMPL, "torchvision", std::nullopt, __FILE__, __LINE__);
  const auto forward = [&](const std::string& name) {
    ops.impl(name.c_str(), DispatchKey::PrivateUse1,
             CppFunction::makeFromBoxedFunctor(std::make_unique<Forward>(name)));
  };
  forward("box_iou_rotated");
  for (const std::string name : {"nms", "deform_conv2d", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool"}) {
    forward(name);
    ops.impl(name.c_str(), DispatchKey::AutocastPrivateUse1, CppFunction::makeFromBoxedFunction<autocast>());
    if (name != "nms") {
      forward("_" + name + "_backward");
    }
  }
}

}  // namespace torchtpu::adapter
