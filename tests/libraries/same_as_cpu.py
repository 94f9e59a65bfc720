"""Does the same work on the CPU and on the device, and compares what it gives."""

import functools
import inspect

import torch
from counters import counting
from torch.utils._pytree import keystr, tree_flatten_with_path


def assert_same_as_cpu(work, *, rtol=2e-3, atol=2e-4):
    """`work(device)` returns tensors, arrays, numbers and strings, in any nest of lists, tuples and dicts.

    Every tensor has to be on that device. Integers and strings have to be equal. The generators are seeded before each
    run, but only what is drawn on the CPU is the same in both.
    """
    expected = _leaves(work, "cpu")
    with counting() as moved:
        actual = _leaves(work, "tpu")
    assert moved["executions"] > 0, "nothing ran on the device"
    assert expected, "the work gave nothing to compare"
    assert list(actual) == list(expected)
    for path, right in expected.items():
        if right is None or isinstance(right, str):
            assert actual[path] == right, path
        else:
            close = {"rtol": rtol, "atol": atol} if _is_inexact(right) else {"rtol": 0, "atol": 0}
            torch.testing.assert_close(actual[path], right, **close, msg=lambda text, path=path: f"{path}: {text}")


def same_as_cpu(work=None, **tolerances):
    """Makes a test of `work(device, ...)`, whose other parameters pytest fills."""
    if work is None:
        return functools.partial(same_as_cpu, **tolerances)

    @functools.wraps(work)
    def test(**fixtures):
        assert_same_as_cpu(lambda device: work(device, **fixtures), **tolerances)

    signature = inspect.signature(work)
    test.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return test


def _is_inexact(value):
    value = torch.as_tensor(value)
    return value.is_floating_point() or value.is_complex()


def _leaves(work, device):
    torch.manual_seed(0)
    leaves = {}
    for keys, leaf in tree_flatten_with_path(work(device))[0]:
        path = f"result{keystr(keys)}"
        if isinstance(leaf, torch.Tensor):
            assert leaf.device.type == device, f"{path} is on {leaf.device}, not on {device}"
            leaf = leaf.detach().cpu()
        leaves[path] = leaf
    return leaves
