"""The array API's products."""

import math
from collections.abc import Sequence

from torchtpu._array.array import Array, call_one
from torchtpu._array.elementwise import conj
from torchtpu._array.manipulation import moveaxis, permute_dims, positions, reshape
from torchtpu._array.promotion import promoted
from torchtpu._array.reductions import sum


def matmul(x1: Array, x2: Array, /) -> Array:
    return call_one("matmul", *promoted(x1, x2))


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    if not isinstance(axes, Sequence):
        if axes < 0:
            raise ValueError(f"tensordot cannot contract {axes} axes")
        axes = range(-axes, 0), range(axes)
    inner1, inner2 = positions(axes[0], x1.ndim), positions(axes[1], x2.ndim)
    sizes = [x1.shape[axis] for axis in inner1]
    if sizes != [x2.shape[axis] for axis in inner2]:
        raise ValueError(f"tensordot: axes {inner1} of shape {x1.shape} do not match axes {inner2} of shape {x2.shape}")

    def matrix(x: Array, inner: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
        outer = [axis for axis in range(x.ndim) if axis not in inner]
        shape = tuple(x.shape[axis] for axis in outer)
        return reshape(permute_dims(x, (*outer, *inner)), (math.prod(shape), math.prod(sizes))), shape

    (left, rows), (right, columns) = matrix(x1, inner1), matrix(x2, inner2)
    return reshape(matmul(left, right.mT), rows + columns)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    left, right = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"vecdot: the shapes {x1.shape} and {x2.shape} differ along axis {axis}")
    terms = conj(left) * right
    return sum(terms, axis=-1, dtype=terms.dtype)
