"""Runs one workload on one backend in this process, and prints what it measured.

python -m benches.worker fused llama
"""

import argparse
import ctypes
import dataclasses
import gc
import importlib
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benches.backends import BACKENDS
from benches.process import wait_for_turn
from benches.workloads import WORKLOADS, Array, Engine

SAMPLED_VALUES = 61
STEADY_STEP_MARK = "benches.worker: a steady step"
"""Goes to stderr before and after the last step, so that a backend's log tells what such a step runs."""


@dataclasses.dataclass
class Measurement:
    version: str
    elapsed: list[float] = dataclasses.field(default_factory=list)
    """The seconds from the start to the end of each of the first steps. The third and the last wait for the device."""
    compiles: list[int | None] = dataclasses.field(default_factory=list)
    """The programs compiled by the end of each of those steps."""
    rounds: list[float] = dataclasses.field(default_factory=list)
    """The seconds a step in each warm round."""
    host_rounds: list[float] = dataclasses.field(default_factory=list)
    """The processor time that the calling thread took for a step in each."""
    device_rounds: list[float] = dataclasses.field(default_factory=list)
    """The time that a step took on the device in each, where that is simulated."""
    warm_counters: dict[str, float] = dataclasses.field(default_factory=dict)
    """What a warm step adds to each of the backend's counters."""
    results: list[list[float]] = dataclasses.field(default_factory=list)
    """A sample of each timed step's result."""
    peak_bytes: int = 0
    """Up to the last warm round, so with the compiler's."""
    step_peak_bytes: int = 0
    resting_bytes: list[int] = dataclasses.field(default_factory=list)
    """After a tenth of a long run, and after all of it."""

    @property
    def warm(self) -> float:
        return statistics.median(self.rounds)

    @property
    def host(self) -> float:
        return statistics.median(self.host_rounds)


class Memory:
    """The anonymous memory that the process has gained. On XLA's CPU plugin, the device's memory is part of it."""

    def __init__(self) -> None:
        self._baseline = 0
        self._baseline = self.resting()

    @staticmethod
    def status(field: str) -> int:
        fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
        return int(fields[field].split()[0]) * 1024

    def resting(self) -> int:
        """Gives back what is free, and starts a new peak."""
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return self.status("RssAnon") - self._baseline

    def peak(self) -> int:
        return self.status("VmHWM") - self.status("RssFile") - self.status("RssShmem") - self._baseline


def sample(result: Array) -> list[float]:
    values = result.reshape(-1)
    places = np.linspace(0, values.size - 1, min(values.size, SAMPLED_VALUES)).astype(int)
    return [float(value) for value in values[places]]


class Loop:
    """A workload under way."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._reads = engine, WORKLOADS[name].reads
        self._batches = itertools.cycle(WORKLOADS[name].batches())
        self._step = engine.build(name)
        self._results: list[Any] = []
        self.host_seconds = 0.0
        """This thread's processor time for a step of the last run. A wait takes none."""
        engine.synchronize()

    def run(self, steps: int, *, wait: bool = True) -> float:
        """Returns the seconds that the steps took."""
        start, host_start = time.perf_counter(), time.thread_time()
        for batch in itertools.islice(self._batches, steps):
            result = self._step(batch)
            self._results.append(self._engine.read(result) if self._reads else result)
        if wait:
            self._engine.synchronize()
        self.host_seconds = (time.thread_time() - host_start) / steps
        return time.perf_counter() - start

    def take_results(self) -> list[list[float]]:
        results, self._results = self._results, []
        return [sample(result if self._reads else self._engine.read(result)) for result in results]


