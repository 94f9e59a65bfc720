"""The option `buckets`: sizes are rounded up, so that a few executables serve them all with exact results."""

import bisect
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from torchtpu._torch.compile import masking
from torchtpu._torch.compile.padded import Expr, Inexact, Layout, Sizes, expression, shape_of, simplified
from torchtpu._torch.compile.replay import Recorded, with_traced_order
from torchtpu._torch.compile.runner import Runner
from torchtpu._torch.compile.stages import device_of


def _traced(nodes: Sequence[Any]) -> list[Any]:
    return [node.meta.get("val") if isinstance(node, Node) else None for node in nodes]


def _inputs(graph: GraphModule) -> list[Any]:
    return _traced(graph.graph.find_nodes(op="placeholder"))


def _outputs(graph: GraphModule) -> list[Any]:
    return _traced(graph.graph.output_node().args[0])  # type: ignore[arg-type]


def _symbols(graph: GraphModule) -> dict[Expr, int]:
    """The symbols that are inputs, each with its position."""
    sizes = ((at, expression(it)) for at, it in enumerate(_inputs(graph)) if isinstance(it, torch.SymInt))
    return {size: at for at, size in sizes if size.is_Symbol}


class Buckets:
    """The padding of one of Dynamo's graphs, on which its forward and backward halves have to agree."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = sizes
        self._layout: Layout | None = None
        self._visible: int | None = None

    def study(self, forward: GraphModule, backward: GraphModule | None = None, visible: int | None = None) -> None:
        """Finds the symbols that can be padded. The outputs of `forward` from `visible` on are for `backward`."""
        tensors = [it for it in _inputs(forward) if isinstance(it, Tensor)]
        symbols = {symbol for it in tensors for size in shape_of(it) for symbol in size.free_symbols}
        self._visible = visible
        while self._layout is None:
            layout, cause = Layout(symbols), object()
            try:
                for graph in filter(None, [forward, backward]):
                    known = set(_symbols(graph))
                    for node in graph.graph.nodes:
                        cause = node.target
                        _check(node, layout, known)
                cause = "two sizes that are equal by chance"
                layout.require_whole(*_coincidences(forward))
                cause = "a number that is returned"
                numbers = (it for it in _outputs(forward) if isinstance(it, torch.SymBool | torch.SymFloat))
                layout.require_whole(*(it.node.expr for it in numbers))
                cause = "an output that shares its storage"
                _refuse_aliases(tensors, _outputs(forward)[:visible], layout)
                self._layout = layout
            except Inexact as refusal:
                symbols = symbols - refusal.symbols
                names = sorted(map(str, layout.symbols - symbols))
                assert names, f"{cause} refuses no padded size"
                warnings.warn(f"no buckets for the sizes {names}: padding them would change {cause}", stacklevel=1)

    def compile(self, graph: GraphModule, is_backward: bool = False) -> Callable[[list[Any]], Sequence[Any]]:
        if self._layout is None:
            self.study(graph)
        assert self._layout is not None
        if self._layout.symbols.isdisjoint(_symbols(graph)):
            return Runner(graph, is_backward)
        return _PaddedRunner(graph, is_backward, self._layout, self._sizes, None if is_backward else self._visible)


def _check(node: Node, layout: Layout, known: set[Expr]) -> None:
    traced = node.meta.get("val")
    if isinstance(traced, Tensor):
        layout.require_whole(*(it for it in shape_of(traced) if traced.is_cpu or not it.free_symbols <= known))
    if node.op == "call_function":
        masking.plan(node, layout)
    elif node.op == "placeholder" and isinstance(traced, Tensor):
        for size in shape_of(traced):
            layout.factors_of(size)


def _coincidences(graph: GraphModule) -> list[Expr]:
    """The differences that tracing took to be zero though they have symbols, as a * b - c * d has."""
    shapes = next((it.node.shape_env for it in _inputs(graph) if isinstance(it, torch.SymInt)), None)
    if shapes is None:
        return []
    facts = (fact for guard in shapes.guards for fact in sympy.And.make_args(shapes.replace(guard.expr)))
    differences = (simplified(fact.lhs - fact.rhs) for fact in facts if isinstance(fact, sympy.Eq))
    return [it for it in differences if it.is_polynomial()]


def _refuse_aliases(inputs: list[Tensor], outputs: list[Any], layout: Layout) -> None:
    """AOTAutograd makes such an output again from its strides, which padding does not keep."""
    tensors = [it for it in outputs if isinstance(it, Tensor)]
    sharers = Counter(it.untyped_storage()._cdata for it in inputs + tensors)
    shared = {storage for it in tensors if sharers[storage := it.untyped_storage()._cdata] > 1}
    for tensor in inputs + tensors:
        if tensor.untyped_storage()._cdata in shared:
            layout.require_whole(*shape_of(tensor))


class _Masked(Recorded):
    """A node's target, which takes the symbols' true and padded values before the op's own arguments."""

    def __init__(self, call: masking.Call, symbols: tuple[Expr, ...]) -> None:
        self.call, self.symbols, self.__name__ = call, symbols, call.op._opname

    def __call__(self, true: Tensor, padded: list[int], *args: Any, **kwargs: Any) -> Any:
        layout = self.call.layout
        values = [true[at] if symbol in layout.symbols else padded[at] for at, symbol in enumerate(self.symbols)]
        return self.call.run(Sizes(layout, self.symbols, values, padded), masking.named(self.call.op, args, kwargs))


