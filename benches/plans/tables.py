"""Each function gives the rows of a table, with its heads first."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benches.plans import published
from torchtpu._cli import text
from torchtpu._cli.plan import chips, command
from torchtpu._cli.plan.report import Plan
from torchtpu._cli.plan.work import BOUNDS

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
LLAMA = ROOT / "examples/llama.py"
SLICES = ["v5p:2x2x2", "v5p:4x4x4", "v5p:8x8x8", "v5p:16x16x32"]

Rows = Iterator[list[str]]


def plan(script: Path, arguments: list[str], topology: str, world_size: int | None = None) -> Plan:
    # The scripts import this package.
    with mock.patch.dict(os.environ, PYTHONPATH=str(ROOT)):
        return command.plan([str(script), *arguments], topology, world_size, source="recording")


def plan_run(name: str, *options: str) -> Plan:
    run = published.RUNS[name]
    return plan(HERE / "maxtext_like.py", [name, *options], run.topology, run.devices)


def plan_llama(topology: str) -> Plan:
    return plan(LLAMA, [], topology, chips.of_topology(topology)[1])


def plan_benchmark() -> Plan:
    return plan(HERE / "workload.py", ["llama"], "v6e:2x2")


def runs(*options: str) -> Rows:
    yield ["Run", "Slice", "Batch", "MaxText, measured", "Estimate", "Off by", "Compute", "Memory", "Network"]
    for name, run in published.RUNS.items():
        made = plan_run(name, *options)
        seconds = run.step_seconds, made.estimated_seconds
        yield [
            f"[{run.model.name}]({run.source})",
            f"`{run.topology}`",
            f"{run.batch} x {run.length:,}",
            *(f"{it:.2f} s" for it in seconds),
            f"{made.estimated_seconds / run.step_seconds - 1:+.1%}",
            *(f"{made.seconds_bound_by[bound]:.2f} s" for bound in BOUNDS),
        ]


def runs_with_one_attention_call() -> Rows:
    return runs("--one-attention-call")


def slices() -> Rows:
    yield [
        "Slice",
        "Chips",
        "Fits",
        "Peak memory",
        "Work",
        "Sent",
        "Estimated step",
        "Of it, the network",
        "Host memory",
    ]
    alone = [plan(LLAMA, [], "v6e:1x1")]
    for made in (*alone, *map(plan_llama, ["v6e:16x16", *SLICES])):
        yield [
            f"`{made.topology}`",
            f"{made.world_size:,}",
            "yes" if made.fits else "no",
            text.size(made.peak_hbm_bytes),
            text.flops(made.flops),
            text.size(made.collective_bytes),
            text.duration(made.estimated_seconds),
            text.duration(made.seconds_bound_by["network"]),
            text.size(made.recording_host_bytes),
        ]


def libtpu() -> Rows:
    yield ["Program, for v6e", "Figure", "libtpu 0.0.55", "From the recording"]
    small, theirs = plan_benchmark(), published.LIBTPU_BENCHMARK
    for name, scale, unit, their, our in [
        ("FLOPs", 1e9, "GFLOP", theirs.flops, small.flops),
        ("bytes accessed", 1e9, "GB", theirs.bytes_accessed, small.bytes_accessed),
        ("peak memory", 1e6, "MB", theirs.argument_bytes + theirs.temporary_bytes, small.peak_hbm_bytes),
    ]:
        yield ["The benchmark's Llama step", name, *(f"{it / scale:.3g} {unit}" for it in (their, our))]
    peaks = published.LIBTPU_LLAMA_PEAK_BYTES, plan_llama("v6e:16x16").peak_hbm_bytes
    yield ["`examples/llama.py` on 256 chips", "peak memory", *map(text.size, peaks)]
