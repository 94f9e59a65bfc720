// ATen's own CPU fallback is not used: it loses aliasing between arguments and batch norm's running statistics, accepts
// tensors on mixed devices, and cannot take a tpu generator.
#include "fallback.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/record_function.h>
#include <torch/library.h>

#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "generator.h"
#include "graphs.h"
#include "operands.h"
#include "tensors.h"

namespace torchtpu::adapter {
namespace {

using c10::DispatchKey;

constexpr std::string_view kNoEntry = "it has no tpu kernel";

struct Ledger {
  struct Entry {
    int64_t count = 0;
    bool has_warned = false;
  };
  std::mutex mutex;
  std::unordered_map<std::string, Entry> ops;
};

Ledger& ledger() {
  static auto* ledger = new Ledger;
  return *ledger;
}

// In lower case, and without the spaces and the byte-order mark that an env file can leave around it.
std::string policy_setting() {
  constexpr std::string_view kSpaces = " \t\n\v\f\r", kMark = "\xEF\xBB\xBF";
  const char* variable = std::getenv("TORCHTPU_FALLBACK");
  std::string policy = variable == nullptr ? "" : variable;
  if (const size_t mark = policy.find(kMark); mark != std::string::npos) {
    policy.erase(mark, kMark.size());
  }
  policy.erase(policy.find_last_not_of(kSpaces) + 1);
  policy.erase(0, policy.find_first_not_of(kSpaces));
  for (char& letter : policy) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return policy.empty() ? "warn" : policy;
}

// Applies TORCHTPU_FALLBACK, and counts the call if it may go ahead.
void admit(const c10::OperatorHandle& op, std::string_view reason) {
  const std::string policy = policy_setting();
  TORCH_CHECK(policy == "warn" || policy == "error" || policy == "allow", "TORCHTPU_FALLBACK is \"", policy,
              "\", but must be warn, error or allow");
  const std::string name = c10::toString(op.operator_name());
  TORCH_CHECK_NOT_IMPLEMENTED(policy != "error", name, " would fall back to the CPU (", reason,
                              "), which TORCHTPU_FALLBACK=error forbids");
  bool warns = false;
  {
    const std::lock_guard lock(ledger().mutex);
    auto& entry = ledger().ops[name];
    ++entry.count;
    warns = policy == "warn" && !std::exchange(entry.has_warned, true);
  }
  if (warns) {
    TORCH_WARN(name, " falls back to the CPU (", reason,
               "), which is slow. Set TORCHTPU_FALLBACK to allow to silence this, or to error to forbid it.");
  }
}

// The CPU's stand-ins for the tpu tensors of one call.
class Mirrors {
 public:
  void add(const at::Tensor& tensor, const c10::Argument& argument) {
    // The batch norm ops update their running statistics without their schemas saying so.
    const bool is_statistic = argument.name() == "running_mean" || argument.name() == "running_var";
    const auto [position, is_new] = positions_.try_emplace(tensor.unsafeGetTensorImpl(), mirrors_.size());
    Mirror& mirror = is_new ? mirrors_.emplace_back(Mirror{tensor, {}}) : mirrors_[position->second];
    mirror.is_read |= !argument.is_out();
    mirror.is_written |= is_written(argument) || is_statistic;
    if (!tensor.is_sparse()) {
      Shared& storage = storages_[tensor.storage().unsafeGetStorageImpl()];
      storage.tensors += is_new;
      storage.is_written |= mirror.is_written;
    }
  }

