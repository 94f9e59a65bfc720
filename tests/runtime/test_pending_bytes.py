"""Ops that wait for a launch keep only so many bytes alive, however few they are."""

import gc
import random

import pytest
import torch
from counters import counting

MIB = 1 << 20


@pytest.fixture
def peak(mode):
    """Gives the MiB that tensors have taken at most, beyond what they took at the start."""
    gc.collect()
    torch.tpu.synchronize()
    torch.tpu.reset_peak_memory_stats()
    start = torch.tpu.memory_allocated()
    return lambda: (torch.tpu.max_memory_allocated() - start) / MIB


def test_accumulating_gradients_lets_go_of_old_batches(peak):
    weight, batch = torch.ones(512, device="tpu", requires_grad=True), torch.ones(4096, 512)
    for _ in range(64):
        (batch.to("tpu") * weight).sum().backward()
    assert weight.grad.tolist() == [64 * 4096] * 512
    assert peak() < 256


def test_so_does_an_evaluation_that_never_repeats_itself(peak):
    rng, batch, totals, expected = random.Random(0), torch.zeros(4 * MIB), [], []
    for _ in range(48):
        x = batch.to("tpu")
        expected.append(rng.randrange(4))
        for _ in range(expected[-1]):
            x += 1
        totals.append(x.max())
    assert torch.stack(totals).tolist() == expected
    assert peak() < 320


@pytest.mark.parametrize("let_go", [lambda x: None, lambda x: x.untyped_storage().resize_(0)])
def test_converting_a_model_does_not_hold_two_copies_of_it(peak, let_go):
    weights = [torch.full((8 * MIB,), float(layer), device="tpu") for layer in range(32)]
    torch.tpu.synchronize()
    for layer, weight in enumerate(weights):
        weights[layer] = weight.int()
        let_go(weight)
    assert [weight[-1].item() for weight in weights] == list(range(32))
    assert peak() < 1024 + 640


def test_copies_from_another_device_do_not_pile_up(peak):
    source = torch.ones(4 * MIB, device="tpu:1")
    assert torch.stack([source.to("tpu:0").max() for _ in range(48)]).tolist() == [1] * 48
    assert peak() < 320


def test_what_another_stream_lets_go_of_cuts_nothing_here():
    large, x = torch.ones(70 * MIB, device="tpu"), torch.ones(3, device="tpu")
    with torch.tpu.set_eager_mode("fused"):
        torch.tpu.synchronize()
        with counting() as moved:
            x = x.exp()
            with torch.tpu.stream(torch.tpu.Stream()):
                large = large.max()
            x = x.log()
    assert moved["executions"] == 0


def test_a_large_batch_does_not_cut_its_own_step():
    batch = torch.ones(20 * MIB)
    with torch.tpu.set_eager_mode("fused"):
        torch.tpu.synchronize()
        with counting() as moved:
            assert (batch.to("tpu")[:8] * 2 + 1).sum().item() == 24
    assert moved["executions"] == 1


def test_one_program_does_not_hold_the_temporaries_of_all_its_turns(run_python):
    done = run_python("""
        import resource, torch

        weight, peaks = torch.ones(1024, 2, device="tpu"), []
        for turns in (1, 10):
            products = [(weight[:, 0] + turn).repeat(16384, 1) @ weight for turn in range(turns)]
            assert torch.stack(products)[:, 0, 0].tolist() == [1024 * (1 + turn) for turn in range(turns)]
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        print((peaks[1] - peaks[0]) >> 10)
    """)
    assert int(done.stdout) < 4 * 64
