"""The command line: choosing the entries that have no result yet, and running each in a process of its own."""

import argparse
import collections
import fnmatch
import hashlib
import time
import warnings
from pathlib import Path

from conformance import pool, results
from zoo import judge, report

from torchtpu import _adapter

ROOT = Path(__file__).resolve().parents[2]


def parse(arguments):
    parser = argparse.ArgumentParser(prog="tests/zoo", description="See docs/models.md.")
    add = parser.add_argument
    add("entries", nargs="*", help="globs to run again, such as bert 'timm.*' (default: all that have no result)")
    add("-j", "--jobs", type=int, default=1, help="worker processes")
    add("--timeout", type=float, default=900, help="seconds that a model may take on a device (default: %(default)s)")
    add("--device", choices=["tpu", "cpu"], default="tpu", help="cpu checks that the models build")
    add("--results", type=Path, help="the file that results are added to (default: one for this checkout)")
    add("--fresh", action="store_true", help="forget the earlier results first")
    add("--failed", action="store_true", help="run again those that did not match")
    add("--report", type=Path, metavar="PAGE", help="run nothing; write PAGE and check the goals")
    options = parser.parse_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    checkout = hashlib.sha256(bytes(ROOT)).hexdigest()[:12]
    options.results = options.results or _adapter.build_cache() / "zoo" / f"{checkout}-{options.device}.jsonl"
    return options


def load(path):
    return {job.entry: result for job, result in results.load(path).items()}


def choose(options, entries, known):
    if unknown := [glob for glob in options.entries if not fnmatch.filter(entries, glob)]:
        raise SystemExit(f"no entry matches {', '.join(unknown)}: see tests/zoo/chosen.toml")
    names = [name for name in entries if any(fnmatch.fnmatch(name, glob) for glob in options.entries or ["*"])]
    if options.failed:
        return [name for name in names if name in known and known[name].outcome != "pass"]
    return [name for name in names if options.entries or name not in known]


def main(entries, arguments=None):
    options = parse(arguments)
    if options.report:
        return report.publish(options.report, entries, load(options.results))
    names = choose(options, entries, {} if options.fresh else load(options.results))
    if options.fresh:
        options.results.unlink(missing_ok=True)

    def work(name, progress):
        warnings.simplefilter("ignore")
        result = judge.run(entries[name].build, options.device, progress)
        result.seconds = round(time.process_time(), 1)
        # The worker is spent: the device adapts to the shapes that it has seen, so one model would affect the next.
        return result, True

    for name, result in pool.run_jobs(names, lambda: work, workers=options.jobs, timeout=options.timeout):
        results.append(options.results, results.Job(name, "float32", "grad"), result)
        counts = f"{result.samples} tensors, {len(result.exceptions)} judged in float64, {result.seconds} s"
        print(f"{name}: {report.OUTCOMES[result.outcome]}" + f" ({counts})" * bool(result.samples), flush=True)
        for _, where, cause in result.failures[:3]:
            print(f"    {where}: {cause}", flush=True)

    known = load(options.results)
    outcomes = collections.Counter(known[name].outcome for name in (names if options.entries else known))
    print("; ".join(f"{title}: {outcomes[outcome]}" for outcome, title in report.OUTCOMES.items()))
    return int(any(outcome in results.FAILURES for outcome in outcomes))
