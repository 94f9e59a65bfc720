"""A model's passes over the tokens of many sequences, which lie end to end."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from torchtpu._serving.cache import Cache
from torchtpu._serving.staging import Buckets, Ints, Staged, upload, zeros

LAST_SAMPLED = -1
"""In place of a token: the one that was last sampled for the seat, which the host may not have seen yet."""

# A step with more tokens takes several passes. That bounds the programs and their temporaries.
_LONGEST_PASS = 1024
# A generous count of the float32 values that live at once: in widths of the model for each token of a pass, and in
# vocabularies for each row that samples.
_WIDTHS_PER_TOKEN, _VOCABULARIES_PER_ROW = 32, 8


def temporary_bytes(width: int, sampled_rows: int, vocabulary: int) -> int:
    """An estimate for a step."""
    return 4 * (_LONGEST_PASS * width * _WIDTHS_PER_TOKEN + sampled_rows * vocabulary * _VOCABULARIES_PER_ROW)


@dataclass(frozen=True)
class Chunk:
    """Tokens of one sequence, of which the first is at position `start`."""

    seat: int
    start: int
    tokens: Ints

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


@dataclass(frozen=True)
class Batch:
    """What a pass gives to the model and to its attention layers."""

    tokens: Tensor
    positions: Tensor
    query_bounds: Tensor
    key_lengths: Tensor
    rows: Tensor
    slots: Tensor
    table: Tensor
    caches: Mapping[str, Sequence[Tensor]]

    def write(self, layer: str, key: Tensor, value: Tensor) -> None:
        torch.ops.torchtpu.paged_cache_write(*self.caches[layer], key, value, self.slots)

    def attend(self, layer: str, query: Tensor, scale: float, window: int | None, soft_cap: float | None) -> Tensor:
        """Causal attention to what has been written for `layer`."""
        places = self.table, self.rows, self.query_bounds, self.key_lengths
        result: Tensor = torch.ops.torchtpu.paged_attention(
            query, *self.caches[layer], *places, scale, window, soft_cap
        )
        return result

    def attend_both_ways(self, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None) -> Tensor:
        """An encoder's attention, for sequences that are whole in this pass."""
        bounds, size, reach = self.query_bounds, len(query), None if window is None else window - 1
        options = {"scale": scale, "window_size_left": reach, "window_size_right": reach}
        forward = torch.ops.aten._flash_attention_forward
        result: Tensor = forward(query, key, value, bounds, bounds, size, size, 0.0, False, False, **options)[0]
        return result


class Passes:
    """Runs `model`, which gives a hidden state for each token, and sums chosen states into a row for each seat."""

    def __init__(
        self, model: Callable[[Batch], Tensor], cache: Cache, last_sampled: Tensor, most_tokens: int, longest: int
    ) -> None:
        """A step has at most `most_tokens`, and a sequence `longest`. With no layers in the cache, none is ever cut."""
        self._model, self._cache, self._last_sampled = model, cache, last_sampled
        self._seats = len(last_sampled) - 1
        self._can_cut = bool(cache.layers)
        self.buckets = Buckets(min(most_tokens, _LONGEST_PASS if self._can_cut else max(_LONGEST_PASS, longest)))
        self._forward, self._add = Staged(self._run_model), Staged(_add_states)
        self._no_states: Tensor | None = None

    def split(self, chunks: Sequence[Chunk]) -> Iterator[list[Chunk]]:
        """The chunks of each pass."""
        taken: list[Chunk] = []
        room = self.buckets.largest
        for chunk in chunks:
            while len(chunk.tokens) > room:
                if self._can_cut and room:
                    taken.append(replace(chunk, tokens=chunk.tokens[:room]))
                    chunk = Chunk(chunk.seat, chunk.start + room, chunk.tokens[room:])
                if not taken:
                    raise ValueError(f"a sequence of {len(chunk.tokens)} tokens does not fit a pass of {room}")
                yield taken
                taken, room = [], self.buckets.largest
            taken.append(chunk)
            room -= len(chunk.tokens)
        yield taken

    def run(self, chunks: Sequence[Chunk], size: int = 0) -> Tensor:
        """The hidden states of the chunks' tokens, and then of padding up to a bucket, which is at least `size`."""
        fields = np.array([(chunk.seat, chunk.start, len(chunk.tokens)) for chunk in chunks], np.int32).reshape(-1, 3)
        own_seats, starts, counts = fields.T
        ends, used = np.cumsum(counts), int(counts.sum())
        size = self.buckets.fit(max(used, size))
        lengths = self._lengths(size)
        packed = np.zeros(sum(lengths), np.int32)
        tokens, positions, seats, rows, key_lengths, bounds = np.split(packed, np.cumsum(lengths[:-1]))
        tokens[:used] = np.concatenate([tokens[:0], *(chunk.tokens for chunk in chunks)])
        positions[:used] = np.arange(used) + np.repeat(starts - (ends - counts), counts)
        seats[:used], seats[used:] = np.repeat(own_seats, counts), self._seats
        rows[: len(chunks)], key_lengths[: len(chunks)] = own_seats, starts + counts
        bounds[1 : len(chunks) + 1], bounds[len(chunks) + 1 :] = ends, used
        return self._forward(size, upload(packed), self._last_sampled, self._cache.table(), *self._cache.tensors)[0]

    def gather(self, hidden: Tensor, shares: Sequence[tuple[int, int, float]], states: Tensor | None = None) -> Tensor:
        """`states`, or else zeros, with so much of a token's state added to a row for each `(token, row, weight)`."""
        if self._no_states is None:
            self._no_states = zeros(self._seats + 1, hidden.shape[1], dtype=torch.float32)
        plan = np.zeros((2, len(hidden)), np.float32)
        plan[0] = self._seats
        for token, row, weight in shares:
            plan[:, token] = row, weight
        return self._add(len(hidden), self._no_states if states is None else states, hidden, upload(plan))[0]

    def warm_up(self, size: int) -> Tensor:
        """Runs the programs of a bucket on nothing but padding, and gives states."""
        self._cache.assign(self._seats, 0, [0])
        return self.gather(self.run([], size), [])

    def _lengths(self, size: int) -> list[int]:
        sequences = min(size, self._seats)
        return [size, size, size, sequences, sequences, sequences + 1]

    def _run_model(
        self, size: int, packed: Tensor, last_sampled: Tensor, table: Tensor, *caches: Tensor
    ) -> list[Tensor]:
        tokens, positions, seats, rows, key_lengths, bounds = packed.split(self._lengths(size))
        tokens = torch.where(tokens == LAST_SAMPLED, last_sampled[seats], tokens)
        page_size = self._cache.page_size
        slots = table[seats, positions // page_size] * page_size + positions % page_size
        slots = slots.masked_fill(seats == self._seats, -1)
        by_layer = {layer: caches[2 * at : 2 * at + 2] for at, layer in enumerate(self._cache.layers)}
        return [self._model(Batch(tokens, positions.long(), bounds, key_lengths, rows, slots, table, by_layer))]


def _add_states(_: int, states: Tensor, hidden: Tensor, plan: Tensor) -> list[Tensor]:
    return [states.index_add(0, plan[0].int(), hidden.float() * plan[1, :, None])]
