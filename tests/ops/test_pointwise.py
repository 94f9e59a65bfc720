"""What OpInfo's samples do not reach among the pointwise ops, the factories and the gradient scaler's ops."""

import math
import re

import pytest
import torch
from ops.agreement import assert_agrees, noise
from programs import programs_of
from torch import special
from torch.testing import assert_close

import torchtpu


def test_numbers_that_change_do_not_recompile():
    def step(n):
        x = torch.arange(n, n + 4 * n, n, device="tpu") * 0.1 + torch.linspace(0, n, 4, device="tpu")
        x = x.add(x, alpha=1 / n).lerp(x, 1 / n).clamp(-n, n).pow(n + 0.1).masked_fill(x > n, n)
        x = torch.dropout(x, 1 / n, True) + torch.full_like(x, n).uniform_(0, n) + torch.randint(n, (4,), device="tpu")
        x.cpu()
        stats = torch.tpu.stats()
        return stats["compiles"] + stats["disk_cache_hits"]

    programs = [step(n) for n in range(2, 9)]
    assert programs[-1] == programs[2]


@pytest.mark.parametrize("divide", [torch.floor_divide, torch.remainder, torch.fmod])
def test_integer_division_by_zero_raises(divide):
    x = torch.tensor([4, 0], device="tpu")
    with pytest.raises(RuntimeError, match=f"{divide.__name__}: ZeroDivisionError"):
        divide(x, 0)
    result = divide(x, x)
    with pytest.raises(RuntimeError, match=f"{divide.__name__}: ZeroDivisionError"):
        result.cpu()


def test_a_failed_assertion_raises_at_the_next_sync():
    torch._assert_async(torch.ones((), device="tpu"), "unseen")
    torch.tpu.synchronize()
    torch._assert_async(torch.zeros((), device="tpu"), "the sky is falling")
    with pytest.raises(RuntimeError, match="the sky is falling"):
        torch.tpu.synchronize()


EXACT = {
    "log2 of powers": (torch.log2, 2.0 ** torch.arange(-126, 128)),
    "log10 of powers": (lambda x: x.log10(), 10.0 ** torch.arange(11)),
    "exp2 of integers": (torch.exp2, torch.arange(-126.0, 128)),
    "whole quotients": (lambda x: (x * 41).div(41, rounding_mode="trunc"), torch.arange(200.0)),
    "floor of quotients": (lambda x: x // 0.1, torch.arange(-20.0, 20)),
    "rounding to decimals": (lambda x: x.round(decimals=1), torch.arange(100) / 7),
    "high integer powers": (lambda n: torch.stack([3**n, (-1) ** n, 2**n]), torch.tensor([-3, -2, 0, 63, 64, 1001])),
    "wide shifts": (lambda n: torch.stack([-77 << n, -77 >> n]), torch.tensor([-1, 0, 63, 64, 200])),
    "numbers round before comparing": (lambda x: x == 0.1, torch.tensor([0.1], dtype=torch.bfloat16)),
    "subnormal frexp": (torch.frexp, torch.tensor([1e-45, -3e-40, -0.0, math.inf, 6.0])),
    "ldexp beyond the range": (
        lambda x: x.ldexp(x.new_tensor([200, -200], dtype=torch.int32)),
        torch.tensor([1e-30, 1e30]),
    ),
}


@pytest.mark.parametrize("name", EXACT)
def test_results_that_must_be_exact(name):
    assert_agrees(*EXACT[name], rtol=0, atol=0)


WIDE = torch.cat([torch.logspace(-6, 2.5, 150), -torch.logspace(-6, 1.4, 100), torch.zeros(1)]).double()
SPECIAL = {
    "bessel_j1": WIDE,
    "bessel_y0": WIDE,
    "i1e": WIDE,
    "scaled_modified_bessel_k1": WIDE,
    "airy_ai": WIDE,
    "erfcx": WIDE,
    "log_ndtr": WIDE,
    "ndtri": torch.logspace(-300, 0, 251, dtype=torch.float64),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions_keep_double_precision_over_a_wide_range(name):
    assert_agrees(getattr(special, name), SPECIAL[name], rtol=1e-11, atol=1e-13)


def test_zeta_sums_the_terms_below_zero():
    assert_agrees(special.zeta, torch.tensor([[2.0], [3.0], [2.5]]), torch.tensor([-40.3, -1.7, -2.0, 0.4]))


def test_zeta_of_a_huge_order_is_its_first_term():
    assert special.zeta(1e20, torch.tensor([0.5, 1.0, 2.0]).to("tpu")).tolist() == [math.inf, 1, 0]


def test_incomplete_gamma_holds_for_large_shapes():
    a = torch.logspace(-2, 7, 19)[:, None]
    x = (a + a.sqrt() * torch.linspace(-3, 3, 7)).abs()
    actual = special.gammainc(a.to("tpu"), x.to("tpu")).cpu()
    torch.testing.assert_close(actual, special.gammainc(a.double(), x.double()).float(), rtol=0, atol=3e-5)


def test_reparameterised_gradients():
    # The CPU's are rational fits, good to about three digits.
    alpha, x = torch.tensor([[0.3], [2.0], [9.0]]), torch.tensor([0.05, 0.3, 0.6, 0.9])
    alpha, x = (tensor.contiguous() for tensor in torch.broadcast_tensors(alpha, x))
    assert_agrees(torch._standard_gamma_grad, alpha, x * 12, rtol=2e-3, atol=0)
    assert_agrees(torch._dirichlet_grad, x, alpha, alpha + 1.5, rtol=5e-3, atol=0)


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (torch.optim.Adam, {"amsgrad": True, "maximize": True}),
        (torch.optim.AdamW, {}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
        (torch.optim.Adagrad, {"lr_decay": 0.1}),
    ],
)
def test_fused_optimizers_skip_the_steps_that_the_scaler_refuses(optimizer, options):
    def train(weights):
        weights = weights.clone().requires_grad_()
        stepper = optimizer([weights], lr=0.1, weight_decay=0.1, fused=True, **options)
        scaler = torch.amp.GradScaler(weights.device.type, growth_interval=2)
        for factor in 1.0, math.inf, 2.0, -1.0, 3.0:
            stepper.zero_grad()
            scaler.scale((weights * weights * factor).sum()).backward()
            scaler.step(stepper)
            scaler.update()
        return weights.detach(), weights.grad, scaler.get_scale()

    assert_agrees(train, torch.linspace(-1, 2, 5))


def test_fake_quantization_and_its_gradient():
    def quantize(x, scales, zeros):
        x = x.clone().requires_grad_()
        results = [
            torch.fake_quantize_per_tensor_affine(x, 0.25, 3, 0, 7),
            torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[0], -4, 3),
            torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, -4, 3),
            torch.fake_quantize_per_channel_affine(x, scales, zeros + 0.3, 1, -4, 3),
        ]
        return [(y, torch.autograd.grad(y.sum(), x)) for y in results]

    x = noise(20, 3)
    x[:2] = torch.tensor([[0.125, 0.375, -0.75], [1e6, -1e6, 0]])
    assert_agrees(quantize, x, torch.tensor([0.1, 0.25, 0.5]), torch.tensor([0, -1, 2], dtype=torch.int32))


