#include "destinations.h"

#include <ATen/MemoryOverlap.h>

#include <string>
#include <string_view>

namespace torchtpu::adapter {
namespace {

// Each of PyTorch's kernels has checks of its own, which no schema shows. An op that is not named has only the general
// ones. Each name has a space on either side, and stands for all overloads unless it names one.
constexpr std::string_view kShareNothing = " cat gather index_select kthvalue linalg_cross masked_select stack take ";
constexpr std::string_view kShareTheFirst = " index_add index_copy index_reduce scatter scatter_add scatter_reduce ";
// Besides those that are tagged as pointwise.
constexpr std::string_view kShareIdentical =
    " addr bernoulli cumprod cumsum floor_divide gelu hardshrink logcumsumexp mode normal renorm softplus"
    " softshrink sort topk where ";
constexpr std::string_view kKeepTheirDtype =
    " _linalg_det _linalg_eigh _linalg_slogdet _linalg_solve_ex _log_softmax _softmax addbmm addmm addmv amax amin"
    " aminmax argmax argmin avg_pool2d baddbmm bitwise_not bmm bucketize ceil complex conj_physical cummax cummin floor"
    " frac frexp gather gelu hardshrink heaviside histc histogram index_add index_copy index_reduce index_select isin"
    " isneginf isposinf kthvalue linalg_cholesky_ex linalg_cross linalg_inv_ex linalg_ldl_factor_ex linalg_ldl_solve"
    " linalg_lu linalg_lu_factor_ex linalg_lu_solve linalg_qr linalg_solve_triangular logcumsumexp lu_unpack"
    " masked_select max.dim_max min.dim_min mm mode multinomial mv nan_to_num neg nonzero ormqr polar renorm round "
    "scatter scatter_add"
    " scatter_reduce sgn sign signbit softplus softshrink sort take topk triangular_solve tril triu trunc where ";

bool is_among(const c10::OperatorHandle& op, std::string_view names) {
  std::string_view name = op.schema().name();
  name.remove_prefix(name.rfind(':') + 1);
  name.remove_suffix(name.ends_with('_'));
  const auto has = [&](const std::string& suffix) {
    return names.find(c10::str(" ", name, suffix, " ")) != names.npos;
  };
  return has("") || has("." + op.schema().overload_name());
}

}  // namespace

DestinationRules::DestinationRules(const c10::OperatorHandle& op)
    : sharing_(is_among(op, kShareNothing)                                      ? Sharing::kNone
               : is_among(op, kShareTheFirst)                                   ? Sharing::kFirst
               : op.hasTag(at::Tag::pointwise) || is_among(op, kShareIdentical) ? Sharing::kIdentical
                                                                                : Sharing::kAny),
      converts_(!is_among(op, kKeepTheirDtype)),
      takes_any_dtype_(is_among(op, " bernoulli ")) {}

void DestinationRules::check_overlap(const at::Tensor& destination, c10::ArrayRef<c10::IValue> operands) const {
  if (sharing_ == Sharing::kAny) {
    return;
  }
  at::assert_no_internal_overlap(destination);
  const auto check = [&](const at::Tensor& operand, bool may_be_identical) {
    if (!operand.defined() || operand.numel() == 0 || !operand.is_alias_of(destination)) {
      return;
    }
    if (!may_be_identical) {
      at::assert_no_overlap(destination, operand);
    } else if (!operand.is_same(destination)) {
      at::assert_no_partial_overlap(destination, operand);
    }
  };
  for (const c10::IValue& operand : operands) {
    if (operand.isTensor()) {
      const bool is_first = &operand == operands.data();
      check(operand.toTensor(), sharing_ == Sharing::kIdentical || (sharing_ == Sharing::kFirst && is_first));
    } else if (operand.isTensorList()) {
      for (const c10::IValue& each : operand.toListRef()) {
        check(each.toTensor(), false);
      }
    }
  }
}

void DestinationRules::check_dtype(const at::Tensor& destination, c10::ScalarType result) const {
  TORCH_CHECK(converts_ || destination.scalar_type() == result, "Expected out tensor to have dtype ",
              c10::scalarTypeToTypeMeta(result), ", but got ", destination.dtype(), " instead");
  TORCH_CHECK(takes_any_dtype_ || c10::canCast(result, destination.scalar_type()), "result type ", result,
              " can't be cast to the desired output type ", destination.scalar_type());
}

void check_apart(const at::Tensor& destination, c10::ArrayRef<c10::IValue> others) {
  for (const c10::IValue& other : others) {
    const auto overlap = at::get_overlap_status(destination, other.toTensor());
    TORCH_CHECK_VALUE(overlap != at::MemOverlapStatus::Full && overlap != at::MemOverlapStatus::Partial,
                      "the out= tensors must not overlap");
  }
}

}  // namespace torchtpu::adapter
