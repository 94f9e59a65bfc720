"""Comparing a compiled function on the device with the plain one on the CPU."""

import counters
import torch
from conformance.placement import Placement, tensors
from torch.testing import assert_close


def counting():
    """Leaves out the work that was pending."""
    torch.tpu.synchronize()
    return counters.counting()


def outcome(function, arguments, device):
    """The results, the gradients of their sum of squares, and the arguments afterwards."""
    arguments = Placement(device)(arguments)
    results = function(*arguments)
    wanted = [x for x in tensors(arguments) if x.requires_grad]
    total = sum(x.abs().square().sum() for x in tensors(results) if x.requires_grad)
    return results, torch.autograd.grad(total, wanted, materialize_grads=True) if wanted else (), arguments


def agrees(function, *calls, **options):
    """Compiles `function`, and compares a call with each tuple of arguments. Returns the compiled function."""
    compiled = torch.compile(function, **{"backend": "tpu", "fullgraph": True} | options)
    for arguments in calls:
        actual, expected = outcome(compiled, arguments, "tpu"), outcome(function, arguments, "cpu")
        assert_close(actual, expected, check_device=False, rtol=1e-4, atol=1e-5)
        assert [x.stride() for x in tensors(actual[0])] == [x.stride() for x in tensors(expected[0])]
    return compiled


def ops_in_a_call(function, *arguments):
    """How many ops a call records, and how often it waits for the device."""
    arguments = Placement("tpu")(arguments)
    with torch.no_grad():
        function(*arguments)
        with counting() as moved:
            function(*arguments)
    return moved["ops"], moved["host_syncs"]


def on_the_host(matrix):
    """A number that takes an op with no lowering."""
    return torch._addmm_activation(matrix, matrix, matrix).sum()
