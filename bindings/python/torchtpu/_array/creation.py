"""The array API's creation functions. `device` is an index, and None is the current stream's."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from torchtpu._array.array import Array, Operand, Scalar, call_one
from torchtpu._array.dtypes import DType, expect, isdtype
from torchtpu._array.promotion import promoted

Ints: TypeAlias = int | Sequence[int]


def as_tuple(ints: Ints) -> tuple[int, ...]:
    return tuple(ints) if isinstance(ints, Sequence) else (ints,)


def as_arrays(*operands: Operand) -> list[Array]:
    """The operands as their common dtype, with the numbers among them as arrays too."""
    values = promoted(*operands)
    if (like := next((x for x in values if isinstance(x, Array)), None)) is None:
        raise TypeError("one of the operands must be an array")
    return [x if isinstance(x, Array) else full((), x, dtype=like.dtype, device=like.device) for x in values]


def full(shape: Ints, fill_value: Scalar, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return Array._one("full", as_tuple(shape), fill_value, dtype, device=device)


def zeros(shape: Ints, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Ints, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return full(shape, 1.0, dtype=dtype, device=device)


def full_like(x: Array, /, fill_value: Scalar, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=x.device if device is None else device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: int | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


# Zeros cost nothing until they are read.
empty, empty_like = zeros, zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: int | None = None,
) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    # ATen refuses a range that runs the wrong way, where the standard's is empty.
    if stop < start if step > 0 else stop > start:
        start, stop = type(start)(0), type(stop)(0)
    return Array._one("arange.start_step", start, stop, step, dtype, device=device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: int | None = None,
    endpoint: bool = True,
) -> Array:
    points = Array._one("linspace", start, stop, num if endpoint or num < 0 else num + 1, dtype, device=device)
    return points if endpoint else points[:-1]


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DType | None = None, device: int | None = None
) -> Array:
    return tril(triu(ones((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device), k=k), k=k)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    if any(x.ndim != 1 for x in arrays):
        raise ValueError(f"meshgrid is for vectors, got the shapes {[x.shape for x in arrays]}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [arrays[axis].size for axis in axes]
    columns = [x[(..., *[None] * (len(arrays) - axis - 1))] for x, axis in zip(arrays, axes, strict=True)]
    # Copies, so that each element can be written.
    return tuple(+call_one("expand", x, shape) for x in columns)


def _diagonal(k: int) -> int:
    """All those outside the matrix are alike, and ATen's has 64 bits."""
    return max(-(2**62), min(k, 2**62))


def tril(x: Array, /, *, k: int = 0) -> Array:
    return call_one("tril", x, _diagonal(k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    return call_one("triu", x, _diagonal(k))


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: int | None = None) -> Array:
    if isdtype(x.dtype, "complex floating") and not isdtype(expect(dtype), ("bool", "complex floating")):
        raise TypeError(f"{dtype.name} cannot hold a complex number: take its real, imag or abs first")
    result = x if dtype == x.dtype and not copy else call_one("to.dtype", x, dtype)
    return result if device is None else result.to_device(device)
