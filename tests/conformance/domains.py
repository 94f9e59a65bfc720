"""Samples for which PyTorch defines no result, moved to the nearest for which it does, so that values are compared."""

import dataclasses

import torch

INTEGER_CASTS = {"byte": torch.uint8, "char": torch.int8, "short": torch.int16, "int": torch.int32, "long": torch.int64}
# Any of several equal elements may be picked, and the one that is gets the gradient.
PICKS_AMONG_TIES = {"topk", "mode", "sort", "msort", "kthvalue", "median", "nanmedian", "masked.median"}


def defined(name, check, case):
    if check == "extremes" and name in INTEGER_CASTS:
        return _with_input(case, _in_range(case.args[0], INTEGER_CASTS[name]))
    if check == "extremes" and name == "searchsorted":
        # The sequence must ascend, which one with NaN does not.
        case = _with_input(case, _without_nan(case.args[0]))
        ordered, order = case.args[0].sort()
        if case.kwargs.get("sorter") is None:
            return _with_input(case, ordered)
        return dataclasses.replace(case, kwargs=case.kwargs | {"sorter": order})
    if check == "extremes" and name == "unique" and case.kwargs.get("dim") is not None:
        # Slices are sorted by a comparison that NaN keeps from being an order.
        return _with_input(case, _without_nan(case.args[0]))
    if check.endswith("grad") and name in PICKS_AMONG_TIES and case.args[0].element_size() == 2:
        return _with_input(case, _distinct(case.args[0]))
    return case


def _with_input(case, x):
    return dataclasses.replace(case, args=(x, *case.args[1:]))


def _without_nan(x):
    return x.masked_fill(x.isnan(), -torch.inf)


def _in_range(x, dtype):
    """C++ leaves undefined the cast of a float that the integer type cannot hold."""
    limits = torch.iinfo(dtype)
    below_limit = torch.tensor(limits.max + 1.0, dtype=x.dtype).nextafter(x.new_zeros(()))
    return x.nan_to_num(0).clamp(float(limits.min), below_limit.item())


def _distinct(x):
    """Neighbouring 16-bit floats from 1 up, shuffled and of either sign. Random ones of so few bits have ties."""
    bits = x.new_ones(()).view(torch.int16) + torch.randperm(x.numel(), dtype=torch.int16).view(x.shape)
    return (bits.view(x.dtype) * (torch.randint(2, x.shape) * 2 - 1)).requires_grad_()
