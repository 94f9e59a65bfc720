"""From hidden states to tokens, on the device."""

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from torchtpu._serving.staging import Buckets, Ints, Staged, upload, zeros

# What a seat's row of the history says of a token: two flags, and above them how often it has been generated.
_IN_PROMPT, _IS_STOP, _GENERATED = 1, 2, 4


@dataclass(frozen=True)
class Settings:
    """How one request samples. The defaults draw from the model's own distribution."""

    seed: int | None
    """With none, the sampler draws one."""
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    bias: Mapping[int, float] = field(default_factory=dict)
    allowed: Collection[int] = ()
    """If there are any, no other token is chosen."""
    stops: Collection[int] = ()
    first_stop: int = 0
    """None of `stops` is chosen for a position before this."""

    @classmethod
    def of(cls, params: Any, **own: Any) -> "Settings":
        """From an engine's parameters, those that every engine has under these names, and then its `own`."""
        alike = "top_k", "top_p", "min_p", "repetition_penalty", "frequency_penalty", "presence_penalty"
        return cls(**{name: getattr(params, name) for name in alike}, **own)

    @property
    def adjusts_logits(self) -> bool:
        penalties = self.repetition_penalty != 1 or self.frequency_penalty or self.presence_penalty
        return bool(penalties or self.bias or self.allowed or self.stops)


@dataclass(frozen=True)
class Conventions:
    """Where engines differ in what the same settings mean."""

    biases_last: bool = False
    """Otherwise the bias comes first, then the repetition penalty, and then the other two. This reverses that."""
    cuts_jointly: bool = False
    """`top_p` is a share of all the tokens, and not of those that `min_p` and `top_k` have left."""


class Sampler:
    def __init__(
        self, head: Callable[[Tensor], Tensor], seats: int, vocabulary: int, conventions: Conventions, seed: int
    ) -> None:
        """`head` gives the logits of float32 hidden states."""
        self.buckets = Buckets(seats)
        # Every rank samples, and has to draw the same.
        self._seeds = np.random.default_rng(seed)
        self.last_sampled = zeros(seats + 1, dtype=torch.int32)
        self._spare, self._vocabulary = seats, vocabulary
        self._bias = zeros(seats + 1, vocabulary, dtype=torch.float32)
        self._history = zeros(seats + 1, vocabulary, dtype=torch.int32)
        # For each seat, its row of the tables and its settings, as `_Plan` reads them. The spare one adjusts nothing.
        self._floats, self._ints = np.zeros((seats + 1, 6), np.float32), np.zeros((seats + 1, 5), np.int32)
        self.admit(self._spare, Settings(seed=0, temperature=0), np.zeros(0, np.int32), 0)
        self._head = Staged(lambda size, states: [head(states[:size]).float()])
        self._set_rows, self._constrain = Staged(_set_rows), Staged(_constrain)
        self._adjust = Staged(functools.partial(_adjust, conventions))
        self._choose = Staged(functools.partial(_choose, conventions))

    def admit(self, seat: int, settings: Settings, tokens: Ints, prompt_length: int) -> None:
        """Gives a seat to a request that has `tokens` so far."""
        it = settings
        penalties = it.repetition_penalty, it.frequency_penalty, it.presence_penalty
        self._floats[seat] = np.minimum([it.temperature, it.top_p, it.min_p, *penalties], np.finfo(np.float32).max)
        whole = int(self._seeds.integers(2**63)) if it.seed is None else it.seed
        seed = np.array([whole % 2**64], np.uint64).view(np.int32)
        top_k = it.top_k if 0 < it.top_k < self._vocabulary else 0
        self._ints[seat] = seat if it.adjusts_logits else self._spare, top_k, *seed, it.first_stop
        if not it.adjusts_logits:
            return
        bias = np.full(self._vocabulary, -np.inf if it.allowed else 0, np.float32)
        bias[list(it.allowed)] = 0
        bias[list(it.bias)] += np.array(list(it.bias.values()), np.float32)
        history = np.bincount(tokens[prompt_length:], minlength=self._vocabulary).astype(np.int32) * _GENERATED
        history[tokens[:prompt_length]] |= _IN_PROMPT
        history[[stop for stop in it.stops if 0 <= stop < self._vocabulary]] |= _IS_STOP
        self._write_rows(seat, bias, history)

    def logits(self, states: Tensor, rows: int) -> Tensor:
        """Those of the first `rows` of `states`, and then padding."""
        return self._head(self.buckets.fit(rows), states)[0]

    def constrain(self, logits: Tensor, masks: Mapping[int, Ints]) -> Tensor:
        """Leaves to each row that has a mask only the tokens whose bits are set in it, 32 to a word."""
        words = np.full((len(logits), math.ceil(self._vocabulary / 32)), -1, np.int32)
        for row, mask in masks.items():
            words[row] = np.pad(mask, (0, max(words.shape[1] - len(mask), 0)))[: words.shape[1]]
        return self._constrain(len(logits), logits, upload(words))[0]

    def adjust(self, logits: Tensor, seats: Sequence[int], positions: Sequence[int]) -> Tensor:
        """With the biases and the penalties of each row's seat, for a token at its position."""
        if (self._ints[list(seats), 0] == self._spare).all():
            return logits
        return self._adjusted(logits, seats, positions)

    def sample(self, logits: Tensor, seats: Sequence[int], positions: Sequence[int]) -> Tensor:
        """A token for each row, to stand at its position. A draw depends only on that and on the request's seed."""
        plan = self._plan(len(logits), seats, positions)
        return self._choose(len(logits), logits, plan, self.last_sampled, self._history)[0]

    def warm_up(self, size: int, states: Tensor) -> tuple[Tensor, Tensor]:
        """Runs the programs of a bucket on nothing but padding, and gives logits and tokens."""
        self._write_rows(self._spare, np.zeros(self._vocabulary, np.float32), np.zeros(self._vocabulary, np.int32))
        logits = self._adjusted(self.constrain(self.logits(states, size), {}), [], [])
        return logits, self.sample(logits, [], [])

    def _adjusted(self, logits: Tensor, seats: Sequence[int], positions: Sequence[int]) -> Tensor:
        plan = self._plan(len(logits), seats, positions)
        return self._adjust(len(logits), logits, plan, self._bias, self._history)[0]

    def _write_rows(self, seat: int, bias: NDArray[np.float32], history: Ints) -> None:
        self._set_rows(1, self._bias, self._history, upload(np.array([seat], np.int32)), upload(bias), upload(history))

    def _plan(self, size: int, seats: Sequence[int], positions: Sequence[int]) -> Tensor:
        places = np.zeros((size, 2), np.int32)
        places[:, 0] = self._spare
        places[: len(seats), 0], places[: len(seats), 1] = seats, positions
        settings = self._ints[places[:, 0]], self._floats[places[:, 0]].view(np.int32)
        return upload(np.concatenate([places, *settings], axis=1))


