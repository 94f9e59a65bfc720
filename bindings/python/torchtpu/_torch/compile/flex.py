"""`flex_attention` on the device, in eager mode and under `torch.compile`.

The scores are cut into tiles, and one loop on the device visits those in which the block mask lists a block. The score
and mask functions are mapped over a tile as PyTorch's own reference maps them over the whole.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex
from torch._higher_order_ops.flex_attention import _captured_grad_buffer_mask, _permute_strides, create_fw_bw_graph
from torch.nn.attention.flex_attention import _vmap_for_bhqkv

from torchtpu._torch.compile import control

Function = Callable[..., Any]

# Up to this many scores for each head are one tile, and need no loop.
_MOST_AT_ONCE = 1 << 20
_LONGEST_SIDE = 512
# What the block mask says of a block that it lists.
_PARTIAL, _FULL = 1, 2


class _Axis:
    """The queries or the keys, cut into runs of one length. The last element is repeated to fill the last run."""

    def __init__(self, length: int, block: int, is_cut: bool) -> None:
        self.length, self.block = length, block
        # A cell lies within one block, and a run is whole cells.
        self.cell = block if block <= _LONGEST_SIDE else math.gcd(block, 128) if block < length else 128
        self.cells = math.ceil(length / (math.ceil(length / _LONGEST_SIDE) if is_cut else 1) / self.cell)
        self.side = min(self.cells * self.cell, length)
        self.runs = math.ceil(length / self.side)

    def cut(self, x: Tensor) -> Tensor:
        """From (batch, heads, length, features) to (runs, batch, heads, side, features)."""
        if filler := self.runs * self.side - self.length:
            x = torch.cat([x, x[:, :, -1:].expand(-1, -1, filler, -1)], 2)
        return torch.unflatten(x, 2, (self.runs, self.side)).movedim(2, 0)

    def join(self, runs: Tensor) -> Tensor:
        return runs.movedim(0, 2).flatten(2, 3)[:, :, : self.length]

    def positions(self, run: Tensor) -> tuple[Tensor, Tensor]:
        """Those of a run's elements, and which of them are not filler."""
        positions = torch.arange(self.side, dtype=torch.int32, device=run.device) + run.int() * self.side
        return positions.clamp(max=self.length - 1), positions < self.length

    def blocks(self, device: torch.device) -> Tensor:
        """The block of each cell."""
        starts = torch.arange(self.runs * self.cells, dtype=torch.int32, device=device) * self.cell
        return starts.clamp(max=self.length - 1) // self.block


def _at(runs: Tensor, index: Tensor) -> Tensor:
    return runs.index_select(0, index)[0]


def _product(a: Tensor, b: Tensor) -> Tensor:
    """Of (batch, heads, ...) matrices, summed in at least float32."""
    dtype = torch.promote_types(b.dtype, torch.float32)
    b = b.expand(len(a), -1, -1, -1)
    return torch.unflatten(torch.bmm(a.to(b.dtype).flatten(0, 1), b.flatten(0, 1), dtype), 0, b.shape[:2])


