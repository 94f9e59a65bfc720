"""Long, irregular and very large work gives the CPU's values, and compiles only so much."""

import random

import pytest
import torch
from counters import counting
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def fused():
    torch.tpu.synchronize()
    with torch.tpu.set_eager_mode("fused"):
        yield


def in_no_order(device, forms, statements):
    rng, pool = random.Random(0), [torch.arange(start, start + 12, device=device) for start in range(6)]
    forms = [*forms, torch.add, torch.sub, torch.bitwise_xor, torch.maximum, lambda a, b: a + b.flip(0)]
    for _ in range(statements):
        a, b = rng.sample(range(len(pool)), 2)
        pool[a] = (rng.choice(forms)(pool[a], pool[b]) + rng.randrange(1000)) % 65_521
    return torch.stack(pool).cpu()


@pytest.mark.slow
def test_more_ops_than_a_tape_holds_in_an_order_that_never_repeats():
    with counting() as moved:
        assert_close(in_no_order("tpu", [], 25_000), in_no_order("cpu", [], 25_000))
    assert moved["programs"] <= 128


@pytest.mark.slow
def test_updates_in_place_that_look_like_the_ends_of_steps():
    assert_close(in_no_order("tpu", [torch.Tensor.add_], 3000), in_no_order("cpu", [torch.Tensor.add_], 3000))


def test_writes_at_ever_new_offsets():
    def run(device):
        rng, table = random.Random(0), torch.zeros(300, 40, device=device)
        for step in range(600):
            table[rng.randrange(300), rng.randrange(40)] += step
            table[rng.randrange(300)] = table[rng.randrange(300)] + 1
            if step % 7 == 0:
                table[:, rng.randrange(40)] -= 1
        return table.cpu()

    with counting() as moved:
        assert_close(run("tpu"), run("cpu"), rtol=0, atol=0)
    assert moved["programs"] <= 50


@pytest.mark.slow
def test_a_second_epoch_over_many_lengths_compiles_at_most_once_for_each():
    def train(device):
        rng, weight = random.Random(0), torch.eye(6, device=device, requires_grad=True)
        for _ in range(2):
            with counting() as moved:
                for length in rng.sample(range(1, 101), 100):
                    loss = (torch.linspace(-1, 2, 6 * length).view(-1, 6).to(device) @ weight).sigmoid().mean()
                    weight.data -= torch.autograd.grad(loss, weight)[0]
                    loss.item()
        return weight.detach().cpu(), moved["programs"]

    (actual, programs), (expected, _) = train("tpu"), train("cpu")
    assert_close(actual, expected)
    assert programs <= 100


@pytest.mark.slow
def test_positions_beyond_int32():
    far = 2**31 + 100
    x = torch.zeros(far + 28, dtype=torch.int8, device="tpu")
    x[far] = 9
    x[torch.tensor([far + 1, 3], device="tpu")] = -4
    x.view(-1, 128)[-1, 102:104] += 2
    assert x[far - 1 : far + 5].tolist() == [0, 9, -4, 2, 2, 0]
    assert x[torch.tensor([far, 3, -27], device="tpu")].tolist() == [9, -4, -4]
    assert (x.argmax().item(), x[100 :: 2**30].tolist()) == (far, [0, 0, 9])
