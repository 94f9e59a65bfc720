"""Has a child run the script, and reports."""

import dataclasses
import functools
import linecache
import os
from collections.abc import Iterator

from torchtpu._cli import child, script, sites, text
from torchtpu._cli.explain import source, watch
from torchtpu._cli.explain.finding import Finding

SHOWN = 10


@dataclasses.dataclass
class Explanation(text.Report):
    exit_status: int
    seconds: float
    ops: int
    compared_ops: int | None
    findings: list[Finding]

    def status(self) -> int:
        return self.exit_status

    def lines(self) -> Iterator[str]:
        ending = f"failed with status {self.exit_status} after" if self.exit_status else "ran for"
        found = f"{text.counted(len(self.findings), 'problem') if self.findings else 'no problems'} found"
        if self.compared_ops == 0 and not self.findings:
            found = "nothing was compared"
        yield f"The script {ending} {text.duration(self.seconds)}, with {text.counted(self.ops, 'op')}: {found}."
        if not self.ops:
            yield 'It ran nothing on the device "tpu" in its own process.'
        elif self.compared_ops is not None:
            yield from text.paragraph(
                f"It compared {text.counted(self.compared_ops, 'op')} with the CPU. --numerics sees only the PyTorch "
                "ops of the main thread and its backward passes: not other threads', or those on torchtpu's arrays."
            )
        for rank, finding in enumerate(self.findings[:SHOWN], 1):
            cost = "" if finding.seconds is None else f", {text.duration(finding.seconds)} here"
            yield f"\n{rank}. {sites.place(finding.file, finding.line)}: {finding.kind.replace('_', ' ')}{cost}"
            if code := linecache.getline(finding.file, finding.line).strip():
                yield f"   | {code[:110]}"
            yield from text.paragraph(finding.problem, "   ")
            yield from text.paragraph(finding.fix, "   Fix: ")
        if len(self.findings) > SHOWN:
            yield f"\n--json lists the other {len(self.findings) - SHOWN}."


def explain(command: list[str], checks_numerics: bool) -> Explanation:
    script.check(command[0])
    run = child.call(functools.partial(watch.run, command, checks_numerics))
    files = dict.fromkeys([os.path.abspath(command[0]), *run.imported_files])
    findings = [*run.findings, *(finding for file in files for finding in source.leftovers(file))]
    findings.sort(key=lambda finding: -(finding.seconds or 0))
    return Explanation(run.exit_status, run.seconds, run.ops, run.compared_ops, findings)
