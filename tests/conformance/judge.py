"""Whether what a device did with a case is right."""

from conformance.ambiguous import FORMS, UNINITIALISED
from conformance.compare import Mismatch, Tolerance, close, is_identical, same_metadata
from conformance.draws import judge_draws
from conformance.excuses import Excuses


def is_drawn(name, expected):
    return name in UNINITIALISED or expected.drew


def judge(name, case, actual, expected, tolerance, allowances):
    """Raises Mismatch, or returns the names of the exceptions that it took to pass."""
    for index, (before, got, want) in enumerate(zip(expected.before, actual.after, expected.after, strict=True)):
        if is_identical(want, before) and not is_identical(got, before) and index not in expected.aliases:
            # What the CPU writes may equal what was there, and then the device's may differ by rounding.
            try:
                close(got, want, Tolerance())
            except Mismatch as mismatch:
                raise Mismatch(f"argument storage {index} was changed: {mismatch}") from None
    same_metadata(actual.result, expected.result)
    # Autograd is free to hand back a view or a copy.
    if actual.aliases != expected.aliases and not isinstance(expected.result, dict):
        raise Mismatch(f"the results are views of argument storages {actual.aliases}, expected {expected.aliases}")

    if name in UNINITIALISED:
        if actual.strides != expected.strides and expected.result.numel() > 1:
            raise Mismatch(f"strides {actual.strides}, expected {expected.strides}")
        return []

    excuses = Excuses(case, expected)

    def mismatch_under(allowances):
        def compare(part):
            close(part(actual), part(expected), tolerance, excuses.of(allowances, part))

        try:
            _judge_values(name, case, actual, expected, compare)
        except Mismatch as mismatch:
            return mismatch

    if mismatch_under([]) is None:
        return []
    needed = [allowance for allowance in allowances if allowance.outcome is None]
    # Neighbours take many calls, so the others are tried first.
    cheap = [allowance for allowance in needed if not allowance.neighbours]
    if cheap != needed and mismatch_under(cheap) is None:
        needed = cheap
    elif mismatch := mismatch_under(needed):
        raise mismatch
    # The last in the file go first, so that a narrow exception that a general one makes needless is reported.
    for allowance in needed[::-1]:
        others = [other for other in needed if other is not allowance]
        needed = others if mismatch_under(others) is None else needed
    return [allowance.name for allowance in needed]


def _judge_values(name, case, actual, expected, compare):
    if expected.drew:
        return judge_draws(name, case, actual.result, expected.result)
    if isinstance(expected.result, dict):
        return compare(lambda seen: seen.result["gradients"])
    try:
        compare(lambda seen: seen.result)
    except Mismatch:
        if name not in FORMS:
            raise
        kwargs = {key: value for key, value in case.kwargs.items() if key != "out"}
        try:
            return compare(lambda seen: FORMS[name](seen.result, *case.args, **kwargs))
        except (Mismatch, RuntimeError, IndexError) as mismatch:
            raise Mismatch(f"in the form that ambiguous.py gives it, {mismatch}") from None
    try:
        compare(lambda seen: seen.after)
    except Mismatch as mismatch:
        raise Mismatch(f"argument storage {mismatch}") from None
