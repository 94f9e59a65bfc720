#include "tensors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_conj_physical.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "complex32.h"
#include "graphs.h"
#include "recording.h"
#include "storage.h"

namespace torchtpu::adapter {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

c10::Device allocation_device(std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  return device.value_or(c10::Device(kTpu));
}

at::Tensor empty(c10::IntArrayRef sizes, std::optional<c10::ScalarType> dtype, std::optional<c10::Layout>,
                 std::optional<c10::Device> device, std::optional<bool> pin_memory,
                 std::optional<c10::MemoryFormat> format) {
  const c10::DeviceGuard guard(allocation_device(device, pin_memory));
  return at::detail::empty_generic(sizes, device_allocator(), kKeys, c10::dtype_or_default(dtype), format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<c10::ScalarType> dtype,
                         std::optional<c10::Layout>, std::optional<c10::Device> device,
                         std::optional<bool> pin_memory) {
  const c10::DeviceGuard guard(allocation_device(device, pin_memory));
  return at::detail::empty_strided_generic(sizes, strides, device_allocator(), kKeys, c10::dtype_or_default(dtype));
}

// Zeros are as cheap as PyTorch's storage-less kind until something reads them.
at::Tensor zero_tensor(c10::IntArrayRef sizes, std::optional<c10::ScalarType> dtype, std::optional<c10::Layout> layout,
                       std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  return at::zeros(sizes, dtype, layout, device, pin_memory);
}

// No strides means contiguous. The storage grows first, so a failure leaves the tensor as it was.
void set_geometry(const at::Tensor& tensor, c10::IntArrayRef sizes, c10::IntArrayRef strides, int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  const size_t nbytes = strides.empty() ? at::detail::computeStorageNbytesContiguous(sizes, tensor.itemsize(), offset)
                                        : at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), offset);
  if (nbytes > tensor.storage().nbytes() && c10::multiply_integers(sizes) != 0) {
    resize_storage(tensor.storage(), nbytes);
  }
  auto* impl = tensor.unsafeGetTensorImpl();
  if (strides.empty()) {
    impl->set_sizes_contiguous(sizes);
    impl->set_storage_offset(offset);
  } else {
    impl->set_sizes_and_strides(sizes, strides, offset);
  }
}

const at::Tensor& resize(const at::Tensor& self, c10::IntArrayRef sizes, std::optional<c10::MemoryFormat> format) {
  TORCH_CHECK(format != c10::MemoryFormat::Preserve, "Unsupported memory format Preserve");
  // Equal sizes keep their strides, but the storage may have been shrunk beneath them.
  set_geometry(self, sizes, self.sizes() == sizes ? self.strides() : c10::IntArrayRef(), self.storage_offset());
  if (format) {
    self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  return self;
}

at::Tensor& set_storage(at::Tensor& self, c10::Storage storage, int64_t offset, c10::IntArrayRef sizes,
                        c10::IntArrayRef strides) {
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides.empty() ? c10::IntArrayRef() : strides);
  set_geometry(self, sizes, strides, offset);
  return self;
}

at::Tensor& set_empty(at::Tensor& self) {
  const c10::DeviceGuard guard(self.device());
  return set_storage(self, c10::Storage(c10::Storage::use_byte_size_t(), 0, device_allocator(), true), 0, {0}, {});
}

