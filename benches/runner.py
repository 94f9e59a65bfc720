"""Takes the measurements, with one process at work at a time, and checks each against the CPU's."""

import dataclasses
import hashlib
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torchtpu
from benches import floor
from benches.backends import BACKENDS, ROOT, SIDE_BY_SIDE, build_cache, cpu_plugin
from benches.process import Fault, Process
from benches.results import RESTARTED, Run, StepCost, mismatch
from benches.worker import STEADY_STEP_MARK, Measurement
from benches.workloads import LONG_RUN, STEPS, WORKLOADS
from torchtpu._target import libtpu_path

PEER_LENIENCE = 10
"""Times the tolerance. Leaving out a peer whose training has merely drifted would flatter TorchTPU."""


def _stored_path(backend: str, workload: str) -> Path:
    """Where a peer's measurement is kept, until the code or the pins that it came from change."""
    names = ("backends", "engines", "floor", "in_jax", "in_torch", "worker", "workloads")
    sources = [*(ROOT / f"benches/{name}.py" for name in names), ROOT / "benches/floor.cpp"]
    sources += sorted(ROOT.glob("benches/peers/*.txt"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
    return build_cache() / "bench" / digest / f"{backend}-{workload}.json"


def step_cost(target: torchtpu.Target, programs: Sequence[str]) -> StepCost:
    known = {text: target.compile(text) for text in set(programs)}
    costs = [known[text] for text in programs]

    def memory(cost: torchtpu.ProgramCost) -> int:
        return cost.argument_bytes + cost.output_bytes - cost.aliased_bytes + cost.temporary_bytes

    largest = max(costs, key=memory)
    flops, accessed = sum(cost.flops for cost in costs), sum(cost.bytes_accessed for cost in costs)
    return StepCost(len(costs), flops, accessed, largest.argument_bytes, largest.temporary_bytes, memory(largest))


@dataclasses.dataclass
class Runner:
    run: Run
    scratch: Path
    reuse: bool
    quick: bool
    baseline: Path | None = None
    """The checkout that the backend "baseline" runs."""
    _started: set[tuple[Path, str]] = dataclasses.field(default_factory=set)

    @property
    def _length(self) -> list[str]:
        return ["--first-steps=6", "--rounds=1"] if self.quick else []

    def measure(self, backends: Sequence[str], workload: str) -> None:
        """The CPU must be first. The machine's speed drifts, so the backends take turns, a warm round each."""
        stored = {name: found for name in backends if (found := self._stored(name, workload))}
        fresh = [name for name in backends if name not in stored]
        for backend in fresh:
            with self._voided_by_fault(backend, workload):
                self._start_once(backend)
        workers = {name: self._start(name, workload, self._options(name, workload)) for name in fresh}
        ended = []
        while workers:
            for backend in list(workers):
                with self._voided_by_fault(backend, workload):
                    worker = workers.pop(backend)
                    if worker.take_turn():
                        workers[backend] = worker
                    else:
                        ended.append((backend, worker))
        new = {backend: self._keep(backend, workload, worker) for backend, worker in ended}
        for backend in backends:
            if measured := stored.get(backend) or new.get(backend):
                self.admit(backend, workload, measured)

    def admit(self, backend: str, workload: str, measured: Measurement) -> None:
        with self._voided_by_fault(backend, workload):
            self._check(backend, workload, measured)
            self.run.measured.setdefault(backend, {})[workload] = measured

    def measure_restart(self, backend: str) -> None:
        with self._voided_by_fault(backend, RESTARTED):
            measured, _ = self._work(backend, "llama", ["--first-steps=3", "--rounds=0"])
            self._check(backend, "llama", measured)
            self.run.measured[backend][RESTARTED] = measured

    def measure_v6e(self) -> None:
        """In a process of its own, since dumping and logging take time."""
        with self._voided_by_fault("fused", "llama, for v6e"):
            dumps = self.scratch / "dumps"
            measured, log = self._work(
                "fused", "llama", self._length, TORCHTPU_DUMP_DIR=str(dumps), TORCHTPU_LOG="trace"
            )
            self._check("fused", "llama", measured)
            names = re.findall(r"launching program (\w+)", log.split(STEADY_STEP_MARK)[1])
            if len(names) != measured.warm_counters["executions"]:
                raise Fault(f"the log has {len(names)} launches in a step, and the counters another number")
            programs = {"fused": [(dumps / f"{name}.mlir").read_text() for name in names]}
            if self.run.get("jax", "llama"):
                jax = BACKENDS["jax"]
                programs["jax"] = [Process([jax.python(), "-m", "benches.in_jax"], jax.variables).finish().stdout]
            try:
                target = torchtpu.Target("v6e:2x2")
                self.run.v6e = {backend: step_cost(target, texts) for backend, texts in programs.items()}
            except RuntimeError as error:
                raise Fault(str(error)) from error

    def measure_c(self) -> None:
        """The program checks its own result."""
        with self._voided_by_fault("fused", "ops, from C"):
            program, lib = self.scratch / "op_cost", Path(torchtpu.__file__).parent / "lib"
            (self.scratch / "torchtpu").symlink_to(ROOT / "headers")
            link = [str(lib / "libtorchtpu.so.1"), f"-Wl,-rpath,{lib}"]
            Process(["cc", "-O2", f"-I{self.scratch}", "benches/op_cost.c", *link, "-o", program], {}).finish()
            variables = {"TORCHTPU_PLUGIN": cpu_plugin(), "TORCHTPU_CACHE_DIR": str(self.scratch / "c")}
            output = Process([program, *(["1"] if self.quick else [])], variables).finish().stdout
            self.run.c_op_seconds = json.loads(output)["us_per_op"] / 1e6

    def measure_compiled_call(self) -> None:
        """The program checks its own results."""
        with self._voided_by_fault("compiled", "a call with 200 parameters"):
            variables = {"TORCHTPU_PLUGIN": "cpu", "TORCHTPU_CACHE_DIR": str(self.scratch / "call")}
            output = Process([sys.executable, "-m", "benches.call_cost"], variables).finish().stdout
            self.run.compiled_call_seconds = json.loads(output)

    @contextmanager
    def _voided_by_fault(self, backend: str, what: str) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            print(f"{BACKENDS[backend].title}, {what}: void: {fault}", file=sys.stderr, flush=True)
            self.run.faults.setdefault(backend, {})[what] = str(fault)

    def _check(self, backend: str, workload: str, measured: Measurement) -> None:
        on_cpu = measured if backend == "cpu" else self.run.get("cpu", workload)
        if on_cpu is None:
            raise Fault("there is no result from the CPU to check it against")
        is_lenient = BACKENDS[backend].peer is not None and WORKLOADS[workload].trains
        tolerance = WORKLOADS[workload].tolerance * (PEER_LENIENCE if is_lenient else 1)
        if problem := mismatch(measured.results[: BACKENDS[backend].computed_steps], on_cpu.results, tolerance):
            raise Fault(f"wrong result: {problem}")

    def _is_storable(self, backend: str) -> bool:
        return not (BACKENDS[backend].is_ours or self.quick)

    def _stored(self, backend: str, workload: str) -> Measurement | None:
        path = _stored_path(backend, workload)
        is_there = self.reuse and self._is_storable(backend) and path.exists()
        return Measurement(**json.loads(path.read_text())) if is_there else None

    def _keep(self, backend: str, workload: str, worker: Process) -> Measurement:
        measured = self._measurement(backend, workload, worker)
        if self._is_storable(backend):
            path = _stored_path(backend, workload)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(dataclasses.asdict(measured)))
        return measured

    def _options(self, backend: str, workload: str) -> list[str]:
        long_run = f"--long-run={LONG_RUN // 100 if self.quick else LONG_RUN}"
        return [*self._length, "--in-turns", *([long_run] if (backend, workload) == ("fused", "mlp") else [])]

    def _start_once(self, backend: str) -> None:
        """So that no cold figure includes reading the engine's libraries from disk, or making their bytecode."""
        engine = (self._python(backend), BACKENDS[backend].engine)
        is_wanted = backend in (*SIDE_BY_SIDE, "baseline") and engine not in self._started
        if is_wanted and not (self.quick or self.reuse and BACKENDS[backend].is_ours):
            self._started.add(engine)
            command = ["-m", "benches.worker", backend, "mlp", "--first-steps=1", "--rounds=0"]
            Process([self._python(backend), *command], {}).finish()

    def _python(self, backend: str) -> Path:
        if self.baseline and backend == "baseline":
            return self.baseline / ".venv/bin/python"
        return BACKENDS[backend].python()

    def _start(self, backend: str, workload: str, options: Sequence[str], **variables: str) -> Process:
        """A second worker for the same pair finds the first one's cache."""
        cache = self.scratch / f"{backend}-{workload}"
        if self.quick:
            # On a busy machine OpenMP's threads spend their time waiting for each other.
            variables["OMP_NUM_THREADS"] = "1"
        command = ["-m", "benches.worker", backend, workload, f"--cache={cache}", f"--json={cache}.json", *options]
        return Process([self._python(backend), *command], variables)

    def _measurement(self, backend: str, workload: str, worker: Process) -> Measurement:
        print(f"{BACKENDS[backend].title}: {workload}", *worker.stdout.splitlines(), sep="\n    ", file=sys.stderr)
        return Measurement(**json.loads((self.scratch / f"{backend}-{workload}.json").read_text()))

    def _work(self, backend: str, workload: str, options: Sequence[str], **variables: str) -> tuple[Measurement, str]:
        """Runs a worker by itself, and returns its stderr too."""
        worker = self._start(backend, workload, options, **variables).finish()
        return self._measurement(backend, workload, worker), worker.stderr


def measure(
    run: Run, backends: Sequence[str], workloads: Sequence[str], *, reuse: bool, quick: bool, baseline: Path | None
) -> None:
    if "floor" in backends and set(workloads) & set(STEPS):
        # Not in its worker, which would seem to hang while the compiler runs.
        floor.library()
    with tempfile.TemporaryDirectory(prefix="torchtpu-bench-") as scratch:
        runner = Runner(run, Path(scratch), reuse, quick, baseline)
        for workload in workloads:
            if wanted := [name for name in backends if workload in BACKENDS[name].workloads]:
                runner.measure(list(dict.fromkeys(["cpu", *wanted])), workload)
        if "fused" in backends and "ops" in workloads:
            runner.measure_c()
        if "compiled" in backends and "ops" in workloads:
            runner.measure_compiled_call()
        if run.get("baseline", "llama"):
            runner.measure_restart("baseline")
        if run.get("fused", "llama"):
            runner.measure_restart("fused")
            if libtpu_path():
                runner.measure_v6e()
            else:
                print('The figures for v6e need libtpu: .venv/bin/pip install "torchtpu[tpu]"', file=sys.stderr)
