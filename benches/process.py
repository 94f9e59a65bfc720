"""A child process that works in turns, so that several can share one stretch of the machine's time."""

import os
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benches.backends import ROOT, build_cache

TURN_MARK = "benches: waiting for a turn\n"
LONGEST_TURN = 300.0
LONGEST_IDLE = 30.0
"""A process that takes no CPU time for so long has hung."""
REST = 0.02
"""A process that takes little CPU time for so long is at rest."""
# A shell's tuning would apply to some backends and not to others.
DROPPED_VARIABLES = re.compile(
    r"(OMP|MKL)_NUM_THREADS|(XLA|JAX|PJRT|TORCH_TPU)_.*|TORCHTPU_(?!BUILD_CACHE).*|FAULTY_PJRT.*"
)


class Fault(Exception):
    """Why a figure is void."""


def _wait_for_rest() -> None:
    while True:
        used = time.process_time()
        time.sleep(REST)
        if time.process_time() - used < REST / 10:
            return


def wait_for_turn() -> None:
    """In the child. Its turn lasts until its threads rest: OpenMP's spin after their work, and would slow the next."""
    _wait_for_rest()
    print(TURN_MARK, end="", flush=True)
    if not sys.stdin.readline():
        sys.exit("the benchmark has ended")


class Process:
    """Its first turn begins at once."""

    def __init__(self, command: Sequence[str | Path], variables: Mapping[str, str]) -> None:
        kept = {name: value for name, value in os.environ.items() if not DROPPED_VARIABLES.fullmatch(name)}
        # The packages are installed with no bytecode, and making it takes each process longer than its workload.
        kept.pop("PYTHONDONTWRITEBYTECODE", None)
        kept.setdefault("PYTHONPYCACHEPREFIX", str(build_cache() / "bench/bytecode"))
        self.stdout, self.stderr = "", ""
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._child = subprocess.Popen(
            command,
            0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=ROOT,
            env=kept | {**variables},
        )
        self._is_waiting = False

    def take_turn(self) -> bool:
        """Returns when the turn is over, and tells whether there is another."""
        assert self._child.stdin is not None
        try:
            if self._is_waiting and self._child.poll() is None:
                self._child.stdin.write(b"\n")
            self._is_waiting = self._read_turn()
        except BaseException:
            self._child.kill()
            self._close()
            raise
        if not self._is_waiting:
            self._close()
            self._check_status()
        return self._is_waiting

    def finish(self) -> "Process":
        while self.take_turn():
            pass
        return self

    def _read_turn(self) -> bool:
        assert self._child.stdout is not None
        deadline, used = time.monotonic() + LONGEST_TURN, self._cpu_seconds()
        while TURN_MARK not in self.stdout:
            if select.select([self._child.stdout], [], [], LONGEST_IDLE)[0]:
                if not (written := self._child.stdout.read(1 << 16)):
                    return False
                self.stdout += written.decode(errors="replace")
            elif (now := self._cpu_seconds()) - used < LONGEST_IDLE / 100:
                raise Fault(f"hung: it did nothing for {LONGEST_IDLE:g} s")
            else:
                used = now
            if time.monotonic() > deadline:
                raise Fault(f"did not end in {LONGEST_TURN:g} s")
        self.stdout = self.stdout.replace(TURN_MARK, "", 1)
        return True

    def _cpu_seconds(self) -> float:
        if self._child.returncode is not None:
            return 0
        user, system = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _close(self) -> None:
        self._child.communicate()
        with self._log:
            self._log.seek(0)
            self.stderr = self._log.read()

    def _check_status(self) -> None:
        if self._child.returncode != 0:
            print(self.stderr[-4000:], file=sys.stderr)
            lines = self.stderr.strip().splitlines()
            errors = [line for line in lines if re.match(r"[\w.]+(Error|Exception):", line)] or lines or [""]
            raise Fault(f"failed with status {self._child.returncode}: {errors[-1][:200]}")
