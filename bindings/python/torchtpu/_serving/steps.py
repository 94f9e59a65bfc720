"""A step of a model that generates, up to its logits."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from torchtpu._serving.passes import Chunk, Passes
from torchtpu._serving.sampler import Sampler
from torchtpu._serving.scores import Scored, Scorer
from torchtpu._serving.staging import Ints, upload


@dataclass(frozen=True)
class PromptScoring:
    """Asks that the states from position `start` on score the tokens `following` them."""

    start: int
    following: Ints
    parts: list[Scored]
    """A step adds to these."""
    named: Sequence[int] = ()


class Steps:
    def __init__(self, passes: Passes, sampler: Sampler, scorer: Scorer) -> None:
        self._passes, self.sampler, self.scorer = passes, sampler, scorer

    def warm_ups(self) -> Iterator[Callable[[], object]]:
        yield from (functools.partial(self._passes.warm_up, size) for size in self._passes.buckets.sizes)
        states = functools.cache(lambda: self._passes.warm_up(1))

        def sample(size: int) -> None:
            self.scorer.score(*self.sampler.warm_up(size, states()), 0)

        yield from (functools.partial(sample, size) for size in self.sampler.buckets.sizes)

    def try_model(self) -> None:
        """Runs all of the model, in its smallest programs."""
        self.sampler.logits(self._passes.warm_up(1), 1)

    def run(
        self, chunks: Sequence[Chunk], ready: Sequence[Chunk], prompts: Mapping[int, PromptScoring]
    ) -> Tensor | None:
        """The logits after each of the chunks that are `ready` for a token, if any is. `prompts` goes by seats."""
        rows, states = {(chunk.seat, chunk.end): row for row, chunk in enumerate(ready)}, None
        for some in self._passes.split(chunks):
            hidden, shares, first = self._passes.run(some), [], 0
            for chunk in some:
                if chunk.seat in prompts:
                    self._score_prompt(prompts[chunk.seat], chunk, hidden, first)
                first += len(chunk.tokens)
                if (row := rows.get((chunk.seat, chunk.end))) is not None:
                    shares.append((first - 1, row, 1.0))
            if shares:
                states = self._passes.gather(hidden, shares, states)
        return None if states is None else self.sampler.logits(states, len(ready))

    def _score_prompt(self, prompt: PromptScoring, chunk: Chunk, hidden: Tensor, first: int) -> None:
        """`first` is where the chunk lies in `hidden`."""
        most, end = self.sampler.buckets.largest, min(chunk.end, prompt.start + len(prompt.following))
        for start in range(max(chunk.start, prompt.start), end, most):
            count = min(most, end - start)
            shares = [(first + start - chunk.start + row, row, 1.0) for row in range(count)]
            logits = self.sampler.logits(self._passes.gather(hidden, shares), count)
            following = np.pad(prompt.following[start - prompt.start :][:count], (0, len(logits) - count))
            prompt.parts.append(self.scorer.score(logits, upload(following), count, named=[prompt.named] * count))
