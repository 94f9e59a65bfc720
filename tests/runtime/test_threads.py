"""Eight threads, on several streams and devices, give what one thread gives. C and Go have tests of their own."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import torchtpu as tp

THREADS, DEVICES = 8, 4


def on_threads(job):
    start = threading.Barrier(THREADS, timeout=300)

    def run(number):
        start.wait()
        return job(number)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def in_turn(job):
    return [job(number) for number in range(THREADS)]


@pytest.mark.parametrize("run", [on_threads, in_turn])
def test_arrays(run):
    """Integers keep the results exact however the ops are fused."""
    weights, total = tp.arange(16) + 2, tp.zeros(16, dtype=tp.int64)

    def advance(x, weights, step):
        x[:8] += step
        x *= weights
        x %= 1009

    def job(number):
        device = number % DEVICES
        streams, first = [tp.Stream(device), tp.default_stream(device)], tp.Stream(0)
        x, copied = tp.asarray(np.arange(16) + number, device=device), weights.to_device(device)
        for step in range(30):
            with streams[step % 2]:
                advance(x, copied, step)
            with first:
                total.__iadd__(x.to_device(0))
        return x.tolist()

    states, expected = np.arange(16)[:, None] + np.arange(THREADS), np.zeros(16, np.int64)
    for step in range(30):
        advance(states, np.arange(16)[:, None] + 2, step)
        expected += states.sum(1)
    assert run(job) == states.T.tolist()
    assert total.tolist() == expected.tolist()


def test_tensors_that_all_threads_update(mode):
    def run(each):
        weights, total = torch.arange(16, device="tpu") + 2, torch.zeros(16, dtype=torch.int64, device="tpu")

        def job(number):
            device = torch.device("tpu", number % DEVICES)
            streams, generator = [torch.tpu.Stream(device), None], torch.Generator(device).manual_seed(number)
            x, copied = torch.ones(16, dtype=torch.int64, device=device), weights.to(device)
            for step in range(10):
                with torch.tpu.stream(streams[step % 2]):
                    x[:8] += torch.randint(100, (8,), device=device, generator=generator)
                    x.mul_(copied).remainder_(1009)
                total.add_(x.to("tpu:0"))
            return x.tolist()

        return each(job), total.tolist()

    states, total = run(on_threads)
    assert (states, total) == run(in_turn)
    assert len({tuple(state) for state in states}) == THREADS


def test_training():
    """Two jobs share each device."""
    torch.manual_seed(0)
    first = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    inputs = torch.randn(THREADS, 8, 16, 4)

    def train(number, device):
        model = copy.deepcopy(first).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
        for x in inputs[number].to(device):
            (model(x) - x[:, :1] * number).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        return [parameter.detach().cpu() for parameter in model.parameters()]

    def job(number):
        with torch.tpu.stream(torch.tpu.Stream(number % DEVICES)):
            return train(number, "tpu")

    threaded = on_threads(job)
    torch.testing.assert_close(threaded, in_turn(job))
    torch.testing.assert_close(threaded, in_turn(lambda number: train(number, "cpu")), atol=1e-4, rtol=1e-4)
