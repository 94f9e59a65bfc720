#include "sparse.h"

#include <ATen/native/DispatchStub.h>
#include <ATen/ops/_embedding_bag_dense_backward.h>
#include <ATen/ops/embedding_sparse_backward.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <unordered_set>

#include "fallback.h"
#include "operands.h"
#include "sparse_math.h"

// ATen checks a claim that indices are coalesced through this stub, whose header it does not install.
namespace at::native {
DECLARE_DISPATCH(Tensor (*)(const Tensor&, IntArrayRef), flatten_indices_stub)
}  // namespace at::native

namespace torchtpu::adapter {
namespace {

using c10::DispatchKey;
using torch::CppFunction;
using torch::jit::Stack;

// The ops whose kernels for sparse CPU tensors only call other ops, so that they serve any device. A name stands for
// its overloads and its in-place twin. A kernel that reads an element through a pointer must never be listed.
bool is_portable(std::string_view name) {
  static const std::unordered_set<std::string_view> names{
      // Making, copying and taking apart.
      "_coalesced", "_dimI", "_dimV", "_indices", "_nnz", "_pin_memory", "_sparse_coo_tensor_with_dims",
      "_sparse_coo_tensor_with_dims_and_tensors", "_to_dense", "_to_sparse", "_values", "clone", "copy",
      "copy_sparse_to_sparse", "dense_dim", "empty", "empty_like", "indices", "is_coalesced", "is_pinned",
      "resize_as_sparse", "sparse_dim", "sparse_resize", "sparse_resize_and_clear", "values", "zero", "zeros",
      // Rearranging.
      "_sparse_broadcast_to", "cat", "narrow_copy", "permute", "unsqueeze", "view_as_complex", "view_as_real",
      // Arithmetic, which ends in `add.out`, `mul.out` or `addmm`.
      "add", "div", "floor_divide", "mm", "mul", "mv", "pow", "sub",
      // Reductions.
      "any", "linalg_vector_norm", "native_norm", "norm", "sum",
      // Functions of each value.
      "abs", "asin", "asinh", "atan", "atanh", "ceil", "conj_physical", "deg2rad", "erf", "erfinv", "expm1", "floor",
      "frac", "isinf", "isnan", "isneginf", "isposinf", "log1p", "nan_to_num", "neg", "rad2deg", "relu", "round", "sgn",
      "sign", "signbit", "sin", "sinh", "sqrt", "tan", "tanh", "threshold_backward", "trunc"};
  constexpr std::string_view kPrefix = "aten::";
  return name.starts_with(kPrefix) &&
         names.contains(name.substr(kPrefix.size(), name.size() - kPrefix.size() - name.ends_with('_')));
}

c10::ArrayRef<c10::IValue> arguments_of(const c10::OperatorHandle& op, const Stack& stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

// A new sparse tensor is born on the current device, whichever its options name.
template <DispatchKey kKey>
void call_kernel_of(const c10::OperatorHandle& op, Stack* stack) {
  const c10::OptionalDeviceGuard guard(find_device(arguments_of(op, *stack)));
  op.callBoxedForDispatchKey(kKey, *stack);
}

void fall_back_for_sparse(const c10::OperatorHandle& op, Stack* stack) {
  fall_back(op, stack, "it has no tpu kernel for sparse tensors");
}

void refuse_compressed(const c10::OperatorHandle& op, Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      false, op.operator_name(),
      ": the only sparse layout on the tpu device is torch.sparse_coo, not CSR, CSC, BSR or BSC");
}

void check_one_device(const char* op, std::initializer_list<at::Tensor> tensors) {
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.device() == tensors.begin()->device(),
                "Expected all tensors to be on the same device, but found at least two devices, ",
                tensors.begin()->device(), " and ", tensor.device(), "! (in aten::", op, ")");
  }
}

at::Tensor& add_out(const at::Tensor& self, const at::Tensor& other, const c10::Scalar& alpha, at::Tensor& out) {
  check_one_device("add", {self, other, out});
  return sparse::add_out(self, other, alpha, out);
}

