"""The steps of a model that generates: its passes, then its tokens and their log-probabilities."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from vllm.v1.outputs import AsyncModelRunnerOutput, LogprobsLists, LogprobsTensors, ModelRunnerOutput

from torchtpu._serving.passes import Chunk
from torchtpu._serving.sampler import Settings
from torchtpu._serving.scores import Scored, Scorer, Scores
from torchtpu._serving.steps import PromptScoring, Steps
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
    def __init__(self, steps: Steps) -> None:
        self._steps, self._sampler, self._scorer = steps, steps.sampler, steps.scorer
        self._step: _Step | None = None

    def warm_ups(self) -> Iterator[Callable[[], object]]:
        return self._steps.warm_ups()

    def admit(self, request: Request) -> None:
        params = request.params
        settings = Settings.of(
            params,
            seed=params.seed,
            temperature=params.temperature,
            bias=params.logit_bias or {},
            allowed=params.allowed_token_ids or (),
            stops=params.all_stop_token_ids if params.min_tokens else (),
            first_stop=min(request.prompt_length + params.min_tokens, 2**31 - 1),
        )
        self._sampler.admit(request.seat, settings, request.tokens, request.prompt_length)

    def execute(self, requests: Sequence[Request], chunks: Sequence[Chunk]) -> None:
        """Launches all that needs no grammar. `sample` has to follow."""
        step, ready, prompts = _Step(requests, [], [], [], None), [], {}
        for request, chunk in zip(requests, chunks, strict=True):
            if _scores_its_prompt(request, chunk):
                start = request.params.prompt_logprob_start or 0
                prompts[chunk.seat] = PromptScoring(start, request.tokens[start + 1 :], request.prompt_scores)
                step.prompts += [request] * (chunk.end == request.prompt_length)
            if chunk.end >= len(request.tokens):
                ready.append(chunk)
                step.ready.append(request)
                step.positions.append(chunk.end)
        step.logits = self._steps.run(chunks, ready, prompts)
        self._step = step

    def sample(self, grammar: Any) -> "Output | None":
        step, self._step = self._step, None
        if step is None:
            # `execute` has failed, and vLLM raises that when it gets nothing here.
            return None
        if (logits := step.logits) is None:
            return Output(step, self._scorer, None)
        if grammar is not None:
            masks = dict(zip(grammar.structured_output_request_ids, grammar.grammar_bitmask, strict=False))
            logits = self._sampler.constrain(
                logits, {row: masks[request.id] for row, request in enumerate(step.ready) if request.id in masks}
            )
        places = [request.seat for request in step.ready], step.positions
        tokens = self._sampler.sample(self._sampler.adjust(logits, *places), *places)
        step.logits = None
        wants_scores = any(request.params.logprobs is not None for request in step.ready)
        return Output(
            step, self._scorer, self._scorer.score(logits, tokens, len(step.ready)) if wants_scores else tokens
        )


def _scores_its_prompt(request: Request, chunk: Chunk) -> bool:
    """One that has generated a token has had its scores."""
    is_first_time = len(request.tokens) == request.prompt_length
    return request.params.prompt_logprobs is not None and is_first_time and chunk.start < request.prompt_length


class Output(AsyncModelRunnerOutput):
    """A step's results, which are downloaded only once the next step has been launched."""

    def __init__(self, step: _Step, scorer: Scorer, sampled: Tensor | Scored | None) -> None:
        """`sampled` has a token for each row, or its scores."""
        self._step, self._scorer, self._sampled = step, scorer, sampled

    def get_kv_connector_output(self) -> None:
        return None

    def get_output(self) -> Any:
        step = self._step
        ready = {request.id: None for request in step.ready}
        waiting = [request.id for request in step.requests if request.id not in ready]
        output = ModelRunnerOutput(req_ids=[*ready, *waiting])
        if isinstance(self._sampled, Scored):
            wanted = [it.params.logprobs for it in step.ready if it.params.logprobs is not None]
            scores = self._download([self._sampled], -1 if -1 in wanted else max(wanted))
            output.logprobs = LogprobsLists(scores.tokens, scores.logprobs, scores.ranks)
            output.sampled_token_ids = scores.tokens[:, :1].tolist()
        elif self._sampled is not None:
            output.sampled_token_ids = self._sampled.cpu().numpy()[: len(ready), None].tolist()
        output.sampled_token_ids += [[] for _ in waiting]
        for request in step.prompts:
            parts, request.prompt_scores = request.prompt_scores, []
            if parts:
                scores = self._download(parts, request.params.prompt_logprobs)
                tensors = map(torch.from_numpy, (scores.tokens, scores.logprobs, scores.ranks))
                output.prompt_logprobs_dict[request.id] = LogprobsTensors(*tensors)
        return output

    def _download(self, parts: Sequence[Scored], likeliest: int) -> Scores:
        """To vLLM, -1 is all of them."""
        return self._scorer.download(parts, self._scorer.likeliest if likeliest == -1 else likeliest)
