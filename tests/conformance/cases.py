"""A case is one call that can be made on any device. Here are the cases of ops, modules and optimizers."""

import contextlib
import copy
import dataclasses
import math
import re
from collections.abc import Callable
from unittest import mock

import torch
from conformance.placement import leaves, map_leaves, map_tensors, tensors, with_gaps

OPTIMIZER_STEPS = 3
# PyTorch's lists have 20 and 23, each of another shape and so with code of its own. Five hold each kind of scalar.
FOREACH_TENSORS = 5
EXTREMES = [
    math.nan,
    *(sign * size for size in (0.0, 1e-20, 0.5, 1, 2, 3, 50, 200, 1e20, math.inf) for sign in (1, -1)),
]
# These draw with torch.rand or torch.randn from Python, so both devices can be given the same numbers.
SHARED_DRAWS = re.compile(r"svd_lowrank|pca_lowrank|nn\.functional\.fractional_max_pool\dd")
# Dynamo cannot trace the samples of these higher-order ops as one graph, on any device.
UNTRACEABLE = {"local_map_hop", "register_hook"}


@dataclasses.dataclass
class Case:
    args: tuple
    kwargs: dict
    call: Callable
    """Takes a Placement and the placed `args` and `kwargs`."""
    note: str = ""
    error: tuple | None = None
    """For a call that must raise, the exception's type and a pattern for its message."""
    invariant: Callable = lambda result: result
    """The part of the result that has a well-defined gradient."""
    function: Callable | None = None
    """The op, for a case that has one. `call` then takes it too, as a keyword."""

    def make(self, place, args, kwargs):
        return self.call(place, args, kwargs, **({"function": self.function} if self.function else {}))

    def calling(self, function):
        return dataclasses.replace(self, function=function)

    def describe(self):
        shown = [_show(value) for value in self.args] + [f"{key}={_show(value)}" for key, value in self.kwargs.items()]
        return f"{self.note}({', '.join(shown)})"

    def is_dense(self):
        return all(tensor.layout == torch.strided and not tensor.is_nested for tensor in self.tensors())

    def is_trivial(self):
        sizes = [tensor.numel() for tensor in self.tensors()]
        if not sizes:
            return any(type(leaf) is int and leaf == 0 for leaf in leaves(self.args))
        return min(sizes) == 0 or max(sizes) == 1

    def tensors(self):
        return tensors((self.args, self.kwargs))


def _show(value):
    def show_leaf(leaf):
        if not isinstance(leaf, torch.Tensor):
            return getattr(leaf, "__name__", None) or str(leaf)
        layout = "" if leaf.is_contiguous() else f"/{list(leaf.stride())}"
        return f"{leaf.dtype}{list(leaf.shape)}{layout}"

    return re.sub(
        r"torch\.|'", "", str(map_leaves(show_leaf, value) if type(value) in (list, tuple) else show_leaf(value))
    )


def _shared_draws(device):
    generator = torch.Generator().manual_seed(0)

    def on_host(draw):
        def drawn(*size, dtype, **_):
            # A call in float64 must get the numbers that the call in float32 got.
            narrow = {torch.float64: torch.float32, torch.complex128: torch.complex64}.get(dtype, dtype)
            return draw(*size, dtype=narrow, generator=generator).to(device, dtype)

        return drawn

    return mock.patch.multiple(torch, rand=on_host(torch.rand), randn=on_host(torch.randn))


def _compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(lambda *args, **kwargs: function(*args, **kwargs), backend="tpu", dynamic=False, **options)


def _op_case(op, function, sample, compiling=None, **fields):
    """`compiling` has the options for `torch.compile`, if the device is to use it."""

    def call(place, args, kwargs, function):
        if op.name == "tensor_split" and isinstance(args[1], torch.Tensor):
            # PyTorch wants these indices on the host, whatever the device.
            args = (args[0], args[1].cpu(), *args[2:])
        with _shared_draws(place.device) if SHARED_DRAWS.fullmatch(op.name) else contextlib.nullcontext():
            if compiling and place.device.type == "tpu":
                function = _compiled(function, **compiling)
            return function(*args, **kwargs)

    case = Case((sample.input, *sample.args), dict(sample.kwargs), call, function=function, **fields)
    if not case.tensors():
        # Many factories' samples name no device, and would pass without leaving the CPU.
        case.kwargs["device"] = "cpu"
    return case


def op_cases(op, dtype, check, is_one_graph=False):
    if check == "errors":
        for bad in op.error_inputs_func(op, "cpu"):
            yield _op_case(op, op.op, bad.sample_input, error=(bad.error_type, bad.error_regex))
        return
    function = op.inplace_variant if check == "inplace" else op.op
    compiling = {"fullgraph": is_one_graph} if check.startswith("compiled") else None
    for sample in op.sample_inputs_func(op, "cpu", dtype, check.endswith("grad")):
        if not (check == "inplace" and sample.broadcasts_input):
            yield _op_case(op, function, sample, compiling, invariant=sample.output_process_fn_grad)


def foreach_cases(op, dtype, check):
    function = op.inplace_variant if check == "inplace" else op.op
    # Beyond the default samples, numbers of a wider kind.
    options = {"num_input_tensors": [FOREACH_TENSORS], "allow_higher_dtype_scalars": True}
    # For the plain "cpu" the lists would have no empty tensors among the others.
    for sample in op.sample_inputs_func(op, "cpu:0", dtype, check == "grad", **options):
        yield _op_case(op, function, sample)


