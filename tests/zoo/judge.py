"""Runs one model on the CPU and on the device, and gives the outcome."""

import math
import traceback
from pathlib import Path

import torch
from conformance.results import Result
from zoo import step
from zoo.tolerance import CPU_ERRORS, RESIDUE, TOLERANCE, distance, scale


def run(build, device, progress=lambda doing: None):
    """The Result's `samples` counts the tensors compared, and its `exceptions` are those that float64 had to judge."""
    progress(doing := "on the CPU")
    try:
        torch.manual_seed(0)
        model, inputs = build()
        step.prepare(model)
        expected = step.take(model, inputs, "cpu")
        require_a_fair_test(expected.tensors, step.take(model, inputs, "cpu", seed=1).tensors)
    except Exception as error:
        return Result("none", failures=[("none", doing, describe(error))])
    progress(doing := "on the device")
    try:
        actual = step.take(model, inputs, device)
    except Exception as error:
        return Result("raises", failures=[("raises", doing, describe(error))])
    progress("comparing")
    wrong, excused = compare(model, inputs, actual, expected)
    failures = [("wrong", name, cause) for name, cause in wrong.items()]
    return Result(
        "wrong" if wrong else "pass", len(expected.tensors), failures=failures, exceptions=list(excused.items())
    )


def describe(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if frame.name != "__torch_function__" and "/torch/" not in frame.filename][-1]
    sentence = " ".join(str(error).split()).partition(". ")[0]
    return f"{type(error).__name__}: {sentence[:300]} ({Path(frame.filename).name}:{frame.lineno})"


def gradient_scales(tensors):
    return [scale(x) for name, x in tensors.items() if name.startswith("gradient")]


def require_a_fair_test(tensors, with_another_seed):
    """Raises unless a right device would give these tensors, and a wrong one would not."""
    if any(x.isnan().any() for x in tensors.values()):
        raise ValueError("a result is NaN")
    if any(distance(with_another_seed[name], x) for name, x in tensors.items()):
        raise ValueError("the results depend on random numbers")
    scales = gradient_scales(tensors)
    live = sum(size > RESIDUE * max(scales) for size in scales)
    if 2 * live <= len(scales):
        raise ValueError(f"{len(scales) - live} of {len(scales)} gradients vanish")


def compare(model, inputs, actual, expected):
    """Gives the wrong tensors, with what is wrong, and those that float64 showed to be right, with the rule."""
    ours, theirs = actual.tensors, expected.tensors
    wrong = dict.fromkeys(sorted(ours.keys() ^ theirs.keys()), "only one device has it")
    for name in ours.keys() & theirs.keys():
        if (ours[name].dtype, ours[name].shape) != (theirs[name].dtype, theirs[name].shape):
            wrong[name] = f"{ours[name].dtype} {ours[name].shape}, not {theirs[name].dtype} {theirs[name].shape}"
    errors = {name: distance(ours[name], x) for name, x in theirs.items() if name not in wrong}
    doubtful = [name for name, error in errors.items() if error > TOLERANCE * scale(theirs[name])]
    if not doubtful:
        return wrong, {}

    causes = {name: f"off by {errors[name]:.2g} in {scale(theirs[name]):.2g}" for name in doubtful}
    try:
        our_truth, their_truth = (
            step.take(model, inputs, "cpu", dtype=torch.float64, follow=leader.branches).tensors
            for leader in (actual, expected)
        )
    except Exception as error:
        return wrong | {name: f"{cause}; in float64, {describe(error)}" for name, cause in causes.items()}, {}
    residue, excused = RESIDUE * max(gradient_scales(theirs)), {}
    for name in doubtful:
        size = scale(their_truth[name])
        error, cpu_error = distance(ours[name], our_truth[name]), distance(theirs[name], their_truth[name])
        # A gradient cancels if not even the CPU has its first digit. One that is merely small has it.
        cancels = name.startswith("gradient") and size <= 10 * cpu_error < math.inf
        if error <= TOLERANCE * size:
            excused[name] = "near"
        elif cancels and error <= residue:
            excused[name] = "cancels"
        elif error <= CPU_ERRORS * cpu_error < math.inf:
            excused[name] = "ill-conditioned"
        else:
            wrong[name] = f"{causes[name]}; {error:.2g} from float64, where the CPU is {cpu_error:.2g}"
    return wrong, excused
