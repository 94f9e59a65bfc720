"""What the front end checks of a request before the scheduler gets it, where any error would end the server."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import numpy as np
from fastapi import HTTPException

from torchtpu._serving.refusals import refusal, refuse, refuse_used

MOST_SCORED = 128
"""The likeliest tokens that a request may have scored at a position, and the tokens that it may name."""

# These are refused when they are set.
_FIELDS = """
    input_embeds positional_embed_overrides image_data video_data audio_data decision_layout lora_id lora_path kv_hints
    multi_item_delimiter_indices token_indices_to_pool token_ids_logprob_rows custom_logit_processor
    return_sampling_mask return_routed_experts return_indexer_topk return_entropy return_hidden_states
""".split()
_fields_of = functools.cache(msgspec.structs.fields)

COMMANDS = """
    update_weights_from_disk update_weights_from_tensor update_weights_from_distributed update_weights_from_ipc
    init_weights_update_group destroy_weights_update_group begin_weight_update end_weight_update plugin_weight_update
    init_weights_send_group_for_remote_instance send_weights_to_remote_instance get_weights_by_name check_weights
    release_memory_occupation resume_memory_occupation checkpoint_prepare checkpoint_restore collective_rpc
    start_profile stop_profile dumper_control scale_elastic_ep pd_role_switch slow_down
    load_lora_adapter load_lora_adapter_from_tensors unload_lora_adapter
    start_expert_distribution_record stop_expert_distribution_record dump_expert_distribution_record
""".split()
"""The front end's methods that would reach for the weights, the cache or a GPU, or stall the scheduler."""


class _RefusedCommand(HTTPException, ValueError):
    """Most commands' endpoints catch nothing, and would answer a plain error with HTTP 500 and no cause."""


def refuser(command: str) -> Callable[..., Coroutine[None, None, None]]:
    async def refused(*arguments: object, **options: object) -> None:
        raise _RefusedCommand(400, refusal(command))

    return refused


def refuse_embedding(request: Any) -> None:
    refuse(["embedding, classifying and reranking"])


def check_fields(request: Any) -> None:
    refuse(name for name in _FIELDS if _is_set(getattr(request, name)))


def check_tokenized(request: Any, front_end: Any, *arguments: object, **options: object) -> None:
    # SGLang lets a field be a list, for a batch, and does not see to it that a single request's is not.
    _check_types(request, list)
    if request.session_params is not None:
        _check_types(request.session_params, object)
    lacking = {
        "bidir_prefix_len": request.bidir_prefix_len not in (None, -1),
        "beam_width": request.sampling_params.beam_width not in (None, 1),
        f"more than {MOST_SCORED} top logprobs": (request.top_logprobs_num or 0) > MOST_SCORED,
        f"more than {MOST_SCORED} token_ids_logprob": len(request.token_ids_logprob or ()) > MOST_SCORED,
    }
    refuse_used(lacking)
    tokens, vocabulary = np.asarray(request.input_ids), front_end.model_config.vocab_size
    if len(outside := tokens[(tokens < 0) | (tokens >= vocabulary)]):
        raise ValueError(f"the token {outside[0]} is not in the vocabulary, which has {vocabulary}")


def _is_set(value: object) -> bool:
    return any(map(_is_set, value)) if isinstance(value, list) else value is not None and value is not False


def _check_types(record: Any, suspect: type) -> None:
    """The fields whose values are `suspect` have to have the types that they were declared with."""
    for field in _fields_of(record.__class__):
        if isinstance(value := getattr(record, field.name), suspect):
            try:
                msgspec.convert(value, field.type)
            except msgspec.ValidationError as error:
                raise ValueError(f"{field.name}: {error}") from None