class _Plan:
    """The columns of `Sampler._plan`, on the device."""

    def __init__(self, plan: Tensor) -> None:
        self.seat, self.position, self.row, self.top_k, _, _, self.first_stop = plan[:, :7].unbind(1)
        self.key = torch.cat([plan[:, 4:6], plan[:, 1:2]], 1)
        floats = plan[:, 7:].contiguous().view(torch.float32)
        self.temperature, self.top_p, self.min_p = floats[:, :3].unbind(1)
        self.repetition, self.frequency, self.presence = floats[:, 3:, None].unbind(1)


def _set_rows(_: int, biases: Tensor, histories: Tensor, seat: Tensor, bias: Tensor, history: Tensor) -> list[Tensor]:
    biases[seat], histories[seat] = bias, history
    return []


def _constrain(_: int, logits: Tensor, words: Tensor) -> list[Tensor]:
    bits = words[:, :, None] >> torch.arange(32, dtype=torch.int32, device=words.device) & 1
    return [logits.masked_fill(bits.flatten(1)[:, : logits.shape[1]] == 0, -math.inf)]


def _adjust(
    conventions: Conventions, _: int, logits: Tensor, packed: Tensor, biases: Tensor, histories: Tensor
) -> list[Tensor]:
    plan = _Plan(packed)
    history = histories[plan.row]
    counts, is_repeated = (history // _GENERATED).float(), history & ~_IS_STOP != 0
    stages: list[Callable[[Tensor], Tensor]] = [
        lambda x: x + biases[plan.row],
        lambda x: torch.where(is_repeated, torch.where(x > 0, x / plan.repetition, x * plan.repetition), x),
        lambda x: x - plan.frequency * counts - plan.presence * counts.clamp(max=1),
    ]
    for stage in reversed(stages) if conventions.biases_last else stages:
        logits = stage(logits)
    is_too_early = (plan.position < plan.first_stop)[:, None] & (history & _IS_STOP != 0)
    without_stops = logits.masked_fill(is_too_early, -math.inf)
    # A grammar that is complete leaves nothing but a stop.
    return [torch.where(without_stops.amax(1, keepdim=True) == -math.inf, logits, without_stops)]


def _choose(
    conventions: Conventions, _: int, logits: Tensor, packed: Tensor, last_sampled: Tensor, histories: Tensor
) -> list[Tensor]:
    plan = _Plan(packed)
    cuts = plan.top_k, plan.top_p, plan.min_p
    tokens = torch.ops.torchtpu._sample(logits, plan.temperature, *cuts, plan.key, conventions.cuts_jointly)
    last_sampled[plan.seat] = tokens
    counted = (plan.row != len(histories) - 1).int() * _GENERATED
    histories.index_put_((plan.row, tokens), counted, accumulate=True)
    return [tokens]
