#include "sparse_math.h"

#include <ATen/OpMathType.h>
#include <ATen/SparseTensorImpl.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/result_type.h>
#include <ATen/ops/searchsorted.h>
#include <torch/csrc/autograd/graph_task.h>

#include <bit>

#include "graphs.h"

namespace torchtpu::adapter::sparse {
namespace {

at::Tensor assemble(const at::Tensor& indices, const at::Tensor& values, c10::IntArrayRef sizes, bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, sizes, values.options().layout(c10::kSparse), is_coalesced);
}

// `values` with another number of rows, all zero.
at::Tensor zero_rows(const at::Tensor& values, int64_t count) {
  auto sizes = values.sizes().vec();
  sizes[0] = count;
  return values.new_zeros(sizes);
}

at::Tensor scaled(const at::Tensor& values, const c10::Scalar& factor) {
  return factor.equal(1) || (factor.isBoolean() && factor.toBool()) ? values : values.mul(factor);
}

c10::List<std::optional<at::Tensor>> subscripts(const at::Tensor& indices) {
  c10::List<std::optional<at::Tensor>> list;
  for (const at::Tensor& row : indices.unbind(0)) {
    list.push_back(row);
  }
  return list;
}

at::Tensor read_dense(const at::Tensor& dense, const at::Tensor& indices) {
  if (indices.size(0) == 0) {
    return dense.unsqueeze(0).index_select(0, flat_indices(indices, {}));
  }
  return indices.size(0) == 1 ? dense.index_select(0, indices.select(0, 0)) : dense.index(subscripts(indices));
}

at::Tensor read_sparse(const at::Tensor& tensor, const at::Tensor& indices) {
  const at::Tensor source = tensor.coalesce();
  if (source._nnz() == 0) {
    return zero_rows(source._values(), indices.size(1));
  }
  const at::Tensor keys = flat_indices(source._indices(), source.sizes()).contiguous();
  const at::Tensor wanted = flat_indices(indices, source.sizes()).contiguous();
  const at::Tensor nearest = at::searchsorted(keys, wanted).clamp_max(source._nnz() - 1);
  std::vector<int64_t> column(source.dense_dim() + 1, 1);
  column[0] = indices.size(1);
  const at::Tensor is_absent = keys.index_select(0, nearest).ne(wanted).view(column);
  return source._values().index_select(0, nearest).masked_fill(is_absent, 0);
}

// Adds in runs. The core sums a longer one by a program that is compiled for each length, and that counts the updates
// of every row of `dense`. The number of runs is a power of two, so that lengths in one bucket make the same ops.
void accumulate(const at::Tensor& dense, const at::Tensor& indices, const at::Tensor& values) {
  constexpr int64_t kLongestRun = 4096;
  const int64_t total = values.size(0);
  const auto runs = static_cast<int64_t>(std::bit_ceil<uint64_t>((total + kLongestRun - 1) / kLongestRun));
  const int64_t length = (total + runs - 1) / runs;
  for (int64_t start = 0; start < total; start += length) {
    const at::Tensor places = indices.slice(1, start, start + length), terms = values.slice(0, start, start + length);
    if (indices.size(0) == 1) {
      dense.index_add_(0, places.select(0, 0), terms);
    } else {
      dense.index_put_(subscripts(places), terms, /*accumulate=*/true);
    }
  }
}

// For each column of `indices`, how many distinct ones come before it in a coalesced tensor.
at::Tensor ranks_of(const at::Tensor& indices, c10::IntArrayRef sizes) {
  const auto [keys, order] = flat_indices(indices, sizes).sort(/*stable=*/false, 0, false);
  // The least key differs from the greatest, which is rolled before it, unless all are equal.
  const at::Tensor sorted_ranks = keys.ne(keys.roll(1, 0)).cumsum(0).sub(1).clamp_min(0);
  return sorted_ranks.index_copy(0, order, sorted_ranks);
}

// As many rows as `values` has: the sum for each rank, in float32 at least, and then zeros.
at::Tensor sums_by_rank(const at::Tensor& values, const at::Tensor& ranks) {
  const at::Tensor terms = values.to(at::toOpMathType(values.scalar_type()));
  const at::Tensor sums = zero_rows(terms, terms.size(0));
  accumulate(sums, ranks.unsqueeze(0), terms);
  return sums;
}

void add_to_dense(const at::Tensor& dense, const at::Tensor& indices, const at::Tensor& values) {
  if (indices.size(0) == 0) {
    dense.add_(values.sum(0, false, values.scalar_type()));
  } else if (!c10::isReducedFloatingType(dense.scalar_type())) {
    accumulate(dense, indices, values);
  } else {
    // Accumulating would convert all of `dense` to float32 and back. Equal indices write equal totals.
    const at::Tensor ranks = ranks_of(indices, dense.sizes());
    const at::Tensor totals = sums_by_rank(values, ranks).index_select(0, ranks).add(read_dense(dense, indices));
    dense.index_put_(subscripts(indices), totals.to(dense.scalar_type()));
  }
}

// Casts, `any` and masks take each listed element by itself, so a sum must merge equal indices, as the CPU's does.
// Gradients that are not coalesced have repeats on the CPU too. Their sum lists both terms, which spares a wait.
bool must_merge(const at::Tensor& self, const at::Tensor& other) {
  return torch::autograd::get_current_graph_task_id() == -1 || (self.is_coalesced() && other.is_coalesced());
}

at::Tensor add_sparse(const at::Tensor& self, const at::Tensor& other, const c10::Scalar& alpha,
                      c10::ScalarType dtype) {
  if (self._nnz() == 0 || other._nnz() == 0) {
    const at::Tensor& only = other._nnz() == 0 ? self : other;
    const at::Tensor values = scaled(only._values().to(dtype), other._nnz() == 0 ? 1 : alpha);
    return assemble(only._indices().clone(), values.clone(), only.sizes(), only.is_coalesced());
  }
  TORCH_CHECK(self.sparse_dim() == other.sparse_dim(), "add: expected 'self' and 'other' to have same density, but ",
              "'self' has ", self.sparse_dim(), " sparse dimensions while 'other' has ", other.sparse_dim());
  const at::Tensor values = at::cat({self._values().to(dtype), scaled(other._values().to(dtype), alpha)});
  const at::Tensor sum = assemble(at::cat({self._indices(), other._indices()}, 1), values, self.sizes(), false);
  if (!must_merge(self, other)) {
    return sum;
  }
  check_host_read(self.device().index(), "aten::add of two sparse tensors");
  return coalesce(sum);
}

}  // namespace