  void download() {
    for (Mirror& mirror : mirrors_) {
      const at::Tensor& tensor = mirror.device;
      if (tensor.is_sparse()) {
        mirror.host = tensor.cpu();
        continue;
      }
      Shared& storage = storages_[tensor.storage().unsafeGetStorageImpl()];
      const auto options = tensor.options().device(c10::kCPU);
      if (storage.is_written && storage.tensors > 1 && !tensor.is_conj() && !tensor.is_neg()) {
        // A write must show through the other views, so they all share one copy of the whole storage.
        if (!storage.host.defined()) {
          storage.host = copy_to(c10::kCPU, at::empty({0}, tensor.options().dtype(c10::kByte)).set_(tensor.storage()));
        }
        mirror.host = at::empty({0}, options)
                          .set_(storage.host.storage(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
      } else {
        mirror.host = mirror.is_read ? copy_to(c10::kCPU, tensor) : at::empty_like(tensor, options);
      }
    }
  }

  const at::Tensor& on_host(const at::Tensor& tensor) const {
    return tensor.is_cpu() ? tensor : mirrors_[positions_.at(tensor.unsafeGetTensorImpl())].host;
  }

  void upload_writes() const {
    for (const Mirror& mirror : mirrors_) {
      if (mirror.is_written && mirror.device.is_sparse()) {
        const at::Tensor& host = mirror.host;
        mirror.device.sparse_resize_and_clear_(host.sizes(), host.sparse_dim(), host.dense_dim()).copy_(host);
      } else if (mirror.is_written) {
        if (mirror.device.sizes() != mirror.host.sizes()) {
          resize_like(mirror.device, mirror.host);
        }
        copy_into(mirror.device, mirror.host);
      }
    }
  }

 private:
  struct Mirror {
    at::Tensor device;
    at::Tensor host;
    bool is_read = false;
    bool is_written = false;
  };
  struct Shared {
    int tensors = 0;
    bool is_written = false;
    at::Tensor host;
  };

  std::vector<Mirror> mirrors_;
  std::unordered_map<const c10::TensorImpl*, size_t> positions_;
  std::unordered_map<const c10::StorageImpl*, Shared> storages_;
};

bool takes_generator(const c10::Argument& argument) {
  return without_optional(argument).kind() == c10::TypeKind::GeneratorType;
}

// The key under which the CPU would take these arguments.
DispatchKey host_key(c10::ArrayRef<c10::IValue> arguments) {
  bool is_sparse = false;
  for (const c10::IValue& argument : arguments) {
    map_tensors(argument, [&](const at::Tensor& tensor) {
      is_sparse |= tensor.is_sparse();
      return tensor;
    });
  }
  return is_sparse ? DispatchKey::SparseCPU : DispatchKey::CPU;
}

void fall_back_for_no_entry(const c10::OperatorHandle& op, torch::jit::Stack* stack) { fall_back(op, stack, kNoEntry); }

// ATen's convolution ends in stubs that raise on an unknown device before any fallback is consulted.
void forward_to(const char* name, torch::jit::Stack* stack) {
  const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  if (op.hasKernelForDispatchKey(DispatchKey::PrivateUse1)) {
    op.callBoxedForDispatchKey(DispatchKey::PrivateUse1, *stack);
  } else {
    fall_back(op, stack, kNoEntry);
  }
}

// Without it, PyTorch's message lists every kernel that the op has.
void refuse_kind(const c10::OperatorHandle& op, torch::jit::Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.operator_name(),
                              ": the tpu device holds no quantized tensors, and no strided nested ones");
}

void convolution(const c10::OperatorHandle&, torch::jit::Stack* stack) { forward_to("aten::convolution", stack); }

void convolution_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  // `convolution_backward` also takes the bias's sizes, after the gradient, the input and the weight.
  const auto first = stack->end() - op.schema().arguments().size();
  const int64_t channels = first->toTensor().size(1);
  stack->insert(first + 3, c10::List<int64_t>({channels}));
  forward_to("aten::convolution_backward", stack);
}

}  // namespace

void fall_back(const c10::OperatorHandle& op, torch::jit::Stack* stack, std::string_view reason) {
  TORCH_CHECK_NOT_IMPLEMENTED(!is_view(op), op.operator_name(), " cannot run on the tpu device (", reason,
                              "), and a view cannot fall back to the CPU");
  const auto& schema = op.schema();
  const auto& parameters = schema.arguments();
  const auto arguments = torch::jit::last(*stack, parameters.size());
  const DispatchKey key = host_key(arguments);
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(key), op.operator_name(),
                              " cannot run on the tpu device (", reason, "), and has no CPU kernel to fall back to");
  TORCH_CHECK_NOT_IMPLEMENTED(!is_capturing(), op.operator_name(), " cannot be compiled (", reason, ")");
  const c10::Device device = device_of_call(arguments);
  if (is_in_graph(device.index())) {
    refuse_in_graph(device.index(), c10::toString(op.operator_name()), reason);
  }

