#include "storage.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

#include <atomic>
#include <map>
#include <mutex>

#include "addresses.h"
#include "device.h"

namespace torchtpu::adapter {
namespace {

using Slot = AddressSpace::Slot;

constinit AddressSpace addresses{};
constinit std::atomic<bool> has_used_first_device{false};

// For `profile_memory=True`. It follows the tensors, of which one that is fused away never takes memory.
void report_to_profiler(const Slot* slot, int64_t sign) noexcept {
  if (c10::memoryProfilingEnabled()) [[unlikely]] {
    const torchtpu_storage* storage = slot->storage.load(std::memory_order_relaxed);
    const auto nbytes = static_cast<int64_t>(core.storage_size(storage));
    const auto device = static_cast<c10::DeviceIndex>(core.storage_device(storage));
    torchtpu_memory_stats stats{};
    stats.struct_size = sizeof stats;
    if (nbytes != 0 && !Error(core.device_memory_stats(device, &stats))) {
      c10::reportMemoryUsageToProfiler(addresses.start_of(slot), sign * nbytes, stats.bytes_in_use, stats.bytes_in_use,
                                       c10::Device(kTpu, device));
    }
  }
}

void release_slot(void* context) {
  auto* slot = static_cast<Slot*>(context);
  torchtpu_storage* storage = slot->storage.load(std::memory_order_relaxed);
  report_to_profiler(slot, -1);
  addresses.release(slot);
  core.storage_release(storage);
}

void check_size(size_t nbytes) {
  TORCH_CHECK_WITH(OutOfMemoryError, nbytes < AddressSpace::kSlotBytes, "tpu out of memory. Tried to allocate ", nbytes,
                   " bytes, and a storage must be under 1 TiB");
}

c10::DataPtr data_ptr_for(Slot* slot, size_t nbytes, c10::Device device) {
  return {nbytes == 0 ? nullptr : addresses.start_of(slot), slot, release_slot, device};
}

// Takes over one reference to `storage`.
c10::DataPtr own(torchtpu_storage* storage, size_t nbytes, c10::DeviceIndex device) {
  Slot* slot = addresses.acquire(storage);
  if (slot == nullptr) [[unlikely]] {
    core.storage_release(storage);
    C10_THROW_ERROR(OutOfMemoryError, "tpu out of memory. Millions of tensors are alive");
  }
  if (device == 0) {
    has_used_first_device.store(true, std::memory_order_relaxed);
  }
  report_to_profiler(slot, 1);
  c10::DataPtr data = data_ptr_for(slot, nbytes, c10::Device(kTpu, device));
  check_size(nbytes);
  return data;
}

AddressSpace::Place place_of(const void* address) {
  const auto place = addresses.find(address);
  TORCH_CHECK(place.storage != nullptr, address, " is not an address in a live tpu tensor");
  return place;
}

// A storage that this allocator did not make borrows from one that it did, by address.
AddressSpace::Place place_of(const c10::DataPtr& data) {
  if (data.get_deleter() == release_slot) [[likely]] {
    return {static_cast<Slot*>(data.get_context())->storage.load(std::memory_order_relaxed), 0};
  }
  return place_of(data.get());
}

torchtpu_memory_stats memory_stats(c10::DeviceIndex device) {
  torchtpu_memory_stats stats{};
  stats.struct_size = sizeof stats;
  check(core.device_memory_stats(resolve_device(device), &stats));
  return stats;
}

class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  // An empty storage has a handle too: it may be resized later.
  c10::DataPtr allocate(size_t nbytes) override {
    check_size(nbytes);
    const auto device = resolve_device(-1);
    torchtpu_storage* storage = nullptr;
    check(core.storage_create(device, nbytes, &storage));
    return own(storage, nbytes, device);
  }

  void copy_data(void*, const void*, size_t) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "tpu memory cannot be copied by address");
  }

  bool initialized() override { return core.plugin_is_loaded(); }

  // The plugin owns the memory pool, and the core keeps a buffer alive for every stream that uses it.
  void emptyCache(c10::MempoolId_t) override {}
  void recordStream(const c10::DataPtr&, c10::Stream) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex device) override {
    const auto counted = memory_stats(device);
    c10::CachingDeviceAllocator::DeviceStats stats;
    for (auto* bytes : {&stats.allocated_bytes, &stats.reserved_bytes, &stats.active_bytes, &stats.requested_bytes}) {
      auto& total = (*bytes)[static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE)];
      total.current = static_cast<int64_t>(counted.bytes_in_use);
      total.peak = static_cast<int64_t>(counted.peak_bytes_in_use);
    }
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex) override {}

  void resetPeakStats(c10::DeviceIndex device) override {
    check(core.device_reset_peak_memory(resolve_device(device)));
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
    const auto stats = memory_stats(device);
    TORCH_CHECK_NOT_IMPLEMENTED(stats.bytes_limit != 0, "this PJRT plugin does not report its memory limit");
    return {stats.bytes_limit - std::min(stats.bytes_in_use, stats.bytes_limit), stats.bytes_limit};
  }
};