at::Tensor flat_indices(const at::Tensor& indices, c10::IntArrayRef sizes) {
  at::Tensor flat = indices.size(0) == 0 ? indices.new_zeros({indices.size(1)}) : indices.select(0, 0);
  for (int64_t dim = 1; dim < indices.size(0); ++dim) {
    flat = indices.select(0, dim).add(flat, sizes[dim]);
  }
  return flat;
}

at::Tensor coalesce(const at::Tensor& self) {
  const at::Tensor indices = self._indices(), values = self._values();
  if (self._nnz() < 2) {
    return assemble(indices.clone(), values.clone(), self.sizes(), true);
  }
  check_host_read(self.device().index(), "aten::coalesce");
  // All the work comes before the wait, at a size that does not depend on the data.
  const at::Tensor ranks = ranks_of(indices, self.sizes());
  const at::Tensor sums = sums_by_rank(values, ranks), distinct = indices.index_copy(1, ranks, indices);
  const int64_t count = ranks.max().item<int64_t>() + 1;
  return assemble(distinct.narrow(1, 0, count).clone(c10::MemoryFormat::Contiguous),
                  sums.narrow(0, 0, count).to(values.scalar_type(), false, /*copy=*/true), self.sizes(), true);
}

at::Tensor& add_out(const at::Tensor& self, const at::Tensor& other, const c10::Scalar& alpha, at::Tensor& out) {
  TORCH_CHECK(other.is_sparse(), "add(sparse, dense) is not supported. Use add(dense, sparse) instead.");
  TORCH_CHECK(out.layout() == self.layout(), "add: expected 'out' to have the layout ", self.layout(), ", but it has ",
              out.layout());
  TORCH_CHECK(self.sizes() == other.sizes(), "add: expected 'self' and 'other' to have same size, but 'self' has size ",
              self.sizes(), " while 'other' has size ", other.sizes(), ". A sparse tensor does not broadcast");
  const c10::ScalarType dtype = at::result_type(self, other);
  TORCH_CHECK(c10::canCast(dtype, out.scalar_type()), "Can't convert result type ", dtype, " to output ",
              out.scalar_type(), " in add operation");
  TORCH_CHECK(!c10::isIntegralType(dtype, true) || alpha.isIntegral(true),
              "For integral input tensors, argument alpha must not be a floating point number.");
  if (self.is_sparse()) {
    const at::Tensor sum = add_sparse(self, other, alpha, dtype);
    auto* impl = static_cast<at::SparseTensorImpl*>(out.unsafeGetTensorImpl());
    impl->raw_resize_(sum.sparse_dim(), sum.dense_dim(), sum.sizes());
    impl->set_indices_and_values_unsafe(sum._indices(), sum._values().to(out.scalar_type()));
    return out._coalesced_(sum.is_coalesced());
  }
  if (!out.is_same(self)) {
    out.resize_(self.sizes()).copy_(self);
  }
  if (other._nnz() != 0) {
    const at::Tensor sum = out.scalar_type() == dtype ? out : self.to(dtype, false, /*copy=*/true);
    add_to_dense(sum, other._indices(), scaled(other._values().to(dtype), alpha));
    if (!sum.is_same(out)) {
      out.copy_(sum);
    }
  }
  return out;
}

