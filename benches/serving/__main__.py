"""Compares vLLM on the device with transformers on the CPU, and writes docs/serving-speed.md."""

import argparse
import itertools
import os
import platform
import statistics
import string
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import transformers

from benches.backends import ROOT, build_cache
from benches.serving.clients import Reply, Request, Transformers, ask_server
from benches.serving.server import MODEL, Server, download_model

PAGE = ROOT / "docs/serving-speed.md"
REQUESTS, LEAST_SPEED_UP, MOST_CHANGE, FEW_PAGES = 16, 1.5, 0.1, 100
Client = Callable[[Sequence[Request]], list[Reply]]


def workload(model: Path, shortest: int, longest: int) -> list[Request]:
    """Prompts of evenly spread lengths, with answers of evenly spread lengths in an unrelated order."""
    text = transformers.AutoTokenizer.from_pretrained(model).encode(" ".join((ROOT / "LICENSE").read_text().split()))
    counts = [shortest + (longest - shortest) * (7 * at % REQUESTS) // (REQUESTS - 1) for at in range(REQUESTS)]
    return [Request(text[90 * at :][: 16 * (at + 1)], count) for at, count in enumerate(counts)]


def in_turns(clients: Sequence[Client], requests: Sequence[Request], rounds: int) -> list[list[list[Reply]]]:
    """For each client, the replies of each timed round."""
    replies: list[list[list[Reply]]] = [[] for _ in clients]
    for _ in range(1 + rounds):
        for client, own in zip(clients, replies, strict=True):
            own.append(client(requests))
            # OpenMP's threads spin after their work.
            time.sleep(0.5)
    return [own[1:] for own in replies]


def throughput(replies: list[Reply]) -> float:
    return sum(len(reply.tokens) for reply in replies) / max(reply.times[-1] for reply in replies)


def first_token(replies: list[Reply]) -> float:
    return statistics.median(reply.times[0] for reply in replies)


def step(replies: list[Reply]) -> float:
    begin, end = max(reply.times[0] for reply in replies), min(reply.times[-1] for reply in replies)
    gaps = (pair for reply in replies for pair in itertools.pairwise(reply.times))
    return statistics.median(after - before for before, after in gaps if begin <= before and after <= end)


def table(*rows: Sequence[str]) -> str:
    ruled = [rows[0], ["---", *["---:"] * (len(rows[0]) - 1)], *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}"


def compare(server: Server, model: Path, rounds: int) -> str:
    clients: list[Client] = [lambda requests: ask_server(server.url, requests), Transformers(model).ask]
    rows = [["", "vLLM on TorchTPU", "transformers on the CPU", "Speed-up", "Target"]]
    cases = {
        "16 requests of different lengths": workload(model, 16, 128),
        "The same prompts, with answers of one length": workload(model, 64, 64),
        "One request": workload(model, 64, 64)[7:8],
    }
    for name, requests in cases.items():
        both = in_turns(clients, requests, rounds)
        if len({str([reply.tokens for reply in replies]) for own in both for replies in own}) > 1:
            sys.exit(f"{name}: the server and transformers gave different tokens, so the page stays as it is")
        ours, theirs = (statistics.median(map(throughput, own)) for own in both)
        target = verdict(f"{LEAST_SPEED_UP}×", ours / theirs >= LEAST_SPEED_UP) if len(rows) == 1 else ""
        rows.append([name, f"{ours:.0f} tokens/s", f"{theirs:.0f} tokens/s", f"{ours / theirs:.2f}×", target])
        ours, theirs = (statistics.median(map(first_token, own)) for own in both)
        rows.append(
            ["… median time to the first token", f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}×", ""]
        )
    return table(*rows)


def vary_cache(start: Callable[..., Server], model: Path, rounds: int) -> str:
    rows = [["A step of 16 requests", f"{FEW_PAGES} pages", f"{10 * FEW_PAGES:,} pages", "Change", "Target"]]
    for dtype in ("float32", "bfloat16"):
        flags = f"--dtype={dtype}", "--max-model-len=2048", "--enforce-eager", "--num-gpu-blocks-override"
        with start(*flags, str(FEW_PAGES)) as small, start(*flags, str(10 * FEW_PAGES)) as large:
            clients: list[Client] = [lambda it: ask_server(small.url, it), lambda it: ask_server(large.url, it)]
            both = in_turns(clients, workload(model, 32, 32), 2 * rounds + 1)
        few, many = (statistics.median(map(step, own)) for own in both)
        target = verdict(f"under {MOST_CHANGE:.0%}", abs(many / few - 1) < MOST_CHANGE)
        rows.append([dtype, f"{few * 1e3:.1f} ms", f"{many * 1e3:.1f} ms", f"{many / few - 1:+.1%}", target])
    return table(*rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.serving", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, model = parser.parse_args().rounds, download_model()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(prefix="torchtpu-serving-") as folder:
        logs = (Path(folder, f"{number}.log") for number in itertools.count())

        def start(*flags: str, cache: str = "shared") -> Server:
            variables = {
                "TORCHTPU_CACHE_DIR": f"{folder}/{cache}",
                "TORCHTPU_PLUGIN": "cpu",
                "TORCHTPU_FALLBACK": "error",
            }
            variables["PYTHONPYCACHEPREFIX"] = str(build_cache() / "bytecode")
            return Server(model, *flags, log=next(logs), variables=variables)

        cache = vary_cache(start, model, rounds)
        print(cache, flush=True)
        starts = [["Start-up", "Time"]]
        for name, flags in [("With `--enforce-eager`", ["--enforce-eager"]), ("With an empty compile cache", [])]:
            with start("--dtype=float32", *flags, cache=str(len(flags))) as server:
                starts.append([name, f"{server.seconds_to_start:.0f} s"])
        with start("--dtype=float32", cache="0") as server:
            starts.append(["Again", f"{server.seconds_to_start:.0f} s"])
            results = compare(server, model, rounds)
    print(table(*starts), results, sep="\n")
    packages = ", ".join(f"{name} {version(name)}" for name in ("vllm", "torch", "transformers", "xla-cpu-pjrt"))
    machine = f"This run had {os.cpu_count()} {platform.machine()} cores, and {packages}."
    parts = {"results": results, "cache": cache, "start": table(*starts), "machine": machine}
    text = string.Template(Path(__file__).with_name("page.md").read_text())
    PAGE.write_text(text.substitute(parts, model=f"`{MODEL}`", rounds=rounds))


main()
