"""One of SGLang's models, as the two functions that `torchtpu._serving` captures: to hidden states, and to logits."""

from typing import Any

import torch
from sglang.srt.layers.attention.base_attn_backend import AttentionBackend
from sglang.srt.layers.logits_processor import LogitsMetadata, LogitsProcessor
from sglang.srt.layers.radix_attention import AttentionType, RadixAttention
from sglang.srt.model_executor.forward_batch_info import ForwardBatch, ForwardMode
from sglang.srt.model_executor.forward_context import ForwardContext, forward_context
from sglang.srt.runtime_context import get_forward
from torch import Tensor

from torchtpu._serving.cache import LayerShape
from torchtpu._serving.passes import Batch
from torchtpu._serving.refusals import refuse, refuse_used


class Model:
    def __init__(self, runner: Any) -> None:
        module, config = runner.model, runner.model_config
        self._module, self._dtype, self._scope = module, config.dtype, runner.model_context
        layers = [it for it in module.modules() if isinstance(it, RadixAttention)]
        processor = getattr(module, "logits_processor", None)
        if not (layers and isinstance(processor, LogitsProcessor)):
            refuse([f"the architecture {type(module).__name__}"])
        for layer in layers:
            _check_attention(layer)
            layer.allow_fused_kv_store = False
        _restore_windows(layers, config.hf_text_config)
        self._head = module.logits_processor = _Head(processor)
        self.layers = {
            str(it.layer_id): LayerShape(it.tp_k_head_num, it.qk_head_dim, it.v_head_dim, self._dtype) for it in layers
        }

    def hidden_states(self, batch: Batch) -> Tensor:
        tokens, count = batch.tokens, len(batch.rows)
        # To the model every pass is a prefill. Only the attention reads the sequences.
        given = ForwardBatch(ForwardMode.EXTEND, count, tokens, batch.rows, batch.key_lengths, batch.slots, len(tokens))
        given.positions = batch.positions
        context = forward_context(ForwardContext(_Attention(batch)), forward_batch=given)
        with self._scope(), context, get_forward().scoped(forward_batch=given):
            hidden: Tensor = self._module.forward(tokens, batch.positions, given)
        return hidden

    def logits(self, states: Tensor) -> Tensor:
        with self._scope():
            return self._head.logits(states.to(self._dtype))


class _Head(torch.nn.Module):
    """Stands in for the model's last step, which is put off until it is known which states need logits."""

    def __init__(self, processor: Any) -> None:
        super().__init__()
        self.processor = processor

    def forward(
        self, input_ids: Tensor, hidden_states: Tensor, lm_head: Any, *others: object, **more: object
    ) -> Tensor:
        # Only this call says which layer the model uses. The list keeps that from becoming a submodule.
        self._lm_heads = [lm_head]
        return hidden_states

    def logits(self, states: Tensor) -> Tensor:
        output = self.processor(None, states, *self._lm_heads, LogitsMetadata(ForwardMode.DECODE))
        logits: Tensor = output.next_token_logits
        return logits


class _Attention(AttentionBackend):
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def forward(
        self, q: Tensor, k: Tensor | None, v: Tensor, layer: Any, _: Any, save_kv_cache: bool = True, **others: object
    ) -> Tensor:
        """A layer that shares the keys of another has none, and has that one's number."""
        refuse(f"attention with {name}" for name, value in others.items() if value is not None)
        if k is not None and save_kv_cache:
            self._batch.write(str(layer.layer_id), k, v)
        # SGLang's window leaves out the query's own key.
        window = layer.sliding_window_size + 1 if layer.sliding_window_size > 0 else None
        query = q.reshape(-1, layer.tp_q_head_num, layer.qk_head_dim)
        return self._batch.attend(str(layer.layer_id), query, layer.scaling, window, layer.logit_cap or None).flatten(1)


def _check_attention(layer: Any) -> None:
    lacking = {
        f"attention of type {layer.attn_type.value}": layer.attn_type is not AttentionType.DECODER,
        "cross-attention": layer.is_cross_attention,
        f"attention with the positions {layer.pos_encoding_mode}": layer.pos_encoding_mode != "NONE",
        "attention whose temperature depends on the position": layer.xai_temperature_len > 0,
        "a window that is anchored at the start": layer.window_anchor_at_start,
    }
    refuse_used(lacking)


def _restore_windows(layers: list[Any], config: Any) -> None:
    """SGLang builds Mistral, Qwen and others with no window, which is wrong for a long sequence."""
    has_one = hasattr(type(config), "sliding_window") and config.sliding_window
    if has_one and all(layer.sliding_window_size < 0 for layer in layers):
        kinds = getattr(config, "layer_types", None)
        for layer in layers:
            if kinds is None or kinds[layer.layer_id] == "sliding_attention":
                layer.sliding_window_size = config.sliding_window - 1
