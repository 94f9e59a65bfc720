// The one kernel behind every table entry. Every eager op passes through here, so an ordinary call allocates nothing
// but its results.
#include <ATen/Context.h>
#include <ATen/native/Resize.h>

#include "arguments.h"
#include "complex32.h"
#include "fallback.h"
#include "graphs.h"
#include "operands.h"
#include "plan.h"
#include "recording.h"
#include "storage.h"
#include "tensors.h"

namespace torchtpu::adapter {
namespace {

// Read through the per-backend settings, which torch.set_float32_matmul_precision also sets: the getter of the global
// one throws once a program has used both kinds.
torchtpu_precision matmul_precision() {
  const auto& context = at::globalContext();
  if (context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL) != at::Float32Precision::TF32) {
    return TORCHTPU_PRECISION_HIGHEST;
  }
  const auto lowest = context.float32Precision(at::Float32Backend::MKLDNN, at::Float32Op::MATMUL);
  return lowest == at::Float32Precision::BF16 ? TORCHTPU_PRECISION_MEDIUM : TORCHTPU_PRECISION_HIGH;
}

// For a call that the core cannot take as it is.
void call_otherwise(const c10::OperatorHandle& op, torch::jit::Stack* stack, std::string_view reason) {
  if (!call_in_complex64(op, *stack)) {
    fall_back(op, stack, reason);
  }
}

c10::Scalar read_for(const c10::OperatorHandle& op, const at::Tensor& tensor) {
  check_host_read(tensor.device().index(), op.schema().name());
  return read_scalar(tensor);
}

// The tensors that a call returned, released with this object.
class Results {
 public:
  explicit Results(c10::Device device) : device_(device.index()) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  ~Results() {
    for (torchtpu_tensor* tensor : tensors_) {
      if (tensor != nullptr) {
        core.tensor_release(tensor);
      }
    }
  }

  Error call(const Plan& plan, const Arguments& arguments, const torchtpu_call_options& options) {
    for (size_t count = 0;;) {
      tensors_.reserve(count);
      Error error(core.op_call(recording_stream(device_), plan.entry, arguments.data(), arguments.size(), &options,
                               tensors_.data(), tensors_.capacity(), &count));
      if (!error) {
        tensors_.set_size(count);
      }
      if (!error || count <= tensors_.capacity()) {
        return error;
      }
    }
  }

  size_t size() const { return tensors_.size(); }

  at::Tensor operator[](size_t index) const {
    TORCH_INTERNAL_ASSERT(index < size(), "the TorchTPU core returned fewer results than the op's schema has");
    return tensors_[index] == nullptr ? at::Tensor() : at::Tensor(adopt(tensors_[index], device_));
  }

 private:
  c10::DeviceIndex device_;
  c10::SmallVector<torchtpu_tensor*, 8> tensors_;
};

class Kernel final : public c10::OperatorKernel {
 public:
  explicit Kernel(Plan plan) : plan_(std::move(plan)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, torch::jit::Stack* stack) {
    const Values values = torch::jit::last(*stack, plan_.argument_count);
    const c10::Device device = device_of_call(values);
    if (plan_.places_result && leaves_device(values, device)) [[unlikely]] {
      // ATen allocates the result where it is wanted and fills it with `copy_` or an in-place op.
      TORCH_CHECK_NOT_IMPLEMENTED(op.hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd),
                                  op.operator_name(), " on ", device,
                                  " cannot make a result of another device or layout");
      return op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
    }
    const Values destinations = plan_.form == Plan::Form::kSame ? Values()
                                : plan_.form == Plan::Form::kInPlace
                                    ? values.slice(0, 1)
                                    : values.slice(values.size() - plan_.returns.size());
    const Values operands = values.slice(0, values.size() - (plan_.form == Plan::Form::kOut ? destinations.size() : 0));
    for (const auto& destination : destinations) {
      if (destination.toTensor().device() != device) {
        raise_device_mismatch(op, device, destination.toTensor().device());
      }
      plan_.rules.check_overlap(destination.toTensor(), operands);
    }
    const Arguments arguments(op, plan_, values, device);
    if (arguments.obstacle() != nullptr) [[unlikely]] {
      return call_otherwise(op, stack, arguments.obstacle());
    }

    // A pointwise op has no product, and finding the setting takes three searches of a hash table.
    const torchtpu_precision precision = plan_.is_pointwise ? TORCHTPU_PRECISION_HIGHEST : matmul_precision();
    const torchtpu_call_options options{.struct_size = sizeof options,
                                        .default_dtype = to_core(c10::get_default_dtype_as_scalartype()),
                                        .matmul_precision = precision};
    const bool writes_directly = plan_.form == Plan::Form::kInPlace && !has_lazy_bits(values[0].toTensor());
    Results results(device);
    Error error;
    if (writes_directly) {
      const torchtpu_view self = view_of(values[0].toTensor());
      error.reset(core.op_call_into(recording_stream(device.index()), plan_.entry, arguments.data(), arguments.size(),
                                    &options, &self, 1));
    } else {
      error = results.call(plan_, arguments, options);
    }
    if (error) [[unlikely]] {
      if (core.error_code(error.get()) != TORCHTPU_CODE_UNSUPPORTED) {
        raise(std::move(error));
      }
      return call_otherwise(op, stack, core.error_message(error.get()));
    }

