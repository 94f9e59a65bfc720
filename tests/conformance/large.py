"""Calls on a million elements, judged against float64. `large_entries.py` has the calls and `large_data.py` their data.

The exact result is the CPU's for the same inputs widened to float64. Integers and booleans must equal it. An element
of a floating-point result is right if one of these holds:

1. It is the exact one rounded to its dtype, which may be an infinity or NaN.
2. It is within `torch.testing.assert_close`'s default tolerance of the exact one. Where the whole exact tensor is
   below 1, the absolute tolerance shrinks with its largest magnitude, down to the dtype's least normal number: zeros
   must not pass for a small result.
3. The entry is a gradient that `cancels`, and the element's error is no greater than the greatest finite error that
   the CPU makes in that tensor, in the same dtype.

Other entries do not have the third rule, since the CPU is no yardstick for them: some of its sums drift in float32 and
stall in 16 bits. For the same reason, if the CPU misses a 16-bit tensor by more than the relative tolerance of its
largest magnitude, the rule takes the error of the CPU's float32 result, rounded once, where that is less.
"""

import dataclasses
import functools

import torch
from conformance.cases import Case, gradients
from conformance.compare import Mismatch, pairs
from conformance.large_entries import ENTRIES
from conformance.observe import record, synchronize
from conformance.placement import leaves, map_tensors
from torch.testing._comparison import default_tolerances

__all__ = ["ENTRIES", "cases", "judge"]

CANCELLING = {f"large.{entry.name}" for entry in ENTRIES if entry.cancels}


def cases(info, dtype, check):
    differentiates = info.with_gradient and dtype.is_floating_point

    def call(place, args, kwargs):
        if differentiates:
            args = map_tensors(lambda x: x.requires_grad_(x.is_floating_point()), args)
        result = info.function(*args)
        if differentiates:
            result = result, gradients(place, result, args)["gradients"]
        # A program of its own: one long sum changes how all the sums of a program are compiled.
        synchronize(place.device.type)
        return result

    for data, layout in info.samples if dtype.is_floating_point else info.integer_samples:
        x = data(layout, dtype)
        yield Case((x, *info.arguments(x, layout)), {}, call, data.__name__)


def judge(name, case, actual, expected):
    """Raises Mismatch unless every element is right by the rules above."""
    is_floating = case.args[0].is_floating_point()
    exact = leaves((record(case, "cpu", widen=True) if is_floating else expected).result)

    @functools.cache
    def in_float32():
        args = map_tensors(lambda x: x.float() if x.is_floating_point() else x, case.args)
        return leaves(record(dataclasses.replace(case, args=args), "cpu").result)

    def cpu_error(index, own):
        error = _greatest_finite(own.double() - exact[index])
        if own.itemsize == 2 and error > default_tolerances(own.dtype)[0] * _greatest_finite(exact[index]):
            return min(error, _greatest_finite(in_float32()[index].to(own.dtype).double() - exact[index]))
        return error

    for index, got, own in pairs(actual.result, expected.result):
        if got.shape != exact[index].shape:
            raise Mismatch(f"[{index}] has shape {list(got.shape)}, and {list(exact[index].shape)} in float64")
        if got.is_floating_point():
            _judge_floats(index, got, exact[index].double(), cpu_error(index, own) if name in CANCELLING else 0)
        else:
            _require(index, got == exact[index], got, exact[index])


def _judge_floats(index, got, exact, allowed):
    rounded = exact.to(got.dtype)
    good = (got == rounded) | (got.isnan() & rounded.isnan())
    if good.all():
        return
    rtol, atol = default_tolerances(got.dtype)
    atol = min(atol, max(atol * _greatest_finite(exact), torch.finfo(got.dtype).tiny))
    good |= ((got.double() - exact).abs() <= (atol + rtol * exact.abs()).clamp(min=allowed)) & exact.isfinite()
    _require(index, good, got, exact, f" (rtol {rtol:.2g}, atol {atol:.2g}, or an error of {allowed:.3g})")


def _greatest_finite(x):
    return x.abs().nan_to_num(0, 0, 0).max().item()


def _require(index, good, got, exact, limits=""):
    if not good.all():
        error = (got.double() - exact.double()).abs().nan_to_num(torch.inf).masked_fill(good, -1).flatten()
        at = int(error.argmax())
        values = f"{got.flatten()[at].item()}, and {exact.flatten()[at].item()} in float64, off by {error[at]:.3g}"
        raise Mismatch(f"[{index}] differs in {int((~good).sum())} of {good.numel()}; element {at} is {values}{limits}")
