"""The array API's functions that rearrange elements. Where strides allow, the result is a view."""

import itertools
from collections.abc import Sequence

from torchtpu._array.array import Array, call, call_one
from torchtpu._array.creation import Ints, as_tuple
from torchtpu._array.dtypes import int64, isdtype
from torchtpu._array.promotion import converted, promoted


def positions(axes: Ints, ndim: int) -> tuple[int, ...]:
    """Distinct axes, counted from the first."""
    for axis in as_tuple(axes):
        if not -ndim <= axis < ndim:
            raise IndexError(f"axis {axis} is out of range for {ndim} dimensions")
    found = tuple(axis % ndim for axis in as_tuple(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {as_tuple(axes)} name one twice")
    return found


def reshape(x: Array, /, shape: Ints, *, copy: bool | None = None) -> Array:
    result = call_one("view" if copy is False else "reshape", x, as_tuple(shape))
    return +result if copy else result


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return call_one("permute", x, axes)


def matrix_transpose(x: Array, /) -> Array:
    return x.mT


def moveaxis(x: Array, source: Ints, destination: Ints, /) -> Array:
    sources, destinations = positions(source, x.ndim), positions(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError(f"cannot move the axes {source} to {destination}: they differ in length")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return permute_dims(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def expand_dims(x: Array, /, axis: Ints) -> Array:
    ndim = x.ndim + len(as_tuple(axis))
    added = positions(axis, ndim)
    return x[tuple(None if dim in added else slice(None) for dim in range(ndim))]


def squeeze(x: Array, /, axis: Ints) -> Array:
    result = call_one("squeeze.dims", x, as_tuple(axis))
    if result.ndim != x.ndim - len(as_tuple(axis)):
        raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its size is not 1")
    return result


def broadcast_to(x: Array, /, shape: Ints) -> Array:
    return call_one("expand", x, as_tuple(shape))


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    # NumPy's stops at 32 dimensions.
    sizes = [set(column) - {1} for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any(len(found) > 1 or min(found, default=1) < 0 for found in sizes):
        raise ValueError(f"the shapes {shapes} do not broadcast")
    return tuple(min(found, default=1) for found in reversed(sizes))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    if axis is None:
        return concat([reshape(x, -1) for x in arrays])
    # ATen would pass over an empty vector among matrices.
    if len({x.ndim for x in arrays}) > 1:
        raise ValueError(f"the shapes {[x.shape for x in arrays]} differ in length")
    return call_one("cat", promoted(*arrays), axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return call_one("stack", promoted(*arrays), axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return call("unbind.int", x, axis)


def flip(x: Array, /, *, axis: Ints | None = None) -> Array:
    return call_one("flip", x, range(x.ndim) if axis is None else as_tuple(axis))


def roll(x: Array, /, shift: Ints, *, axis: Ints | None = None) -> Array:
    axes = () if axis is None else as_tuple(axis)
    if axis is not None and not axes:
        return +x
    return call_one("roll", x, shift if isinstance(shift, Sequence) else (shift,) * (len(axes) or 1), axes)


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    return call_one("repeat", x, (1,) * (x.ndim - len(repetitions)) + tuple(repetitions))


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Waits for an array of `repeats`, since the result's shape depends on it."""
    if axis is None:
        x, axis = reshape(x, -1), 0
    (axis,) = positions(axis, x.ndim)
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if isinstance(repeats, Array):
        if not isdtype(repeats.dtype, "integral"):
            raise TypeError(f"repeats must be integers, got {repeats.dtype.name}")
        places = call_one("repeat_interleave.Tensor", broadcast_to(converted(repeats, int64), size))
        return call_one("index_select", x, axis, places)
    if repeats < 0:
        raise ValueError(f"repeats cannot be negative, got {repeats}")
    copies = +broadcast_to(expand_dims(x, axis + 1), (*before, size, repeats, *after))
    return reshape(copies, (*before, size * repeats, *after))


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    if axis is None and x.ndim != 1:
        raise ValueError(f"an array of shape {x.shape} needs an axis")
    return x[(*[slice(None)] * positions(axis or 0, x.ndim)[0], indices)]


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    if indices.ndim != x.ndim:
        raise ValueError(f"the shapes {x.shape} and {indices.shape} differ in length")
    (axis,) = positions(axis, x.ndim)
    # Indexing, unlike `gather`, broadcasts and takes negative indices.
    grid = [
        indices
        if dim == axis
        else reshape(Array._one("arange", size, device=x.device), (size, *[1] * (x.ndim - dim - 1)))
        for dim, size in enumerate(x.shape)
    ]
    return x[tuple(grid)]
