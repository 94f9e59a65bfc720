"""Faults that other backends have had where PyTorch's samples do not look."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("mode")
SIXTEEN_BITS = [torch.bfloat16, torch.float16]


@pytest.mark.parametrize("dtype", SIXTEEN_BITS)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 5), (100, 104)])
def test_a_uniform_draw_never_rounds_up_to_its_bound(dtype, low, high):
    draws = torch.empty(1 << 17, dtype=dtype, device="tpu").uniform_(low, high).cpu().double()
    assert draws.min() >= low and high - (high - low) / 7 < draws.max() < high


def test_compiled_dropout_draws_anew_and_its_gradient_does_not():
    dropped = torch.compile(lambda x: torch.stack([F.dropout(x[0], 0.5), F.dropout(x[1], 0.5)]), backend="tpu")
    masks = []
    for _ in range(3):
        y = dropped(x := torch.ones(2, 4096, device="tpu", requires_grad=True))
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
        masks += y.detach().cpu().unbind()
    assert_close(torch.corrcoef(torch.stack(masks)), torch.eye(6), rtol=0, atol=0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, *SIXTEEN_BITS])
def test_a_negative_nan_is_ranked_as_any_other(dtype):
    def ranked(x):
        return x.sort(stable=True).indices, x.topk(1).indices, x.argmax(), x.argmin(), x.kthvalue(4).indices

    x = torch.tensor([1, torch.inf, torch.nan, -torch.inf], dtype=dtype).copysign(torch.tensor([1, 1, -1, -1]))
    assert x[2].signbit()
    assert_close(ranked(x.to("tpu")), ranked(x), check_device=False)


@pytest.mark.parametrize("dtype", SIXTEEN_BITS)
@pytest.mark.parametrize("scale", [lambda x: x * 1.003, lambda x: x / 7e4, lambda x: (x / 64) * 7e4])
def test_a_number_is_not_rounded_to_a_narrow_tensors_dtype(dtype, scale):
    x = torch.linspace(5, 40, 512).to(dtype)
    assert_close(scale(x.to("tpu")).cpu(), scale(x), rtol=0, atol=0)


@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.SGD])
def test_a_fused_optimizer_skips_the_step_that_a_scaler_found_infinite(optimizer):
    def train(device):
        weight = torch.ones(5, device=device, requires_grad=True)
        update, scaler = optimizer([weight], lr=0.1, fused=True), torch.amp.GradScaler(device, init_scale=64.0)
        for factor in (1.0, torch.inf, -3.0):
            update.zero_grad()
            scaler.scale((weight * torch.arange(1.0, 6, device=device) * factor).sum()).backward()
            scaler.step(update)
            scaler.update()
        return weight, update.state[weight], scaler.get_scale()

    assert_close(train("tpu"), train("cpu"), check_device=False)


@pytest.mark.parametrize("dtype", SIXTEEN_BITS)
def test_a_frequent_token_gets_its_whole_gradient(dtype):
    table = torch.zeros(3, 4, dtype=dtype, device="tpu", requires_grad=True)
    F.embedding((torch.arange(8192) % 4).clamp(max=1).to("tpu"), table).sum().backward()
    assert table.grad[:, 0].tolist() == [2048, 6144, 0]
