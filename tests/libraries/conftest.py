import os
import sys
from unittest import mock

import pytest

# TRL reports each trainer that is made.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def in_isolation():
    """Forgets the device and the precision that Accelerate chose for the whole process, and Lightning's seed."""
    with mock.patch.dict(os.environ):
        yield
    if state := sys.modules.get("accelerate.state"):
        state.AcceleratorState._reset_state(reset_partial_state=True)
        state.GradientState._reset_state()
