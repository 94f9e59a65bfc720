"""The steps of a model that generates: its passes, then its tokens and their log-probabilities."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from vllm.v1.outputs import AsyncModelRunnerOutput, LogprobsLists, LogprobsTensors, ModelRunnerOutput

from torchtpu._serving.passes import Chunk, Passes
from torchtpu._serving.sampler import Sampler, Scores, Settings
from torchtpu._serving.staging import Ints, upload
from torchtpu._vllm.requests import Request


@dataclass
class _Step:
    requests: Sequence[Request]
    ready: list[Request]
    """Those that get a token, in the order of the rows."""
    positions: list[int]
    prompts: list[Request]
    """Those whose prompts' log-probabilities are now complete."""
    logits: Tensor | None


class Generation:
    def __init__(self, passes: Passes, sampler: Sampler, seed: int) -> None:
        self._passes, self._sampler = passes, sampler
        # Every rank samples, and has to draw the same.
        self._seeds = np.random.default_rng(seed)
        self._step: _Step | None = None

    def warm_ups(self) -> Iterator[Callable[[], object]]:
        passes, sampler = self._passes, self._sampler
        yield from (functools.partial(passes.warm_up, size) for size in passes.buckets.sizes)
        states = functools.cache(lambda: passes.warm_up(1))
        yield from (functools.partial(lambda size: sampler.warm_up(size, states()), it) for it in sampler.buckets.sizes)

    def admit(self, request: Request) -> None:
        params = request.params
        settings = Settings(
            seed=int(self._seeds.integers(2**63)) if params.seed is None else params.seed,
            temperature=params.temperature,
            top_k=params.top_k,
            top_p=params.top_p,
            min_p=params.min_p,
            repetition_penalty=params.repetition_penalty,
            frequency_penalty=params.frequency_penalty,
            presence_penalty=params.presence_penalty,
            bias=params.logit_bias or {},
            allowed=params.allowed_token_ids or (),
            stops=params.all_stop_token_ids if params.min_tokens else (),
            first_stop=min(request.prompt_length + params.min_tokens, 2**31 - 1),
        )
        self._sampler.admit(request.seat, settings, request.tokens, request.prompt_length)

    def execute(self, requests: Sequence[Request], chunks: Sequence[Chunk]) -> None:
        """Launches all that needs no grammar. `sample` has to follow."""
        by_seat = {request.seat: request for request in requests}
        step, states = _Step(requests, [], [], [], None), None
        for some in self._passes.split(chunks):
            hidden, shares, first = self._passes.run(some), [], 0
            for chunk in some:
                request = by_seat[chunk.seat]
                if _scores_its_prompt(request, chunk):
                    self._score_prompt(request, chunk, hidden, first)
                    step.prompts += [request] * (chunk.end == request.prompt_length)
                first += len(chunk.tokens)
                if chunk.end >= len(request.tokens):
                    shares.append((first - 1, len(step.ready), 1.0))
                    step.ready.append(request)
                    step.positions.append(chunk.end)
            if shares:
                states = self._passes.gather(hidden, shares, states)
        if states is not None:
            step.logits = self._sampler.logits(states, len(step.ready))
        self._step = step

    def sample(self, grammar: Any) -> "Output | None":
        step, self._step = self._step, None
        if step is None:
            # `execute` has failed, and vLLM raises that when it gets nothing here.
            return None
        if (logits := step.logits) is None:
            return Output(step, None)
        if grammar is not None:
            masks = dict(zip(grammar.structured_output_request_ids, grammar.grammar_bitmask, strict=False))
            logits = self._sampler.constrain(
                logits, {row: masks[request.id] for row, request in enumerate(step.ready) if request.id in masks}
            )
        tokens = self._sampler.sample(logits, [request.seat for request in step.ready], step.positions)
        step.logits = None
        wants_scores = any(request.params.logprobs is not None for request in step.ready)
        return Output(step, self._sampler.score(logits, tokens) if wants_scores else tokens)

    def _score_prompt(self, request: Request, chunk: Chunk, hidden: Tensor, first: int) -> None:
        """A token's state scores the token after it. `first` is where the chunk lies in `hidden`."""
        most, end = self._sampler.buckets.largest, min(chunk.end, request.prompt_length - 1)
        for start in range(max(chunk.start, request.params.prompt_logprob_start or 0), end, most):
            count = min(most, end - start)
            shares = [(first + start - chunk.start + row, row, 1.0) for row in range(count)]
            logits = self._sampler.logits(self._passes.gather(hidden, shares), count)
            following = np.pad(request.tokens[start + 1 : start + 1 + count], (0, len(logits) - count))
            request.prompt_scores.append((self._sampler.score(logits, upload(following)), count))


def _scores_its_prompt(request: Request, chunk: Chunk) -> bool:
    """One that has generated a token has had its scores."""
    is_first_time = len(request.tokens) == request.prompt_length
    return request.params.prompt_logprobs is not None and is_first_time and chunk.start < request.prompt_length


class Output(AsyncModelRunnerOutput):
    """A step's results, which are downloaded only once the next step has been launched."""

    def __init__(self, step: _Step, sampled: Tensor | None) -> None:
        """`sampled` has a token for each row, or its packed scores."""
        self._step, self._sampled = step, sampled

    def get_kv_connector_output(self) -> None:
        return None

    def get_output(self) -> Any:
        step = self._step
        ready = {request.id: None for request in step.ready}
        waiting = [request.id for request in step.requests if request.id not in ready]
        output = ModelRunnerOutput(req_ids=[*ready, *waiting])
        if self._sampled is not None:
            sampled = self._sampled.cpu().numpy()[: len(ready)]
            if sampled.ndim == 2:
                wanted = [it.params.logprobs for it in step.ready if it.params.logprobs is not None]
                scores = _unpack(sampled, -1 if -1 in wanted else max(wanted))
                output.logprobs = LogprobsLists(scores.tokens, scores.logprobs, scores.ranks)
                sampled = scores.tokens[:, 0]
            output.sampled_token_ids = sampled[:, None].tolist()
        output.sampled_token_ids += [[] for _ in waiting]
        for request in step.prompts:
            parts, request.prompt_scores = request.prompt_scores, []
            if parts:
                packed = np.concatenate([part.cpu().numpy()[:rows] for part, rows in parts])
                scores = _unpack(packed, request.params.prompt_logprobs)
                tensors = map(torch.from_numpy, (scores.tokens, scores.logprobs, scores.ranks))
                output.prompt_logprobs_dict[request.id] = LogprobsTensors(*tensors)
        return output


def _unpack(packed: Ints, likeliest: int) -> Scores:
    """To vLLM, -1 is all of them."""
    return Scores.unpack(packed, packed.shape[1] if likeliest == -1 else likeliest)