at::Tensor sparse_mask(const at::Tensor& self, const at::Tensor& mask) {
  check_one_device("sparse_mask", {self, mask});
  return sparse::mask(self, mask);
}

// ATen intersects the indices of two sparse factors through pointers.
void mul_out(const c10::OperatorHandle& op, Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  if (arguments[0].toTensor().is_sparse() && arguments[1].toTensor().is_sparse()) {
    return fall_back(op, stack, "both factors are sparse");
  }
  call_kernel_of<DispatchKey::SparseCPU>(op, stack);
}

// Also `addmm_` and `addmm.out`.
void addmm(const c10::OperatorHandle& op, Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  const at::Tensor &self = arguments[0].toTensor(), &left = arguments[1].toTensor(), &right = arguments[2].toTensor();
  const auto destination = aliased_argument(op.schema(), op.schema().returns()[0]);
  at::Tensor out = destination ? arguments[*destination].toTensor() : at::Tensor();
  if (left.is_sparse() == right.is_sparse() || self.is_sparse() || (out.defined() && out.is_sparse())) {
    return fall_back(op, stack, "on the device, one factor is sparse and all else dense");
  }
  check_one_device("addmm", {self, left, right, out.defined() ? out : self});
  const at::Tensor result = sparse::addmm(self, left, right, arguments[3].toScalar(), arguments[4].toScalar());
  if (out.defined()) {
    TORCH_CHECK(out.dtype() == result.dtype(), "addmm: expected 'out' to be ", result.dtype(), ", got ", out.dtype());
    TORCH_CHECK(*destination != 0 || out.sizes() == result.sizes(), "addmm_: a tensor of shape ", out.sizes(),
                " cannot hold a product of shape ", result.sizes());
    out.resize_(result.sizes()).copy_(result);
  }
  torch::jit::drop(*stack, arguments.size());
  stack->emplace_back(out.defined() ? out : result);
}

// ATen drops the padding from the indices and then from the gradient, and each would wait for the count.
void drop_padding(at::Tensor& grad, at::Tensor& indices, int64_t padding) {
  if (padding >= 0) {
    const at::Tensor flat = indices.flatten(), kept = flat.ne(padding).nonzero().squeeze(1);
    grad = grad.reshape_symint({flat.sym_numel(), grad.sym_size(-1)}).index_select(0, kept);
    indices = flat.index_select(0, kept);
  }
}

void embedding_backward(const c10::OperatorHandle& op, Stack* stack) {
  const auto first = stack->end() - op.schema().arguments().size();
  drop_padding(first[0].toTensor(), first[1].toTensor(), first[3].toInt());
  first[3] = -1;
  op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
}

at::Tensor bag_backward(const at::Tensor& grad, const at::Tensor& indices, const at::Tensor& /*offsets*/,
                        const at::Tensor& bags, const at::Tensor& sizes, const at::Tensor& winners, int64_t rows,
                        bool by_frequency, int64_t mode, bool is_sparse, const std::optional<at::Tensor>& factors,
                        int64_t padding) {
  if (!is_sparse) {
    return at::_embedding_bag_dense_backward(grad, indices, bags, sizes, winners, rows, by_frequency, mode, factors,
                                             padding);
  }
  constexpr int64_t kSum = 0, kMean = 1;
  TORCH_CHECK(mode == kSum || mode == kMean, "embedding_bag: max mode does not support sparse weights");
  const int64_t count = grad.size(0);
  const at::Tensor of_bags = mode == kMean ? grad.div(sizes.narrow(0, 0, count).clamp_min(1).unsqueeze(1)) : grad;
  // An index beyond the last offset is in no bag, and has the number after the last.
  at::Tensor shares =
      count == 0 ? grad.new_zeros({indices.numel(), grad.size(1)})
                 : of_bags.index_select(0, bags.clamp_max(count - 1)).masked_fill(bags.ge(count).unsqueeze(1), 0);
  if (factors && factors->defined()) {
    shares = shares.mul(factors->unsqueeze(1));
  }
  at::Tensor kept = indices;
  drop_padding(shares, kept, padding);
  return at::embedding_sparse_backward(shares, kept, rows, -1, by_frequency);
}

