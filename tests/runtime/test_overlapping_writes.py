"""A write in place does not show in what it writes, even if one program computes that from the same tensor."""

import pytest
import torch

# Of a matrix of 16 by 16, each has a first row and a first column that the other elements come after.
VIEWS = {
    "rows": lambda x: x[:5],
    "columns": lambda x: x[:, :4],
    "steps": lambda x: x[:, ::2],
    "steps of rows": lambda x: x[::2],
    "reshaped": lambda x: x.view(8, 32)[:, :20],
    "transposed": lambda x: x.T[:4],
}
# Each takes the matrix and the view's shape.
SOURCES = {
    "element": lambda x, rows, columns: x[0, 0],
    "column": lambda x, rows, columns: x[:rows, :1],
    "row": lambda x, rows, columns: x.view(-1)[:columns],
    "run": lambda x, rows, columns: x.view(-1)[: rows * columns].view(rows, columns),
    "flipped": lambda x, rows, columns: x.view(-1)[: rows * columns].flip(0).view(rows, columns),
}


def positions(view):
    return torch.arange(view.shape[0], device=view.device)


WRITES = {
    "copy": lambda view, new: view.copy_(new + 1),
    "add": lambda view, new: view.add_(new),
    "index": lambda view, new: view.index_put_((positions(view),), view[positions(view)] + new),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("view", VIEWS)
def test_a_write_of_what_was_read(write, view):
    def run(device, source):
        x = torch.arange(1.0, 257).view(16, 16).to(device)
        target = VIEWS[view](x)
        WRITES[write](target, SOURCES[source](x, *target.shape).clone())
        return (x * 2).tolist()

    with torch.tpu.set_eager_mode("fused"):
        assert [source for source in SOURCES if run("tpu", source) != run("cpu", source)] == []