def measure(
    engine: Engine, name: str, first_steps: int, rounds: int, long_run: int, pause: Callable[[], None]
) -> Measurement:
    """Calls `pause` before each part that needs the machine to itself."""
    workload, measured = WORKLOADS[name], Measurement(engine.version())
    if workload.trains:
        engine.import_for(name)
    memory = Memory()
    loop = Loop(engine, name)

    pause()
    elapsed = 0.0
    for step in range(1, first_steps + 1):
        elapsed += loop.run(1, wait=step in (3, first_steps))
        measured.elapsed.append(elapsed)
        measured.compiles.append(engine.counters().get("compiles"))

    if rounds:
        if workload.settling_steps:
            loop.run(workload.settling_steps)
        before = engine.counters()
        for _ in range(rounds):
            pause()
            if device := engine.simulate(loop.host_seconds):
                measured.device_rounds.append(device)
            measured.rounds.append(loop.run(workload.stretch) / workload.stretch)
            measured.host_rounds.append(loop.host_seconds)
        steps = rounds * workload.stretch
        measured.warm_counters = {key: (count - before[key]) / steps for key, count in engine.counters().items()}
    pause()
    measured.peak_bytes = memory.peak()
    measured.results = loop.take_results()

    if rounds and workload.trains:
        memory.resting()
        loop.run(workload.stretch)
        measured.step_peak_bytes = memory.peak()
        print(STEADY_STEP_MARK, file=sys.stderr, flush=True)
        loop.run(1)
        print(STEADY_STEP_MARK, file=sys.stderr, flush=True)

    for step in range(1, long_run + 1):
        is_measured = step in (long_run // 10, long_run)
        loop.run(1, wait=is_measured)
        loop.take_results()
        if is_measured:
            measured.resting_bytes.append(memory.resting())
    return measured


def summary(measured: Measurement) -> str:
    marks = sorted({min(step, len(measured.elapsed)) for step in (1, 3, len(measured.elapsed))})
    parts = [f"{step}: {measured.elapsed[step - 1]:.2f} s, {measured.compiles[step - 1]} compiles" for step in marks]
    lines = ["by step " + "; ".join(parts)]
    if not measured.rounds and measured.compiles[0] is not None:
        lines.append("compiles by each step: " + " ".join(map(str, measured.compiles)))
    if measured.rounds:
        counters = ", ".join(f"{count:g} {key}" for key, count in measured.warm_counters.items() if count)
        lines.append(f"warm step {measured.warm * 1e3:.3f} ms (best {min(measured.rounds) * 1e3:.3f}) {counters}")
        device = f", device {statistics.median(measured.device_rounds) * 1e3:.3f} ms" if measured.device_rounds else ""
        lines.append(f"host {measured.host * 1e3:.3f} ms{device}")
    step_peak = f", {measured.step_peak_bytes / 1e6:.1f} MB in a warm step" if measured.step_peak_bytes else ""
    lines.append(f"peak {measured.peak_bytes / 1e6:.1f} MB{step_peak}; last result {measured.results[-1][-1]:.7g}")
    if measured.resting_bytes:
        lines.append("at rest " + ", then ".join(f"{count / 1e6:.2f} MB" for count in measured.resting_bytes))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.worker", description=__doc__.splitlines()[0])
    parser.add_argument("backend", choices=BACKENDS)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--first-steps", type=int, help="the steps before it counts as warm")
    parser.add_argument("--rounds", type=int, help="of warm steps")
    parser.add_argument("--long-run", type=int, default=0, metavar="STEPS", help="then watch memory over so many")
    parser.add_argument("--in-turns", action="store_true", help="wait for a line of input before each timed part")
    parser.add_argument("--cache", type=Path, help="the compile cache's folder; an empty one if not given")
    parser.add_argument("--json", type=Path, help="write the measurement here")
    options = parser.parse_args()
    backend, workload = BACKENDS[options.backend], WORKLOADS[options.workload]

    python = backend.python()
    if not python.parents[1].samefile(sys.prefix):
        os.execv(python, [str(python), "-m", "benches.worker", *sys.argv[1:]])

    with tempfile.TemporaryDirectory(prefix="torchtpu-bench-") as empty:
        backend.set_environment(options.cache or Path(empty))
        module, engine = backend.engine.split(":")
        measured = measure(
            getattr(importlib.import_module(module), engine)(),
            options.workload,
            options.first_steps or workload.first_steps,
            workload.rounds if options.rounds is None else options.rounds,
            options.long_run,
            wait_for_turn if options.in_turns else lambda: None,
        )
    print(summary(measured))
    if options.json:
        options.json.write_text(json.dumps(dataclasses.asdict(measured)))


if __name__ == "__main__":
    main()
