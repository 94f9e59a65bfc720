"""What a program can ask about the dtypes and the namespace."""

import dataclasses

from torchtpu._array import dtypes
from torchtpu._array.array import Array
from torchtpu._array.dtypes import DType, isdtype
from torchtpu._array.process import device_count
from torchtpu._array.streams import current_stream

# The bits of the fraction, the exponent of the smallest normal number, and the largest number.
_FORMATS = {
    dtypes.float8_e4m3fn: (3, -6, 448.0),
    dtypes.float8_e4m3fnuz: (3, -7, 240.0),
    dtypes.float8_e5m2: (2, -14, 57344.0),
    dtypes.float8_e5m2fnuz: (2, -15, 57344.0),
    dtypes.float16: (10, -14, 65504.0),
    dtypes.bfloat16: (7, -126, (2 - 2.0**-7) * 2.0**127),
    dtypes.float32: (23, -126, (2 - 2.0**-23) * 2.0**127),
    dtypes.float64: (52, -1022, (2 - 2.0**-52) * 2.0**1023),
}
_PARTS = {dtypes.complex64: dtypes.float32, dtypes.complex128: dtypes.float64}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: DType | Array) -> DType:
    return x.dtype if isinstance(x, Array) else dtypes.expect(x)


def finfo(type: DType | Array, /) -> FloatInfo:
    """The limits of a floating-point dtype, or of a complex one's parts."""
    dtype = _PARTS.get(_dtype_of(type), _dtype_of(type))
    if dtype not in _FORMATS:
        raise ValueError(f"finfo is for floating-point dtypes, got {dtype.name}")
    digits, exponent, largest = _FORMATS[dtype]
    return FloatInfo(8 * dtype.itemsize, 2.0**-digits, largest, -largest, 2.0**exponent, dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    if not isdtype(dtype := _dtype_of(type), "integral"):
        raise ValueError(f"iinfo is for integer dtypes, got {dtype.name}")
    values = dtypes.integer_range(dtype)
    return IntegerInfo(8 * dtype.itemsize, values.stop - 1, values.start, dtype)


class NamespaceInfo:
    """The standard's inspection namespace. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def devices(self) -> tuple[int, ...]:
        return tuple(range(device_count()))

    def default_device(self) -> int:
        return current_stream().device

    def default_dtypes(self, *, device: int | None = None) -> dict[str, DType]:
        current_stream(device)  # Refuses a device that is not there.
        floats = {"real floating": dtypes.float32, "complex floating": dtypes.complex64}
        return floats | {"integral": dtypes.int64, "indexing": dtypes.int64}

    def dtypes(self, *, device: int | None = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """Only those that the standard names, which leaves out the floats of under 32 bits."""
        current_stream(device)
        standard = [dtype for dtype in dtypes.ALL if dtype not in _FORMATS or dtype.itemsize >= 4]
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    return NamespaceInfo()
