"""Copies of a call's arguments on a device, with their strides, offsets and aliasing."""

import copy

import torch
from torch.nn.attention.flex_attention import BlockMask
from torch.nn.utils.rnn import PackedSequence


def map_leaves(change, tree):
    if isinstance(tree, PackedSequence):
        # Its batch sizes stay on the host on every device.
        data, sizes, *orders = tree
        return PackedSequence(change(data), sizes, *map(change, orders))
    if isinstance(tree, dict):
        return {key: map_leaves(change, value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [map_leaves(change, value) for value in tree]
    if isinstance(tree, tuple) and not isinstance(tree, torch.Size):
        return tuple(map_leaves(change, value) for value in tree)
    return change(tree)


def map_tensors(change, tree):
    return map_leaves(lambda leaf: change(leaf) if isinstance(leaf, torch.Tensor) else leaf, tree)


def leaves(tree):
    found = []
    map_leaves(lambda leaf: found.append(leaf) or leaf, tree)
    return found


def tensors(tree):
    return [leaf for leaf in leaves(tree) if isinstance(leaf, torch.Tensor)]


def storage_id(tensor):
    return tensor.untyped_storage()._cdata


def widest(dtype):
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


def with_gaps(tensor):
    """The same values at an offset, with the dimensions in reverse order and a gap after each element."""
    if 0 in tensor.stride() or tensor.is_conj() or tensor.is_neg():
        return tensor
    filler = torch.nan if tensor.is_floating_point() or tensor.is_complex() else 1
    whole = torch.full((*reversed(tensor.shape), 2), filler, dtype=tensor.dtype)
    view = whole[..., 1].permute(tuple(reversed(range(tensor.dim()))))
    return view.copy_(tensor.detach()).requires_grad_(tensor.requires_grad)


def nudged(tensor, generator):
    """Each finite float that is not whole stays, or moves to the next number above or below it."""
    if tensor.is_complex():
        return torch.view_as_complex(nudged(torch.view_as_real(tensor), generator))
    if not tensor.is_floating_point():
        return tensor
    way = torch.randint(-1, 2, tensor.shape, generator=generator)
    moved = tensor.nextafter((way * torch.inf).to(tensor.dtype))
    # A whole number may be a degree, a label or a mask, or be exact where its neighbours are not.
    return torch.where((way == 0) | (tensor == tensor.round()), tensor, moved)


class Placement:
    """Places the arguments of one call. It always copies, so a call never changes a sample.

    `nudge` is a seed by which the floats are `nudged`, before `widen` makes them float64.
    """

    def __init__(self, device, *, widen=False, nudge=None):
        self._generator = None if nudge is None else torch.Generator().manual_seed(nudge)
        self.device = torch.device(device)
        self._dtype = widest if widen else lambda dtype: dtype
        self._views = {}
        self._storages = {}

    def __call__(self, tree):
        return map_leaves(self._leaf, tree)

    def module(self, module):
        return copy.deepcopy(module)._apply(self._copy)

    def originals(self):
        """For each storage that was placed, a tensor over the whole of it."""
        return [original for original, _ in self._storages.values()]

    def copies(self):
        return [placed for _, placed in self._storages.values()]

    def _copy(self, tensor):
        tensor = tensor if self._generator is None else nudged(tensor, self._generator)
        return tensor.to(self.device, self._dtype(tensor.dtype), copy=True)

    def _leaf(self, leaf):
        if isinstance(leaf, torch.Tensor):
            if id(leaf) not in self._views:
                # The leaf is held so that its id is not reused.
                self._views[id(leaf)] = leaf, self._view(leaf)
            return self._views[id(leaf)][1]
        if isinstance(leaf, BlockMask):
            return leaf.to(self.device)
        if isinstance(leaf, torch.dtype):
            return self._dtype(leaf)
        if isinstance(leaf, str | torch.device) and str(leaf) == "cpu":
            return self.device
        return leaf

    def _view(self, tensor):
        view = self._storage(tensor).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        view = view.conj() if tensor.is_conj() else view
        view = torch._neg_view(view) if tensor.is_neg() else view
        return view.detach().requires_grad_() if tensor.requires_grad else view

    def _storage(self, tensor):
        key = storage_id(tensor), tensor.dtype
        if key not in self._storages:
            whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
            # A device value keeps the shape that it was written with, and a user's has the tensor's.
            if whole.numel() == tensor.numel() and tensor.is_contiguous():
                whole = whole.view(tensor.shape)
            self._storages[key] = whole, self._copy(whole)
        return self._storages[key][1]
