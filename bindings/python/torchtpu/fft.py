"""The array API standard's `fft` extension."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from torchtpu._array import dtypes
from torchtpu._array.array import Array, call_one
from torchtpu._array.creation import Ints, arange, as_tuple
from torchtpu._array.dtypes import DType
from torchtpu._array.elementwise import conj
from torchtpu._array.manipulation import positions, roll
from torchtpu._array.promotion import converted, result_type

__all__ = [
    "fft", "ifft", "fftn", "ifftn", "rfft", "irfft", "rfftn", "irfftn", "hfft", "ihfft",
    "fftfreq", "rfftfreq", "fftshift", "ifftshift",
]  # fmt: skip

_Norm: TypeAlias = Literal["backward", "ortho", "forward"]
_Ints: TypeAlias = Sequence[int] | None

# ATen's code for a forward transform: twice the power of the length that divides the result.
_SCALES = {"backward": 0, "ortho": 1, "forward": 2}


def _scale(norm: _Norm, forward: bool) -> int:
    if norm not in _SCALES:
        raise ValueError(f"unknown norm {norm!r}: the norms are {', '.join(_SCALES)}")
    return _SCALES[norm] if forward else 2 - _SCALES[norm]


def _lengths(x: Array, s: _Ints, axes: _Ints, *, halved: bool = False) -> dict[int, int]:
    """The signal's length along each axis. With `halved`, `x` holds half of a spectrum along the last of them."""
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    axes = positions(axes, x.ndim)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"the sizes {tuple(s)} and the axes {axes} differ in length")
    lengths = {axis: x.shape[axis] if s is None or s[at] == -1 else s[at] for at, axis in enumerate(axes)}
    if halved and axes and (s is None or s[-1] == -1):
        lengths[axes[-1]] = 2 * (x.shape[axes[-1]] - 1)
    if any(length < 1 for length in lengths.values()):
        raise ValueError(f"a transform needs a point or more along each axis, got {tuple(lengths.values())}")
    return lengths


def _fitted(x: Array, lengths: dict[int, int]) -> Array:
    """Cut, or padded with zeros."""
    padding = [side for axis, size in enumerate(x.shape) for side in (lengths.get(axis, size) - size, 0)]
    x = x[tuple(slice(lengths.get(axis)) for axis in range(x.ndim))]
    return call_one("constant_pad_nd", x, [max(side, 0) for side in reversed(padding)]) if any(padding) else x


def _complex(x: Array, s: _Ints, axes: _Ints, norm: _Norm, forward: bool) -> Array:
    lengths = _lengths(x, s, axes)
    x = converted(_fitted(x, lengths), result_type(x, 1j))
    return call_one("_fft_c2c", x, list(lengths), _scale(norm, forward), forward)


def _from_real(x: Array, s: _Ints, axes: _Ints, norm: _Norm, forward: bool) -> Array:
    if dtypes.isdtype(x.dtype, "complex floating"):
        raise TypeError(f"the transform is for real arrays, got {x.dtype.name}")
    lengths = _lengths(x, s, axes)
    x = converted(_fitted(x, lengths), result_type(x, dtypes.float32))
    return call_one("_fft_r2c", x, list(lengths), _scale(norm, forward), True)


def _to_real(x: Array, s: _Ints, axes: _Ints, norm: _Norm, forward: bool) -> Array:
    if not (lengths := _lengths(x, s, axes, halved=True)):
        raise ValueError("the transform needs an axis")
    last, length = list(lengths.items())[-1]
    x = converted(_fitted(x, lengths | {last: length // 2 + 1}), result_type(x, 1j))
    return call_one("_fft_c2r", x, list(lengths), _scale(norm, forward), length)


def _size(n: int | None) -> _Ints:
    if n is not None and n < 1:
        raise ValueError(f"a transform needs a point or more, got {n}")
    return None if n is None else (n,)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return _complex(x, _size(n), (axis,), norm, forward=True)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return _complex(x, _size(n), (axis,), norm, forward=False)


def fftn(x: Array, /, *, s: _Ints = None, axes: _Ints = None, norm: _Norm = "backward") -> Array:
    return _complex(x, s, axes, norm, forward=True)


def ifftn(x: Array, /, *, s: _Ints = None, axes: _Ints = None, norm: _Norm = "backward") -> Array:
    return _complex(x, s, axes, norm, forward=False)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return _from_real(x, _size(n), (axis,), norm, forward=True)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return _to_real(x, _size(n), (axis,), norm, forward=False)


def rfftn(x: Array, /, *, s: _Ints = None, axes: _Ints = None, norm: _Norm = "backward") -> Array:
    return _from_real(x, s, axes, norm, forward=True)


def irfftn(x: Array, /, *, s: _Ints = None, axes: _Ints = None, norm: _Norm = "backward") -> Array:
    return _to_real(x, s, axes, norm, forward=False)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return _to_real(conj(x), _size(n), (axis,), norm, forward=True)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    return conj(_from_real(x, _size(n), (axis,), norm, forward=False))


def _frequencies(cycles: Array, n: int, d: float, dtype: DType | None) -> Array:
    if n < 1:
        raise ValueError(f"a window needs a point or more, got {n}")
    if not dtypes.isdtype(dtype := dtypes.expect(dtype or dtypes.float32), "real floating"):
        raise ValueError(f"frequencies need a real floating-point dtype, got {dtype.name}")
    return call_one("to.dtype", converted(cycles, result_type(dtype, dtypes.float32)) / (n * d), dtype)


def fftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: int | None = None) -> Array:
    return _frequencies(ifftshift(arange(-(n // 2), (n + 1) // 2, device=device)), n, d, dtype)


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: int | None = None) -> Array:
    return _frequencies(arange(n // 2 + 1, device=device), n, d, dtype)


def _shift(x: Array, axes: Ints | None, sign: int) -> Array:
    axes = positions(range(x.ndim) if axes is None else as_tuple(axes), x.ndim)
    return roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axis=axes)


def fftshift(x: Array, /, *, axes: Ints | None = None) -> Array:
    return _shift(x, axes, 1)


def ifftshift(x: Array, /, *, axes: Ints | None = None) -> Array:
    return _shift(x, axes, -1)
