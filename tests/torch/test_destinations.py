"""A destination that the CPU refuses is refused, and left as it was. One that it takes gets the CPU's values."""

import pytest
import torch

REFUSED = {
    "gather": lambda x, at: torch.gather(x, 0, at, out=x),
    "take": lambda x, at: torch.take(x, at, out=x),
    "index_select": lambda x, at: torch.index_select(x, 0, at[:2], out=x[2:]),
    "cat": lambda x, at: torch.cat([x[:1], x[3:]], out=x[:2]),
    "index_add": lambda x, at: x.index_add_(0, at, x),
    "scatter": lambda x, at: x.scatter_(0, at, x),
    "cumsum": lambda x, at: torch.cumsum(x[:3], 0, out=x[1:]),
    "where": lambda x, at: torch.where(at[:3] > 1, x[:3], x[:3], out=x[1:]),
    "amax": lambda x, at: torch.amax(x.double()[None], 0, out=x),
    "mm": lambda x, at: torch.mm(x.double()[:, None], x.double()[None, :1], out=x[:, None]),
    "resized": lambda x, at: torch.gather(x[1:], 0, at[:2], out=x[:1]),
    "aminmax": lambda x, at: torch.aminmax(x.repeat(2, 1), dim=0, out=(x, x)),
    "neg": lambda x, at: torch.neg(x.double(), out=x),
}
TAKEN = {
    "cumsum": lambda x, at: torch.cumsum(x, 0, out=x),
    "sort": lambda x, at: torch.sort(x, descending=True, out=(x, at)),
    "cat": lambda x, at: torch.cat([x[:1], x[1:2]], out=x[2:]),
    "scatter": lambda x, at: torch.scatter(x, 0, at, x * 2, out=x),
    "max": lambda x, at: torch.max(x.double(), out=x[0]),
    "empty": lambda x, at: torch.cat([empty := x[:0], x[:0]], out=empty),
    "bernoulli": lambda x, at: torch.bernoulli((x > 1).float(), out=at),
    "add": lambda x, at: torch.add(x.double(), 1, out=x),
    "sum": lambda x, at: torch.sum(x.double()[None] * 2, 0, out=x),
}


def operands(device):
    return torch.arange(4.0, device=device), torch.tensor([2, 0, 3, 1], device=device)


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
@pytest.mark.parametrize("device", ["cpu", "tpu"])
@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, device):
    x, at = operands(device)
    with pytest.raises((RuntimeError, ValueError), match=r"single memory location|must not overlap|dtype|result type"):
        REFUSED[name](x, at)
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", TAKEN)
def test_taken(name):
    actual, expected = operands("tpu"), operands("cpu")
    TAKEN[name](*actual), TAKEN[name](*expected)
    torch.testing.assert_close(actual, expected, check_device=False)
