"""How far apart two tensors are, and how far they may be."""

import math

import torch

TOLERANCE = 1e-4
"""Of the largest element of the tensor."""
CPU_ERRORS = 10
"""In an ill-conditioned tensor, how many times as far from float64 as the CPU's float32 the device may be."""
RESIDUE = 1e-5
"""Of the model's largest gradient: what may be left of one that cancels, as that of a bias before a norm does."""
MASK = 1e30
"""Beyond this a number only marks a place, as infinity does. It must be equal, and sets no scale."""


def scale(x):
    sizes = x.double().abs()
    return sizes[sizes < MASK].max().item() if (sizes < MASK).any() else 0.0


def distance(actual, expected):
    """The largest difference. It is infinite where numbers that must be equal are not."""
    if actual.shape != expected.shape:
        return math.inf
    if not expected.is_floating_point():
        return 0.0 if torch.equal(actual, expected) else math.inf
    actual, expected = (x.double().clamp(-MASK, MASK) for x in (actual, expected))
    differences = (actual - expected).abs().masked_fill(actual.isnan() & expected.isnan(), 0)
    return differences.nan_to_num(math.inf).max().item() if differences.numel() else 0.0
