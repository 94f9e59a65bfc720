"""A program gives the same bits run after run, and with deterministic algorithms call after call."""

import threading

import pytest
import torch
import torch.nn.functional as F
from counters import counting


@pytest.fixture(autouse=True)
def fused():
    with torch.tpu.set_eager_mode("fused"):
        yield


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to("tpu")


def forms(results):
    return len({result.detach().cpu().numpy().tobytes() for result in results})


def network(x, weight):
    for _ in range(8):
        x = F.layer_norm(F.silu(x @ weight) * 0.9 + x, x.shape[-1:])
    return x.softmax(-1)


def with_gradient(function):
    return lambda x, weight: torch.autograd.grad(function(x, weight).square().sum(), weight)[0]


def many_slices(x, weight):
    return torch.cat([x[:, column % 24 :][:, :1] for column in range(40)], 1).var(1)


@pytest.mark.parametrize("function", [network, with_gradient(network), many_slices])
@pytest.mark.parametrize("reads", [False, True])
def test_the_first_call_and_the_200th(deterministic, function, reads):
    x, weight = randn(96, 24), randn(24, 24).requires_grad_()
    results = (function(x, weight) for _ in range(200 if function is network else 8))
    assert forms(results if reads else list(results)) == 1


def test_a_compiled_function_and_its_gradient(deterministic):
    step, x, weight = (
        with_gradient(torch.compile(network, backend="tpu")),
        randn(96, 24),
        randn(24, 24).requires_grad_(),
    )
    assert forms(step(x, weight) for _ in range(6)) == 1


def test_fusion_ends_with_the_setting_even_for_earlier_ops_and_comes_back_after_it():
    x = randn(64)
    torch.tpu.synchronize()
    pending = x.exp()
    torch.use_deterministic_algorithms(True)
    try:
        with counting() as apart:
            pending.sin().cos().cpu()
    finally:
        torch.use_deterministic_algorithms(False)
    with counting() as together:
        x.exp().sin().cos().cpu()
    assert (apart["executions"], together["executions"]) == (3, 1)


def test_decoding_twice(deterministic):
    def decode():
        cache = randn(1, 2, 3, 8)
        for _ in range(4):
            length = cache.shape[2]
            bias = torch.arange(length, device="tpu")[None] * 0.1
            step = F.scaled_dot_product_attention(cache[:, :, -1:], cache, cache, bias)
            cache = torch.cat([cache, step], 2)
        return cache

    assert forms(decode() for _ in range(3)) == 1


def test_a_tensor_that_has_grown_and_its_copy(deterministic):
    grown = randn(4, 1, 32)
    for step in range(7):
        grown = torch.cat([grown, randn(4, 1, 32) * 1.3**step], 1)
    assert forms(x.sum(1) for x in (grown, grown.cpu().to("tpu"))) == 1


def test_a_backward_pass_leaves_nothing_behind_in_another_thread():
    """What is still held decides a program's outputs, and so its bits."""
    weight, threads, alive = randn(4, 4).requires_grad_(), set(), set()
    weight.register_hook(lambda gradient: threads.add(threading.current_thread()))
    for _ in range(300):
        torch.autograd.grad((weight @ weight).sum(), weight)
        alive.add(torch.tpu.stats()["live_storages"])
    assert threads == {threading.current_thread()}
    assert len(alive) == 1


PENALTY = """
    import hashlib, sys, time, torch

    sys.setswitchinterval({interval})
    torch.manual_seed(0)
    weight, digest = torch.randn(12, 12, device="tpu"), hashlib.sha256()
    for _ in range(60):
        x, weight = torch.randn(5, 12, device="tpu", requires_grad=True), weight.detach().requires_grad_()
        (slope,) = torch.autograd.grad(((x @ weight).sin() @ weight).sum(), x, create_graph=True)
        change = torch.autograd.grad(slope.square().mean(), weight)[0] * 0.003
        time.sleep({pause})
        weight = weight * 0.99 - change
        digest.update(weight.detach().cpu().numpy().tobytes())
    print(digest.hexdigest(), torch.tpu.stats()["compiles"] + torch.tpu.stats()["disk_cache_hits"])
"""


@pytest.mark.slow
def test_timing_decides_neither_the_bits_nor_the_programs(run_python):
    hurried, slow = (PENALTY.format(interval=interval, pause=pause) for interval, pause in [(1e-6, 0), (0.1, 0.005)])
    assert run_python(hurried).stdout == run_python(slow).stdout
