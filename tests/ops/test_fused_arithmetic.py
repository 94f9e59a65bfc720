"""Ops that are right one by one stay right when XLA sees them together."""

import pytest
import torch
import torch.nn.functional as F


def assert_same(function, *inputs, **tolerances):
    actual = function(*(x.to("tpu") for x in inputs))
    torch.testing.assert_close(actual.cpu(), function(*inputs), equal_nan=True, **tolerances)


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax, torch.logsumexp])
def test_the_peak_of_a_product_cancels(function, mode):
    padding = torch.tensor([[True] * 8, [False] * 4 + [True] * 4])
    lowest = torch.finfo().min
    assert_same(lambda x, pad: function(x.masked_fill(pad, lowest) * 48**-0.5, -1), randn(2, 8), padding)
    assert_same(lambda x: function(x * 3.3e9, -1), randn(4, 8))
    assert_same(lambda x: function(x, -1), torch.tensor([[torch.inf, 1], [-torch.inf, -torch.inf]]))


def test_attention_with_huge_scores(mode):
    def value_gradient(x):
        value = (x * 1).requires_grad_()
        output = F.scaled_dot_product_attention(x * 1e5, x * 1e5, value)
        return torch.stack([output, *torch.autograd.grad(output, value, x)])

    assert_same(value_gradient, randn(1, 2, 4, 48))


def gradient_of_divisor(a, b):
    return torch.autograd.grad((a / b.requires_grad_()).sum(), b)[0]


@pytest.mark.parametrize(("dtype", "scale"), [(torch.float32, 1), (torch.float64, 8)])
@pytest.mark.parametrize(
    "function",
    [
        gradient_of_divisor,
        lambda a, b: a / b / b,
        lambda a, b: b / (b / a),
        lambda a, b: a / b.reciprocal(),
        lambda a, b: a.exp().log(),
        lambda a, b: (a * a).sqrt(),
        lambda a, b: b * b - b.square(),
        lambda a, b: a.exp() / a.exp(),
        lambda a, b: (-b).pow(a.sign() + 0.5).log(),
    ],
)
def test_formulas_are_not_rearranged(function, dtype, scale):
    a, b = torch.tensor([[0, 1e-30, 1e30], [1e-20, 1e-20, 1e20]], dtype=dtype) ** scale
    actual, expected = function(a.to("tpu"), b.to("tpu")), function(a, b.clone())
    torch.testing.assert_close(actual.cpu(), expected, equal_nan=True, rtol=1e-5, atol=torch.finfo(dtype).tiny)


@pytest.mark.parametrize("product", [lambda x: x * 1.1, lambda x: -(x * x), F.silu, lambda x: x.pow(3).T])
def test_a_product_is_rounded_before_a_sum_takes_it(product):
    first, second = randn(64, 64).to("tpu"), randn(64, 64).to("tpu")
    assert (product(first) - product(second)).count_nonzero().item() == 0


@pytest.mark.parametrize(
    "blend",
    [
        lambda a, b, weight: a.add(b, alpha=weight),
        lambda a, b, weight: a.sub(b, alpha=weight),
        lambda a, b, weight: a.addcmul(b, b, value=weight),
        lambda a, b, weight: a.lerp(b, weight),
    ],
    ids=["add", "sub", "addcmul", "lerp"],
)
def test_a_tensor_is_the_same_to_all_that_read_it(blend):
    """torchvision finds a pixel's hue by asking which channel is the largest."""

    def has_peak(image):
        gray = blend(blend(image[0] * 0.3, image[1], 0.6), image[2], 0.1)
        vivid = blend(image * 1.4, gray, -0.4)
        peak = vivid.amax(0)
        return ((vivid[0] == peak) | (vivid[1] == peak) | (vivid[2] == peak)).float()

    for _ in range(5):
        assert_same(has_peak, randn(3, 40, 48))


@pytest.mark.parametrize("shape", [(64, 4096), (512, 512), (4096, 64), (2, 1 << 21), (1 << 21, 2)])
def test_sums_stay_accurate_however_they_are_compiled(shape):
    x = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    for dim in (0, 1):
        torch.testing.assert_close(x.to("tpu").sum(dim).cpu(), x.double().sum(dim).float())


@pytest.mark.parametrize("value", [1.0, 0.1, 0.1 + 0.3j])
@pytest.mark.parametrize("shape", [(32,) * 5, (64, 32, 32, 32), (8,) * 7])
def test_a_sum_over_many_dimensions_keeps_its_digits(shape, value):
    mean = torch.tensor(value).to("tpu").expand(shape).mean().item()
    assert mean == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize("value", [0.7, 100.3, 1.1e6])
def test_a_constant_is_normalized_to_zero(value):
    x = torch.full((32, 2, 32, 48), value).to("tpu")
    for y in (F.batch_norm(x, None, None, training=True), F.layer_norm(x, (48,)), F.group_norm(x, 2)):
        assert y.abs().max().item() == 0
