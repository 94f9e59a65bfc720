"""vLLM's attention backend. Its metadata is a pass's `Batch`, which the runner makes."""

from typing import Any

import torch
from torch import Tensor
from vllm.v1.attention.backend import AttentionBackend, AttentionImpl, AttentionMetadataBuilder, AttentionType

from torchtpu._serving.passes import Batch
from torchtpu._serving.refusals import refuse_used


class Backend(AttentionBackend):
    supported_dtypes = [torch.bfloat16, torch.float16, torch.float32]

    @staticmethod
    def get_name() -> str:
        return "CUSTOM"

    @staticmethod
    def get_impl_cls() -> type:
        return Attention

    @staticmethod
    def get_builder_cls() -> Any:
        """vLLM derives classes from it, but only its own runners make one."""
        return AttentionMetadataBuilder


class Attention(AttentionImpl):
    def __init__(
        self,
        num_heads: int,
        head_size: int,
        scale: float,
        num_kv_heads: int,
        alibi_slopes: list[float] | None,
        sliding_window: int | None,
        kv_cache_dtype: str,
        logits_soft_cap: float | None,
        attn_type: str,
        kv_sharing_target_layer_name: str | None,
        **others: object,
    ) -> None:
        self._is_causal = attn_type == AttentionType.DECODER
        lacking = {
            "ALiBi": alibi_slopes is not None,
            f"attention of type {attn_type}": not self._is_causal and attn_type != AttentionType.ENCODER_ONLY,
            "a soft cap in an encoder": not self._is_causal and logits_soft_cap,
            **{f"attention with {name}": value is not None for name, value in others.items()},
        }
        refuse_used(lacking)
        self.num_heads, self.head_size, self.scale, self.num_kv_heads = num_heads, head_size, scale, num_kv_heads
        self.kv_cache_dtype = kv_cache_dtype
        self._window, self._soft_cap = sliding_window, logits_soft_cap or None
        self._shared_layer = kv_sharing_target_layer_name

    def forward(
        self,
        layer: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        kv_cache: Tensor,
        attn_metadata: Batch,
        output: Tensor,
        output_scale: None = None,
        output_block_scale: None = None,
    ) -> Tensor:
        if not self._is_causal:
            return output.copy_(attn_metadata.attend_both_ways(query, key, value, self.scale, self._window))
        if self._shared_layer is None:
            attn_metadata.write(layer.layer_name, key, value)
        cached = self._shared_layer or layer.layer_name
        return output.copy_(attn_metadata.attend(cached, query, self.scale, self._window, self._soft_cap))