def _grouped(x: Tensor, groups: int) -> Tensor:
    """Makes the heads that share a head of the key one long head."""
    return torch.unflatten(x, 1, (groups, x.shape[1] // groups)).flatten(2, 3)


def _times(x: Tensor, shared: Tensor) -> Tensor:
    """`x`, which has the query's heads, times `shared`, which may have fewer."""
    return _product(_grouped(x, shared.shape[1]), shared).reshape(*x.shape[:3], shared.shape[3])


def _over_queries(a: Tensor, b: Tensor, like: Tensor) -> Tensor:
    """`a` transposed times `b`, summed over all the queries that share `like`."""
    return _product(_grouped(a, like.shape[1]).mT, _grouped(b, like.shape[1])).sum_to_size(like.shape)


def _listed(counts: Tensor, indices: Tensor, columns: int) -> Tensor:
    """A block mask's lists as (batch, heads, rows, columns) bools."""
    is_entry = torch.arange(indices.shape[-1], device=counts.device) < counts[..., None]
    places = torch.where(is_entry, indices.clamp(max=columns), columns).long()
    listed = counts.new_zeros((*counts.shape, columns + 1), dtype=torch.bool).scatter(-1, places, True)
    return listed[(None,) * (4 - listed.dim())][..., :columns]


class _Tiles:
    def __init__(
        self,
        operands: Sequence[Tensor],
        score_mod: Function,
        block_mask: Sequence[Any],
        scale: float,
        score_buffers: Sequence[Any],
        mask_buffers: Sequence[Any],
    ) -> None:
        query, key, value = operands
        if len(key) not in (1, len(query)):
            raise RuntimeError(f"flex_attention: a batch of {len(key)} keys does not fit one of {len(query)} queries")
        _, _, counts, indices, full_counts, full_indices, *_, query_block, key_block, self.mask_mod = block_mask
        self.score_mod, self.score_buffers, self.mask_buffers, self.scale = (
            score_mod,
            score_buffers,
            mask_buffers,
            scale,
        )
        self.device, self.dtype = query.device, torch.promote_types(query.dtype, torch.float32)

        is_cut = query.shape[2] * key.shape[2] > _MOST_AT_ONCE
        self.rows = rows = _Axis(query.shape[2], query_block, is_cut)
        self.columns = columns = _Axis(key.shape[2], key_block, is_cut)
        self.query, self.key, self.value = rows.cut(query), *(columns.cut(x.to(query.dtype)) for x in (key, value))

        blocks = math.ceil(columns.length / key_block)
        kinds = _listed(counts, indices, blocks).int() * _PARTIAL
        if full_counts is not None:
            kinds = kinds.masked_fill(_listed(full_counts, full_indices, blocks), _FULL)
        for dim in (0, 1):
            if kinds.shape[dim] not in (1, query.shape[dim]):
                kinds = kinds.index_select(dim, self.range(query.shape[dim]) % kinds.shape[dim])
        kinds = kinds.index_select(2, rows.blocks(self.device)).index_select(3, columns.blocks(self.device))
        kinds = kinds.unflatten(3, (columns.runs, columns.cells)).unflatten(2, (rows.runs, rows.cells))
        # (tiles, batch, heads, cells of rows, cells of columns)
        self.kinds = kinds.permute(2, 4, 0, 1, 3, 5).flatten(0, 1)

    def range(self, length: int) -> Tensor:
        return torch.arange(length, dtype=torch.int32, device=self.device)

    def zeros(self, runs: Tensor, features: int | None = None) -> Tensor:
        return runs.new_zeros((*runs.shape[:-1], runs.shape[-1] if features is None else features), dtype=self.dtype)

    def fold(self, step: Callable[..., Sequence[Tensor]], state: Sequence[Tensor]) -> Sequence[Tensor]:
        """Replaces `state` by `step(tile, *state)` for each tile that has anything to attend to."""
        first = torch.zeros(1, dtype=torch.long, device=self.device)
        if len(self.kinds) == 1:
            return step(_Tile(self, first), *state)
        is_live = self.kinds.flatten(1).ne(0).any(1)
        order, count = is_live.int().argsort(descending=True, stable=True), is_live.sum()

        def turn(done: Tensor, *state: Tensor) -> list[Tensor]:
            return [done + 1, *step(_Tile(self, order.index_select(0, done)), *state)]

        return list(control.while_loop(lambda done, *_: done[0] < count, turn, [first, *state], ())[1:])


class _Tile:
    def __init__(self, tiles: _Tiles, index: Tensor) -> None:
        rows, columns = tiles.rows, tiles.columns
        self.row, self.column = index // columns.runs, index % columns.runs
        self.query, self.key, self.value = (
            _at(tiles.query, self.row),
            *(_at(x, self.column) for x in (tiles.key, tiles.value)),
        )
        (queries, is_query), (keys, is_key) = rows.positions(self.row), columns.positions(self.column)
        self.places = (*map(tiles.range, self.query.shape[:2]), queries, keys)

        kinds = _at(tiles.kinds, index)[:, :, :, None, :, None].expand(-1, -1, -1, rows.cell, -1, columns.cell)
        kinds = kinds.flatten(4).flatten(2, 3)[:, :, : rows.side, : columns.side]
        self.plain_scores = _times(self.query, self.key.mT) * tiles.scale
        mask_mod = _vmap_for_bhqkv(tiles.mask_mod, (), (None,) * len(tiles.mask_buffers))
        score_mod = _vmap_for_bhqkv(tiles.score_mod, (0,), (None,) * len(tiles.score_buffers))
        with TransformGetItemToIndex():
            is_unmasked = mask_mod(*self.places, *tiles.mask_buffers)
            scores = score_mod(self.plain_scores, *self.places, *tiles.score_buffers)
        self.is_seen = ((kinds == _FULL) | (kinds == _PARTIAL) & is_unmasked) & is_query[:, None] & is_key
        self.scores = torch.where(self.is_seen, scores.to(tiles.dtype), -math.inf)


def _below(scores: Tensor, peak: Tensor) -> Tensor:
    """`exp(scores - peak)`, which is 0 for a query that sees nothing, and 1 at the peak however products are fused."""
    peak = peak.masked_fill(peak == -math.inf, 0)
    return torch.where(scores == peak, peak * 0, scores - peak).exp()


def forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Function,
    block_mask: Sequence[Any],
    scale: float,
    kernel_options: dict[str, Any],
    score_buffers: Sequence[Any] = (),
    mask_buffers: Sequence[Any] = (),
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, and each query's logsumexp and greatest score."""
    tiles = _Tiles([query, key, value], score_mod, block_mask, scale, score_buffers, mask_buffers)

    def step(tile: _Tile, *state: Tensor) -> list[Tensor]:
        weighted, total, peak = (_at(x, tile.row) for x in state)
        higher = peak.maximum(tile.scores.amax(-1, keepdim=True))
        powers, decay = _below(tile.scores, higher), _below(peak, higher)
        new = weighted * decay + _times(powers, tile.value), total * decay + powers.sum(-1, keepdim=True), higher
        return [x.index_copy(0, tile.row, run[None]) for x, run in zip(state, new, strict=True)]

    start = [
        tiles.zeros(tiles.query, value.shape[3]),
        tiles.zeros(tiles.query, 1),
        tiles.zeros(tiles.query, 1) - math.inf,
    ]
    weighted, total, peak = map(tiles.rows.join, tiles.fold(step, start))
    out = (weighted / total.masked_fill(total == 0, 1)).to(query.dtype)
    logsumexp, peak = (x[..., 0].contiguous() / _unit(kernel_options) for x in (peak + total.log(), peak))
    return _permute_strides(out, query.stride()), logsumexp, peak


def _unit(kernel_options: dict[str, Any]) -> float:
    """The natural logarithm of the base that `flex_attention` expects logarithms in."""
    return 1.0 if kernel_options.get("BACKEND") == "FLASH" else math.log(2)


def backward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    grad_out: Tensor | None,
    grad_logsumexp: Tensor | None,
    score_mod: Function,
    joint: Function | None,
    block_mask: Sequence[Any],
    scale: float,
    kernel_options: dict[str, Any],
    score_buffers: Sequence[Any] = (),
    mask_buffers: Sequence[Any] = (),
) -> tuple[Tensor, Tensor, Tensor, tuple[Tensor | None, ...]]:
    """The gradients of the query, the key, the value, and the tensors that the score function captures.

    `joint` takes a score, its place, its gradient and `score_buffers`, and returns a gradient or None for each input.
    A caller other than autograd may leave it to be traced here.
    """
    if joint is None:
        places = (query.new_zeros((), dtype=torch.int32) for _ in range(4))
        examples: Any = (query.new_zeros((), requires_grad=True), *places)
        joint = create_fw_bw_graph(score_mod, examples, tuple(score_buffers))[1]
    tiles = _Tiles([query, key, value], score_mod, block_mask, scale, score_buffers, mask_buffers)
    grad_out = torch.zeros_like(out) if grad_out is None else grad_out
    centre = (out.to(tiles.dtype) * grad_out.to(tiles.dtype)).sum(-1)
    if grad_logsumexp is not None:
        centre = centre - grad_logsumexp / _unit(kernel_options)
    by_row = [tiles.rows.cut(x) for x in (grad_out, centre[..., None], logsumexp[..., None] * _unit(kernel_options))]
    learned = [at for at, has_grad in enumerate(_captured_grad_buffer_mask(joint, len(score_buffers))) if has_grad]

    def of_one_score(*arguments: Any) -> list[Tensor]:
        grad, _, _, _, _, *of_buffers = joint(*arguments)
        return [grad, *(of_buffers[at] for at in learned)]

    of_tile = _vmap_for_bhqkv(of_one_score, (0,), (0, *(None for _ in score_buffers)), [0, *(None for _ in learned)])

    def step(tile: _Tile, of_query: Tensor, of_key: Tensor, of_value: Tensor, *sums: Tensor) -> list[Tensor]:
        grad, centre, logsumexp = (_at(x, tile.row) for x in by_row)
        weights = _below(tile.scores, logsumexp)
        of_scores = weights * (_times(grad, tile.value.mT) - centre)
        with TransformGetItemToIndex():
            of_scores, *parts = of_tile(tile.plain_scores, *tile.places, of_scores, *score_buffers)
        of_scores = torch.where(tile.is_seen, of_scores * scale, 0)
        return [
            of_query.index_add(0, tile.row, _times(of_scores, tile.key)[None]),
            of_key.index_add(0, tile.column, _over_queries(of_scores, tile.query, tile.key)[None]),
            of_value.index_add(0, tile.column, _over_queries(weights, grad, tile.value)[None]),
            *(total + part.to(total.dtype) for total, part in zip(sums, parts, strict=True)),
        ]

    buffers = [score_buffers[at] for at in learned]
    start = [*map(tiles.zeros, (tiles.query, tiles.key, tiles.value))]
    start += [x.new_zeros(x.shape, dtype=torch.promote_types(x.dtype, tiles.dtype)) for x in buffers]
    sums = tiles.fold(step, start)
    of_query, of_key, of_value = (
        _permute_strides(axis.join(total).to(x.dtype), x.stride())
        for axis, total, x in zip((tiles.rows, tiles.columns, tiles.columns), sums, (query, key, value), strict=False)
    )
    of_buffers = {at: total.to(x.dtype) for at, total, x in zip(learned, sums[3:], buffers, strict=True)}
    return of_query, of_key, of_value, tuple(map(of_buffers.get, range(len(score_buffers))))
