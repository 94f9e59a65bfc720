"""The array API standard's `linalg` extension. A matrix that is singular, or not definite, raises at the read."""

import math
from typing import Literal, NamedTuple

from torchtpu._array import elementwise, reductions
from torchtpu._array.array import Array, call, call_one
from torchtpu._array.creation import Ints, eye
from torchtpu._array.dtypes import DType
from torchtpu._array.inspection import finfo
from torchtpu._array.manipulation import broadcast_shapes, broadcast_to, matrix_transpose, moveaxis
from torchtpu._array.products import matmul, tensordot, vecdot
from torchtpu._array.promotion import promoted

__all__ = [
    "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul", "matrix_norm",
    "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class Eigen(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QR(NamedTuple):
    Q: Array
    R: Array


class Slogdet(NamedTuple):
    sign: Array
    logabsdet: Array


class SVD(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    return call_one("linalg_cholesky_ex", x, upper, True)


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR:
    return QR(*call("linalg_qr", x, mode))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVD:
    return SVD(*call("_linalg_svd", x, full_matrices))


def svdvals(x: Array, /) -> Array:
    return call("_linalg_svd", x, False, False)[1]


def eig(x: Array, /) -> Eigen:
    return Eigen(*call("linalg_eig", x))


def eigvals(x: Array, /) -> Array:
    return call_one("linalg_eigvals", x)


def eigh(x: Array, /) -> Eigen:
    return Eigen(*call("_linalg_eigh", x))


def eigvalsh(x: Array, /) -> Array:
    return call_one("_linalg_eigh", x, "L", False)


def det(x: Array, /) -> Array:
    return call_one("_linalg_det", x)


def slogdet(x: Array, /) -> Slogdet:
    return Slogdet(*call("_linalg_slogdet", x)[:2])


def inv(x: Array, /) -> Array:
    return call_one("linalg_inv_ex", x, True)


def solve(x1: Array, x2: Array, /) -> Array:
    if x2.ndim == 1:
        return solve(x1, x2[:, None])[..., 0]
    # With one dimension fewer than `x1`, ATen could take `x2` for a stack of vectors.
    x2 = x2[(None,) * (x1.ndim - x2.ndim)]
    return call_one("_linalg_solve_ex", *promoted(x1, x2), True, True)


def _is_significant(x: Array, values: Array, rtol: float | Array | None) -> Array:
    """Which of the singular values of `x` count. They are in falling order."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * finfo(x).eps
    return values > values[..., :1] * (rtol[..., None] if isinstance(rtol, Array) else rtol)


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return reductions.count_nonzero(_is_significant(x, svdvals(x), rtol), axis=-1)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    left, values, right = svd(x, full_matrices=False)
    inverses = elementwise.where(_is_significant(x, values, rtol), 1 / values, 0)
    return elementwise.conj((left * inverses[..., None, :]) @ right).mT


def matrix_power(x: Array, n: int, /) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"matrix_power is for square matrices, got the shape {x.shape}")
    if n == 0:
        return +broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape)
    result = base = inv(x) if n < 0 else +x
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    left, right = promoted(moveaxis(x1, axis, -1), moveaxis(x2, axis, -1))
    if (left.shape[-1], right.shape[-1]) != (3, 3):
        raise ValueError(f"cross needs 3 elements along axis {axis}, got the shapes {x1.shape} and {x2.shape}")
    shape = broadcast_shapes(left.shape, right.shape)
    return moveaxis(call_one("linalg_cross", broadcast_to(left, shape), broadcast_to(right, shape)), -1, axis)


def outer(x1: Array, x2: Array, /) -> Array:
    if (x1.ndim, x2.ndim) != (1, 1):
        raise ValueError(f"outer is for vectors, got the shapes {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return call_one("diagonal", x, offset, -2, -1)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    return reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vector_norm(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False, ord: float = 2) -> Array:
    return reductions.along(x, axis, keepdims, lambda x, axes: call_one("linalg_vector_norm", x, ord, axes, True))


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro") -> Array:
    if x.ndim < 2:
        raise ValueError(f"matrix_norm is for matrices, got the shape {x.shape}")
    if ord is None or ord == "fro":
        norm = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norm = reductions.sum(svdvals(x), axis=-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        sizes = svdvals(x) if abs(ord) == 2 else vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        if ord < 0:
            norm = reductions.min(sizes, axis=-1)
        else:
            # The largest of no sizes is 0, as is their sum.
            norm = reductions.max(sizes, axis=-1) if sizes.shape[-1] else reductions.sum(sizes, axis=-1)
    else:
        raise ValueError(f"unknown ord {ord!r}: a matrix has the norms 'fro', 'nuc', 1, 2, inf, -1, -2 and -inf")
    return norm[..., None, None] if keepdims else norm
