"""The tensors of the large sweep: a million elements, in several layouts and of several kinds.

Sums that cancel are exact ones. Any other has an error that is chance, on the device and on the CPU alike.
"""

import functools
from typing import NamedTuple

import torch

ELEMENTS = 1_000_000


class Layout(NamedTuple):
    shape: tuple
    dim: int
    """The one that is reduced, scanned, sorted or scattered."""
    slots: int
    """How many places a scatter along it has."""


ROW = Layout((1, ELEMENTS), 1, 3)
COLUMNS = Layout((ELEMENTS // 4, 4), 0, 50_000)
SHORT_ROWS = Layout((ELEMENTS // 8, 8), 1, 3)
# These two are near the longest sums that are compiled as chains and not as trees.
ROWS = Layout((250, 4000), 1, 100)
SHORT_COLUMNS = Layout((500, 2000), 0, 7)


@functools.cache
def _drawn(draw, seed):
    return draw(ELEMENTS, generator=torch.Generator().manual_seed(seed))


def normal(shape, seed=0):
    return _drawn(torch.randn, seed)[: torch.Size(shape).numel()].view(shape).clone()


def uniform(shape, seed=0):
    return _drawn(torch.rand, seed)[: torch.Size(shape).numel()].view(shape).clone()


def duplicates(count, slots):
    """Indices below `slots`, of which the first few are by far the most frequent, as tokens are."""
    return (uniform([count], 1) ** 8 * slots).long()


def signed(layout, dtype):
    """Integers have more digits than float32 or int32 holds."""
    x = normal(layout.shape)
    return x.to(dtype) if dtype.is_floating_point else (x.double() * 2**40).long() + (x * 1000).long()


def spread(layout, dtype):
    """As logits, these give a few elements most of the weight."""
    return (normal(layout.shape) * 4).to(dtype)


def near_one(layout, dtype):
    """A chain of float32 additions drifts on these, and one of 16-bit additions stalls."""
    return (1 + normal(layout.shape) / 16).to(dtype)


def tenths(layout, dtype):
    """Every addition in a chain rounds the same way."""
    return torch.full(layout.shape, 0.1, dtype=dtype)


def tied(layout, dtype):
    """Few distinct values, of both signs. Their sums cancel, but are exact in float32 in any order."""
    x = (normal(layout.shape) * 8).round()
    return (x / 8 if dtype.is_floating_point else x).to(dtype)


def factors(layout, dtype):
    """Signs, with a few threes and halves. A million roundings would leave no float32 product within tolerance."""
    chance, length = uniform(layout.shape), layout.shape[layout.dim]
    x = normal(layout.shape).sign().masked_fill(chance < 2 / length, 3)
    return (x.masked_fill(chance > 1 - 2 / length, 0.5) if dtype.is_floating_point else x).to(dtype)


def fractions(layout, dtype):
    return uniform(layout.shape).to(dtype)


def offset(layout, dtype):
    """A mean whose square swamps the variance."""
    return (normal(layout.shape) + 4 * torch.finfo(dtype).eps ** -0.5).to(dtype)


def outlier(layout, dtype):
    x = normal(layout.shape)
    x.select(layout.dim, 0).fill_(min(1e8, torch.finfo(dtype).max))
    return x.to(dtype)


def large(layout, dtype):
    """The sum of their squares just fits float32, and does not fit float16."""
    return ((normal(layout.shape) + 1) * (1e3 if dtype == torch.float16 else 1e16)).to(dtype)


def small(layout, dtype):
    """Their squares are normal numbers in float32, and not in float16."""
    return ((normal(layout.shape) + 1) * (1e-3 if dtype == torch.float16 else 1e-15)).to(dtype)


def vast(layout, dtype):
    """Up to the ends of the dtype's range."""
    if dtype.is_floating_point:
        return ((uniform(layout.shape) * 1.25 - 0.26) * torch.finfo(dtype).max).to(dtype)
    x, limits = signed(layout, dtype) << 20, torch.iinfo(dtype)
    return x.masked_fill(uniform(layout.shape) < 0.01, limits.min).masked_fill(uniform(layout.shape) > 0.99, limits.max)


def minute(layout, dtype):
    """Their squares are 0 in the dtype."""
    return ((normal(layout.shape) + 1) * (1e-4 if dtype == torch.float16 else 1e-25)).to(dtype)


def upstream(layout, dtype):
    """A gradient that leans with `signed` and `near_one`, so that neither its sum nor that of its products cancels."""
    return (normal(layout.shape) + 2 * uniform(layout.shape, 3)).to(dtype)


def _planted(layout, dtype, values):
    """`tied`, with each of `values` under each sign: several times in a single slice, or else in some of the slices."""
    x, length = tied(layout, dtype), layout.shape[layout.dim]
    bits = {2: torch.int16, 4: torch.int32}[dtype.itemsize]
    # Converting a NaN may lose its sign.
    positive = torch.tensor(values, dtype=dtype).view(bits) & torch.iinfo(bits).max
    planted = torch.cat([positive, positive | torch.iinfo(bits).min])
    count = max(ELEMENTS // length // len(planted), 3)
    places = (uniform([count, len(planted)], 2) * ELEMENTS).long()
    x.view(bits).view(-1)[places] = planted
    return x


def nans(layout, dtype):
    return _planted(layout, dtype, [torch.nan])


def special(layout, dtype):
    return _planted(layout, dtype, [torch.nan, torch.inf, 0.0])


def masked(layout, dtype):
    """Logits of which half are hidden, though never a whole slice."""
    hidden = uniform(layout.shape) < 0.5
    hidden.select(layout.dim, -1).fill_(False)
    return spread(layout, dtype).masked_fill(hidden, -torch.inf)
