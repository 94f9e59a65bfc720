"""What a run of the benchmark has measured, and the check that lets a figure in."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from benches.worker import Measurement

RESTARTED = "llama, restarted"
"""In place of a workload's name: the first steps of Llama in a second process, with the first one's cache."""


@dataclasses.dataclass(frozen=True)
class StepCost:
    """What the TPU compiler says of the programs of one step. The sizes are those of the one that needs most memory."""

    programs: int
    flops: float
    bytes_accessed: float
    argument_bytes: int
    temporary_bytes: int
    memory_bytes: int


@dataclasses.dataclass
class Run:
    machine: str
    caveats: list[str] = dataclasses.field(default_factory=list)
    """The ways in which it is less than a whole run."""
    measured: dict[str, dict[str, Measurement]] = dataclasses.field(default_factory=dict)
    """By backend and workload. Only those whose results were right."""
    faults: dict[str, dict[str, str]] = dataclasses.field(default_factory=dict)
    """Why each of the others has no figure."""
    c_op_seconds: float | None = None
    compiled_call_seconds: dict[str, float] = dataclasses.field(default_factory=dict)
    """What a compiled call costs beyond one whose backend does nothing, by kind of call."""
    v6e: dict[str, StepCost] = dataclasses.field(default_factory=dict)

    def get(self, backend: str, workload: str) -> Measurement | None:
        return self.measured.get(backend, {}).get(workload)

    def without(self, backend: str) -> "Run":
        measured = {name: it for name, it in self.measured.items() if name != backend}
        faults = {name: it for name, it in self.faults.items() if name != backend}
        return dataclasses.replace(self, measured=measured, faults=faults)


def mismatch(results: Sequence[Sequence[float]], expected: Sequence[Sequence[float]], tolerance: float) -> str | None:
    """Says how the steps' results differ from the CPU's, which may go on for more steps. None if they are right."""
    if not 0 < len(results) <= len(expected):
        return f"{len(results)} results, against the CPU's {len(expected)}"
    scale = max(np.abs(values).max() for values in expected)
    for step, (values, right) in enumerate(zip(results, expected, strict=False), 1):
        if len(values) != len(right):
            return f"step {step} gave {len(values)} values, and the CPU {len(right)}"
        distance = np.abs(np.subtract(values, right)).max()
        # Written so that a NaN fails.
        if not distance <= tolerance * scale:
            return f"step {step} is off by {distance / scale:.2g} of the CPU's largest result; {tolerance:g} is allowed"
    return None
