// The adapter's entry: loading the library makes PyTorch's PrivateUse1 device "tpu". Nothing here loads a plugin.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>
#include <torch/library.h>

#include "attention.h"
#include "autocast.h"
#include "collectives.h"
#include "device.h"
#include "exit.h"
#include "fallback.h"
#include "generator.h"
#include "graphs.h"
#include "plan.h"
#include "profiler.h"
#include "programs.h"
#include "serving.h"
#include "sparse.h"
#include "storage.h"
#include "tensors.h"
#include "vision.h"

namespace torchtpu::adapter {
namespace {

const c10::impl::DeviceGuardImplInterface& guard() { return *c10::impl::getDeviceGuardImpl(kTpu); }

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return core.plugin_is_available(); }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return core.plugin_is_loaded(); }

  c10::DeviceIndex deviceCount() const override { return guard().deviceCount(); }
  c10::DeviceIndex getCurrentDevice() const override { return guard().getDevice().index(); }
  void setCurrentDevice(c10::DeviceIndex device) const override { guard().setDevice({kTpu, device}); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex device) const override {
    return guard().exchangeDevice({kTpu, device}).index();
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex device) const override { return exchangeDevice(device); }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex device) const override { return default_generator(device); }
  at::Generator getNewGenerator(c10::DeviceIndex device) const override { return new_generator(device); }

  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
  c10::Device getDeviceFromPtr(void* data) const override { return device_of_address(data); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t nbytes) const override {
    resize_storage(storage, nbytes);
  }
};

using Counts = c10::Dict<std::string, int64_t>;

std::tuple<Counts, Counts> stats() {
  torchtpu_stats stats{};
  stats.struct_size = sizeof stats;
  check(core.stats_get(&stats));
  Counts counters;
  counters.insert("compiles", stats.compiles);
  counters.insert("disk_cache_hits", stats.disk_cache_hits);
  counters.insert("executions", stats.executions);
  counters.insert("host_syncs", stats.host_syncs);
  counters.insert("ops", stats.ops);
  counters.insert("live_storages", stats.live_storages);
  counters.insert("live_buffers", stats.live_buffers);
  Counts fallbacks;
  for (const auto& [name, count] : fallback_counts()) {
    fallbacks.insert(name, count);
  }
  return {counters, fallbacks};
}

int64_t device_count() {
  uint32_t count = 0;
  check(core.device_count(&count));
  return count;
}

// The device's kind, the plugin's platform and version, and the memory limit.
std::tuple<std::string, std::string, std::string, int64_t> describe_device(int64_t device) {
  const char* kind = nullptr;
  const char* platform = nullptr;
  const char* version = nullptr;
  torchtpu_memory_stats memory{};
  memory.struct_size = sizeof memory;
  check(core.device_kind(c10::checked_convert<uint32_t>(device, "a device index"), &kind));
  check(core.plugin_platform(&platform, &version));
  check(core.device_memory_stats(device, &memory));
  return {kind, platform, version, memory.bytes_limit};
}

int64_t get_mode() {
  torchtpu_eager_mode mode = 0;
  check(core.eager_mode_get(&mode));
  return mode;
}

int64_t parse_mode(const std::string& name) {
  torchtpu_eager_mode mode = 0;
  const Error error(core.eager_mode_parse(name.c_str(), &mode));
  TORCH_CHECK_VALUE(!error, core.error_message(error.get()));
  return mode;
}

// The address of the core's storage handle, which the tensor keeps alive, and the tensor's offset into that storage.
std::tuple<int64_t, int64_t> storage_handle(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_privateuseone(), "expected a tpu tensor, got one on ", tensor.device());
  const torchtpu_view view = view_of(tensor);
  return {reinterpret_cast<int64_t>(view.storage), view.offset};
}

at::Tensor adopt_handle(int64_t tensor, int64_t device) {
  return adopt(reinterpret_cast<const torchtpu_tensor*>(tensor), static_cast<c10::DeviceIndex>(device));
}

// What the `torch.tpu` module needs and PyTorch's device-generic interfaces do not offer. Not public.
void register_module_ops() {
  auto& ops = *new torch::Library(torch::Library::FRAGMENT, "torchtpu", std::nullopt, __FILE__, __LINE__);
  ops.def("_is_available", [] { return core.plugin_is_available(); });
  ops.def("_is_loaded", [] { return core.plugin_is_loaded(); });
  ops.def("_device_count", &device_count);
  ops.def("_device_count_bound", []() -> int64_t { return guard().deviceCount(); });
  ops.def("_first_device_was_used", &first_device_was_used);
  ops.def("_describe_device", &describe_device);
  ops.def("_default_generator", [](int64_t device) -> at::Generator {
    return default_generator(c10::checked_convert<c10::DeviceIndex>(device, "a device index"));
  });
  ops.def("_storage_handle", &storage_handle);
  ops.def("_adopt_handle", &adopt_handle);
  ops.def("_park_ended_threads", &park_ended_threads);
  ops.def("_refuse_if_in_graph", [](int64_t index, const std::string& op, const std::string& reason) {
    const auto device = resolve_device(c10::checked_convert<c10::DeviceIndex>(index, "a device index"));
    if (is_in_graph(device)) {
      refuse_in_graph(device, op, reason);
    }
  });
  ops.def("_stats", &stats);
  ops.def("_get_mode", &get_mode);
  ops.def("_parse_mode", &parse_mode);
  ops.def("_set_mode", [](int64_t mode) { check(core.eager_mode_set(static_cast<torchtpu_eager_mode>(mode))); });
}

void claim_device() {
  const bool is_named = c10::is_privateuse1_backend_registered();
  if ((is_named && c10::get_privateuse1_backend() != "tpu") || c10::impl::hasDeviceGuardImpl(kTpu) ||
      at::isPrivateUse1HooksRegistered()) {
    throw std::runtime_error("PyTorch has one slot for an external device, and the backend \"" +
                             c10::get_privateuse1_backend() + "\" already has it");
  }
  load_core();
  c10::register_privateuse1_backend("tpu");
}

// PyTorch cannot forget a device, so the code behind it must outlive any dlclose.
void stay_loaded() {
  Dl_info self{};
  if (dladdr(&core, &self) != 0) {
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

// An exception that left a static initialiser would end the process, so a failure is kept for the host to ask about.
const char* install() noexcept {
  try {
    claim_device();
    stay_loaded();
    register_device_guard();
    register_allocators();
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    register_tensor_kernels();
    register_fallback();
    register_sparse();
    register_table();
    register_attention();
    register_serving();
    register_vision();
    register_autocast();
    register_profiler();
    register_program_ops();
    register_graphs();
    register_collective_op();
    register_module_ops();
    return nullptr;
  } catch (const c10::Error& error) {
    return strdup(error.what_without_backtrace());
  } catch (const std::exception& error) {
    return strdup(error.what());
  }
}

const char* const failure = install();

}  // namespace
}  // namespace torchtpu::adapter

// Null if the device "tpu" is registered, and otherwise the reason why it is not.
extern "C" __attribute__((visibility("default"))) const char* torchtpu_torch_status(void) {
  return torchtpu::adapter::failure;
}
