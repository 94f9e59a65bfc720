"""What the front end checks of a request before the scheduler gets it, where any error would end the server."""

from typing import Any

import msgspec
import numpy as np
from sglang.srt.managers.io_struct import TokenizedGenerateReqInput

from torchtpu._serving.refusals import refuse_used

MOST_SCORED = 128
"""The likeliest tokens that a request may have scored at a position, and the tokens that it may name."""

# These are refused when they are set.
_FIELDS = """
    input_embeds positional_embed_overrides image_data video_data audio_data decision_layout lora_id
    multi_item_delimiter_indices token_indices_to_pool token_ids_logprob_rows custom_logit_processor
    return_sampling_mask return_routed_experts return_indexer_topk return_entropy
""".split()
_TYPES = {field.name: field.type for field in msgspec.structs.fields(TokenizedGenerateReqInput)}


def check(tokenized: Any, front_end: Any, request: Any, *arguments: object, **options: object) -> None:
    _check_types(tokenized)
    lacking = {
        **{name: getattr(request, name) not in (None, False, []) for name in _FIELDS},
        "bidir_prefix_len": tokenized.bidir_prefix_len not in (None, -1),
        "beam_width": tokenized.sampling_params.beam_width not in (None, 1),
        f"more than {MOST_SCORED} top logprobs": (tokenized.top_logprobs_num or 0) > MOST_SCORED,
        f"more than {MOST_SCORED} token_ids_logprob": len(tokenized.token_ids_logprob or ()) > MOST_SCORED,
    }
    refuse_used(lacking)
    tokens, vocabulary = np.asarray(tokenized.input_ids), front_end.model_config.vocab_size
    if len(outside := tokens[(tokens < 0) | (tokens >= vocabulary)]):
        raise ValueError(f"the token {outside[0]} is not in the vocabulary, which has {vocabulary}")


def _check_types(tokenized: Any) -> None:
    """SGLang lets a field be a list, for a batch, and does not see to it that a single request's is not."""
    for name, declared in _TYPES.items():
        if isinstance(value := getattr(tokenized, name), list):
            try:
                msgspec.convert(value, declared)
            except msgspec.ValidationError as error:
                raise ValueError(f"{name}: {error}") from None
