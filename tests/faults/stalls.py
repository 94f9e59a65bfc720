"""Waits on a device that has stalled, on the fault-injecting plugin. test_waits.py gives these a process."""

import contextlib
import os
import signal
import subprocess
import time

import faulty
import pytest
import torch

import torchtpu

TIMEOUT = float(os.environ["TORCHTPU_TIMEOUT"])
STALL = "stall_late=LoadedExecutable_Execute"
LONG_COMPILE = "stall=Client_Compile"


@contextlib.contextmanager
def keyboard(handler=signal.default_int_handler):
    """Gives a function that presses Ctrl-C a moment later."""
    shells, start = [], time.monotonic()
    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    try:
        yield lambda: shells.append(subprocess.Popen(["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"]))
    finally:
        for shell in shells:
            shell.wait()
    # A wait that ran out would also end in KeyboardInterrupt.
    assert time.monotonic() - start < TIMEOUT


def interrupt(faults, wait):
    with faulty.injecting(faults), keyboard() as press, pytest.raises(KeyboardInterrupt):
        press()
        wait()


def ones(size):
    return torch.ones(size).to("tpu")


def check_ctrl_c_ends_a_read_whatever_it_waits_for():
    stalls = [STALL, LONG_COMPILE, "stall=LoadedExecutable_Execute", "stall_late=Buffer_ToHostBuffer"]
    for size, faults in enumerate(stalls, 11):
        x = ones(size) + 1
        interrupt(faults, x.cpu)
        assert x.tolist() == [2] * size


def check_ctrl_c_ends_a_synchronisation():
    for synchronize in (torch.tpu.synchronize, lambda: torch.tpu.current_stream().record_event().synchronize()):
        x = ones(3) + 1
        interrupt(STALL, synchronize)
        assert x.tolist() == [2] * 3


def check_a_copy_to_a_device_is_part_of_its_streams_work():
    x, stream = ones(3), torch.tpu.current_stream(1)
    for call, source in (("Client_BufferFromHostBuffer", x.cpu()), ("Buffer_CopyToDevice", x)):
        with faulty.injecting(f"stall_late={call}"):
            y = source.to("tpu:1", non_blocking=True)
            event = stream.record_event()
            assert not stream.query() and not event.query()
            with keyboard() as press, pytest.raises(KeyboardInterrupt):
                press()
                torch.tpu.synchronize(1)
        event.synchronize()
        assert stream.query() and y.tolist() == [1] * 3


def check_ctrl_c_ends_a_wait_of_the_python_binding():
    x = torchtpu.ones(3) + 1
    interrupt(STALL, x.tolist)
    assert x.tolist() == [2] * 3


def check_ctrl_c_ends_a_loop_that_is_far_ahead_and_loses_no_op():
    x, turns = ones(3), 0

    def loop():
        nonlocal turns
        while True:
            turns += 1
            x.add_(1)

    # The second time, the host must still be held back.
    with torch.tpu.set_eager_mode("strict"):
        for _ in range(2):
            interrupt(STALL, loop)
    assert turns < 3000
    # Each may have come between the count and the op.
    assert turns - 2 <= x[0].item() - 1 <= turns


def check_a_ctrl_c_that_was_caught_does_not_end_the_next_backward():
    x = ones(3).requires_grad_()
    doubled, gradient = x * 2, ones(3)
    interrupt("", lambda: time.sleep(TIMEOUT))
    doubled.backward(gradient)
    assert x.grad.tolist() == [2] * 3


def check_ctrl_c_ends_a_wait_inside_backward():
    def read(gradient):
        gradient.sum().item()

    def run_ahead(gradient):
        with torch.tpu.set_eager_mode("strict"):
            while True:
                gradient = gradient + 1

    for wait in (read, run_ahead):
        x = ones(3).requires_grad_()
        with faulty.injecting(STALL), keyboard() as press, pytest.raises(KeyboardInterrupt):
            doubled = x * 2
            doubled.register_hook(lambda gradient, wait=wait: (press(), wait(gradient))[1])
            doubled.sum().backward()
        (x * 3).sum().backward()
        assert x.grad.tolist() == [3] * 3


def check_a_handler_that_raises_nothing_leaves_the_wait_to_go_on():
    for read in ((ones(3) + 1).tolist, (torchtpu.ones(3) + 1).tolist):
        with faulty.injecting(STALL), keyboard(lambda *_: faulty.inject("")) as press:
            press()
            assert read() == [2] * 3
