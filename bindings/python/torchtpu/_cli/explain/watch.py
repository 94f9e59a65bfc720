"""Runs the script in this process, and gathers the findings."""

import dataclasses
import sys
import time

from torchtpu import _abi, _c
from torchtpu._cli import script, sites
from torchtpu._cli.explain.finding import Finding
from torchtpu._cli.explain.float64 import Float64
from torchtpu._cli.explain.recompiles import Recompiles
from torchtpu._cli.explain.tiles import Tiles
from torchtpu._cli.explain.timeline import Profile, Timeline
from torchtpu._cli.explain.waits import Fallbacks, Syncs
from torchtpu._cli.observer import VIEW, Observer, Op, Value
from torchtpu._cli.sites import Site


@dataclasses.dataclass
class Run:
    exit_status: int
    seconds: float
    ops: int
    compared_ops: int | None
    findings: list[Finding]
    imported_files: list[str]


class Watcher(Observer):
    def __init__(self) -> None:
        super().__init__()
        self.recompiles, self.syncs, self.fallbacks = Recompiles(), Syncs(self.optimizer_steps), Fallbacks()
        self.float64, self.tiles = Float64(), Tiles()

    def on_op(self, op: Op) -> None:
        # A read through a view records one.
        if op.name != VIEW:
            self.syncs.end()
            self.fallbacks.end()
        self.float64.add(op)
        self.tiles.add(op)

    def on_upload(self, value: Value) -> None:
        self.fallbacks.note_transfer(value.origin.site)

    def on_sync(self, site: Site) -> None:
        self.fallbacks.note_transfer(site)
        self.syncs.begin(site)

    def on_flush(self, ops: list[Op]) -> None:
        self.recompiles.add(ops)
        self.syncs.note_flush()

    def on_launch(self, program: str) -> None:
        self.recompiles.note_launch(program)

    def findings(self, timeline: Timeline) -> list[Finding]:
        fallbacks = list(self.fallbacks.findings(timeline))
        # A fallback reads its operands.
        explained = {(finding.file, finding.line) for finding in fallbacks}
        syncs = [finding for finding in self.syncs.findings(timeline) if (finding.file, finding.line) not in explained]
        timed = [*self.recompiles.findings(timeline), *fallbacks, *syncs]
        return [*timed, *self.float64.findings(), *self.tiles.findings()]


def run(command: list[str], checks_numerics: bool) -> Run:
    if checks_numerics:
        from torchtpu._cli.explain.numerics import Comparison

        start = time.monotonic()
        with Comparison() as comparison:
            status = script.run(command, waits_after_failure=True)
        findings, compared = comparison.findings, comparison.compared
    else:
        watcher, profile = Watcher(), Profile()
        watcher.start(is_dry_run=False)
        start = time.monotonic()
        status = script.run(command, waits_after_failure=True)
        watcher.stop()
        findings, compared = watcher.findings(profile.stop()), None
    seconds, ops = time.monotonic() - start, _c.filled(_abi.Stats, _c.lib.stats_get).ops
    return Run(status, seconds, ops, compared, findings, imported_files())


def imported_files() -> list[str]:
    # Not `getattr`, which would wake lazy modules.
    files = [vars(module).get("__file__") for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    return [file for file in files if isinstance(file, str) and file.startswith("/") and sites.is_users(file)]