    if (plan_.awaits_second && !is_in_graph(device.index())) [[unlikely]] {
      read_scalar(values[1].toTensor());
    }

    const auto first = stack->end() - plan_.argument_count;
    if (plan_.form == Plan::Form::kSame) {
      return push_returns(op, results, *stack);
    }
    if (!writes_directly) {
      store(results, destinations, operands);
    }
    if (plan_.form == Plan::Form::kInPlace) {
      stack->erase(first + 1, stack->end());
    } else {
      stack->erase(first, stack->end() - destinations.size());
    }
  }

 private:
  // Whether a call such as `zeros_like(x, device=...)` involves a second device, or a layout that is not strided.
  bool leaves_device(Values values, c10::Device device) const {
    bool names_device = false;
    for (const Parameter& parameter : plan_.parameters) {
      if (parameter.source == Parameter::kAbsent || values[parameter.source].isNone()) {
        continue;
      }
      const c10::IValue& value = values[parameter.source];
      if (parameter.kind == Parameter::Kind::kLayout && value.toLayout() != c10::kStrided) {
        return true;
      }
      if (parameter.kind == Parameter::Kind::kDevice) {
        if (value.toDevice().type() != kTpu || resolve_device(value.toDevice().index()) != device.index()) {
          return true;
        }
        names_device = true;
      }
    }
    return names_device && std::ranges::any_of(values, [&](const auto& value) {
             // A fake tensor names the device, but its storage is not there.
             return value.isTensor() && value.toTensor().defined() &&
                    (value.toTensor().device() != device || value.toTensor().storage().device() != device);
           });
  }

  // Every destination is checked before any is written.
  void store(const Results& results, Values destinations, Values operands) const {
    c10::SmallVector<at::Tensor, 3> tensors;
    for (size_t index = 0; index < destinations.size(); ++index) {
      const at::Tensor& result = tensors.emplace_back(results[index]);
      const at::Tensor& out = destinations[index].toTensor();
      if (result.defined()) {
        plan_.rules.check_dtype(out, result.scalar_type());
        check_apart(out, destinations.slice(0, index));
        TORCH_CHECK(plan_.form == Plan::Form::kOut || result.sizes() == out.sizes(), "output with shape ", out.sizes(),
                    " doesn't match the broadcast shape ", result.sizes());
      }
    }
    for (size_t index = 0; index < destinations.size(); ++index) {
      const at::Tensor& out = destinations[index].toTensor();
      if (tensors[index].defined()) {
        if (at::native::resize_output_check(out, tensors[index].sizes())) {
          resize_like(out, tensors[index]);
          plan_.rules.check_overlap(out, operands);
        }
        copy_into(out, tensors[index]);
      }
    }
  }

  // Replaces the arguments on the stack with the op's returns.
  void push_returns(const c10::OperatorHandle& op, const Results& results, torch::jit::Stack& stack) const {
    using enum Return::Kind;
    const size_t first = stack.size() - plan_.argument_count;
    c10::SmallVector<c10::IValue, 4> returns;
    size_t next = 0;
    for (const Return& each : plan_.returns) {
      switch (each.kind) {
        case kTensor:
          returns.emplace_back(results[next++]);
          break;
        case kTensors: {
          c10::List<at::Tensor> list;
          while (list.size() + plan_.returns.size() <= results.size()) {
            list.push_back(results[next++]);
          }
          returns.emplace_back(std::move(list));
          break;
        }
        case kArgument:
          ++next;
          returns.push_back(stack[first + each.source]);
          break;
        case kBool:
          returns.emplace_back(read_for(op, results[next++]).toBool());
          break;
        case kInt: {
          // Reading waits for the device, so an entry leaves out a number that nothing uses.
          const at::Tensor number = results[next++];
          returns.emplace_back(number.defined() ? read_for(op, number).toLong() : 0);
          break;
        }
        case kFloat:
          returns.emplace_back(read_for(op, results[next++]).toDouble());
          break;
        case kScalar:
          returns.emplace_back(read_for(op, results[next++]));
          break;
      }
    }
    torch::jit::drop(stack, plan_.argument_count);
    for (auto& value : returns) {
      stack.push_back(std::move(value));
    }
  }

  const Plan plan_;
};

}  // namespace

c10::KernelFunction make_kernel(Plan plan) {
  return c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(std::move(plan)));
}

}  // namespace torchtpu::adapter
