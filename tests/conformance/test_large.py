"""The judge of the large sweep refuses what it should."""

import dataclasses

import pytest
import torch
from conformance import large
from conformance.cases import Case
from conformance.compare import Mismatch
from conformance.observe import record

CANCELLING = "large.layer_norm.gradient"


def judge(function, x, change, name="large.sum"):
    """Judges the CPU's own result after `change`."""
    case = Case((x,), {}, lambda place, args, kwargs: function(*args))
    expected = record(case, "cpu")
    large.judge(name, case, dataclasses.replace(expected, result=change(expected.result)), expected)


def chained_sum(x):
    return sum(x.unbind())


@pytest.mark.parametrize(
    ("x", "change"),
    [
        (torch.tensor([100.0]), lambda x: x * 1.00001),
        (torch.tensor([1e-20]), torch.zeros_like),
        (torch.tensor([1.0]), lambda x: x * torch.nan),
        (torch.tensor([torch.inf]), torch.ones_like),
        (torch.tensor([2**60]), lambda x: x + 1),
        (torch.tensor([1.0]), torch.Tensor.double),
    ],
)
def test_a_wrong_result_is_refused(x, change):
    judge(torch.clone, x, torch.clone)
    with pytest.raises(Mismatch):
        judge(torch.clone, x, change)


def test_the_cpus_error_excuses_only_what_cancels():
    tenths = torch.full((2000,), 0.1)
    judge(chained_sum, tenths, torch.clone, CANCELLING)
    with pytest.raises(Mismatch):
        judge(chained_sum, tenths, torch.clone)


def test_a_sum_that_stalls_in_16_bits_excuses_nothing():
    with pytest.raises(Mismatch):
        judge(chained_sum, torch.ones(1000, dtype=torch.bfloat16), torch.clone, CANCELLING)
