"""Translates a subscript into ops: views for integers and slices, and one `index` for the arrays."""

import operator
from typing import Any, Generic, TypeVar

import numpy as np

from torchtpu._array import dtypes
from torchtpu._array.tensor import Tensor

T = TypeVar("T", bound=Tensor)


class Selection(Generic[T]):
    """`x[key]`: `view`, reversed along `reversed_dims`, and then indexed by `indices` if there are any."""

    def __init__(self, x: T, key: object) -> None:
        items = [_item(x, item) for item in (key if isinstance(key, tuple) else (key,))]
        used = sum(map(_dims_used, items))
        if used > x.ndim:
            raise IndexError(f"too many indices: the array has {x.ndim} dimensions, and {used} were indexed")
        if sum(item is Ellipsis for item in items) > 1:
            raise IndexError("an index can have only one ellipsis")

        self.view = x._one("alias", x)
        self.reversed_dims: list[int] = []
        self.indices: list[Tensor | None] = []
        dim = indexed = 0
        for item in items:
            if item is Ellipsis:
                dim += x.ndim - used
            elif isinstance(item, int):
                self._apply("select.int", dim, item)
            elif isinstance(item, slice):
                self._slice(dim, range(self.view.shape[dim])[item])
                dim += 1
            elif item is None:
                self._apply("unsqueeze", dim)
                dim += 1
            else:
                if item.ndim == 0:
                    self._apply("unsqueeze", dim)
                    item = x._one("unsqueeze", item, 0)
                elif item.dtype == dtypes.bool and item.size == 0:
                    item = self._empty_mask(item, dim)
                self.indices += [*[None] * (dim - indexed), item]
                indexed = dim = dim + _dims_used(item)

    def _apply(self, name: str, *arguments: object) -> None:
        self.view = self.view._one(name, self.view, *arguments)

    def _slice(self, dim: int, places: range) -> None:
        # Strides cannot be negative.
        if places.step < 0 and len(places) > 1:
            self.reversed_dims.append(dim)
            places = places[::-1]
        start, end = (places[0], places[-1] + 1) if places else (0, 0)
        self._apply("slice.Tensor", dim, start, end, places.step if len(places) > 1 else 1)

    def _empty_mask(self, mask: Tensor, dim: int) -> Tensor:
        """The standard lets a mask have the size 0 where the array has another. ATen does not."""
        sizes = self.view.shape[dim : dim + mask.ndim]
        fits = all(own in (0, size) for own, size in zip(mask.shape, sizes, strict=True))
        return mask._one("zeros", sizes, dtypes.bool, device=mask.device) if fits else mask

    def _reversed(self, x: T) -> T:
        return x._one("flip", x, self.reversed_dims) if self.reversed_dims else x

    def read(self) -> T:
        x = self._reversed(self.view)
        return x._one("index.Tensor", x, self.indices) if self.indices else x

    def write(self, value: object) -> None:
        x = self._reversed(self.view)
        if not isinstance(value, Tensor):
            value = x._one("scalar_tensor", value, x.dtype, device=x.device)
        if self.indices:
            x._assign("index_put", x, self.indices, x._one("to.dtype", value, x.dtype))
        else:
            x._copy_from(value)
        if self.reversed_dims:
            self.view._copy_from(self._reversed(x))


def _item(x: Tensor, item: Any) -> Any:
    """One of: None, Ellipsis, a slice, an integer, a mask, or an array of integers with a dimension or more."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if isinstance(item, bool | np.bool_ | list | tuple | range | np.ndarray):
        host = np.asarray(item)
        item = x._from_numpy(host.astype(np.int64) if host.size == 0 and host.dtype != bool else host, x.device)
    if isinstance(item, Tensor):
        if not dtypes.isdtype(item.dtype, ("bool", "integral")):
            raise IndexError(f"an array that indexes must hold integers or bools, not {item.dtype.name}")
        if item.dtype == dtypes.bool:
            return item
        if item.dtype == dtypes.uint64:
            # A huge index must stay out of range, and not turn negative.
            item = x._one("clamp_max", item, 2**63 - 1)
        # To ATen an array of uint8 is a mask.
        item = item if item.dtype in (dtypes.int32, dtypes.int64) else x._one("to.dtype", item, dtypes.int64)
        return item if item.ndim else int(item._download(np.dtype(item.dtype.name)))
    try:
        return operator.index(item)
    except TypeError:
        raise IndexError(f"a value of type {type(item).__name__} cannot be an index") from None


def _dims_used(item: object) -> int:
    if isinstance(item, Tensor) and item.dtype == dtypes.bool:
        return item.ndim
    return 0 if item is None or item is Ellipsis else 1
