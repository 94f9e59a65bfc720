"""Products, where PyTorch's own samples do not reach."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

TRANSPOSED = {
    "directly": lambda x, w: x.T @ w,
    "then scaled": lambda x, w: (x.T.contiguous() * 2) @ w,
    "then converted": lambda x, w: x.T.contiguous().float().to(x.dtype) @ w,
    "then stacked": lambda x, w: torch.stack([x.T])[0] @ w,
    "inside bilinear": lambda x, w: F.bilinear(x[:8, :8], x[8:16, :8], w[:8, :64].view(8, 8, 8)),
}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("case", TRANSPOSED)
def test_a_narrow_product_whose_left_operand_is_transposed(case, dtype):
    torch.manual_seed(0)
    # Every sum of these is exact in either dtype.
    x, w = (torch.randint(-1, 2, (96, width)).to(dtype) for width in (64, 80))
    assert_close(TRANSPOSED[case](x.to("tpu"), w.to("tpu")).cpu(), TRANSPOSED[case](x, w), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_weights_quantized_to_int8(dtype):
    torch.manual_seed(0)
    operands = torch.randn(3, 32).to(dtype), torch.randint(-128, 128, (8, 32)).char(), (torch.rand(8) / 100).to(dtype)
    actual = torch._weight_int8pack_mm(*(x.to("tpu") for x in operands))
    assert_close(actual.cpu(), torch._weight_int8pack_mm(*operands))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("left", "right", "ends"),
    [
        ((32, 16), (3, 16, 8), [8, 8, 32]),
        ((16, 32), (32, 8), [8, 8, 32]),
        ((3, 8, 16), (16, 32), [8, 16, 32]),
        ((3, 8, 16), (3, 16, 8), None),
    ],
)
def test_a_grouped_product_and_its_gradients(left, right, ends, dtype):
    def results(device):
        torch.manual_seed(0)
        # Every sum of these is exact in either dtype.
        a, b = (torch.randint(-1, 2, shape).to(device, dtype).requires_grad_() for shape in (left, right))
        product = F.grouped_mm(a, b, offs=ends and torch.tensor(ends, dtype=torch.int32).to(device))
        return product, *torch.autograd.grad(product, (a, b), torch.randint(-1, 2, product.shape).to(product))

    assert_close(results("tpu"), results("cpu"), rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize(
    ("left", "right", "scales", "ends"),
    [
        ((32, 16), (3, 16, 16), ((32,), (3, 16)), [8, 8, 32]),
        ((16, 32), (32, 16), ((48,), (48,)), [8, 8, 32]),
        ((3, 16, 16), (16, 32), ((3, 16), (32,)), [8, 16, 32]),
        ((3, 8, 16), (3, 16, 16), ((3, 8), (3, 16)), None),
    ],
)
def test_a_grouped_product_of_float8_with_scales(left, right, scales, ends):
    """PyTorch has no CPU kernel, so each group's product is worked out by itself."""
    torch.manual_seed(0)
    a, b = (torch.randn(shape).to(torch.float8_e4m3fn).float() for shape in (left, right))
    of_a, of_b = (torch.rand(shape) for shape in scales)

    def group(at):
        span = slice([0, *ends][at], ends[at]) if ends else None
        if a.dim() == b.dim() == 2:
            return a[:, span] @ b[span] * of_a.view(3, -1, 1)[at] * of_b.view(3, -1)[at]
        rows = at if a.dim() == 3 else span
        matrix, of_columns = (b[at], of_b[at]) if b.dim() == 3 else (b[:, span], of_b[span])
        return a[rows] @ matrix * of_a[rows][:, None] * of_columns

    groups = [group(at) for at in range(3)]
    expected = torch.stack(groups) if a.dim() == b.dim() else torch.cat(groups, a.dim() - 2)
    a, b = (x.to("tpu", torch.float8_e4m3fn) for x in (a, b))
    of_a, of_b, offs = of_a.to("tpu"), of_b.to("tpu"), ends and torch.tensor(ends, dtype=torch.int32, device="tpu")
    rows = F.ScalingType.RowWise
    assert_close(torch._scaled_grouped_mm(a, b, of_a, of_b, offs).cpu(), expected.bfloat16())
    assert_close(F.scaled_grouped_mm(a, b, of_a, rows, of_b, rows, offs=offs).cpu(), expected.bfloat16())
