"""One forward and backward pass of a model, and everything that it computes."""

import contextlib
import copy
from typing import NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map_only
from zoo.tolerance import TOLERANCE, scale

# Functions in which a rounding error can choose another branch, and so another gradient.
BRANCHING = {"relu", "relu6", "leaky_relu", "hardtanh", "hardswish", "hardsigmoid", "max_pool2d", "topk"}


class Step(NamedTuple):
    tensors: dict
    """The outputs, the parameters' gradients and the buffers, on the CPU."""
    branches: list
    """What each branching function was given."""


class Branches(TorchFunctionMode):
    """Records the operands of branching functions. Given another run's, it breaks near ties as that run did."""

    def __init__(self, leader):
        super().__init__()
        self.operands, self.leader = [], iter(leader)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if getattr(function, "__name__", "").rstrip("_") in BRANCHING and args and args[0].is_floating_point():
            ours, theirs = args[0].data, next(self.leader, None)
            if theirs is not None and theirs.shape == ours.shape:
                ours.copy_(torch.where((ours - theirs).abs() <= TOLERANCE * scale(ours), theirs, ours))
            self.operands.append(ours.clone())
        return function(*args, **kwargs or {})


class InFloat64(TorchFunctionMode):
    """Gives float64 even to code that asks for float32, as many a softmax and norm does."""

    def __enter__(self):
        torch.set_default_dtype(torch.float64)
        return super().__enter__()

    def __exit__(self, *error):
        torch.set_default_dtype(torch.float32)
        return super().__exit__(*error)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        def widen(value):
            return torch.float64 if value is torch.float32 else value

        function = torch.Tensor.double if function is torch.Tensor.float else function
        return function(*map(widen, args), **{name: widen(value) for name, value in (kwargs or {}).items()})


def prepare(model):
    """Switches dropout off, and draws weights with which every layer matters: as initialised, many gates are shut."""
    for module in model.modules():
        if isinstance(module, torch.nn.modules.dropout._DropoutNd):
            module.p = 0.0
    with torch.no_grad():
        for parameter in model.parameters():
            if not (parameter.requires_grad and parameter.numel()):
                continue
            if parameter.squeeze().ndim > 1:
                parameter.normal_(std=parameter[0].numel() ** -0.5)
            else:
                parameter.add_(torch.randn_like(parameter), alpha=0.2)


def take(model, inputs, device, *, dtype=torch.float32, follow=(), seed=0):
    """Runs a copy of the model in training mode, and differentiates a random weighting of all its outputs."""
    model = copy.deepcopy(model).train().to(device, dtype)
    if dtype == torch.float64 and hasattr(model, "set_experts_implementation"):
        # The CPU has no grouped product in float64.
        model.set_experts_implementation("eager")
    inputs = tree_map_only(torch.Tensor, lambda x: x.to(device, dtype if x.is_floating_point() else None), inputs)
    torch.manual_seed(seed)
    with InFloat64() if dtype == torch.float64 else contextlib.nullcontext(), Branches(follow) as branches:
        leaves, _ = tree_flatten_with_path(model(**inputs))

    tensors = {f"output{keystr(path)}": x for path, x in leaves if isinstance(x, torch.Tensor)}
    roots = [x for x in tensors.values() if x.requires_grad]
    assert all(x.device.type == device for x in roots), f"an output is not on the device {device}"
    generator = torch.Generator().manual_seed(0)
    torch.autograd.backward(roots, [torch.randn(x.shape, generator=generator).to(x) for x in roots])
    tensors |= {f"gradient of {name}": x.grad for name, x in model.named_parameters() if x.grad is not None}
    tensors |= {f"buffer {name}": x for name, x in model.named_buffers()}
    if device == "tpu":
        torch.tpu.synchronize()
    return tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), Step(tensors, branches.operands))
