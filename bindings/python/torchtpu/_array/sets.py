"""The array API's set functions. The `unique_` ones wait for `x`, since their results' shapes depend on it."""

from typing import NamedTuple

from torchtpu._array import dtypes
from torchtpu._array.array import Array, Operand, call, call_one
from torchtpu._array.creation import arange, as_arrays, astype, zeros_like
from torchtpu._array.manipulation import reshape


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def _unique(x: Array, *, inverse: bool = False, counts: bool = False) -> tuple[Array, ...]:
    """The values, the inverse and the counts. The last two mean something only if they are asked for."""
    if not dtypes.isdtype(x.dtype, "complex floating"):
        return call("_unique2", x, True, inverse, counts)
    # ATen cannot sort complex numbers, but it can sort pairs.
    pairs, places, sizes = call("unique_dim", call_one("view_as_real", reshape(x, -1)), 0, True, True, True)
    return call_one("complex", pairs[:, 0], pairs[:, 1]), reshape(places, x.shape), sizes


def unique_values(x: Array, /) -> Array:
    return _unique(x)[0]


def unique_counts(x: Array, /) -> UniqueCounts:
    values, _, counts = _unique(x, counts=True)
    return UniqueCounts(values, counts)


def unique_inverse(x: Array, /) -> UniqueInverse:
    values, inverse, _ = _unique(x, inverse=True)
    return UniqueInverse(values, inverse)


def unique_all(x: Array, /) -> UniqueAll:
    values, inverse, counts = _unique(x, inverse=True, counts=True)
    places = arange(x.size, device=x.device)
    first = call_one("scatter_reduce.two", zeros_like(counts), 0, reshape(inverse, -1), places, "amin", False)
    return UniqueAll(values, first, inverse, counts)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    both = [astype(x, dtypes.uint8) if x.dtype == dtypes.bool else x for x in as_arrays(x1, x2)]
    return call_one("isin.Tensor_Tensor", *both, False, invert)
