"""The array and its operators."""

import importlib
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from torchtpu._array import binary, dlpack, dtypes
from torchtpu._array.indexing import Selection
from torchtpu._array.streams import Stream
from torchtpu._array.tensor import Tensor

Scalar: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Array | Scalar"
Operator: TypeAlias = Callable[["Array", Operand], "Array"]

# Of the array API standard. The last is the one that is implemented, and it keeps nearly all of the others.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

# Larger arrays are printed without their elements, which would have to be fetched.
_LARGEST_PRINTED = 1 << 20


def _operand(beside: "Array", value: object) -> Any:
    """`value` as an op takes it, or NotImplemented."""
    if isinstance(value, list | tuple):
        # NotImplemented would make `x == [1, 2]` False.
        raise TypeError(f"a {type(value).__name__} is not an operand: pass it to torchtpu.asarray")
    if isinstance(value, np.ndarray):
        return Array._from_numpy(value, beside.device)
    return value if isinstance(value, Array | int | float | complex | np.number | np.bool_) else NotImplemented


def _operator(apply: Callable[["Array", Any], "Array"]) -> Operator:
    def method(self: "Array", other: Operand, /) -> "Array":
        operand = _operand(self, other)
        return operand if operand is NotImplemented else apply(self, operand)

    return method


def _comparison(op: str) -> Operator:
    rule = binary.plain(op)
    return _operator(lambda self, other: call_one(*rule(self, other)))


def _arithmetic(op: str | binary.Rule) -> tuple[Operator, Operator, Operator]:
    """The plain, reflected and in-place forms."""
    rule = binary.plain(op) if isinstance(op, str) else op
    return (
        _operator(lambda self, other: call_one(*rule(self, other))),
        _operator(lambda self, other: call_one(*rule(other, self))),
        _operator(lambda self, other: self._assign(*rule(self, other))),
    )


class Array(Tensor):
    """A strided view of memory on a device. `torchtpu.asarray` makes one.

    Ops return at once. Converting to NumPy or to a number waits, and raises the failure of any op that led there.
    """

    # NumPy's operators give way to these.
    __array_priority__ = 100

    def __init__(self) -> None:
        raise TypeError("an array is made by a function, such as torchtpu.asarray")

    __add__, __radd__, __iadd__ = _arithmetic("add.Tensor")
    __sub__, __rsub__, __isub__ = _arithmetic("sub.Tensor")
    __mul__, __rmul__, __imul__ = _arithmetic("mul.Tensor")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(binary.plain("div.Tensor", floating=True))
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(binary.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(binary.remainder)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("matmul")
    __and__, __rand__, __iand__ = _arithmetic("bitwise_and.Tensor")
    __or__, __ror__, __ior__ = _arithmetic("bitwise_or.Tensor")
    __xor__, __rxor__, __ixor__ = _arithmetic("bitwise_xor.Tensor")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("bitwise_left_shift.Tensor")
    __rshift__, __rrshift__, __irshift__ = _arithmetic("bitwise_right_shift.Tensor")
    __pow__, __rpow__, __ipow__ = _arithmetic(binary.power)

    __eq__ = _comparison("eq.Tensor")  # type: ignore[assignment]
    __ne__ = _comparison("ne.Tensor")  # type: ignore[assignment]
    __lt__ = _comparison("lt.Tensor")
    __le__ = _comparison("le.Tensor")
    __gt__ = _comparison("gt.Tensor")
    __ge__ = _comparison("ge.Tensor")

    def __neg__(self) -> "Array":
        return call_one("neg", self)

    def __pos__(self) -> "Array":
        return call_one("clone", self)

    def __abs__(self) -> "Array":
        return call_one("abs", self)

    def __invert__(self) -> "Array":
        return call_one("bitwise_not", self)

    @property
    def T(self) -> "Array":
        if self.ndim != 2:
            raise ValueError(f"T is for matrices, and the shape is {self.shape}: use mT or permute_dims")
        return self.mT

    @property
    def mT(self) -> "Array":
        return call_one("transpose.int", self, -2, -1)

    def __getitem__(self, key: object) -> "Array":
        return Selection(self, key).read()

    def __setitem__(self, key: object, value: "Operand | NDArray[Any]") -> None:
        if (operand := _operand(self, value)) is NotImplemented:
            raise TypeError(f"a value of type {type(value).__name__} cannot be written to an array")
        Selection(self, key).write(operand)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: object) -> bool:
        """Whether any element equals it, as in NumPy."""
        operand = _operand(self, value)
        return operand is not NotImplemented and bool(call_one("any", self == operand))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"unknown api_version {api_version!r}: the versions are {', '.join(API_VERSIONS)}")
        return importlib.import_module("torchtpu")

    def to_device(self, device: int, /, *, stream: Stream | None = None) -> "Array":
        """The array itself if it is on `device`, and else a copy that is. `stream` is one of that device's."""
        if stream is not None:
            if Stream._expect(stream).device != device:
                raise ValueError(f"the stream is on device {stream.device}, not on device {device}")
            with stream:
                return self.to_device(device)
        if device == self.device:
            return self
        return self._one("zeros", self.shape, self.dtype, device=device)._copy_from(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a device cannot reach NumPy without a copy")
        if (own := self.dtype._numpy()) is None and dtype is None:
            raise TypeError(f"NumPy has no {self.dtype.name}: ask for another dtype, or import ml_dtypes")
        host = self._host() if own is None else self._download(own)
        return host if dtype is None else host.astype(dtype, copy=False)

    def _host(self) -> NDArray[Any]:
        """In a dtype that NumPy has, and that holds every value."""
        if (own := self.dtype._numpy()) is None:
            return call_one("to.dtype", self, dtypes.float32)._download(np.dtype(np.float32))
        return self._download(own)

    def tolist(self) -> Any:
        return self._host().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        return self._host().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.ndim != 0 or not dtypes.isdtype(self.dtype, "integral"):
            raise TypeError(f"an array of {self.dtype.name} and shape {self.shape} is not an integer")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        is_shown = 0 < self.size <= _LARGEST_PRINTED
        text = np.array2string(self._host(), separator=", ", prefix="Array(") if is_shown else f"shape={self.shape}"
        return f"Array({text}, dtype={self.dtype.name}, device={self.device})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.HOST_DEVICE

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A snapshot in host memory."""
        if copy is False or dl_device not in (None, dlpack.HOST_DEVICE):
            raise BufferError("an array can be exported only as a copy in host memory")
        return dlpack.export(self, max_version)

    def __reduce__(self) -> tuple[Any, ...]:
        from torchtpu import _pickled

        bits = self._download(np.dtype(f"V{self.dtype.itemsize}"))
        return _pickled.array, (bits.tobytes(), self.dtype.name, self.shape, self.device)


def call(name: str, *arguments: object) -> tuple[Array, ...]:
    """Calls the op with an ATen name and overload, such as "add.Tensor", and returns its results.

    Arguments are in the schema's order, and trailing ones with defaults may be left out. It runs on the current stream
    of its first array's device. A result that PyTorch leaves undefined is None.
    """
    return Array._call(name, *arguments)


def call_one(name: str, *arguments: object) -> Array:
    return Array._one(name, *arguments)
