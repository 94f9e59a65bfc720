"""The array API's functions that work along axes: statistics, differences, searching and sorting."""

import math
from collections.abc import Callable
from typing import Literal

from torchtpu._array import dtypes
from torchtpu._array.array import Array, Operand, call, call_one
from torchtpu._array.creation import Ints, as_arrays, as_tuple
from torchtpu._array.dtypes import DType
from torchtpu._array.manipulation import concat, expand_dims, positions, squeeze, unstack


def along(x: Array, axis: Ints | None, keepdims: bool, reduce: Callable[[Array, tuple[int, ...]], Array]) -> Array:
    """`reduce` keeps the axes. It never gets none, which would mean all of them to ATen."""
    axes = tuple(range(x.ndim)) if axis is None else as_tuple(axis)
    if not axes:
        return squeeze(reduce(expand_dims(x, 0), (0,)), 0)
    return reduce(x, axes) if keepdims else squeeze(reduce(x, axes), axes)


def _total_dtype(x: Array, dtype: DType | None) -> DType | None:
    """ATen would total unsigned integers as signed ones."""
    return dtypes.uint64 if dtype is None and dtypes.isdtype(x.dtype, "unsigned integer") else dtype


def sum(x: Array, /, *, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    dtype = _total_dtype(x, dtype)
    return along(x, axis, keepdims, lambda x, axes: call_one("sum.dim_IntList", x, axes, True, dtype))


def prod(x: Array, /, *, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    def reduce(x: Array, axes: tuple[int, ...]) -> Array:
        for one in axes:
            x = call_one("prod.dim_int", x, one, True, _total_dtype(x, dtype))
        return x

    return along(x, axis, keepdims, reduce)


def mean(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return along(x, axis, keepdims, lambda x, axes: call_one("mean.dim", x, axes, True))


def _spread(op: str, x: Array, axis: Ints | None, correction: float, keepdims: bool) -> Array:
    def reduce(x: Array, axes: tuple[int, ...]) -> Array:
        spread = call_one(op, x, axes, correction, True)
        # With no degrees of freedom, ATen's may be infinite.
        return spread if math.prod(x.shape[one] for one in axes) > correction else spread * math.nan

    return along(x, axis, keepdims, reduce)


def var(x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return _spread("var.correction", x, axis, correction, keepdims)


def std(x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return _spread("std.correction", x, axis, correction, keepdims)


def max(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return along(x, axis, keepdims, lambda x, axes: call_one("amax", x, axes, True))


def min(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return along(x, axis, keepdims, lambda x, axes: call_one("amin", x, axes, True))


def all(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return along(_truth(x), axis, keepdims, lambda x, axes: call_one("all.dims", x, axes, True))


def any(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return along(_truth(x), axis, keepdims, lambda x, axes: call_one("any.dims", x, axes, True))


def count_nonzero(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return sum(_truth(x), axis=axis, keepdims=keepdims)


def _truth(x: Array) -> Array:
    return call_one("to.dtype", x, dtypes.bool)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return call_one("argmax", x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return call_one("argmin", x, axis, keepdims)


def _scan(op: str, x: Array, axis: int | None, dtype: DType | None, initial: int | None) -> Array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"an array of shape {x.shape} needs an axis")
    x = x if x.ndim else x[None]
    (axis,) = positions(axis or 0, x.ndim)
    totals = call_one(op, x, axis, _total_dtype(x, dtype))
    if initial is None:
        return totals
    return call_one("constant_pad_nd", totals, [0, 0] * (x.ndim - axis - 1) + [1, 0], initial)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _scan("cumsum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _scan("cumprod", x, axis, dtype, 1 if include_initial else None)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    if n < 0:
        raise ValueError(f"the order of a difference cannot be negative, got {n}")
    before = (slice(None),) * positions(axis, x.ndim)[0]
    x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    for _ in range(n):
        x = x[(*before, slice(1, None))] - x[(*before, slice(-1))]
    return x


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return call("sort.stable", x, stable, axis, descending)[0]


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return call("sort.stable", x, stable, axis, descending)[1]


def searchsorted(
    x1: Array, x2: Operand, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    return call_one("searchsorted.Tensor", *as_arrays(x1, x2), False, False, side, sorter)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Waits for `x`, since the result's shape depends on it."""
    if x.ndim == 0:
        raise ValueError("an array with no dimensions has no indices")
    return unstack(call_one("nonzero", x), axis=1)
