"""A step's results, in SGLang's form. The overlap scheduler has them downloaded after the next launch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sglang.srt.layers.logits_processor import LogitsProcessorOutput
from sglang.srt.managers.utils import GenerationBatchResult
from torch import Tensor

from torchtpu._serving.passes import LAST_SAMPLED
from torchtpu._serving.scores import Scored, Scorer, Scores
from torchtpu._serving.steps import PromptScoring


class Result(GenerationBatchResult):
    def __init__(self, scorer: Scorer, batch: Any, ready: Sequence[int], prompts: Mapping[int, PromptScoring]) -> None:
        """The rows that are `ready` get a token, and `prompts` goes by rows too."""
        placeholders = torch.full((len(batch.reqs),), LAST_SAMPLED)
        super().__init__(LogitsProcessorOutput(None), next_token_ids=placeholders, can_run_cuda_graph=True)
        self._scorer, self._ready, self._prompts = scorer, list(ready), prompts
        self._asked = [request.logprob for request in batch.reqs] if batch.return_logprob else None
        self.sampled: Tensor | Scored | None = None
        """A token for each row that is ready, or its scores."""
        self._generates, self._is_read = not batch.is_prefill_only, False

    def copy_to_cpu(self, return_logprob: bool, return_hidden_states: bool) -> None:
        """The scheduler waits for `copy_done` before it reads anything."""
        self.copy_done = self

    def synchronize(self) -> None:
        if self._is_read:
            return
        self._is_read, sampled, self.sampled = True, self.sampled, None
        scores = self._scorer.download([sampled], self._scorer.likeliest) if isinstance(sampled, Scored) else None
        tokens = self.next_token_ids.numpy()
        if scores is not None:
            tokens[self._ready] = scores.tokens[:, 0]
        elif isinstance(sampled, Tensor):
            tokens[self._ready] = sampled.cpu().numpy()[: len(self._ready)]
        if self._asked is not None:
            self._give_scores(scores, self._asked)
            self._give_prompt_scores(self._asked)

    def _give_scores(self, scores: Scores | None, asked: Sequence[Any]) -> None:
        own, lists = torch.zeros(len(asked)), _Lists(len(asked))
        if scores is not None:
            own[self._ready] = torch.from_numpy(_finite(scores.logprobs[:, 0]))
            for at, row in enumerate(self._ready):
                lists.put(row, scores, at, asked[row])
        output = self.logits_output
        output.next_token_logprobs = own if self._generates else None
        output.next_token_top_logprobs_val, output.next_token_top_logprobs_idx = lists.top_values, lists.top_tokens
        output.next_token_token_ids_logprobs_val, output.next_token_token_ids_logprobs_idx = lists.values, lists.tokens

    def _give_prompt_scores(self, asked: Sequence[Any]) -> None:
        own, lists = [np.zeros(0, np.float32)], _Lists(len(asked))
        for row, prompt in self._prompts.items():
            scores = self._scorer.download(prompt.parts, self._scorer.likeliest)
            own.append(_finite(scores.logprobs[:, 0]))
            lists.put(row, scores, slice(None), asked[row])
        self._prompts, output = {}, self.logits_output
        output.input_token_logprobs = torch.from_numpy(np.concatenate(own))
        output.input_top_logprobs_val, output.input_top_logprobs_idx = lists.top_values, lists.top_tokens
        output.input_token_ids_logprobs_val, output.input_token_ids_logprobs_idx = lists.values, lists.tokens


class _Lists:
    """For each row of a batch, the likeliest tokens and the named ones, with their log-probabilities."""

    def __init__(self, rows: int) -> None:
        self.top_values, self.top_tokens, self.values, self.tokens = (
            [list[Any]() for _ in range(rows)] for _ in range(4)
        )

    def put(self, row: int, scores: Scores, at: int | slice, asked: Any) -> None:
        likeliest, named = slice(1, 1 + (asked.top_logprobs_num or 0)), asked.token_ids_logprob or []
        self.top_values[row] = _finite(scores.logprobs[at, likeliest]).tolist()
        self.top_tokens[row] = scores.tokens[at, likeliest].tolist()
        values = _finite(scores.of_named[at, : len(named)])
        self.values[row], self.tokens[row] = values.tolist(), np.broadcast_to(named, values.shape).tolist()


def _finite(logprobs: Any) -> Any:
    """As in SGLang, since JSON has no infinity."""
    return np.maximum(logprobs, np.finfo(np.float32).min)
