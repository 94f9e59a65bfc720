"""The scheduler's batches, as steps on the device."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sglang.srt.environ import envs
from sglang.srt.sampling.grammar_mask import build_grammar_mask
from torch import Tensor

from torchtpu._serving.cache import Cache
from torchtpu._serving.passes import Chunk
from torchtpu._serving.sampler import Conventions, Settings
from torchtpu._serving.staging import Ints
from torchtpu._serving.steps import PromptScoring, Steps
from torchtpu._sglang.results import Result

CONVENTIONS = Conventions(biases_last=True, cuts_jointly=True)


class Generation:
    def __init__(self, steps: Steps, cache: Cache, rows: Any, await_tokens: Callable[[], object] | None) -> None:
        """`rows` has each seat's slots. With the overlap scheduler, `await_tokens` advances the grammars."""
        self._steps, self._cache, self._await_tokens = steps, cache, await_tokens
        # A seat's row is the one after its number.
        self._first_slots = rows.req_to_token.numpy()[1:, :: cache.page_size]
        self._assigned = np.full_like(self._first_slots, -1)

    def launch(self, batch: Any) -> Result:
        chunks = _chunks(batch)
        for chunk in chunks:
            self._follow_pages(chunk)
        # The prefills are the first rows. A batch that now decodes still names the request that it once cut short.
        prefills = batch.num_prefill_rows()
        ready = [row for row, request in enumerate(batch.reqs) if row >= prefills or request is not batch.chunked_req]
        for row in ready:
            if row < prefills:
                self._admit(batch.reqs[row], chunks[row].seat)
        prompts = _prompts(batch, chunks)
        result = Result(self._steps.scorer, batch, ready, prompts)
        by_seat = {chunks[row].seat: prompt for row, prompt in prompts.items()}
        logits = self._steps.run(chunks, [chunks[row] for row in ready], by_seat)
        if logits is not None:
            self._sample(logits, [batch.reqs[row] for row in ready], [chunks[row] for row in ready], result)
        if self._await_tokens is None:
            result.synchronize()
        return result

    def _follow_pages(self, chunk: Chunk) -> None:
        """The radix cache also changes the pages that a sequence already had, when another has computed the same."""
        count = -(-chunk.end // self._cache.page_size)
        slots, assigned = self._first_slots[chunk.seat, :count], self._assigned[chunk.seat, :count]
        if len(changed := np.flatnonzero(slots != assigned)):
            assigned[:] = slots
            self._cache.assign(chunk.seat, changed[0], (slots[changed[0] :] // self._cache.page_size).tolist())

    def _admit(self, request: Any, seat: int) -> None:
        params = request.sampling_params
        settings = Settings.of(
            params,
            seed=params.sampling_seed,
            temperature=_temperature(request),
            bias={int(token): bias for token, bias in (params.logit_bias or {}).items()},
            stops=_stops(request) if params.min_new_tokens else (),
            first_stop=len(request.origin_input_ids) + params.min_new_tokens,
        )
        # SGLang's penalties leave out the prompt.
        self._steps.sampler.admit(seat, settings, np.array(request.output_ids, np.int32), 0)

    def _sample(self, logits: Tensor, requests: Sequence[Any], chunks: Sequence[Chunk], result: Result) -> None:
        sampler, places = self._steps.sampler, ([it.seat for it in chunks], [it.end for it in chunks])
        if any(request.grammar for request in requests):
            logits = sampler.constrain(logits, self._masks(requests, logits.shape[1]))
        logits = sampler.adjust(logits, *places)
        result.sampled = tokens = sampler.sample(logits, *places)
        if any(request.return_logprob for request in requests):
            is_raw = envs.SGLANG_RETURN_ORIGINAL_LOGPROB.get()
            temperatures = [] if is_raw else [_temperature(request) or 1 for request in requests]
            named = [_named(request) for request in requests]
            result.sampled = self._steps.scorer.score(logits, tokens, len(requests), temperatures, named)

    def _masks(self, requests: Sequence[Any], vocabulary: int) -> dict[int, Ints]:
        if self._await_tokens is not None:
            self._await_tokens()
        masks = build_grammar_mask([it.grammar for it in requests], vocab_size=vocabulary, device="cpu").vocab_mask
        return {} if masks is None else dict(enumerate(masks.numpy()))


def _chunks(batch: Any) -> list[Chunk]:
    """With the overlap scheduler, a token that the host has not seen is the placeholder that `Result` gave for it."""
    seats, ends = (batch.req_pool_indices_cpu - 1).tolist(), batch.seq_lens_cpu.tolist()
    counts = batch.extend_lens if batch.forward_mode.is_extend() else [1] * len(seats)
    parts = np.split(batch.input_ids.numpy().astype(np.int32), np.cumsum(counts[:-1], dtype=int))
    return [Chunk(seat, end - len(tokens), tokens) for seat, end, tokens in zip(seats, ends, parts, strict=True)]


def _prompts(batch: Any, chunks: Sequence[Chunk]) -> dict[int, PromptScoring]:
    """By the batch's rows."""
    if not (batch.return_logprob and batch.forward_mode.is_extend()):
        return {}
    counts = np.subtract(batch.extend_lens, batch.extend_logprob_start_lens)
    parts = np.split(batch.extend_input_logprob_token_ids.numpy().astype(np.int32), np.cumsum(counts[:-1]))
    return {
        row: PromptScoring(chunks[row].end - len(following), following, [], _named(batch.reqs[row]))
        for row, following in enumerate(parts)
        if len(following)
    }


def _temperature(request: Any) -> float:
    """SGLang turns a temperature of 0 into a `top_k` of 1."""
    return 0 if request.sampling_params.top_k == 1 else float(request.sampling_params.temperature)


def _named(request: Any) -> Sequence[int]:
    return (request.logprob.token_ids_logprob or ()) if request.return_logprob else ()


def _stops(request: Any) -> set[int]:
    tokenizer = request.tokenizer
    sets = request.sampling_params.stop_token_ids, request.eos_token_ids, tokenizer.additional_stop_token_ids
    return {token for some in (*sets, [tokenizer.eos_token_id]) for token in some or () if token is not None}
