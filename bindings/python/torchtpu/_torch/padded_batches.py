"""Stands in for the nested tensor into which `nn.TransformerEncoder` packs a padded batch in inference.

The device holds no nested tensor. Refusing to pack would leave other values than the CPU's zeros at padded positions.
"""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

_aten = torch.ops.aten
_ATTENDING = _aten._transformer_encoder_layer_fwd, _aten._native_multi_head_attention
_MASKS_KEYS = 1


def install() -> None:
    # The kernels last as long as this object.
    global _library
    _library = torch.library.Library("aten", "IMPL")
    _library.impl("_nested_tensor_from_mask_left_aligned", _is_left_aligned, "PrivateUse1")
    _library.impl("_nested_tensor_from_mask", _pack, "PrivateUse1")


_library: torch.library.Library


def _is_left_aligned(batch: Tensor, is_token: Tensor) -> bool:
    return torch._nested_tensor_from_mask_left_aligned(torch.empty(*batch.shape[:2], 0, device="cpu"), is_token.cpu())


def _pack(batch: Tensor, is_token: Tensor, mask_check: bool = True) -> Tensor:
    if mask_check and not _is_left_aligned(batch, is_token):
        raise RuntimeError("Mask must be left-aligned without gaps")
    return _PaddedBatch(batch, torch.arange(batch.shape[1], device=batch.device) >= is_token.sum(1, keepdim=True))


class _PaddedBatch(Tensor):
    """A batch with its padding, which the attention layers mask and `to_padded_tensor` fills."""

    # So a layer that would attend in any other way raises, as it does on the CPU.
    is_nested = True
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]
    dense: Tensor
    is_padding: Tensor

    def __new__(cls, dense: Tensor, is_padding: Tensor) -> "_PaddedBatch":
        batch = Tensor._make_wrapper_subclass(cls, dense.shape, dtype=dense.dtype, device=dense.device)
        batch.dense, batch.is_padding = dense, is_padding
        return batch

    def __repr__(self, **_: Any) -> str:
        return f"padded {self.dense!r}"

    @classmethod
    def __torch_dispatch__(cls, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        is_padding = next(leaf.is_padding for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, cls))
        args, kwargs = tree_map_only(cls, lambda batch: batch.dense, (args, kwargs or {}))
        if op.overloadpacket is _aten.to_padded_tensor:
            return args[0].masked_fill(is_padding.unsqueeze(2), args[1])
        if op.overloadpacket in _ATTENDING:
            named = dict(zip((argument.name for argument in op._schema.arguments), args, strict=False))
            args, kwargs = (), named | kwargs | {"mask": is_padding, "mask_type": _MASKS_KEYS}

        def repack(result: Tensor) -> Tensor:
            is_batch = result.device == is_padding.device and result.shape[:-1] == is_padding.shape
            return cls(result, is_padding) if is_batch else result

        return tree_map_only(Tensor, repack, op(*args, **kwargs))
