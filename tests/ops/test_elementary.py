"""The last digits of the elementary functions, their branch cuts and their extremes."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("name", ["log", "log2", "log10", "log1p", "atanh", "asinh", "acosh"])
def test_logarithms_keep_every_digit(name, dtype):
    x = torch.linspace(-1.5, 1.5, 3001, dtype=torch.float64)
    if dtype.is_complex:
        x = torch.complex(x[:, None], torch.tensor([1e-3, 0.05, -0.268, 0.6], dtype=torch.float64))
    function = getattr(torch, name)
    assert_close(function(x.to("tpu")).cpu(), function(x), rtol=8 * torch.finfo(dtype).eps, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_erfinv_keeps_every_digit(dtype):
    ends = 1 - torch.logspace(-16, -1, 500, dtype=torch.float64)
    x = torch.cat([torch.linspace(-1.1, 1.1, 3001, dtype=torch.float64), ends, -ends]).to(dtype)
    rtol = 8 * torch.finfo(dtype).eps
    assert_close(x.to("tpu").erfinv().cpu(), x.double().erfinv().to(dtype), rtol=rtol, atol=0, equal_nan=True)


SATURATING = {
    "erf": torch.erf,
    "tanh": torch.tanh,
    "ndtr": torch.special.ndtr,
    "gelu": F.gelu,
    "gelu-tanh": lambda x: F.gelu(x, approximate="tanh"),
}


@pytest.mark.parametrize("count", [2, 5, 64, 1000])
@pytest.mark.parametrize("name", SATURATING)
def test_saturating_functions_reach_their_limits(name, count):
    """Loops of different lengths get different code."""
    x = torch.logspace(1, 12, count) * (-1) ** torch.arange(1, count + 1)
    for dtype in (torch.float32, torch.bfloat16):
        function = SATURATING[name]
        assert_close(function(x.to("tpu", dtype)).cpu(), function(x.to(dtype)), rtol=0, atol=0)


def matches(result, expected):
    """Subnormal numbers may be zero."""
    parts, expected_parts = torch.view_as_real(result), torch.view_as_real(expected)
    limits = torch.finfo(parts.dtype)
    allowed = 64 * limits.eps * expected_parts.nan_to_num(0, 0, 0).abs().amax(1, keepdim=True) + limits.tiny
    is_close = (parts == expected_parts) | ((parts - expected_parts).abs() <= allowed)
    return (is_close | (parts.isnan() & expected_parts.isnan())).all(1)


COMPLEX_FUNCTIONS = "log log2 log1p sqrt exp sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"


@pytest.mark.parametrize(("dtype", "huge"), [(torch.float32, 1e25), (torch.float64, 1e160)])
@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS.split())
def test_complex_functions_on_their_cuts_and_at_extremes(name, dtype, huge):
    sizes = torch.tensor([0, 1 / huge, 1e-9, 1e-4, 0.5, 1, 2, 90, 711, 1e9, huge, math.inf, math.nan], dtype=dtype)
    parts = torch.cat([sizes, -sizes])
    z = torch.complex(parts[:, None], parts).flatten()
    function = getattr(torch, name)
    result, expected = function(z.to("tpu")).cpu(), function(z)
    is_right = matches(result, expected)
    # The CPU's `log1p` of an infinite imaginary part is NaN, and its `acos` cancels next to 1.
    if name in ("log1p", "acos"):
        with np.errstate(all="ignore"):
            is_right |= matches(result, torch.from_numpy(getattr(np, name)(z.numpy())))
    assert is_right.all(), list(zip(*(it[~is_right].tolist() for it in (z, result, expected)), strict=True))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh"])
def test_complex_functions_next_to_their_zeros_and_poles(name, dtype):
    gaps = torch.tensor([0, 1e-6, -1e-4, 1e-2], dtype=dtype)
    near = (torch.arange(-4, 5, dtype=dtype)[:, None] * math.pi / 2 + gaps).view(-1, 1)
    z = torch.cat([torch.complex(near, gaps), torch.complex(gaps, near)]).flatten()
    function = getattr(torch, name)
    assert matches(function(z.to("tpu")).cpu(), function(z)).all()


@pytest.mark.parametrize("exponent", [0.5, -0.5, 1.5])
def test_a_zero_picks_the_side_of_a_powers_cut(exponent):
    z = torch.complex(torch.tensor([-4.0, -4.0]), torch.tensor([0.0, -0.0]))
    assert_close((z.to("tpu") ** exponent).cpu(), z**exponent)
    assert_close(z.to("tpu").rsqrt().cpu(), z.rsqrt())