torch::Library& library(const char* space, DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

void register_dense_kernels() {
  auto& aten = library("aten", DispatchKey::PrivateUse1);
  for (const char* name : {"_to_sparse", "_to_sparse.sparse_dim"}) {
    aten.impl(name, CppFunction::makeFromBoxedFunction<call_kernel_of<DispatchKey::CPU>>());
  }
  aten.impl("_embedding_bag_backward", TORCH_FN(bag_backward));
  library("aten", DispatchKey::AutogradPrivateUse1)
      .impl("embedding_sparse_backward", CppFunction::makeFromBoxedFunction<embedding_backward>());
}

void register_sparse_kernels() {
  auto& aten = library("aten", DispatchKey::SparsePrivateUse1);
  at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(sparse::flat_indices);
  aten.impl("_coalesce", TORCH_FN(sparse::coalesce));
  aten.impl("add.out", TORCH_FN(add_out));
  aten.impl("sparse_mask", TORCH_FN(sparse_mask));
  aten.impl("mul.out", CppFunction::makeFromBoxedFunction<mul_out>());
  for (const char* name : {"addmm", "addmm_", "addmm.out"}) {
    aten.impl(name, CppFunction::makeFromBoxedFunction<addmm>());
  }
  // The kernel for dense tensors hands them to the process group's backend, which takes sparse ones too.
  library("c10d", DispatchKey::SparsePrivateUse1)
      .impl("allreduce_", CppFunction::makeFromBoxedFunction<call_kernel_of<DispatchKey::PrivateUse1>>());
}

void register_refusals() {
  for (const auto key : {DispatchKey::PrivateUse1, DispatchKey::SparsePrivateUse1}) {
    auto& aten = library("aten", key);
    for (const char* name : {"_to_sparse_csr", "_to_sparse_csc", "_to_sparse_bsr", "_to_sparse_bsc"}) {
      aten.impl(name, CppFunction::makeFromBoxedFunction<refuse_compressed>());
    }
  }
  library("_", DispatchKey::SparseCsrPrivateUse1).fallback(CppFunction::makeFromBoxedFunction<refuse_compressed>());
}

// An op with a kernel for sparse CPU tensors needs one here too. Otherwise a composite kernel that was written for
// dense tensors would take precedence over the fallback.
void register_the_rest() {
  static auto& registrations = *new std::vector<c10::RegistrationHandleRAII>;
  auto& dispatcher = c10::Dispatcher::singleton();
  const auto add = [&](const c10::OperatorHandle& op, DispatchKey key, c10::KernelFunction kernel) {
    if (!op.hasKernelForDispatchKey(key)) {
      registrations.push_back(
          dispatcher.registerImpl(op.operator_name(), key, std::move(kernel), std::nullopt, nullptr, "TorchTPU"));
    }
  };
  for (const auto& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && op->hasKernelForDispatchKey(DispatchKey::SparseCPU)) {
      add(*op, DispatchKey::SparsePrivateUse1,
          is_portable(name.name) ? c10::KernelFunction::makeFromBoxedFunction<call_kernel_of<DispatchKey::SparseCPU>>()
                                 : c10::KernelFunction::makeFromBoxedFunction<fall_back_for_sparse>());
    }
    if (op && op->hasKernelForDispatchKey(DispatchKey::SparseCsrCPU)) {
      add(*op, DispatchKey::SparseCsrPrivateUse1, c10::KernelFunction::makeFromBoxedFunction<refuse_compressed>());
    }
  }
  library("_", DispatchKey::SparsePrivateUse1).fallback(CppFunction::makeFromBoxedFunction<fall_back_for_sparse>());
}

}  // namespace

void register_sparse() {
  register_dense_kernels();
  register_sparse_kernels();
  register_refusals();
  register_the_rest();
}

}  // namespace torchtpu::adapter