// Lets Module.to swap a parameter's data in place, which keeps tied weights and optimizers pointing at it.
bool can_swap_data(const at::Tensor& self, const at::Tensor& from) {
  const auto is_plain = [](const at::Tensor& tensor) {
    return (tensor.is_cpu() || tensor.is_privateuseone()) && tensor.key_set().has(c10::DispatchKey::Dense);
  };
  return (is_plain(self) && is_plain(from)) ||
         self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

// The core keeps a buffer alive for every stream that uses it.
void record_stream(at::Tensor&, c10::Stream) {}

// A dtype that the core lacks can still be stored and moved, as unsigned integers of its width.
torchtpu_view bits_of(const at::Tensor& tensor) {
  torchtpu_view view = view_of(tensor);
  if (view.dtype == 0) {
    const size_t width = tensor.itemsize();
    view.dtype = to_core(width == 1   ? c10::kByte
                         : width == 2 ? c10::kUInt16
                         : width == 4 ? c10::kUInt32
                                      : c10::kUInt64);
  }
  return view;
}

bool same_encoding(const at::Tensor& a, const at::Tensor& b) {
  return a.dtype() == b.dtype() && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

// Whether the bytes of `host` are those that the core reads or writes for `device`.
bool transfers_directly(const at::Tensor& host, const at::Tensor& device) {
  return host.is_cpu() && host.is_contiguous() && same_encoding(host, device);
}

at::Tensor staging_for(const at::Tensor& device, c10::IntArrayRef sizes) {
  at::Tensor staging = at::detail::empty_cpu(sizes, device.scalar_type());
  staging._set_conj(device.is_conj());
  staging._set_neg(device.is_neg());
  return staging;
}

void copy_on_device(const at::Tensor& to, const at::Tensor& from) {
  for (const c10::DeviceIndex device : {to.device().index(), from.device().index()}) {
    if (to.device() != from.device() && is_in_graph(device)) [[unlikely]] {
      refuse_in_graph(device, "aten::copy_ between devices", "a graph runs on one");
    }
  }
  const torchtpu_view target = bits_of(to);
  const torchtpu_view source = bits_of(from);
  check(core.view_copy(recording_stream(to.device().index()), &target, &source));
}

// Conversions happen on the host, where they need no compilation.
void upload(const at::Tensor& to, const at::Tensor& from) {
  // A number stays as it was captured. Whoever copies more, or from pinned memory, expects each replay to copy again.
  if (is_in_graph(to.device().index()) && (from.dim() != 0 || is_pinned(from.const_data_ptr()))) [[unlikely]] {
    refuse_in_graph(to.device().index(), "aten::copy_ from the host",
                    "a replay would not see new data. Copy it to the device outside the capture. A list as an index, "
                    "and torch.tensor() of a list, are such copies too");
  }
  at::Tensor host = from;
  if (!transfers_directly(from, to)) {
    host = staging_for(to, from.sizes());
    at::native::copy_(host, from);
  }
  if (host.numel() == to.numel()) {
    const torchtpu_view target = bits_of(to);
    check(core.view_write(current_stream(to.device().index()), &target, host.const_data_ptr(), host.nbytes()));
    return;
  }
  const at::Tensor small = empty(host.sizes(), to.scalar_type(), {}, to.device(), {}, {});
  const torchtpu_view target = bits_of(small);
  check(core.view_write(current_stream(to.device().index()), &target, host.const_data_ptr(), host.nbytes()));
  copy_on_device(to, small);
}

void read_into(const at::Tensor& host, const torchtpu_view& view, c10::DeviceIndex device) {
  check_host_read(device, "aten::copy_ to the host");
  check(core.view_read(current_stream(device), &view, host.mutable_data_ptr(), host.nbytes()));
}

at::Tensor download(const at::Tensor& from) {
  at::Tensor host = staging_for(from, from.sizes());
  read_into(host, bits_of(from), from.device().index());
  return host;
}

// The values of `from`, stored as `to` stores its own with respect to the conjugate and negative bits.
at::Tensor with_bits_of(const at::Tensor& to, const at::Tensor& from) {
  const bool conjugate = from.is_complex() && to.is_conj() != from.is_conj();
  const bool negate = to.is_neg() != from.is_neg();
  if (!conjugate && !negate) {
    return from;
  }
  at::Tensor stored = at::native::_reshape_alias(from, from.sizes(), from.strides());
  stored._set_conj(false);
  stored._set_neg(false);
  if (conjugate) {
    stored = at::_conj_physical(stored);
  }
  return negate ? stored.neg() : stored;
}

void check_broadcasts(const at::Tensor& to, const at::Tensor& from) {
  bool fits = from.dim() <= to.dim();
  for (int64_t back = 1; fits && back <= from.dim(); ++back) {
    fits = from.size(-back) == 1 || from.size(-back) == to.size(-back);
  }
  TORCH_CHECK(fits, "copy_: a source of shape ", from.sizes(), " does not broadcast to shape ", to.sizes());
}

// A non-blocking copy is an ordinary one: the core is done with host memory when a transfer returns.
at::Tensor& copy_kernel(at::Tensor& self, const at::Tensor& source, bool /*non_blocking*/) {
  copy_into(self, source);
  return self;
}

}  // namespace

void copy_into(const at::Tensor& to, const at::Tensor& from) {
  TORCH_CHECK(!to._is_zerotensor(), "ZeroTensors are immutable");
  check_broadcasts(to, from);
  if (to.numel() == 0 || to.is_same(from)) {
    return;
  }
  at::assert_no_internal_overlap(to);
  if (from._is_zerotensor()) {
    to.zero_();
  } else if (!to.is_privateuseone()) {
    if (transfers_directly(to, from) && to.numel() == from.numel()) {
      read_into(to, bits_of(from), from.device().index());
    } else {
      at::Tensor target = to;
      at::native::copy_(target, download(from));
    }
  } else if (!from.is_privateuseone()) {
    upload(to, from);
  } else if ((to.scalar_type() == c10::kComplexHalf) != (from.scalar_type() == c10::kComplexHalf)) {
    convert_complex32(to, from);
  } else if (to.dtype() != from.dtype() && (to_core(to.scalar_type()) == 0 || to_core(from.scalar_type()) == 0)) {
    upload(to, download(from));
  } else {
    at::assert_no_partial_overlap(to, from);
    if (from.is_complex() && !to.is_complex() && to.scalar_type() != c10::kBool) {
      TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
    }
    copy_on_device(to, with_bits_of(to, from));
  }
}

at::Tensor copy_to(c10::Device device, const at::Tensor& from) {
  at::Tensor result = at::empty_like(from, from.options().device(device));
  copy_into(result, from);
  return result;
}

c10::Scalar read_scalar(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  check_host_read(tensor.device().index(), "aten::item");
  const at::Tensor host = at::detail::empty_cpu({}, tensor.scalar_type());
  torchtpu_view first = bits_of(tensor);
  first.rank = 0;
  read_into(host, first, tensor.device().index());
  return at::native::_local_scalar_dense_cpu(host);
}

void resize_like(const at::Tensor& out, const at::Tensor& result) {
  const auto strides = result.is_non_overlapping_and_dense() ? result.strides() : c10::IntArrayRef();
  set_geometry(out, result.sizes(), strides, out.storage_offset());
}

void register_tensor_kernels() {
  auto& aten = *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  aten.impl("empty.memory_format", TORCH_FN(empty));
  aten.impl("empty_strided", TORCH_FN(empty_strided));
  aten.impl("_efficientzerotensor", TORCH_FN(zero_tensor));
  aten.impl("resize_", TORCH_FN(resize));
  aten.impl("set_", TORCH_FN(set_empty));
  aten.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  aten.impl("copy_", TORCH_FN(copy_kernel));
  aten.impl("_local_scalar_dense", TORCH_FN(read_scalar));
  aten.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_swap_data));
  aten.impl("record_stream", TORCH_FN(record_stream));
  // ATen's own kernels for these touch only geometry.
  aten.impl("set_.source_Storage", TORCH_FN(at::native::set_));
  aten.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  aten.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  aten.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  aten.impl("view", TORCH_FN(at::native::view));
  aten.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  aten.impl("unfold", TORCH_FN(at::native::unfold));
  aten.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  aten.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
}

}  // namespace torchtpu::adapter
