// A PrivateUse1 backend whose kernels only allocate, so that a step on it costs what PyTorch alone costs the host.
//
// It has no shape functions. It computes a few steps on the CPU, and notes what each call of the last one returned.
// In later steps, which must make the same calls, a kernel makes tensors of those shapes with no data behind them.
#include <ATen/EmptyTensor.h>
#include <ATen/SDPBackend.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <algorithm>

namespace {

constexpr auto kType = c10::DeviceType::PrivateUse1;
constexpr auto kKey = c10::DispatchKey::PrivateUse1;

struct Result {
  // The argument that it is, if the op writes to one.
  std::optional<size_t> argument;
  // Or else a number, or tensors on the CPU.
  c10::IValue value;
};

struct Call {
  c10::OperatorHandle op;
  std::vector<Result> results;
};

bool computes = true;
std::vector<Call> calls;
size_t next_call = 0;

struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* data = computes ? c10::alloc_cpu(bytes) : nullptr;
    return {data, data, &c10::free_cpu, {kType, 0}};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
} allocator;

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                 std::optional<at::Device>, std::optional<bool>, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &allocator, c10::DispatchKeySet(kKey), c10::dtype_or_default(dtype), format);
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                         std::optional<at::Layout> = {}, std::optional<at::Device> = {}, std::optional<bool> = {}) {
  return at::detail::empty_strided_generic(sizes, strides, &allocator, c10::DispatchKeySet(kKey),
                                           c10::dtype_or_default(dtype));
}

// The same memory, as the CPU's.
c10::IValue on_cpu(const c10::IValue& value) {
  if (value.isList()) {
    c10::impl::GenericList list(value.toList().elementType());
    for (const auto& item : value.toListRef()) {
      list.push_back(on_cpu(item));
    }
    return list;
  }
  if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_privateuseone()) {
    const at::Tensor& tensor = value.toTensor();
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
  }
  return value.isDevice() ? c10::Device(c10::kCPU) : value;
}

at::Tensor allocated_like(const at::Tensor& model) {
  if (!model.defined()) {
    return model;
  }
  at::Tensor tensor = empty_strided(model.sizes(), model.strides(), model.scalar_type());
  if (computes) {
    on_cpu(tensor).toTensor().copy_(model);
  }
  return tensor;
}

c10::IValue on_device(const c10::IValue& value) {
  if (value.isTensorList()) {
    c10::List<at::Tensor> list;
    list.reserve(value.toListRef().size());
    for (const auto& item : value.toListRef()) {
      list.push_back(allocated_like(item.toTensor()));
    }
    return list;
  }
  return value.isTensor() ? allocated_like(value.toTensor()) : value;
}

Call computed(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  torch::jit::Stack stack;
  std::ranges::transform(arguments, std::back_inserter(stack), on_cpu);
  op.callBoxed(stack);
  Call call{op, {}};
  const auto& parameters = op.schema().arguments();
  for (size_t at = 0; at < stack.size(); ++at) {
    const c10::AliasInfo* alias = op.schema().returns()[at].alias_info();
    const auto is_it = [&](const auto& it) { return alias && it.alias_info() && *it.alias_info() == *alias; };
    const size_t argument = std::ranges::find_if(parameters, is_it) - parameters.begin();
    call.results.push_back(argument < parameters.size() ? Result{argument, {}} : Result{{}, stack[at]});
  }
  return call;
}

void kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const size_t count = op.schema().arguments().size();
  const size_t first = stack->size() - count;
  if (computes) {
    calls.push_back(computed(op, torch::jit::last(*stack, count)));
  }
  TORCH_CHECK(next_call < calls.size() && calls[next_call].op == op, "the last computed step did not call ",
              op.operator_name(), " here");
  for (const Result& result : calls[next_call++].results) {
    stack->push_back(result.argument ? (*stack)[first + *result.argument] : on_device(result.value));
  }
  stack->erase(stack->begin() + first, stack->begin() + first + count);
}

// One call for each op that a backend can have a kernel for, rather than one for each part of its decomposition.
bool takes_kernel(const c10::OperatorHandle& op) {
  const std::string& name = op.operator_name().name;
  const auto is_view = [](const c10::Argument& it) { return it.alias_info() && !it.alias_info()->isWrite(); };
  const bool only_allocates = name.find("empty") != std::string::npos || name == "aten::_unsafe_view";
  const bool is_composite = op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
                            !op.hasKernelForDispatchKey(c10::DispatchKey::CPU);
  return name.starts_with("aten::") && name != "aten::_to_copy" && !only_allocates && op.hasSchema() &&
         std::ranges::none_of(op.schema().returns(), is_view) && !is_composite &&
         op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU);
}

// Attention is one call forward and one backward, as on TorchTPU.
int64_t choose_attention(const at::Tensor&, const at::Tensor&, const at::Tensor&, const std::optional<at::Tensor>&,
                         double, bool, std::optional<double>, bool) {
  return static_cast<int64_t>(at::SDPBackend::flash_attention);
}

}  // namespace

extern "C" void floor_register() {
  c10::impl::registerDeviceGuard(kType, new c10::impl::FakeGuardImpl<kType>);
  c10::SetAllocator(kType, &allocator);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(&choose_attention);
  auto& aten = *new torch::Library(torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__);
  aten.impl("empty.memory_format", &empty);
  aten.impl("empty_strided", &empty_strided);
  aten.impl("as_strided", &at::native::as_strided_tensorimpl);
  aten.impl("view", &at::native::view);
  aten.impl("_reshape_alias", &at::native::_reshape_alias);
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (takes_kernel(*c10::Dispatcher::singleton().findOp(name))) {
      aten.impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunction<&kernel>());
    }
  }
}

// Once a step has not computed, no later one can.
extern "C" void floor_begin_step(bool should_compute) {
  computes = computes && should_compute;
  next_call = 0;
  if (computes) {
    calls.clear();
  }
}
