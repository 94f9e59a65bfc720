"""The standard's type promotion. Unlike PyTorch's, it pays no heed to whether an array has dimensions."""

import functools
from typing import Any

import numpy as np

from torchtpu._array import dtypes
from torchtpu._array.dtypes import DType, isdtype
from torchtpu._array.tensor import Tensor

# From the lowest kind to the highest: its name, Python's type for it, and the dtype that such a number gets.
_KINDS = (
    ("bool", bool, dtypes.bool),
    ("integral", int, dtypes.int64),
    ("real floating", float, dtypes.float32),
    ("complex floating", complex, dtypes.complex64),
)
_INTEGRAL, _REAL = 1, 2
_RANKS = {dtype: rank for dtype in dtypes.ALL for rank, (kind, *_) in enumerate(_KINDS) if isdtype(dtype, kind)}


@functools.cache
def _common(a: DType, b: DType) -> DType | None:
    """Between kinds, where the standard is silent, the higher kind's dtype wins, as in PyTorch."""
    low, high = sorted((a, b), key=lambda dtype: (_RANKS[dtype], dtype.itemsize))
    if low == high:
        return high
    if low.name.startswith("float8") or high.name.startswith("float8"):
        return None
    if (low, high) == (dtypes.float64, dtypes.complex64):
        return dtypes.complex128
    if _RANKS[low] != _RANKS[high]:
        return high
    if _RANKS[low] == _INTEGRAL and isdtype(low, "signed integer") != isdtype(high, "signed integer"):
        signed, unsigned = (low, high) if isdtype(low, "signed integer") else (high, low)
        size = max(signed.itemsize, 2 * unsigned.itemsize)
        return dtypes.named(f"int{8 * size}") if size <= 8 else None
    # Neither of float16 and bfloat16 holds the other.
    return dtypes.float32 if low.itemsize == high.itemsize else high


def _promote(a: DType, b: DType) -> DType:
    if (common := _common(a, b)) is None:
        raise TypeError(f"{a.name} and {b.name} have no common dtype: convert one with astype")
    return common


def _beside_number(dtype: DType, number: object) -> DType:
    """A number changes the dtype only if it is of a higher kind."""
    for rank, (_, kind, default) in enumerate(_KINDS):
        if isinstance(number, kind):
            return dtype if rank <= _RANKS[dtype] else _promote(dtype, default)
    raise TypeError(f"expected an array or a number, got {type(number).__name__}")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def result_type(*arrays_and_dtypes: Tensor | DType | complex) -> DType:
    """The dtype that an operator gives to such operands. Any but one may be Python's numbers."""
    given = [x.dtype if isinstance(x, Tensor) else _plain(x) for x in arrays_and_dtypes]
    # The highest kind goes first, so that the order does not matter where two integers have no common dtype.
    known = sorted((x for x in given if isinstance(x, DType)), key=_RANKS.__getitem__, reverse=True)
    if not known:
        raise ValueError("result_type needs an array or a dtype")
    numbers = (x for x in given if not isinstance(x, DType))
    return functools.reduce(_beside_number, numbers, functools.reduce(_promote, known))


def can_cast(from_: Tensor | DType, to: DType, /) -> bool:
    """Whether the standard promotes the two to `to`. It relates no bool to a number, nor an integer to a float."""
    source, to = dtypes.expect(from_.dtype if isinstance(from_, Tensor) else from_), dtypes.expect(to)
    return min(_RANKS[source], _REAL) == min(_RANKS[to], _REAL) and _common(source, to) == to


def is_array_of(kind: str, *operands: object) -> bool:
    """Whether any operand is an array whose dtype is of the kind."""
    return any(isinstance(x, Tensor) and isdtype(x.dtype, kind) for x in operands)


def converted(x: Any, dtype: DType) -> Any:
    """An array as `dtype`, with no copy if it has it, or a number that an op will take as `dtype`."""
    if isinstance(x, Tensor):
        return x if x.dtype is dtype else x._one("to.dtype", x, dtype)
    x = _plain(x)
    if isinstance(x, int) and _RANKS[dtype] > _INTEGRAL:
        return float(x)
    if isinstance(x, int) and _RANKS[dtype] == _INTEGRAL and x not in dtypes.integer_range(dtype):
        raise OverflowError(f"{x} is out of the range of {dtype.name}")
    return x


def promoted(*operands: Any, floating: bool = False) -> list[Any]:
    """Arrays and numbers as their common dtype, which ATen then keeps. With `floating`, integers become float32."""
    dtype, numbers = None, []
    for x in operands:
        if isinstance(x, Tensor):
            dtype = x.dtype if dtype is None or dtype is x.dtype else _promote(dtype, x.dtype)
        else:
            numbers.append(_plain(x))
    if dtype is None:
        return numbers
    dtype = functools.reduce(_beside_number, [*numbers, 0.0] if floating else numbers, dtype)
    return [converted(x, dtype) for x in operands]
