"""A seeded random loop runs until it is fused. Then one thing changes, and it still gives the CPU's values."""

import os
import random

import pytest
import torch
from counters import counting

# A longer hunt: TORCHTPU_TEST_LOOPS=100.
SEEDS = range(int(os.environ.get("TORCHTPU_TEST_LOOPS", "6")))
# Large enough to be donated. Whole numbers below the modulus, so that every tier gives the same bits.
TENSORS, SIDE, MODULUS = 5, 16, 97
STATEMENTS, TURNS_TO_FUSE = 24, 7


def gradient(a, b, c, n):
    weight = b.detach().clone().requires_grad_()
    return torch.autograd.grad((weight * weight * c).sum(), weight)[0] + n


# Each gives the next `a`. One that writes in place reads a copy, since a change may make its operands overlap.
FORMS = [
    lambda a, b, c, n: b * n + c,
    lambda a, b, c, n: a.add_(b.clone(), alpha=n),
    lambda a, b, c, n: a.mul_(n).add_(1),
    lambda a, b, c, n: a.copy_(b.T + 1),
    lambda a, b, c, n: b @ c + a,
    lambda a, b, c, n: (b + 1) ** (n % 3 + 1),
    lambda a, b, c, n: torch.where(b > c, a, b).roll(n, 0),
    lambda a, b, c, n: (a[n % SIDE].copy_(b.sum(0)), a)[1],
    lambda a, b, c, n: (a[:, n % 2 :: 2].add_(c[:, :1].clone()), a)[1],
    lambda a, b, c, n: torch.add(b.clone(), n, out=a),
    gradient,
]


class Loop:
    def __init__(self, seed, device):
        self.rng, self.reads, self.seen = random.Random(seed), seed % 2 == 0, []
        values = torch.randint(MODULUS, (TENSORS, SIDE, SIDE), generator=torch.Generator().manual_seed(seed))
        self.pool = [value.float().to(device) for value in values]
        self.body = [(self.rng.choice(FORMS), *self.rng.choices(range(TENSORS), k=3)) for _ in range(STATEMENTS)]
        self.numbers = [self.rng.randrange(2, 9) for _ in self.body]

    def turn(self, midway=None):
        pool, place = self.pool, midway and self.rng.randrange(STATEMENTS)
        for at, (form, a, b, c) in enumerate(self.body):
            result = form(pool[a], pool[b], pool[c], self.numbers[at])
            pool[a] = result.remainder_(MODULUS)
            if at == place:
                midway(result)
        if self.reads:
            self.seen.append(pool[0].to("cpu", copy=True))

    def fuse(self):
        """Returns how many launches the last two turns took."""
        for _ in range(TURNS_TO_FUSE):
            self.turn()
        with counting() as moved:
            self.turn(), self.turn()
        return moved["executions"]

    def results(self):
        return [tensor.cpu() for tensor in self.seen + self.pool]


def alias(loop):
    a, b = loop.rng.sample(range(TENSORS), 2)
    both = torch.cat([loop.pool[a], loop.pool[b]])
    loop.pool[a], loop.pool[b] = loop.rng.choice(
        [(loop.pool[b], loop.pool[b]), (loop.pool[b].T, loop.pool[b]), (both[:SIDE], both[3 : SIDE + 3])]
    )
    loop.turn()


def layout(loop):
    a = loop.rng.randrange(TENSORS)
    whole = loop.pool[a].new_zeros(2 * SIDE, 2 * SIDE)
    view = loop.rng.choice([whole[:SIDE, :SIDE].T, whole[1::2, ::2], whole.view(4, SIDE, SIDE)[2]])
    loop.pool[a] = view.copy_(loop.pool[a])
    loop.seen.append(whole)
    loop.turn()


def scalar(loop):
    for number in (0, 1, loop.rng.randrange(9, 40)):
        at = loop.rng.randrange(STATEMENTS)
        loop.numbers[at], before = number, loop.numbers[at]
        loop.turn()
        loop.numbers[at] = before


def kept_value(loop):
    keep = loop.rng.choice([torch.detach, torch.clone, lambda x: x[3], lambda x: x.to("cpu", copy=True)])
    loop.turn(lambda result: loop.seen.append(keep(result)))


def exception(loop):
    fail = loop.rng.choice([lambda x: 1 // 0, lambda x: x.add_(x[:3] + 1), lambda x: x[x[0].long() + SIDE].cpu()])
    with pytest.raises((ZeroDivisionError, RuntimeError, IndexError), match=r"by zero|must match|out of bounds"):
        loop.turn(fail)


@pytest.mark.parametrize("change", [alias, layout, scalar, kept_value, exception])
@pytest.mark.parametrize("seed", SEEDS)
def test_one_thing_changes(seed, change):
    def run(device):
        loop = Loop(seed, device)
        launches = loop.fuse()
        change(loop)
        loop.turn(), loop.turn()
        return loop.results(), launches

    torch.tpu.synchronize()
    with torch.tpu.set_eager_mode("fused"):
        (actual, launches), (expected, _) = run("tpu"), run("cpu")
    assert 1 <= launches <= STATEMENTS // 2, "the loop was not fused"
    assert len(torch.cat([tensor.flatten() for tensor in expected]).unique()) > 10
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