def test_forward_mode_differentiates_glu():
    assert_agrees(lambda x, dx: torch.func.jvp(torch.nn.functional.glu, (x,), (dx,)), noise(3, 4), noise(3, 4, seed=1))


def test_foreach_ops_stay_on_the_device():
    def update(a, b):
        results = torch._foreach_addcdiv(a, b, torch._foreach_exp(a), [0.5, 2.0])
        torch._foreach_lerp_(results, b, 0.25)
        torch._foreach_mul_(results, torch.stack(torch._foreach_norm(a)).max())
        return results, torch._foreach_max(results), torch._foreach_clamp_min(b, 0)

    assert_agrees(update, [noise(3), noise(2, 2)], [noise(3, seed=1), noise(2, 2, seed=1)])


@pytest.mark.parametrize("clamp", [torch.clamp, torch.nn.functional.hardtanh])
def test_bounds_beyond_an_integer_dtype(clamp):
    x = torch.tensor([0, 2, 255], dtype=torch.uint8)
    for bounds in (-1, 3), (1, 300), (-300, 300):
        assert clamp(x.to("tpu"), *bounds).tolist() == clamp(x, *bounds).tolist()
    for bounds in (300, 400), (-3, -1):
        with pytest.raises(RuntimeError, match="outside the representable range"):
            clamp(x.to("tpu"), *bounds)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_mask_does_not_hide_nan(dtype):
    def masked(x, mask):
        return x * mask, x * mask.to(dtype), x * (x == 7), x.addcmul(x, mask)

    assert_agrees(masked, torch.tensor([math.nan, math.inf, 1], dtype=dtype), torch.tensor([False, False, True]))


def test_complex_powers_of_zero():
    assert_agrees(torch.pow, torch.zeros(3, dtype=torch.complex64), torch.tensor([2, 0.5 + 1j, 3 - 2j]))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6])
def test_polygamma_between_its_poles(n):
    x = torch.linspace(-8.99, 0.99, 4000)
    assert_close(torch.polygamma(n, x.to("tpu")).cpu(), torch.polygamma(n, x.double()).float())


@pytest.mark.parametrize("polynomial", [special.hermite_polynomial_h, special.laguerre_polynomial_l])
def test_polynomials_keep_their_digits_near_a_root(polynomial):
    x = torch.linspace(-9, 9, 4000)
    assert_close(polynomial(x.to("tpu"), 9).cpu(), polynomial(x.double(), 9).float())


def test_a_complex_number_with_an_infinite_part_is_infinitely_large():
    parts = torch.tensor([0, 3, -torch.inf, torch.nan])
    z = torch.complex(*torch.meshgrid(parts, parts, indexing="ij"))
    torch.testing.assert_close(z.to("tpu").abs().cpu(), z.abs(), equal_nan=True)


def test_a_huge_divisor_is_safe_where_division_is_by_a_reciprocal():
    # In a shape that no other test divides, so that the program is new.
    a, b = torch.tensor([[3e38, -1e30, 5.0, 1e-20, 0.0], [2e38, 3e38, 2.0, 1e38, 3e38]]).view(2, 1, 5, 1)
    on_device = [x.to("tpu") for x in (a, b)]
    [text] = programs_of(lambda: torch.div(*on_device))
    as_on_a_tpu = r"""%one = stablehlo.constant dense<1.0> : tensor<1x5x1xf32>
        %inverse = stablehlo.divide %one, \3 : tensor<1x5x1xf32>
        %kept = stablehlo.optimization_barrier %inverse : tensor<1x5x1xf32>
        \1 = "stablehlo.multiply"(\2, %kept)"""
    text, count = re.subn(r'(%\d+) = "stablehlo.divide"\((%\d+), (%\d+)\)', as_on_a_tpu, text)
    [quotients] = torchtpu.Program(text)(*(torchtpu.asarray(x.numpy()) for x in (a, b)))
    assert count == 1
    torch.testing.assert_close(torch.tensor(quotients.tolist()), a / b, rtol=1e-6, atol=0)
