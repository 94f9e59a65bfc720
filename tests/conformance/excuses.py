"""What an exception lets a result be, measured against float64 each time. exceptions.toml states the rules."""

import functools

import torch
from conformance import references
from conformance.compare import distances
from conformance.observe import record
from conformance.placement import leaves

NEIGHBOURS = 32


class Excuses:
    """For one case. The CPU makes a further call only when it is asked for."""

    def __init__(self, case, expected):
        self._case, self._expected = case, expected

    @functools.cached_property
    def _exact(self):
        return self._record(widen=True)

    def _record(self, **options):
        try:
            return record(self._case, "cpu", **options)
        except Exception:
            # An op with no float64 kernel has no excuse.
            return None

    def of(self, allowances, part):
        """The `excuses` that `compare.close` takes, for the part of an Observation that `part` picks."""
        found = (self._excuse(allowance, part) for allowance in allowances)
        return [excuse for excuse in found if excuse]

    def _excuse(self, allowance, part):
        if allowance.reference:
            function = functools.partial(getattr(references, allowance.reference), self._case.function)
            exact = part(record(self._case.calling(function), "cpu", widen=True))
            return exact, [torch.zeros(())] * len(leaves(exact))
        if (exact := self._exact) is None:
            return None
        errors = distances(part(self._expected), part(exact))
        # One neighbour at a time: all of a large sample's take gigabytes.
        for seed in range(NEIGHBOURS * allowance.neighbours):
            narrow, wide = self._record(nudge=seed), self._record(nudge=seed, widen=True)
            if narrow and wide:
                pairs = zip(errors, distances(part(narrow), part(wide)), strict=True)
                errors = [torch.maximum(worst, error) for worst, error in pairs]
        if allowance.float64 == "tensor":
            errors = [error.max() if error.numel() else error for error in errors]
        return part(exact), errors
