"""From a model and its examples to graphs, with a name for each tensor."""

import dataclasses
import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch._dynamo import OptimizedModule
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

Example: TypeAlias = Tensor | tuple[Any, ...] | Mapping[str, Any]

_UPDATES = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION, OutputKind.USER_INPUT_MUTATION)


@dataclasses.dataclass
class Graph:
    module: torch.fx.GraphModule
    arguments: list[Any]
    """The module's. Those that are not tensors are constants."""
    inputs: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    weights: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    """Both give positions among the arguments. Tied weights have several."""
    updates: dict[int, int] = dataclasses.field(default_factory=dict)
    """From the position of a result to that of the argument that it replaces."""
    outputs: dict[str, int] = dataclasses.field(default_factory=dict)


class Weights:
    """Gives the model's tensors their names. Tied ones get one, in every graph."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._tensors: dict[str, Tensor] = {}
        self._taken = 0

    def name(self, proposal: str, tensor: Tensor) -> str:
        if tensor.is_meta:
            raise ValueError(f"the weight `{proposal}` is on the meta device, so it has no values to export")
        place = tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj()
        if place not in self._names:
            # Each trace numbers the tensors that the code makes from zero.
            name = f"{proposal}-{len(self._tensors)}" if proposal in self._tensors else proposal
            self._names[place], self._tensors[name] = name, tensor
        return self._names[place]

    def take_new(self) -> list[tuple[str, Tensor]]:
        new, self._taken = list(self._tensors.items())[self._taken :], len(self._tensors)
        return new

    def check_updates(self, updated: Iterable[str]) -> None:
        """A bundle stores different views of one storage apart, so one would not see a write to the other."""
        for name in updated:
            storage = self._tensors[name].untyped_storage()
            for other, tensor in self._tensors.items():
                if other != name and tensor.untyped_storage() is storage:
                    raise NotImplementedError(
                        f"cannot export an update of `{name}`, which shares memory with `{other}`"
                    )


class _Method(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, *arguments: Any, **options: Any) -> Any:
        before = dict(self.model.named_buffers(remove_duplicate=False))
        # Calling the module itself runs its hooks too.
        result = (self.model if self.name == "forward" else getattr(self.model, self.name))(*arguments, **options)

        # torch.export would drop `self.buffer = new` in any module but the outermost, so it is made a write in place.
        after = self.model.named_buffers(remove_duplicate=False)
        assigned = {name: new.clone() for name, new in after if name in before and new is not before[name]}
        if assigned:
            result = pytree.tree_map_only(Tensor, Tensor.clone, result)
        for name, new in assigned.items():
            if (new.dtype, new.shape) != (before[name].dtype, before[name].shape):
                raise NotImplementedError(f"cannot export a change of the dtype or shape of the buffer `{name}`")
            before[name].copy_(new)
        return result


def trace(
    model: object, examples: Sequence[Example], methods: Mapping[str, Sequence[Example]], weights: Weights
) -> Iterator[tuple[str, Graph]]:
    """Each function's name and graph, once for each of its examples."""
    for name, listed in methods.items():
        if not isinstance(listed, list) or not listed:
            raise TypeError(f"methods[{name!r}] must be a list of one or more examples")
    calls = [(name, _split(it)) for name, listed in [("forward", examples), *methods.items()] for it in listed]
    if isinstance(model, ExportedProgram):
        if methods:
            raise ValueError("an ExportedProgram has only `forward`: export the module to get other methods")
        if not calls and model.example_inputs is None:
            raise ValueError("the ExportedProgram has no example inputs: pass an example")
        signature = model.module_call_graph[0].signature
        positional = signature.forward_arg_names if signature else None
        program = _without_autocast(model)
        for _, (arguments, options) in calls or [("forward", model.example_inputs)]:
            graph = _describe(program, arguments, options, positional or [], "", weights)
            if calls:
                _check_guards(model, graph)
            yield "forward", graph
        return

    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module or an ExportedProgram, got {type(model).__name__}")
    # The wrapper from torch.compile hides the module's parameters behind `*args`, and prefixes its weights' names.
    while isinstance(model, OptimizedModule):
        model = model._orig_mod
    if not calls:
        raise ValueError("a module needs an example of its inputs: torchtpu.export(model, folder, example)")
    for name, (arguments, options) in calls:
        parameters = inspect.signature(getattr(model, name)).parameters
        positional = [it.name for it in parameters.values() if it.kind <= it.POSITIONAL_OR_KEYWORD]
        # The inputs' order is then the method's, however the example was written.
        options = {key: options[key] for key in parameters if key in options} | options
        # Tracing would take a tensor that is passed twice for one input.
        arguments, options = pytree.tree_map_only(Tensor, lambda it: it.detach().clone(), (arguments, options))
        with torch.no_grad():
            program = _without_autocast(torch.export.export(_Method(model, name), arguments, options))
        yield name, _describe(program, arguments, options, positional, "model.", weights)


