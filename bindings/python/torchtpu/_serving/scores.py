"""The log-probabilities of tokens, which are packed on the device so that one download brings them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from torchtpu._serving.staging import Ints, Staged, upload


@dataclass(frozen=True)
class Scored:
    """What `Scorer.score` has launched."""

    packed: Tensor
    rows: int
    """The others are padding."""


@dataclass(frozen=True)
class Scores:
    """For each row, a token and then the likeliest ones."""

    tokens: Ints
    logprobs: NDArray[np.float32]
    ranks: Ints
    """Those of the first column, from 1."""
    of_named: NDArray[np.float32]


class Scorer:
    def __init__(self, likeliest: int, named: int = 0) -> None:
        """Besides its own token, a row scores so many of the `likeliest`, and so many that its request has `named`."""
        self.likeliest, self._named = likeliest, named
        self._score = Staged(self._run)

    def score(
        self,
        logits: Tensor,
        tokens: Tensor,
        rows: int,
        temperatures: Sequence[float] = (),
        named: Sequence[Sequence[int]] = (),
    ) -> Scored:
        """A row that the lists do not reach has a temperature of 1, and names nothing."""
        plan = np.zeros((len(logits), 1 + self._named), np.int32)
        floats = plan[:, 0].view(np.float32)
        floats[:] = 1
        floats[: len(temperatures)] = np.minimum(temperatures, np.finfo(np.float32).max)
        for row, some in enumerate(named):
            plan[row, 1 : 1 + len(some)] = some
        return Scored(self._score(len(logits), logits, tokens, upload(plan))[0], rows)

    def download(self, parts: Sequence[Scored], likeliest: int) -> Scores:
        """The parts' rows, with at most so many of the `likeliest`."""
        packed = np.concatenate([part.packed.cpu().numpy()[: part.rows] for part in parts])
        ranks, tokens, logprobs, named = np.split(packed, np.cumsum([1, 1 + self.likeliest, 1 + self.likeliest]), 1)
        tokens, logprobs = (it[:, : 1 + likeliest].copy() for it in (tokens, logprobs))
        return Scores(tokens, logprobs.view(np.float32), ranks[:, 0].copy(), named.copy().view(np.float32))

    def _run(self, _: int, logits: Tensor, tokens: Tensor, plan: Tensor) -> list[Tensor]:
        best, own = logits.topk(self.likeliest), logits.gather(1, tokens[:, None])
        peak, temperatures = logits.amax(1, keepdim=True), plan[:, :1].contiguous().view(torch.float32)
        total = ((logits - peak) / temperatures).exp().sum(1, keepdim=True)
        logprobs = (torch.cat([own, best.values, logits.gather(1, plan[:, 1:])], 1) - peak) / temperatures - total.log()
        ranks = (logits >= own).sum(1, keepdim=True, dtype=torch.int32)
        return [torch.cat([ranks, tokens[:, None], best.indices.int(), logprobs.view(torch.int32)], 1)]
