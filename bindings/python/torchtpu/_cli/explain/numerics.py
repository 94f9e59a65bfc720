"""Runs each op on the CPU too, from the device's own operands, so that a difference belongs to that op alone."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from torchtpu._cli import sites
from torchtpu._cli.explain.finding import Finding, Kind

DOMAIN_FIX = "Keep its operands within its domain: clamp them, add an epsilon, or find where an infinity came from."
DATA_FIX = "Find where the host's data got it, in a file or in preprocessing. Drop it, or replace it with nan_to_num."
MISMATCH_FIX = (
    "The device flushes denormal numbers to zero and sums in another order: rescale the operands, or use "
    "a wider dtype here. If that is not the cause, it is a fault of TorchTPU's: please report it."
)
ARRIVAL = "The data arrived from the host with a NaN in it, the first on the device."


def is_on_device(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "tpu"


class Comparison(TorchDispatchMode):
    """Stands back after its first finding."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.findings: list[Finding] = []
        self.compared = 0

    def __torch_dispatch__(
        self, func: Any, types: Sequence[type], args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        # A subclass such as DTensor comes back with its plain tensors.
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):  # type: ignore[attr-defined]
            return NotImplemented
        kwargs = kwargs or {}
        # `torch.tensor` uploads out of a mode's sight, and shows it the result with this op.
        if func is torch.ops.aten.lift_fresh.default and not self.findings and is_on_device(args[0]):
            if has_nan(args[0].cpu()):
                self.report("nan", ARRIVAL, DATA_FIX)
        if self.findings or not is_computation(func):
            return func(*args, **kwargs)

        copies = {id(it): it.detach().cpu() for it in tree_leaves((args, kwargs)) if is_on_device(it)}
        numbers = [it for it in tree_leaves((args, kwargs)) if isinstance(it, float)]
        had_nan = any(map(has_nan, copies.values())) or any(map(math.isnan, numbers))
        operands = [(it.numel(), largest(it)) for it in copies.values()]
        returned = func(*args, **kwargs)
        results = effects(func, args, kwargs, returned)
        if had_nan or not any(map(is_on_device, results)):
            return returned

        actual = [it.detach().cpu() if is_on_device(it) else None for it in results]
        described = ", ".join(f"{str(it.dtype).removeprefix('torch.')} {tuple(it.shape)}" for it in copies.values())
        name = f"{func}({described[:200]})"
        if any(it is not None and has_nan(it) for it in actual):
            if any(isinstance(it, torch.Tensor) and it.is_cpu and has_nan(it) for it in tree_leaves((args, kwargs))):
                self.report("nan", ARRIVAL, DATA_FIX)
            else:
                problem = f"{name} gave the first NaN on the device: none of its operands there had one."
                self.report("nan", problem, DOMAIN_FIX)
        elif copies and not is_random(func, args, kwargs) and (expected := on_cpu(func, args, kwargs, copies)):
            self.compared += 1
            if difference := departure(actual, expected, operands):
                self.report("mismatch", f"{name} is the first op to depart from the CPU: {difference}.", MISMATCH_FIX)
        return returned

    def report(self, kind: Kind, problem: str, fix: str) -> None:
        if node := torch._C._current_autograd_node():
            problem += f" It ran in the backward pass, for {node.name()}."
        self.findings.append(Finding.at(sites.current(), kind, problem, fix))


def is_computation(func: Any) -> bool:
    if not isinstance(func, torch._ops.OpOverload) or func.namespace != "aten":
        return False
    leaves_values_alone = func.is_view or torch.Tag.inplace_view in func.tags
    return not (leaves_values_alone or "empty" in func.__name__ or func.__name__.startswith(("set_", "resize")))


def named_arguments(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    return {argument.name: value for argument, value in zip(func._schema.arguments, args, strict=False)} | kwargs


def is_random(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    if any(argument.name == "dropout_p" for argument in func._schema.arguments):
        return bool(named_arguments(func, args, kwargs).get("dropout_p"))
    return torch.Tag.nondeterministic_seeded in func.tags


def effects(func: Any, args: Sequence[Any], kwargs: dict[str, Any], returned: object) -> list[Any]:
    """What it returned, and what it wrote."""
    given = named_arguments(func, args, kwargs)
    written = [given.get(it.name) for it in func._schema.arguments if it.alias_info and it.alias_info.is_write]
    return tree_leaves((returned, written))


def on_cpu(func: Any, args: Sequence[Any], kwargs: dict[str, Any], copies: dict[int, torch.Tensor]) -> list[Any]:
    """Nothing if the CPU cannot run it."""
    args, kwargs = tree_map(
        lambda it: torch.device("cpu") if isinstance(it, torch.device) else copies.get(id(it), it), (args, kwargs)
    )
    try:
        if func is torch.ops.aten._scaled_dot_product_fused_attention_overrideable.default:
            query, key, value, *rest = args
            options = {"scale": kwargs.get("scale"), "enable_gqa": query.size(-3) != key.size(-3)}
            return [torch.nn.functional.scaled_dot_product_attention(query, key, value, *rest[:3], **options)]
        return effects(func, args, kwargs, func(*args, **kwargs))
    except RuntimeError:
        return []


def has_nan(tensor: torch.Tensor) -> bool:
    return (tensor.is_floating_point() or tensor.is_complex()) and bool(tensor.isnan().any())


def widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def largest(tensor: torch.Tensor) -> float:
    """Of the finite floats."""
    is_inexact = tensor.is_floating_point() or tensor.is_complex()
    return float(widened(tensor).abs().nan_to_num(0, 0).max()) if is_inexact and tensor.numel() else 0.0


def departure(actual: list[Any], expected: list[Any], operands: list[tuple[int, float]]) -> str | None:
    """`operands` has each one's number of elements and largest magnitude."""
    has_floats = any(it is not None and it.is_floating_point() for it in actual)
    for ours, theirs in zip(actual, expected, strict=False):
        # What an op saves for its gradient is each backend's own affair.
        if ours is None or not isinstance(theirs, torch.Tensor) or ours.shape != theirs.shape or not ours.numel():
            continue
        if ours.is_floating_point() or ours.is_complex():
            epsilon = torch.finfo(ours.dtype).eps
            # Terms that cancel leave the rounding errors of their own size.
            terms = max(magnitude * math.sqrt(max(count / ours.numel(), 1)) for count, magnitude in operands)
            allowed = max(1e-3, 4 * epsilon) * largest(theirs) + 4 * epsilon * terms
            a, b = widened(ours), widened(theirs)
            errors = torch.where(a == b, 0, (a - b).abs().nan_to_num(math.inf, math.inf))
        elif has_floats:
            # Indices beside values, among which ties may go either way.
            continue
        else:
            allowed, errors = 0.0, (ours != theirs).double()
        if errors.max() > allowed:
            index = tuple(int(it) for it in torch.unravel_index(errors.argmax(), errors.shape)) if ours.dim() else ()
            return f"at {list(index)} it gives {ours[index].item()!r}, and the CPU {theirs[index].item()!r}"
    return None