  Mirrors mirrors;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const auto& parameter = parameters[index];
    map_tensors(arguments[index], [&](const at::Tensor& tensor) {
      if (tensor.device() == device) {
        mirrors.add(tensor, parameter);
      } else if (!tensor.is_cpu() || is_written(parameter) || (tensor.dim() != 0 && !may_be_on_host(parameter))) {
        raise_device_mismatch(op, device, tensor.device());
      }
      return tensor;
    });
  }
  admit(op, reason);
  RECORD_FUNCTION("tpu::cpu_fallback", c10::ArrayRef<const c10::IValue>{});

  const c10::impl::ExcludeDispatchKeyGuard plain_kernels(c10::autocast_dispatch_keyset |
                                                         c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  mirrors.download();
  torch::jit::Stack host;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const c10::IValue& value = arguments[index];
    if (value.isDevice()) {
      host.emplace_back(c10::Device(c10::kCPU));
    } else if (takes_generator(parameters[index])) {
      const bool is_given = value.isGenerator() && value.toGenerator().defined();
      host.emplace_back(split_for_cpu(is_given ? value.toGenerator() : default_generator(device.index())));
    } else {
      host.push_back(map_tensors(value, [&](const at::Tensor& tensor) { return mirrors.on_host(tensor); }));
    }
  }
  op.redispatchBoxed(c10::DispatchKeySet(key), &host);
  mirrors.upload_writes();

  for (size_t index = 0; index < host.size(); ++index) {
    const auto source = aliased_argument(schema, schema.returns()[index]);
    host[index] = source ? arguments[*source] : map_tensors(host[index], [&](const at::Tensor& tensor) {
      if (tensor.is_sparse()) {
        return tensor.to(device);
      }
      TORCH_CHECK_NOT_IMPLEMENTED(tensor.layout() == c10::kStrided && !tensor.is_quantized() && !tensor.is_nested(),
                                  op.operator_name(), ": the tpu device holds only dense and sparse COO tensors");
      return copy_to(device, tensor);
    });
  }
  torch::jit::drop(*stack, parameters.size());
  std::ranges::move(host, std::back_inserter(*stack));
}

std::map<std::string, int64_t> fallback_counts() {
  const std::lock_guard lock(ledger().mutex);
  std::map<std::string, int64_t> counts;
  for (const auto& [name, entry] : ledger().ops) {
    counts.emplace(name, entry.count);
  }
  return counts;
}

void register_fallback() {
  using torch::CppFunction;
  auto& every = *new torch::Library(torch::Library::IMPL, "_", DispatchKey::PrivateUse1, __FILE__, __LINE__);
  every.fallback(CppFunction::makeFromBoxedFunction<fall_back_for_no_entry>());
  for (const auto key : {DispatchKey::QuantizedPrivateUse1, DispatchKey::NestedTensorPrivateUse1}) {
    auto& kind = *new torch::Library(torch::Library::IMPL, "_", key, __FILE__, __LINE__);
    kind.fallback(CppFunction::makeFromBoxedFunction<refuse_kind>());
  }
  auto& aten = *new torch::Library(torch::Library::IMPL, "aten", DispatchKey::PrivateUse1, __FILE__, __LINE__);
  aten.impl("convolution_overrideable", CppFunction::makeFromBoxedFunction<convolution>());
  aten.impl("convolution_backward_overrideable", CppFunction::makeFromBoxedFunction<convolution_backward>());
}

}  // namespace torchtpu::adapter
