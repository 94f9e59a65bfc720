"""Variances, norms and long sums keep their range and their digits, by the measure of the CPU's float64 results."""

import pytest
import torch
import torch.nn.functional as F
from ops.agreement import noise, on_tpu
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only


def assert_right(function, x, *others, **tolerances):
    def widened(tensor):
        return tensor.to(torch.promote_types(tensor.dtype, torch.float64)) if tensor.dtype == x.dtype else tensor

    actual = tree_leaves(function(*on_tpu((x, *others))))
    exact = tree_leaves(function(*tree_map_only(torch.Tensor, widened, (x, *others))))
    for got, want in zip(actual, exact, strict=True):
        assert_close(got.cpu(), want.to(got.dtype), **tolerances)


RELATIVE = {"rtol": 1.3e-6, "atol": 0}
NORMS = {
    "layer": lambda x: F.layer_norm(x, x.shape[1:]),
    "group": lambda x: F.group_norm(x[None], len(x)),
    "instance": lambda x: F.instance_norm(x[None]),
    "batch": lambda x: F.batch_norm(x[None], None, None, training=True),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_each_slice_has_a_variance_at_its_own_magnitude(dtype):
    scales = torch.tensor([1e-25, 1e-18, 1, 1e19, 1e30, 5e37])[:, None]
    x = (noise(6, 300, dtype=dtype) + 1) * scales
    assert_right(lambda x: [torch.std_mean(x, 1), torch.var_mean(x.T, 0, keepdim=True)], x, **RELATIVE)


def test_the_ends_of_the_range_have_a_deviation():
    x = torch.tensor([[3e38, -3e38], [3.4e38, 3.4e38], [0, 0]]).repeat(1, 50)
    assert_right(lambda x: x.std(1), x, **RELATIVE)


@pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)
def test_a_norm_is_right_beside_an_offset_or_an_outlier(norm):
    x = noise(6, 100_000)
    x[0] += 1e6
    x[1] *= 1e16
    x[2, 0] = x[3, 0] = x[3, -1] = 1e8
    x[4] = 0.1
    assert_right(norm, x)


@pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)
def test_a_norm_of_equal_numbers_whose_sum_overflows_is_zero(norm):
    assert not norm(torch.full((2, 3000), 1e36, device="tpu")).any()


def test_an_outlier_in_front_does_not_blur_the_running_statistics():
    def tracked(x):
        running = x.new_zeros(2), x.new_ones(2)
        F.batch_norm(x, *running, training=True, momentum=1.0)
        return running

    assert_right(tracked, noise(100_000, 2).index_fill(0, torch.tensor(0), 1e8))


def test_shards_with_one_huge_mean_pool_to_it():
    means, rstds, counts = on_tpu((torch.full((3, 1), 1e36), torch.ones(3, 1), torch.tensor([1000.0, 3000, 700])))
    pooled = torch.batch_norm_gather_stats_with_counts(means, means, rstds, None, None, 0.1, 1e-5, counts)
    assert_close(pooled, (means[0], rstds[0]))


SYNCHRONIZED = {
    "stats": lambda x, v: torch.batch_norm_stats(x, 1e-5),
    "pooling": lambda x, v: torch.batch_norm_gather_stats_with_counts(x, v[None], v[None], None, None, 0.1, 1e-5, v),
    "forward": lambda x, v: torch.batch_norm_elemt(x, v, v, v, v, 1e-5),
    "sums": lambda x, v: torch.batch_norm_backward_reduce(x, x, v, v, v, True, True, True),
    "backward": lambda x, v: torch.batch_norm_backward_elemt(x, x, v, v, v, v, v, v.int()),
}


@pytest.mark.parametrize("piece", SYNCHRONIZED.values(), ids=SYNCHRONIZED)
def test_synchronized_batch_norm_refuses_integers(piece):
    x, vector = on_tpu((torch.ones(2, 1), torch.ones(1)))
    piece(x, vector)
    with pytest.raises(RuntimeError, match="expected a floating-point tensor, got int64"):
        piece(x.long(), vector)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)
def test_a_gradient_does_not_suffer_from_statistics_saved_in_16_bits(norm, dtype):
    def gradient(x, upstream):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(norm(x).view_as(x), x, upstream)

    assert_right(gradient, (noise(4, 64) + 50).to(dtype), (noise(4, 64) + noise(4, 64, seed=1)).to(dtype))


@pytest.mark.parametrize(("order", "scale"), [(2, 1e-19), (2, 1e-30), (2, 1e17), (3, 1e-13), (3, 1e20), (50, 1e3)])
def test_a_vector_norm_outlasts_its_powers(order, scale):
    x = (noise(3, 1000) * scale).index_fill(0, torch.tensor(0), 0)
    assert_right(lambda x: x.norm(order, 1), x, **RELATIVE)


@pytest.mark.parametrize("shape", [(200, 5), (100, 64)])
def test_the_gradient_of_a_complex_infinity_norm_finds_each_peak(shape):
    def gradient(x):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(x.norm(torch.inf, 1).sum(), x)

    assert_right(gradient, noise(*shape, dtype=torch.complex64))


def test_a_sum_over_several_short_dimensions_does_not_drift():
    assert_right(lambda x: x.sum((0, 1)), torch.full((30, 16, 2000), 0.1), **RELATIVE)


INDICES = {
    "skewed": (noise(50_000).sigmoid() ** 30 * 5000).long(),
    "periodic": torch.arange(50_000) % 20,
    "even": torch.arange(50_000) % 5000,
}


@pytest.mark.parametrize("index", INDICES.values(), ids=INDICES)
def test_sums_at_crowded_places_do_not_drift(index):
    def sums(x, index):
        table = x.new_ones(5000, 2)
        return [
            table.index_add(0, index, x),
            table.scatter_reduce(0, index[:, None].expand_as(x), x, "mean", include_self=False),
            table.view(50, 2, 100).index_put((index // 100, index % 2, index % 100), x[:, 0], accumulate=True),
            torch.ops.aten.embedding_dense_backward(x, index, 5000, 1, False),
        ]

    assert_right(sums, torch.tensor([0.1, 0.7]).repeat(len(index), 1), index)


def test_crowded_places_keep_their_own_nans_and_infinities():
    index, x = torch.arange(10_000) % 5, torch.ones(10_000)
    x[:3] = torch.tensor([torch.inf, torch.nan, -torch.inf])
    assert_right(lambda x, index: x.new_zeros(6).index_add(0, index, x), x, index, equal_nan=True)


def test_a_bad_index_among_crowded_ones_raises():
    index = torch.zeros(10_000, dtype=torch.long).index_fill(0, torch.tensor(5), 7)
    with pytest.raises(IndexError, match="index_add.*7 is out of bounds"):
        torch.zeros(3, device="tpu").index_add(0, index.to("tpu"), torch.ones(10_000, device="tpu")).cpu()


def test_more_targets_than_float16_counts_have_a_gradient():
    def gradient(x, targets):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(F.nll_loss(x, targets), x, x.new_tensor(1024))

    assert_right(gradient, noise(70_000, 2).half(), torch.arange(70_000) % 2)