// Transfers are done with host memory when they return, so pinned memory is ordinary memory that remembers its name.
class PinnedAllocator final : public at::HostAllocator {
 public:
  static PinnedAllocator& instance() {
    static auto* allocator = new PinnedAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t nbytes) override {
    void* data = c10::alloc_cpu(nbytes);
    if (data != nullptr) {
      const std::lock_guard lock(mutex_);
      blocks_.emplace(reinterpret_cast<uintptr_t>(data), nbytes);
    }
    return {data, data, release, c10::Device(c10::kCPU)};
  }

  bool contains(const void* data) {
    const auto address = reinterpret_cast<uintptr_t>(data);
    const std::lock_guard lock(mutex_);
    const auto block = blocks_.lower_bound(address);
    return block != blocks_.end() && address - block->first < block->second;
  }

  void copy_data(void* to, const void* from, size_t count) const override { default_copy_data(to, from, count); }
  bool record_event(void* data, void*, c10::Stream) override { return contains(data); }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}

 private:
  // A DataLoader forks its workers while another's thread pins batches, and a worker may free pinned tensors.
  PinnedAllocator() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  static void release(void* data) {
    {
      const std::lock_guard lock(instance().mutex_);
      instance().blocks_.erase(reinterpret_cast<uintptr_t>(data));
    }
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  // Sizes by start, descending, so that `lower_bound` finds the block that starts at or before an address.
  std::map<uintptr_t, size_t, std::greater<>> blocks_;
};

}  // namespace

c10::Allocator* device_allocator() {
  static auto* allocator = new DeviceAllocator;
  return allocator;
}

bool first_device_was_used() { return has_used_first_device; }

c10::Allocator* pinned_allocator() { return &PinnedAllocator::instance(); }

bool is_pinned(const void* data) { return PinnedAllocator::instance().contains(data); }

c10::Device device_of_address(const void* data) {
  return {kTpu, static_cast<c10::DeviceIndex>(core.storage_device(place_of(data).storage))};
}

torchtpu_view view_of(const at::TensorBase& tensor) {
  const auto sizes = tensor.sizes();
  const auto place = place_of(tensor.storage().data_ptr());
  int64_t offset = tensor.storage_offset();
  if (place.byte_offset != 0) [[unlikely]] {
    TORCH_CHECK(place.byte_offset % tensor.itemsize() == 0, "a tpu tensor must be aligned to its dtype");
    offset += static_cast<int64_t>(place.byte_offset / tensor.itemsize());
  }
  return {.storage = place.storage,
          .dtype = to_core(tensor.scalar_type()),
          .rank = static_cast<uint32_t>(sizes.size()),
          .sizes = sizes.data(),
          .strides = tensor.strides().data(),
          .offset = offset};
}

at::TensorBase adopt(const torchtpu_tensor* tensor, c10::DeviceIndex device) {
  torchtpu_view view{};
  check(core.tensor_get_view(tensor, &view));
  const size_t nbytes = core.storage_size(view.storage);
  core.storage_retain(view.storage);
  return tensor_on(
      c10::Storage(c10::Storage::use_byte_size_t(), nbytes, own(view.storage, nbytes, device), device_allocator(),
                   /*resizable=*/true),
      view);
}

bool is_own(const c10::Storage& storage) { return storage.data_ptr().get_deleter() == release_slot; }

at::TensorBase tensor_on(c10::Storage storage, const torchtpu_view& view) {
  auto result = at::detail::make_tensor_base<c10::TensorImpl>(std::move(storage),
                                                              c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                                              c10::scalarTypeToTypeMeta(from_core(view.dtype)));
  auto* impl = result.unsafeGetTensorImpl();
  const c10::IntArrayRef sizes(view.sizes, view.rank);
  if (view.strides == nullptr) {
    impl->set_sizes_contiguous(sizes);
    impl->set_storage_offset(view.offset);
  } else {
    impl->set_sizes_and_strides(sizes, c10::IntArrayRef(view.strides, view.rank), view.offset);
  }
  return result;
}

void resize_storage(const c10::Storage& storage, size_t nbytes) {
  c10::DataPtr& data = storage.mutable_data_ptr();
  TORCH_CHECK(storage.resizable() && is_own(storage), "Trying to resize storage that is not resizable");
  check_size(nbytes);
  report_to_profiler(static_cast<Slot*>(data.get_context()), -1);
  check(core.storage_resize(place_of(data).storage, nbytes));
  report_to_profiler(static_cast<Slot*>(data.get_context()), 1);
  data = data_ptr_for(static_cast<Slot*>(data.release_context()), nbytes, data.device());
  storage.set_nbytes(nbytes);
}

void register_allocators() {
  c10::SetAllocator(kTpu, device_allocator());
  at::setHostAllocator(kTpu, &PinnedAllocator::instance());
}

}  // namespace torchtpu::adapter
