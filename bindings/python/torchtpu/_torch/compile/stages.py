"""Dividing a graph into stages: programs for the device, and between them the nodes that are called at every run.

Most graphs are one program. The other nodes are arithmetic on sizes, ops on other devices, custom ops, and ops that
need a value on the host. Odd stages are the device's.
"""

import operator
from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor
from torch._prims.rng_prims import run_with_rng_state
from torch._prims_common import is_non_overlapping_and_dense_or_false
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils import _pytree as pytree

from torchtpu._array import dtypes
from torchtpu._torch.compile.replay import Recorded, attribute, can_capture, is_view, writes

aten = torch.ops.aten

_DTYPES = {dtype.name for dtype in dtypes.ALL}
# They take a tensor of any shape from the host, and mean the same if it is uploaded first.
_UPLOADS = {aten._to_copy.default, aten.copy.default, aten.index.Tensor, aten.index_put.default, run_with_rng_state}
# The writes that a program can make. Another, such as `x.data = y`, would change only an input's stand-in.
_COPIES = {aten.copy_.default, aten._foreach_copy_.default}
# They see a tensor's storage, of which a program's input has only the tensor's own elements.
_SEE_STORAGE = {aten.as_strided.default, aten.as_strided_copy.default, aten.as_strided_scatter.default}


def _tensors(node: Node) -> list[Tensor]:
    value = attribute(node) if node.op == "get_attr" else node.meta.get("val")
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, Tensor)]


def device_of(graph: GraphModule) -> torch.device | None:
    """The tpu device that the graph's programs are for."""
    return next((x.device for node in graph.graph.nodes for x in _tensors(node) if x.device.type == "tpu"), None)


def _is_plain(tensor: Tensor) -> bool:
    """Whether a program's input can lie exactly as the tensor does."""
    is_dense = is_non_overlapping_and_dense_or_false(tensor) and statically_known_true(tensor.storage_offset() == 0)
    return is_dense and not tensor.is_conj() and not tensor.is_neg()


def _leads_to_storage(node: Node) -> bool:
    return node.target in _SEE_STORAGE or any(
        user.target in _SEE_STORAGE or (is_view(user) and _leads_to_storage(user)) for user in node.users
    )


def _follows_its_operands(node: Node) -> bool:
    """Whether it does no work, and belongs where its operands are made."""
    if is_view(node) and node.target is not operator.getitem:
        source: Any = node.args[0]
        return _leads_to_storage(node) or not all(map(_is_plain, _tensors(source)))
    is_op = isinstance(node.target, torch._ops.OperatorBase | Recorded)
    return not is_op or node.target.__name__.startswith(("sym_", "_assert_scalar", "_assert_tensor_metadata"))  # type: ignore[union-attr]


def _fits(node: Node, device: torch.device | None) -> bool:
    """Whether it can be part of a program for `device`."""
    read = [tensor for source in node.all_input_nodes for tensor in _tensors(source)]
    if made := _tensors(node):
        is_here = any(tensor.device == device for tensor in made)
    else:
        is_here = node.meta.get("val") is None and any(tensor.device == device for tensor in read)
    if not is_here or not can_capture(node):
        return False
    if writes(node) and (node.target not in _COPIES or any(x.is_conj() or x.is_neg() for x in made)):
        return False
    if any(str(x.dtype).removeprefix("torch.") not in _DTYPES for x in read + made):
        return False
    return all(x.device == device or (x.is_cpu and (x.dim() == 0 or node.target in _UPLOADS)) for x in read)


def _touches_a_device(node: Node) -> bool:
    # Waits and events have no operands, but concern the work before them.
    if getattr(node.target, "namespace", None) == "streams":
        return True
    return any(not tensor.is_cpu for each in (node, *node.all_input_nodes) for tensor in _tensors(each))


def divide(graph: GraphModule, refused: Collection[Node]) -> list[list[Node]]:
    """The graph's calls, in stages. `refused` are those that turned out not to be capturable."""
    device = device_of(graph)
    stage_of: dict[Node, int] = {}
    stages: list[list[Node]] = []
    # The latest stages with work on a device, and with work on the host alone. Each kind keeps its order.
    busy, idle = 0, 0
    for node in graph.graph.nodes:
        if node.op != "call_function":
            continue
        ready = max((stage_of.get(source, 0) for source in node.all_input_nodes), default=0)
        source_stage = stage_of.get(node.all_input_nodes[0], 0) if node.all_input_nodes else 0
        # Only in its operand's own stage is a view, or an op that sees a storage, sure of the operand's true geometry.
        is_apart = node.target in _SEE_STORAGE and source_stage != max(ready, 0 if is_view(node) else busy | 1)
        # A collective that is called at every run has to be waited for at every run.
        is_apart |= _is_wait(node) and source_stage % 2 == 0
        # A program takes and gives only dense tensors.
        is_apart |= any(tensor.is_sparse for each in (node, *node.all_input_nodes) for tensor in _tensors(each))
        if node not in refused and not is_apart and _follows_its_operands(node):
            stage = ready
        elif node not in refused and not is_apart and _fits(node, device):
            stage = busy = max(ready, busy) | 1
        elif _touches_a_device(node):
            stage = busy = _even(max(ready, busy, idle))
        else:
            # It goes first if it can, but a write has to wait for the programs that read what it overwrites.
            stage = idle = _even(max(ready, idle, busy if writes(node) else 0))
        stage_of[node] = stage
        stages += [[] for _ in range(len(stages), stage + 1)]
        stages[stage].append(node)
    return stages


def refused_with(node: Node) -> set[Node]:
    """A node that could not be captured, and those that would fare no better, as collectives share a transport."""
    is_collective = getattr(node.target, "namespace", None) == "_c10d_functional"
    return set(node.graph.find_nodes(op=node.op, target=node.target)) if is_collective else {node}


def _is_wait(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target.name().startswith("_c10d_functional::wait_")


def _even(stage: int) -> int:
    return stage + stage % 2
