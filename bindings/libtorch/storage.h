// How a PyTorch storage holds one of the core's, and how tensors pass between the two.
#pragma once

#include <ATen/core/TensorBase.h>

#include "core.h"

namespace torchtpu::adapter {

// Allocates on the current device.
c10::Allocator* device_allocator();

// Whether a tensor has ever been made on tpu:0.
bool first_device_was_used();

c10::Allocator* pinned_allocator();
bool is_pinned(const void* data);

// Throws unless `data` points into a live tpu storage.
c10::Device device_of_address(const void* data);

// Borrows from `tensor`, which must be on a tpu device. The dtype is zero if the core lacks it.
torchtpu_view view_of(const at::TensorBase& tensor);

// A new tensor that shares the storage of `tensor`, which stays the caller's.
at::TensorBase adopt(const torchtpu_tensor* tensor, c10::DeviceIndex device);

// Whether the storage is the whole of one of the core's, and not borrowed from one by address.
bool is_own(const c10::Storage& storage);

// A new tensor with the view's geometry, on a storage that is the whole of the view's.
at::TensorBase tensor_on(c10::Storage storage, const torchtpu_view& view);

// The core's storage keeps its identity, so every view and every other client sees the new size.
void resize_storage(const c10::Storage& storage, size_t nbytes);

void register_allocators();

}  // namespace torchtpu::adapter