at::Tensor mask(const at::Tensor& self, const at::Tensor& mask) {
  TORCH_CHECK(mask.is_sparse(), "sparse_mask(): the mask must be sparse, but its layout is ", mask.layout());
  TORCH_CHECK(self.sizes() == mask.sizes(), "sparse_mask(): operands have incompatible sizes; self has size ",
              self.sizes(), " but mask has size ", mask.sizes());
  if (self.is_same(mask)) {
    return self;
  }
  TORCH_CHECK(!self.is_sparse() || self.sparse_dim() == mask.sparse_dim(), "sparse_mask(): self has ",
              self.sparse_dim(), " sparse dimensions, but mask has ", mask.sparse_dim());
  const at::Tensor indices = mask._indices();
  const at::Tensor values = mask._nnz() == 0   ? mask._values().to(self.scalar_type(), false, /*copy=*/true)
                            : self.is_sparse() ? read_sparse(self, indices)
                                               : read_dense(self, indices);
  return assemble(indices.clone(), values, self.sizes(), mask.is_coalesced());
}

at::Tensor addmm(const at::Tensor& self, const at::Tensor& left, const at::Tensor& right, const c10::Scalar& beta,
                 const c10::Scalar& alpha) {
  const at::Tensor &matrix = left.is_sparse() ? left : right, &dense = left.is_sparse() ? right : left;
  TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(0), "addmm: shapes ", left.sizes(),
              " and ", right.sizes(), " cannot be multiplied");
  TORCH_CHECK(matrix.dense_dim() == 0, "addmm: scalar values expected, got ", matrix.dense_dim(), "D values");
  TORCH_CHECK(left.dtype() == right.dtype() && self.dtype() == left.dtype(), "addmm: expected one dtype, but got ",
              self.dtype(), ", ", left.dtype(), " and ", right.dtype());
  TORCH_CHECK(!c10::isIntegralType(self.scalar_type(), true) || (beta.isIntegral(true) && alpha.isIntegral(true)),
              "addmm: for integral tensors, beta and alpha must not be floating point numbers");
  const at::Tensor start = self.expand({left.size(0), right.size(1)});
  const at::Tensor sum = beta.equal(0) ? start.new_zeros(start.sizes()) : start.mul(beta).contiguous();
  if (matrix._nnz() == 0) {
    return sum;
  }
  // The dimension of the result that the sparse factor's indices address.
  const int64_t dim = left.is_sparse() ? 0 : 1;
  const at::Tensor indices = matrix._indices(), factors = scaled(matrix._values(), alpha).unsqueeze(1 - dim);
  const at::Tensor terms = dense.index_select(dim, indices.select(0, 1 - dim)).mul(factors);
  return sum.index_add_(dim, indices.select(0, dim), terms);
}

}  // namespace torchtpu::adapter::sparse
