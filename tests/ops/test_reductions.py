"""Reductions, scans, sorting, norms and losses, where PyTorch's own samples do not reach."""

import math

import pytest
import torch
import torch.nn.functional as F
from ops.agreement import assert_agrees, noise
from torch.testing import assert_close

NAN, INF = math.nan, math.inf
SPECIAL = torch.tensor([[1, NAN, 3, -NAN, -INF], [2, 2, -1, -1, 2], [-INF] * 5, [0, INF, -0.0, INF, 5]])


@pytest.mark.parametrize("dim", [0, 1])
def test_nan_infinity_and_ties(dim):
    def everything(x):
        return [
            *(f(x, dim) for f in [torch.max, torch.min, torch.amax, torch.cummax, torch.cummin, torch.nanmedian]),
            *(f(x, dim) for f in [torch.logsumexp, torch.logcumsumexp, torch.softmax, torch.ops.aten._safe_softmax]),
            *(x.sort(dim=dim, stable=True, descending=descending) for descending in [False, True]),
            *(x.topk(3, dim, largest).values for largest in [False, True]),
            x.median(dim).values,
        ]

    assert_agrees(everything, SPECIAL)


def test_the_mean_of_equal_numbers_is_exact():
    assert torch.ones(41, device="tpu").mean().item() == 1


def test_a_small_spread_of_large_numbers_keeps_its_variance():
    # In float32 the CPU is off in the fourth digit.
    x = noise(1000) + 1e6
    assert_close(x.to("tpu").var().cpu(), x.double().var().float())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64, torch.complex64])
@pytest.mark.parametrize("f", [torch.var_mean, torch.std_mean])
def test_numbers_whose_sum_overflows_keep_their_variance_and_mean(f, dtype):
    large = torch.finfo(dtype).max / 8
    x = torch.tensor([[large], [-large], [1]], dtype=dtype).repeat(1, 64)
    assert_agrees(lambda x: [*f(x, 1), *f(x.T, 0, keepdim=True), *f(x[0]), x.var(1), x.std(1)], x)


def test_an_outlier_in_front_does_not_blur_the_mean_beside_a_variance():
    x = torch.zeros(1000)
    x[0] = 12345.678
    assert_agrees(lambda x: torch.var_mean(x)[1], x)


def test_the_mean_that_a_norm_saves_is_infinite_wherever_the_infinity_stands():
    rows = torch.cat([noise(3, 3).fill_diagonal_(value) for value in (INF, -INF, NAN)])
    x = rows.to("tpu")
    means = [
        torch.native_batch_norm(x.T, None, None, None, None, True, 0.1, 1e-5)[1],
        torch.batch_norm_update_stats(x.T, None, None, 0.1)[0],
        torch.batch_norm_stats(x.T, 1e-5)[0],
        torch.native_layer_norm(x, [3], None, None, 1e-5)[1],
        torch.native_group_norm(x, None, None, 9, 3, 1, 1, 1e-5)[1],
    ]
    assert_close([mean.cpu().flatten() for mean in means], [rows.mean(1)] * len(means), equal_nan=True)


def test_long_scans_and_sorts():
    def run(x):
        return x.cumsum(0), x.cummax(0), (x > 0).nonzero(), x.sort(stable=True), x.float().topk(5).values, x.unique()

    assert_agrees(run, (noise(300_001) * 1000).long())


def test_a_long_logcumsumexp():
    assert_agrees(lambda x: x.logcumsumexp(1), noise(2, 1000).index_fill(1, torch.tensor([0, 1, 500]), -INF))


def test_a_long_sum_loses_no_more_than_the_cpus():
    assert_agrees(lambda x: (x.sum(), x.mean(1), x.view(-1, 2).sum(0), x.flatten().cumsum(0)), noise(2, 500_000) + 10)


def test_long_sequences_are_searched():
    def searches(sequence, values):
        found = [torch.searchsorted(s, values, right=right) for s in [sequence, sequence[0]] for right in [False, True]]
        return found, torch.isin(values, sequence[0]), torch.isin(sequence, values)

    values = (noise(2, 200, seed=1) * 40).round()
    values[0, :3] = torch.tensor([NAN, INF, -INF])
    assert_agrees(searches, (noise(2, 256) * 30).round().sort().values, values)


def test_histc_counts_integers():
    experts = torch.tensor([0, 3, 3, 7, 9], dtype=torch.int32)
    assert_close(experts.to("tpu").histc(8, 0, 7).cpu(), experts.float().histc(8, 0, 7).int())


