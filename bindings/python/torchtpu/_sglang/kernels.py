"""In place of the Triton kernels that SGLang's models call on any device."""

from typing import Any

from torch import Tensor

from torchtpu._serving.refusals import refuse


def cap_logits(logits: Tensor, cap: float) -> Tensor:
    """Gemma's."""
    return logits.div_(cap).tanh_().mul_(cap)


def add_gated(x: Tensor, gate: Tensor, shared: Tensor, total: Tensor) -> None:
    """Adds the output of Qwen's shared expert to `total`."""
    total.copy_(total.float() + (x.float() * gate.float()).sum(-1, keepdim=True).sigmoid() * shared.float())


def refuse_others(kernel: Any, *arguments: object, **options: object) -> None:
    refuse([f"models that call the Triton kernel {kernel.__name__}"])
