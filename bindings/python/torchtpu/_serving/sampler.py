"""From hidden states to tokens and their log-probabilities, on the device."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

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

    seed: int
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

    @property
    def adjusts_logits(self) -> bool:
        penalties = self.repetition_penalty != 1 or self.frequency_penalty or self.presence_penalty
        return bool(penalties or self.bias or self.allowed or self.stops)


@dataclass(frozen=True)
class Scores:
    """For each row, a token and then the likeliest ones."""

    tokens: Ints
    logprobs: NDArray[np.float32]
    ranks: Ints
    """Those of the first column, from 1."""

    @staticmethod
    def unpack(packed: Ints, likeliest: int) -> "Scores":
        """`packed` has rows of what `Sampler.score` gives, of which at most `likeliest` are wanted."""
        tokens, logprobs = np.split(packed[:, 1:], 2, axis=1)
        kept = slice(1 + likeliest)
        return Scores(tokens[:, kept].copy(), logprobs[:, kept].copy().view(np.float32), packed[:, 0].copy())


class Sampler:
    def __init__(self, head: Callable[[Tensor], Tensor], seats: int, vocabulary: int, likeliest: int) -> None:
        """`head` gives the logits of float32 hidden states. A score has the `likeliest` tokens."""
        self.buckets = Buckets(seats)
        self.last_sampled = zeros(seats + 1, dtype=torch.int32)
        self._spare, self._vocabulary, self._likeliest = seats, vocabulary, min(likeliest, vocabulary)
        self._bias = zeros(seats + 1, vocabulary, dtype=torch.float32)
        self._history = zeros(seats + 1, vocabulary, dtype=torch.int32)
        # For each seat, its row of the tables and its settings, as `_Plan` reads them. The spare one adjusts nothing.
        self._floats, self._ints = np.zeros((seats + 1, 6), np.float32), np.zeros((seats + 1, 5), np.int32)
        self.admit(self._spare, Settings(seed=0, temperature=0), np.zeros(0, np.int32), 0)
        self._head = Staged(lambda size, states: [head(states[:size]).float()])
        self._set_rows, self._constrain, self._adjust = Staged(_set_rows), Staged(_constrain), Staged(_adjust)
        self._choose, self._score = Staged(_choose), Staged(self._run_score)

    def admit(self, seat: int, settings: Settings, tokens: Ints, prompt_length: int) -> None:
        """Gives a seat to a request that has `tokens` so far."""
        it = settings
        penalties = it.repetition_penalty, it.frequency_penalty, it.presence_penalty
        self._floats[seat] = np.minimum([it.temperature, it.top_p, it.min_p, *penalties], np.finfo(np.float32).max)
        seed = np.array([it.seed % 2**64], np.uint64).view(np.int32)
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

    def sample(self, logits: Tensor, seats: Sequence[int], positions: Sequence[int]) -> Tensor:
        """A token for each row, to stand at its position. A draw depends only on that and on the request's seed."""
        plan = self._plan(len(logits), seats, positions)
        on_device = upload(plan)
        if (plan[:, 2] != self._spare).any():
            [logits] = self._adjust(len(logits), logits, on_device, self._bias, self._history)
        return self._choose(len(logits), logits, on_device, self.last_sampled, self._history)[0]

    def score(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """The tokens' ranks, the tokens, and their log-probabilities, all in one tensor for `Scores.unpack`."""
        return self._score(len(logits), logits, tokens)[0]

    def warm_up(self, size: int, states: Tensor) -> None:
        """Runs the programs of a bucket on nothing but padding."""
        self._write_rows(self._spare, np.zeros(self._vocabulary, np.float32), np.zeros(self._vocabulary, np.int32))
        logits = self.constrain(self.logits(states, size), {})
        self._adjust(size, logits, upload(self._plan(size, [], [])), self._bias, self._history)
        self.score(logits, self.sample(logits, [], []))

    def _write_rows(self, seat: int, bias: NDArray[np.float32], history: Ints) -> None:
        self._set_rows(1, self._bias, self._history, upload(np.array([seat], np.int32)), upload(bias), upload(history))

    def _plan(self, size: int, seats: Sequence[int], positions: Sequence[int]) -> Ints:
        places = np.zeros((size, 2), np.int32)
        places[:, 0] = self._spare
        places[: len(seats), 0], places[: len(seats), 1] = seats, positions
        return np.concatenate([places, self._ints[places[:, 0]], self._floats[places[:, 0]].view(np.int32)], axis=1)

    def _run_score(self, _: int, logits: Tensor, tokens: Tensor) -> list[Tensor]:
        best = logits.topk(self._likeliest)
        own = logits.gather(1, tokens[:, None])
        peak = logits.amax(1, keepdim=True)
        logprobs = torch.cat([own, best.values], 1) - peak - (logits - peak).exp().sum(1, keepdim=True).log()
        ranks = (logits >= own).sum(1, keepdim=True, dtype=torch.int32)
        return [torch.cat([ranks, tokens[:, None], best.indices.int(), logprobs.view(torch.int32)], 1)]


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


def _adjust(_: int, logits: Tensor, packed: Tensor, biases: Tensor, histories: Tensor) -> list[Tensor]:
    plan = _Plan(packed)
    logits, history = logits + biases[plan.row], histories[plan.row]
    without_stops = logits.masked_fill(
        (plan.position < plan.first_stop)[:, None] & (history & _IS_STOP != 0), -math.inf
    )
    # A grammar that is complete leaves nothing but a stop.
    logits = torch.where(without_stops.amax(1, keepdim=True) == -math.inf, logits, without_stops)
    penalised = torch.where(logits > 0, logits / plan.repetition, logits * plan.repetition)
    logits = torch.where(history & ~_IS_STOP != 0, penalised, logits)
    counts = (history // _GENERATED).float()
    return [logits - plan.frequency * counts - plan.presence * counts.clamp(max=1)]


def _choose(_: int, logits: Tensor, packed: Tensor, last_sampled: Tensor, histories: Tensor) -> list[Tensor]:
    plan = _Plan(packed)
    tokens = torch.ops.torchtpu._sample(logits, plan.temperature, plan.top_k, plan.top_p, plan.min_p, plan.key)
    last_sampled[plan.seat] = tokens
    counted = (plan.row != len(histories) - 1).int() * _GENERATED
    histories.index_put_((plan.row, tokens), counted, accumulate=True)
    return [tokens]
