"""Turns a wait that Ctrl-C has ended into KeyboardInterrupt.

The adapter knows no Python, so it calls the op below. An exception from that passes through PyTorch as it is. If there
is none, the adapter waits on.
"""

import ctypes

import torch

_library: torch.library.Library | None = None


def install() -> None:
    global _library
    _library = torch.library.Library("torchtpu", "FRAGMENT")
    _library.define("_handle_signals() -> ()")
    _library.impl("_handle_signals", _handle_signals, "CPU")


def _handle_signals() -> None:
    ctypes.pythonapi.PyErr_CheckSignals()
