"""The sum of the ranks' sparse tensors, which DDP asks for the gradient of a sparse embedding.

Collectives and an optimizer's step on replicas are compiled for each size. So every rank lists a power of two of
elements, and the sum is not marked as a replica.
"""

from collections.abc import Callable

import torch

from torchtpu._torch.distributed.transport import Tensors, unobserved


def all_reduce(tensor: torch.Tensor, gather: Callable[[Tensors], Tensors]) -> None:
    """`gather` joins the ranks' dense tensors along dimension 0."""
    with unobserved():
        own = tensor.coalesce()
        counts = gather([torch.tensor([own._nnz()], device=tensor.device)])[0].tolist()
        if (most := max(counts)) == 0:
            return
        room = 1 << (most - 1).bit_length()
        indices, values = gather([_padded(own._indices().T, room, -1), _padded(own._values(), room, 0)])
        # The padding adds zero to an element that is listed anyway, since an optimizer updates each listed one.
        indices = torch.where(indices < 0, indices[counts.index(most) * room], indices)
        total = torch.sparse_coo_tensor(indices.T, values, tensor.shape, device=tensor.device, check_invariants=False)
        tensor.copy_(total.coalesce())


def _padded(part: torch.Tensor, rows: int, fill: int) -> torch.Tensor:
    padded = part.new_full((rows, *part.shape[1:]), fill)
    padded[: len(part)] = part
    return padded