def _without_autocast(program: ExportedProgram) -> ExportedProgram:
    """Autocast follows the device on which the model was traced, so its casts have to be written out there."""
    graphs = (part.graph for part in program.graph_module.modules() if isinstance(part, torch.fx.GraphModule))
    has_autocast = any(node.target is torch.ops.higher_order.wrap_with_autocast for it in graphs for node in it.nodes)
    return program.run_decompositions({}) if has_autocast else program


def _split(example: Example) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(example, Tensor):
        return (example,), {}
    if isinstance(example, tuple):
        return example, {}
    if isinstance(example, Mapping):
        return (), dict(example)
    raise TypeError(f"an example is a tensor, a tuple of arguments or a dict of them, not a {type(example).__name__}")


def _check_guards(program: ExportedProgram, graph: Graph) -> None:
    """What tracing assumed of dynamic sizes, beyond their ranges."""
    kinds = (spec.kind for spec in program.graph_signature.input_specs if spec.kind is InputKind.USER_INPUT)
    if (guards := getattr(program.module(), "_guards_fn", None)) is not None:
        guards(*graph.arguments[len(graph.arguments) - len(list(kinds)) :])


def _describe(
    program: ExportedProgram,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    positional: Sequence[str],
    prefix: str,
    weights: Weights,
) -> Graph:
    specs = program.graph_signature
    for spec in specs.input_specs:
        if spec.kind in (InputKind.TOKEN, InputKind.CUSTOM_OBJ):
            raise NotImplementedError(f"cannot export `{spec.arg.name}`: it is an object or an effect on the host")
    graph = Graph(program.graph_module, list(program._graph_module_flat_inputs(arguments, options)))

    by_position, by_keyword = program.call_spec.in_spec.children()
    names = [*positional, *(f"input.{at}" for at in range(len(positional), len(arguments)))]
    paths = (path for name, it in zip(names, by_position.children(), strict=False) for path in _paths(it, name))
    input_names = iter([*paths, *_paths(by_keyword, "")])
    placeholders = program.graph.find_nodes(op="placeholder")
    targets = {}
    for at, (spec, value, node) in enumerate(zip(specs.input_specs, graph.arguments, placeholders, strict=True)):
        targets[spec.target or spec.arg.name] = at
        if spec.kind is not InputKind.USER_INPUT:
            graph.weights.setdefault(weights.name(str(spec.target).removeprefix(prefix), value), []).append(at)
        else:
            name = next(input_names)
            if isinstance(value, Tensor):
                if value.dtype != (traced := node.meta["val"].dtype):
                    raise ValueError(
                        f"the example's `{name}` is {value.dtype}, but the program was traced for {traced}"
                    )
                _add(graph.inputs, name, [at])

    out_spec = program.call_spec.out_spec
    output_names = iter(_paths(out_spec, "" if _keys(out_spec) else "output"))
    for at, result in enumerate(specs.output_specs):
        if result.kind in _UPDATES:
            graph.updates[at] = targets[result.target]
        elif result.kind is OutputKind.USER_OUTPUT:
            _add(graph.outputs, next(output_names), at)
        else:
            raise NotImplementedError(f"cannot export a graph with an output of kind {result.kind.name}")
    return graph


def _add(named: dict[str, Any], name: str, value: object) -> None:
    if named.setdefault(name, value) != value:
        raise ValueError(f"two of the model's inputs, or two of its outputs, would be named `{name}`")


def _keys(spec: pytree.TreeSpec) -> Sequence[object] | None:
    """The names of a container's items, if they have any."""
    context = getattr(spec.context, "_fields", spec.context)
    # A dataclass has those of the fields that are set, and then those of the fields that are None.
    if isinstance(context, list) and context and isinstance(context[0], list):
        context = context[0]
    return context if isinstance(context, list | tuple) and len(context) == spec.num_children else None


def _paths(spec: pytree.TreeSpec, name: str) -> Iterator[str]:
    """A name for each leaf, such as "cache.0.key"."""
    if spec.is_leaf():
        yield name
    for key, child in zip(_keys(spec) or range(spec.num_children), spec.children(), strict=True):
        yield from _paths(child, f"{name}.{key}" if name else str(key))