def higher_order_cases(op, dtype, check):
    # Most of these ops call Dynamo even in eager code, and it stops at a few compilations of one function.
    torch.compiler.reset()
    # Its samples always ask for gradients, which the integers that it lists cannot have.
    if op.name != "register_hook" or dtype.is_floating_point:
        yield from op_cases(op, dtype, check, is_one_graph=op.name not in UNTRACEABLE)


def _module_case(info, sample, dtype, training, check, **fields):
    made, given = sample.constructor_input, sample.forward_input
    module = info.module_cls(*made.args, **made.kwargs).to(dtype).train(training)
    if info.is_lazy:
        # Now, so that both devices get the same weights.
        module(*given.args, **given.kwargs)

    def call(place, args, kwargs):
        placed = place.module(module)
        if check == "grad":
            return gradients(place, placed(*args, **kwargs), (args, kwargs, list(placed.parameters())))
        with torch.no_grad():
            return placed(*args, **kwargs), list(placed.buffers())

    note = f"{'train' if training else 'eval'} {Case(made.args, made.kwargs, None).describe()}"
    return Case(given.args, given.kwargs, call, note, **fields)


def module_cases(info, dtype, check):
    for training in (True, False) if info.train_and_eval_differ else (True,):
        options = {"device": "cpu", "dtype": dtype, "requires_grad": check == "grad", "training": training}
        if check == "errors":
            for bad in info.module_error_inputs_func(info, **options):
                # A constructor's error does not depend on the device.
                if bad.error_on.name == "FORWARD_ERROR":
                    error = bad.error_type, bad.error_regex
                    yield _module_case(info, bad.module_error_input, dtype, training, check, error=error)
        else:
            for sample in info.module_inputs_func(info, **options):
                if sample.forward_input is not None:
                    yield _module_case(info, sample, dtype, training, check)


def _optimizer_case(info, options, dtype):
    def call(place, args, kwargs):
        parameters, targets = args
        optimizer = info.optim_cls(parameters, **copy.deepcopy(options))

        def closure():
            for parameter, target in zip(parameters, targets, strict=True):
                parameter.grad = (parameter - target).detach()
            if info.step_requires_closure:
                return sum(parameter.grad.square().sum() for parameter in parameters) / 2

        for _ in range(OPTIMIZER_STEPS):
            optimizer.step(closure)
        return parameters

    parameters, targets = ([torch.randn(shape, dtype=dtype) for shape in [(4, 5), (3, 2)]] for _ in range(2))
    parameters = [parameter.requires_grad_() for parameter in parameters]
    return Case((parameters, targets), {}, call, Case((), options, None).describe())


def optimizer_cases(info, dtype, check):
    if info.only_supports_sparse_grads:
        return
    forms = [{}, *({form: True} for form in ("foreach", "fused") if form in info.supported_impls)]
    for sample in info.optim_inputs_func(device="cpu"):
        for form in forms:
            yield _optimizer_case(info, sample.kwargs | form, dtype)


def gradients(place, result, inputs):
    """The gradient of a random weighting of `result`, the same on every device, for each input that wants one."""
    outputs = [tensor for tensor in tensors(result) if tensor.requires_grad]
    inputs = [tensor for tensor in tensors(inputs) if tensor.requires_grad]
    generator = torch.Generator().manual_seed(0)

    def weight(output):
        # Exact in every floating dtype.
        parts = torch.randint(-128, 129, (2, *output.shape), generator=generator) / 128
        return (torch.complex(*parts) if output.is_complex() else parts[0]).to(output.dtype).to(place.device)

    weights = [weight(output) for output in outputs]
    found = torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)
    return {"gradients": found, "outputs": outputs, "weights": weights}


def differentiated(case):
    def call(place, args, kwargs, **op):
        return gradients(place, case.invariant(case.call(place, args, kwargs, **op)), (args, kwargs))

    return dataclasses.replace(case, call=call)


def strided(case):
    args, kwargs = map_tensors(with_gaps, (case.args, case.kwargs))
    return dataclasses.replace(case, args=args, kwargs=kwargs)


def with_extremes(case, is_elementwise):
    """An elementwise op meets each of EXTREMES with each. Any other gets NaN and infinities in its first operand."""
    args = list(case.args)
    places = [at for at, value in enumerate(args) if isinstance(value, torch.Tensor) and value.is_floating_point()]
    if is_elementwise and 1 <= len(places) <= 2:
        values = torch.tensor(EXTREMES, dtype=args[places[0]].dtype)
        for at, grid in zip(places, torch.meshgrid([values] * len(places), indexing="ij"), strict=True):
            args[at] = grid.contiguous()
    else:
        first = args[places[0]] = args[places[0]].clone(memory_format=torch.contiguous_format)
        chosen = torch.randperm(first.numel())[: min(first.numel() // 2, 4)]
        first.view(-1)[chosen] = torch.tensor([math.inf, -math.inf, math.nan, math.inf], dtype=first.dtype)[
            : len(chosen)
        ]
    return dataclasses.replace(case, args=tuple(args))


def with_out(case, result, variant):
    """`case` writing to tensors like `result`. By `variant` they are dense, have gaps, or must be resized."""
    shape = [lambda out: out, with_gaps, lambda out: out.new_empty(0)][variant % 3]
    out = map_tensors(lambda tensor: shape(torch.full(tensor.shape, 3, dtype=tensor.dtype)), result)
    return dataclasses.replace(case, kwargs=case.kwargs | {"out": out})
