"""Comparing results that are on the host."""

import dataclasses

import torch
from conformance.placement import leaves, widest
from torch.testing._comparison import default_tolerances


class Mismatch(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Tolerance:
    """What is allowed where it is more than `assert_close` allows. Integers and booleans are always exact."""

    rtol: float = 0.0
    atol: float = 0.0

    def __or__(self, other):
        return Tolerance(*map(max, dataclasses.astuple(self), dataclasses.astuple(other)))


def pairs(actual, expected):
    """The tensors of two results, numbered, once everything but their values is found equal."""
    actual, expected = leaves(actual), leaves(expected)
    if len(actual) != len(expected):
        raise Mismatch(f"{len(actual)} results, expected {len(expected)}")
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                raise Mismatch(f"[{index}] is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}")
            yield index, got, want
        elif type(got) is not type(want) or (got != want and (got == got or want == want)):
            raise Mismatch(f"[{index}] is {got!r}, expected {want!r}")


def same_metadata(actual, expected):
    list(pairs(actual, expected))


def is_identical(actual, expected):
    def raw(tensor):
        return tensor.reshape(-1).view(torch.uint8)

    return actual.shape == expected.shape and (not actual.numel() or torch.equal(raw(actual), raw(expected)))


def close(actual, expected, tolerance, excuses=()):
    """Raises Mismatch unless the results agree.

    Each of `excuses` is a float64 result and, for each of its leaves, an error. An element also passes if it is no
    farther than that from the float64 one, to within the tolerance.
    """
    excuses = [(leaves(exact), errors) for exact, errors in excuses]
    for index, got, want in pairs(actual, expected):
        truths = [(exact[index], errors[index]) for exact, errors in excuses if _has_like(exact, index, want)]
        if got.is_floating_point() or got.is_complex():
            rtol, atol = map(max, default_tolerances(want.dtype), (tolerance.rtol, tolerance.atol))
            dtype, wide = want.dtype, widest(want.dtype)
            got, want = got.to(wide), want.to(wide)
            good = torch.isclose(got, want, rtol, atol, equal_nan=True)
            for truth, error in truths:
                good |= ((got - truth).abs() <= atol + rtol * truth.abs() + error) & truth.isfinite()
                good |= torch.isclose(got, truth.to(dtype).to(wide), 0, 0, equal_nan=True)
            limits = f" (rtol {rtol:.2g}, atol {atol:.2g})"
        else:
            good, limits = got == want, ""
            for truth, _ in truths:
                good |= got == truth
        if not good.all():
            raise Mismatch(f"[{index}] {_worst(got, want, good, truths)}{limits}")


def distances(results, exact):
    """For each leaf of `exact`, how far each element of `results` is from it. What is not finite counts as 0."""
    results = leaves(results)
    return [
        (results[index].to(widest(truth.dtype)) - truth).abs().nan_to_num(0, 0, 0)
        if _has_like(results, index, truth) and (truth.is_floating_point() or truth.is_complex())
        else torch.zeros(())
        for index, truth in enumerate(leaves(exact))
    ]


def _has_like(found, index, tensor):
    return (
        index < len(found) and all(map(torch.is_tensor, (found[index], tensor))) and found[index].shape == tensor.shape
    )


def _worst(got, want, good, truths):
    wide = torch.complex128 if got.is_complex() else torch.float64
    error = (got.to(wide) - want.to(wide)).abs().nan_to_num(torch.inf).masked_fill(good, -1)
    at = tuple(int(index) for index in torch.unravel_index(error.argmax(), error.shape))
    spec = ".9g" if got.is_floating_point() or got.is_complex() else ""
    values = f"{got[at].item():{spec}}, expected {want[at].item():{spec}}"
    if truths:
        known = max(float(allowed.expand(got.shape)[at]) for _, allowed in truths)
        values += f", in float64 {truths[-1][0][at].item():{spec}}, with the CPU's error at {known:.2g}"
    return f"differs in {int((~good).sum())} of {good.numel()}; at {list(at)} it is {values}"
