#include "attention.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include <algorithm>
#include <array>

namespace torchtpu::adapter {
namespace {

// Programs written for CUDA ask `sdpa_kernel` for one of its fused kernels, and the entry stands for them all.
bool may_fuse() {
  const auto& context = at::globalContext();
  return context.userEnabledOverrideableSDP() || context.userEnabledFlashSDP() ||
         context.userEnabledMemEfficientSDP() || context.userEnabledCuDNNSDP();
}

// Whether the operands are (batch, heads, length, features), with no broadcasting but the mask's. Sizes may be symbols.
bool fits(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
          const std::optional<at::Tensor>& mask, bool is_grouped) {
  if (query.dim() != 4 || !query.is_floating_point() || query.sym_numel() == 0) {
    return false;
  }
  const auto is_like_query = [&](const at::Tensor& other) {
    return other.dim() == 4 && other.sym_numel() != 0 && other.sym_size(0) == query.sym_size(0) &&
           (is_grouped || other.sym_size(1) == query.sym_size(1));
  };
  const bool has_mask = mask.has_value() && mask->defined();
  return is_like_query(key) && is_like_query(value) && key.sym_size(3) == query.sym_size(3) &&
         (!has_mask || (mask->dim() >= 1 && mask->dim() <= 4));
}

// The fused op has no batching rule, forward derivative or second derivative, and a wrapper hides what lies under it.
bool is_transformed(const at::Tensor& operand) {
  constexpr c10::DispatchKeySet wrappers({c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper});
  return operand.defined() && (operand.key_set().has_any(wrappers) || operand._fw_grad(0).defined());
}

int64_t choose(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
               const std::optional<at::Tensor>& mask, double /*dropout*/, bool /*is_causal*/,
               std::optional<double> /*scale*/, bool is_grouped) {
  const std::array operands{query, key, value, mask.value_or(at::Tensor())};
  const bool fuses =
      may_fuse() && std::ranges::none_of(operands, is_transformed) && fits(query, key, value, mask, is_grouped);
  return static_cast<int64_t>(fuses ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

}  // namespace

void register_attention() {
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(&choose);
  auto& aten = *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  aten.impl("_fused_sdp_choice", &choose);
}

}  // namespace torchtpu::adapter
