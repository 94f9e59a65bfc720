"""The types of elements."""

import builtins
import dataclasses
import functools
from typing import Any

import numpy as np

from torchtpu import _abi, _c


@dataclasses.dataclass(frozen=True)
class DType:
    """The type of an array's elements, such as `torchtpu.float32`."""

    name: str

    def __repr__(self) -> str:
        return f"torchtpu.{self.name}"

    @property
    def itemsize(self) -> int:
        return int(_c.lib.dtype_size(self._code))

    @functools.cached_property
    def _code(self) -> int:
        return int(getattr(_abi, f"DTYPE_{self.name.upper()}"))

    def _numpy(self) -> np.dtype[Any] | None:
        """NumPy knows bfloat16 and the 8-bit floats only once ml_dtypes is imported."""
        try:
            return np.dtype(self.name)
        except TypeError:
            return None


bool = DType("bool")
uint8 = DType("uint8")
uint16 = DType("uint16")
uint32 = DType("uint32")
uint64 = DType("uint64")
int8 = DType("int8")
int16 = DType("int16")
int32 = DType("int32")
int64 = DType("int64")
float16 = DType("float16")
bfloat16 = DType("bfloat16")
float32 = DType("float32")
float64 = DType("float64")
complex64 = DType("complex64")
complex128 = DType("complex128")
float8_e4m3fn = DType("float8_e4m3fn")
float8_e5m2 = DType("float8_e5m2")
float8_e4m3fnuz = DType("float8_e4m3fnuz")
float8_e5m2fnuz = DType("float8_e5m2fnuz")

ALL = [value for value in dict(globals()).values() if isinstance(value, DType)]
BY_CODE = {dtype._code: dtype for dtype in ALL}
_BY_NAME = {dtype.name: dtype for dtype in ALL}


def named(name: str) -> DType:
    """The dtype that NumPy or PyTorch calls so."""
    if name not in _BY_NAME:
        raise TypeError(f"an array cannot have the dtype {name}")
    return _BY_NAME[name]


def expect(dtype: object) -> DType:
    if not isinstance(dtype, DType):
        raise TypeError(f"expected a dtype such as torchtpu.float32, got {dtype!r}")
    return dtype


_KINDS = {
    "bool": ("bool",),
    "signed integer": ("int",),
    "unsigned integer": ("uint",),
    "integral": ("int", "uint"),
    "real floating": ("float", "bfloat"),
    "complex floating": ("complex",),
    "numeric": ("int", "uint", "float", "bfloat", "complex"),
}


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    """Whether `dtype` is `kind`, or is of a kind that the standard names, such as "integral"."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str) and kind not in _KINDS:
        raise ValueError(f"unknown kind {kind!r}: the kinds are {', '.join(_KINDS)}")
    return dtype == kind if isinstance(kind, DType) else dtype.name.startswith(_KINDS[kind])


@functools.cache
def integer_range(dtype: DType) -> range:
    count = 1 << 8 * dtype.itemsize
    return range(count) if isdtype(dtype, "unsigned integer") else range(-count // 2, count // 2)