class _PaddedRunner:
    """Pads a graph's inputs and trims its outputs. What is saved for the backward graph stays padded."""

    def __init__(
        self, graph: GraphModule, is_backward: bool, layout: Layout, buckets: Sequence[int], visible: int | None
    ):
        self._boxed_call = True
        self._layout, self._buckets, self._device = layout, buckets, device_of(graph)
        self._positions, inputs, outputs = _symbols(graph), _inputs(graph), _outputs(graph)
        self._symbols = tuple(self._positions)
        ranges = inputs[self._positions[self._symbols[0]]].node.shape_env.var_to_range
        self._limits = {symbol: ranges[symbol].upper for symbol in layout.symbols}

        def padded(values: list[Any], kind: type[Tensor | torch.SymInt]) -> list[tuple[int, list[Expr], Any]]:
            found = ((at, it) for at, it in enumerate(values) if isinstance(it, kind))
            shapes = ((at, shape_of(it) if isinstance(it, Tensor) else [expression(it)], it) for at, it in found)
            return [each for each in shapes if any(map(layout.pads, each[1]))]

        self._inputs, self._numbers_in = padded(inputs, Tensor), padded(inputs, torch.SymInt)
        self._outputs, self._numbers_out = padded(outputs[:visible], Tensor), padded(outputs, torch.SymInt)
        self._runner = Runner(self._masked(graph), is_backward)

    def _masked(self, graph: GraphModule) -> GraphModule:
        """A copy whose last input is the symbols' true values."""
        copy = torch.fx.Graph()
        copy.output(copy.graph_copy(graph.graph, {}))
        placeholders = copy.find_nodes(op="placeholder")
        with copy.inserting_after(placeholders[-1]):
            true = copy.placeholder("true_sizes")
        like = next(it for it in _inputs(graph) if isinstance(it, Tensor))
        with like.fake_mode:  # type: ignore[attr-defined]
            true.meta["val"] = torch.empty(len(self._symbols), dtype=torch.int64, device=self._device)
        padded = [placeholders[at] for at in self._positions.values()]
        for node in copy.nodes:
            if node.op == "call_function" and (call := masking.plan(node, self._layout)):
                node.target, node.args = _Masked(call, self._symbols), (true, padded, *node.args)
        return GraphModule(graph, copy)

    def _round_up(self, symbol: Expr, size: int) -> int:
        if symbol not in self._layout.symbols or (at := bisect.bisect_left(self._buckets, size)) == len(self._buckets):
            return size
        return int(min(self._buckets[at], self._limits[symbol]))

    def __call__(self, arguments: list[Any]) -> Sequence[Any]:
        true = [arguments[at] for at in self._positions.values()]
        sizes = Sizes(self._layout, self._symbols, true, list(map(self._round_up, self._symbols, true)))
        for at, (size,), _ in self._numbers_in:
            arguments[at] = sizes.padded(size)
        for at, shape, _ in self._inputs:
            arguments[at] = sizes.resized(arguments[at], shape, pads=True)
        arguments.append(torch.tensor(true, device=self._device))
        # A query launches what is recorded. Fused with the ops around it, the program would depend on their sizes.
        stream = torch.accelerator.current_stream(self._device)
        stream.query()
        outputs = list(self._runner(arguments))
        stream.query()
        for at, (size,), _ in self._numbers_out:
            outputs[at] = sizes.true(size)
        for at, shape, traced in self._outputs:
            outputs[at] = with_traced_order(sizes.resized(outputs[at], shape, pads=False), traced)
        return outputs
