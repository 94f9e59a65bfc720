"""How DTensor may divide the op that `scaled_dot_product_attention` becomes here: by batch, by head, or not at all."""

from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard
from torch.distributed.tensor._op_schema import OpSchema, OpStrategy, RuntimeSchemaInfo
from torch.distributed.tensor._ops.utils import expand_to_full_mesh_op_strategy, is_tensor_evenly_shardable

_FORWARD = torch.ops.aten._scaled_dot_product_fused_attention_overrideable.default
_BACKWARD = torch.ops.aten._scaled_dot_product_fused_attention_overrideable_backward.default
_BATCH, _HEADS, _SEQUENCE = range(3)


def register() -> None:
    # `register_sharding` would leave the rate of dropout out of the key under which a choice is cached.
    for op in _FORWARD, _BACKWARD:
        DTensor._op_dispatcher.sharding_propagator.register_op_strategy(
            op, _strategies, RuntimeSchemaInfo(4, ["scale"])
        )


def _strategies(call: OpSchema) -> OpStrategy:
    given = dict(zip((argument.name for argument in call.op._schema.arguments), call.args_schema, strict=False))
    tensors = {name: x.strategies[0].output_spec for name, x in given.items() if isinstance(x, OpStrategy)}
    # context_parallel reorders the tokens, and takes a rank's result to be that of its own, so gathering is wrong.
    if any(getattr(placement, "dim", None) == _SEQUENCE for placement in tensors["query"].placements):
        raise NotImplementedError(
            "attention on tpu cannot take a query that is sharded along the sequence, as context_parallel's is: "
            "redistribute it by batch or by head"
        )

    # Ranks with one seed would drop the same weights in every shard.
    dims = [None] if given.get("dropout_p") else [None, _BATCH, _HEADS]
    rows = []
    for dim in dims:
        inputs = {name: _placement(name, spec.shape, dim) for name, spec in tensors.items()}
        outputs: list[Placement | None]
        if call.op is _FORWARD:
            outputs = [inputs["query"]] * 2 + [None] * 7
        else:
            operands = map(inputs.get, ("query", "key", "value", "attn_bias"))
            outputs = [Partial() if dim is not None and x == Replicate() else x for x in operands]
        rows.append([*outputs, *inputs.values()])

    def is_even(inputs: Any, _outputs: object) -> bool:
        """Uneven shards would part a group of queries from its key."""
        return all(is_tensor_evenly_shardable(x.shape, spec) for x, spec in zip(tensors.values(), inputs, strict=True))

    return expand_to_full_mesh_op_strategy(
        call.get_mesh_from_args(), call, rows, input_index=len(outputs), full_mesh_strategy_filter=is_even
    )


def _placement(name: str, shape: torch.Size, dim: int | None) -> Placement:
    """Every rank needs the whole of an operand that is broadcast along `dim`."""
    if dim is None or not shape:
        return Replicate()
    if name not in ("key", "value", "attn_bias"):
        return Shard(dim)
    own = dim + len(shape) - 4
    return Replicate() if own < 0 or shape[own] == 1 else Shard(own)
