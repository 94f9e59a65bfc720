"""Compares vLLM and SGLang on the device with transformers on the CPU, and writes docs/serving-speed.md."""

import argparse
import contextlib
import functools
import itertools
import os
import platform
import statistics
import string
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import transformers

from benches.backends import ROOT, build_cache
from benches.report import table
from benches.serving.clients import Reply, Request, Transformers, ask_server
from benches.serving.server import MODEL, SGLANG, VLLM, Engine, Server, download_model

PAGE = ROOT / "docs/serving-speed.md"
REQUESTS, LEAST_SPEED_UPS, MOST_CHANGE, FEW_PAGES = 16, (1.5, 0.8), 0.1, 100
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


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}"


def compare(vllm: Server, sglang: Server, model: Path, rounds: int) -> tuple[str, str]:
    """vLLM against transformers, and SGLang against vLLM."""
    clients: list[Client] = [Transformers(model).ask, *(functools.partial(ask_server, it.url) for it in (vllm, sglang))]
    names = ["transformers on the CPU", "vLLM on TorchTPU", "SGLang on TorchTPU"]
    heads = [["", ours, theirs, "Speed-up", "Target"] for theirs, ours in itertools.pairwise(names)]
    tables: list[list[list[str]]] = [[], []]
    cases = {
        "16 requests of different lengths": workload(model, 16, 128),
        "The same prompts, with answers of one length": workload(model, 64, 64),
        "One request": workload(model, 64, 64)[7:8],
    }
    for name, requests in cases.items():
        every = in_turns(clients, requests, rounds)
        if len({str([reply.tokens for reply in replies]) for own in every for replies in own}) > 1:
            sys.exit(f"{name}: the servers and transformers gave different tokens, so the page stays as it is")
        for rows, both, least in zip(tables, itertools.pairwise(every), LEAST_SPEED_UPS, strict=True):
            theirs, ours = (statistics.median(map(throughput, own)) for own in both)
            target = verdict(f"{least}×", ours / theirs >= least) if not rows else ""
            rows.append([name, f"{ours:.0f} tokens/s", f"{theirs:.0f} tokens/s", f"{ours / theirs:.2f}×", target])
            theirs, ours = (statistics.median(map(first_token, own)) for own in both)
            times = f"{ours:.2f} s", f"{theirs:.2f} s"
            rows.append(["… median time to the first token", *times, f"{theirs / ours:.2f}×", ""])
    return table(heads[0], tables[0]), table(heads[1], tables[1])


def vary_cache(start: Callable[..., Server], model: Path, rounds: int) -> str:
    head = ["A step of 16 requests in vLLM", f"{FEW_PAGES} pages", f"{10 * FEW_PAGES:,} pages", "Change", "Target"]
    rows = []
    for dtype in ("float32", "bfloat16"):
        flags = f"--dtype={dtype}", "--max-model-len=2048", "--enforce-eager", "--num-gpu-blocks-override"
        with start(VLLM, *flags, str(FEW_PAGES)) as small, start(VLLM, *flags, str(10 * FEW_PAGES)) as large:
            clients: list[Client] = [lambda it: ask_server(small.url, it), lambda it: ask_server(large.url, it)]
            both = in_turns(clients, workload(model, 32, 32), 2 * rounds + 1)
        few, many = (statistics.median(map(step, own)) for own in both)
        target = verdict(f"under {MOST_CHANGE:.0%}", abs(many / few - 1) < MOST_CHANGE)
        rows.append([dtype, f"{few * 1e3:.1f} ms", f"{many * 1e3:.1f} ms", f"{many / few - 1:+.1%}", target])
    return table(head, rows)


def versions(engine: Engine) -> str:
    pins = dict(
        line.split("==") for line in (ROOT / f"tests/serving/{engine.name.lower()}.txt").read_text().splitlines()[1:]
    )
    others = ", ".join(f"{name} {pins[name]}" for name in ("torch", "transformers", "xla-cpu-pjrt"))
    return f"{engine.name} {pins[engine.name.lower()]} ran with {others}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.serving", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, model = parser.parse_args().rounds, download_model()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(prefix="torchtpu-serving-") as folder:
        logs = (Path(folder, f"{number}.log") for number in itertools.count())

        def start(engine: Engine, *flags: str, cache: str = "shared") -> Server:
            variables = {
                "TORCHTPU_CACHE_DIR": f"{folder}/{cache}",
                "TORCHTPU_PLUGIN": "cpu",
                "TORCHTPU_FALLBACK": "error",
            }
            variables["PYTHONPYCACHEPREFIX"] = str(build_cache() / "bytecode")
            return Server(engine, model, *flags, log=next(logs), variables=variables)

        cache = vary_cache(start, model, rounds)
        print(cache, flush=True)
        # Otherwise SGLang's scheduler would take a core from the others while it waits for its turn.
        flags = {"vLLM": ["--dtype=float32"], "SGLang": ["--dtype=float32", "--sleep-on-idle"]}
        starts = [["With no warm-up"], ["With an empty compile cache"], ["Again"]]
        with contextlib.ExitStack() as running:
            servers = []
            for engine in (VLLM, SGLANG):
                own, seconds = flags[engine.name], []
                for more, folder_name in [([engine.no_warm_up], f"{engine.name}-cold"), ([], engine.name)]:
                    with start(engine, *own, *more, cache=folder_name) as server:
                        seconds.append(server.seconds_to_start)
                servers.append(running.enter_context(start(engine, *own, cache=engine.name)))
                cells = [f"{it:.0f} s" for it in (*seconds, servers[-1].seconds_to_start)]
                starts = [[*row, cell] for row, cell in zip(starts, cells, strict=True)]
            vllm, sglang = compare(servers[0], servers[1], model, rounds)
    start_up = table(["Start-up", VLLM.name, SGLANG.name], starts)
    print(start_up, vllm, sglang, sep="\n")
    machine = f"This run had {os.cpu_count()} {platform.machine()} cores. {versions(VLLM)} {versions(SGLANG)}"
    parts = {"vllm": vllm, "sglang": sglang, "cache": cache, "start": start_up, "machine": machine}
    text = string.Template(Path(__file__).with_name("page.md").read_text())
    PAGE.write_text(text.substitute(parts, model=f"`{MODEL}`", rounds=rounds))


main()
