"""The programs that some code needs: their StableHLO, and what libtpu says of them."""

import functools
import math
import os
import re
import tempfile
from pathlib import Path
from unittest import mock

import torch

import torchtpu


@functools.cache
def _target():
    return torchtpu.Target("v6e:2x2")


def programs_of(function):
    """Runs `function`, and returns the StableHLO of each program that this process had not met before."""
    torch.tpu.synchronize()
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TORCHTPU_DUMP_DIR=folder):
        held = function()
        torch.tpu.synchronize()
        del held
        return [dump.read_text() for dump in sorted(Path(folder).glob("*.mlir"))]


def costs_on_v6e(function):
    """For tests that are marked `libtpu`."""
    return [_target().compile(program) for program in programs_of(function)]


def tensor_sizes(text):
    """The number of elements of each tensor type in some StableHLO."""
    return [math.prod(map(int, shape.split("x")[:-1])) for shape in re.findall(r"tensor<((?:\d+x)*)", text)]
