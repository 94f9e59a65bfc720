"""A mixture of experts, whose work follows the tokens that each expert gets."""

from collections.abc import Callable

import torch
from torch import Tensor


def mix(
    x: Tensor, chosen: Tensor, weights: Tensor, up: Tensor, down: Tensor, activate: Callable[[Tensor], Tensor]
) -> Tensor:
    """For each token, the weighted sum of its `chosen` experts. `up` and `down` are (experts, inputs, outputs)."""
    experts, order = chosen.flatten().int().sort()
    numbers = torch.arange(len(up), dtype=torch.int32, device=x.device)
    ends = (experts <= numbers[:, None]).sum(1, dtype=torch.int32)
    order = order.int()
    results = torch._grouped_mm(activate(torch._grouped_mm(x[order // chosen.shape[1]], up, ends)), down, ends)
    by_token = torch.zeros_like(results).index_put_((order,), results).unflatten(0, chosen.shape)
    summed: Tensor = (by_token.float() * weights[:, :, None]).sum(1)
    return summed.to(x.dtype)