def test_synchronized_batch_norm_equals_batch_norm_of_all_shards():
    x, weight, bias = (t.requires_grad_() for t in [noise(5, 3, 4) + 2, noise(3, seed=1), noise(3, seed=2)])
    grad, running = noise(5, 3, 4, seed=3), [torch.zeros(3), torch.ones(3)]
    shards, grads = (t.detach().to("tpu").split([2, 3]) for t in [x, grad])
    w, b, *tracked = (t.detach().to("tpu") for t in [weight, bias, *running])
    y = F.batch_norm(x, *running, weight, bias, training=True)
    expected = [y, *running, *torch.autograd.grad(y, [x, weight, bias], grad)]

    counts = torch.tensor([8, 12], dtype=torch.int32, device="tpu")
    means, rstds = map(torch.stack, zip(*(torch.batch_norm_stats(shard, 1e-5) for shard in shards), strict=True))
    saved = torch.batch_norm_gather_stats_with_counts(shards[0], means, rstds, *tracked, 0.1, 1e-5, counts.float())
    pairs = list(zip(grads, shards, strict=True))
    sums = [torch.batch_norm_backward_reduce(*pair, *saved, w, True, True, True) for pair in pairs]
    total, moment, grad_weight, grad_bias = map(sum, zip(*sums, strict=True))
    y = torch.cat([torch.batch_norm_elemt(shard, w, b, *saved, 1e-5) for shard in shards])
    grad_x = torch.cat([torch.batch_norm_backward_elemt(*pair, *saved, w, total, moment, counts) for pair in pairs])
    assert_close([y, *tracked, grad_x, grad_weight, grad_bias], expected, check_device=False)


@pytest.mark.parametrize("concatenated", [False, True])
def test_ctc_with_repeated_empty_and_impossible_targets(concatenated):
    def with_gradient(x, targets):
        x = x.clone().requires_grad_()
        losses = F.ctc_loss(x.log_softmax(2), targets, [6, 4, 3], [3, 0, 3], reduction="none", zero_infinity=True)
        return losses, torch.autograd.grad(losses.sum(), x)

    targets = [1, 1, 2, 3, 3, 3] if concatenated else [[1, 1, 2], [9, 9, 9], [3, 3, 3]]
    assert_agrees(with_gradient, noise(6, 3, 4), torch.tensor(targets))


BAD_VALUES = [
    (IndexError, "nll_loss.*Target 3 is out of bounds", lambda x, i: F.cross_entropy(x, i)),
    (IndexError, "nll_loss2d.*Target -3 is out", lambda x, i: F.nll_loss(x[..., None, None], -i[:, None, None])),
    (IndexError, "nll_loss.*Target 4294967296 is out", lambda x, i: F.nll_loss(x, i.sign() << 32)),
    (RuntimeError, "multi_margin_loss.*target 3 is out", lambda x, i: F.multi_margin_loss(x, i)),
    (RuntimeError, "multilabel_margin.*target 3 is out", lambda x, i: F.multilabel_margin_loss(x[:, 0], i)),
    (RuntimeError, "binary_cross_entropy.*input should be", lambda x, i: F.binary_cross_entropy(x + 2, x)),
    (IndexError, "ctc_loss.*index 3 is out", lambda x, i: F.ctc_loss(x[:, None], i[None], [2], [2])),
    (RuntimeError, "ctc_loss.*input_lengths.*got value 5", lambda x, i: F.ctc_loss(x[:, None], i[None], [5], [1])),
    (RuntimeError, "searchsorted.*sorter index", lambda x, i: torch.searchsorted(x[:, 0].clone(), x, sorter=i)),
    (RuntimeError, "bincount.*non-negative", lambda x, i: torch.bincount(-i)),
    (RuntimeError, "histc.*not finite", lambda x, i: torch.histc(1 / x)),
]


@pytest.mark.parametrize(("error", "message", "function"), BAD_VALUES, ids=[case[1] for case in BAD_VALUES])
def test_a_bad_value_raises_and_names_the_op(error, message, function):
    with pytest.raises(error, match=message):
        function(torch.zeros(2, 3, device="tpu"), torch.tensor([0, 3], device="tpu")).cpu()


def test_changing_a_number_compiles_nothing():
    def step(x, n):
        running = [x.new_zeros(3), x.new_ones(3)]
        return [
            F.batch_norm(x, *running, training=True, momentum=1 / n, eps=n * 1e-3),
            F.layer_norm(x, [3], eps=n * 1e-3),
            F.huber_loss(x, x * 2, delta=n / 10),
            F.ctc_loss(x[:, None].log_softmax(2), x.new_ones(1, 6, dtype=torch.long), [n + 2], [n - 2]),
            x.renorm(n, 0, n / 4),
            x.var(correction=n),
            running,
        ]

    assert_agrees(step, noise(8, 3), 3)
    compiles = torch.tpu.stats()["compiles"]
    assert_agrees(step, noise(8, 3), 4)
    assert torch.tpu.stats()["compiles"] == compiles


@pytest.mark.parametrize("length", [3, 300])
def test_a_search_stops_before_the_nan_that_a_sort_put_last(length):
    ordered, values = torch.arange(float(length)), torch.tensor([-1, 0.5, 1, torch.nan])
    ordered[-1] = torch.nan
    assert (
        torch.searchsorted(ordered.to("tpu"), values.to("tpu")).tolist() == torch.searchsorted(ordered, values).tolist()
    )
