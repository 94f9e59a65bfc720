"""The targets, and the ratios that a run gives for them. A ratio is None if a figure that it needs is missing."""

import dataclasses
import statistics
from collections.abc import Callable, Iterable, Sequence

from benches.backends import JAX, PEERS
from benches.results import RESTARTED, Run
from benches.worker import Measurement
from benches.workloads import COMPARED, LONG_RUN, MODELS, NEW_LENGTHS, SEEN_LENGTHS, STEPS, WORKLOADS

Figure = Callable[[Measurement], float]


def warm(measured: Measurement) -> float:
    return measured.warm


def host(measured: Measurement) -> float:
    return measured.host


def first_call(measured: Measurement) -> float:
    return measured.elapsed[0]


def first_3(measured: Measurement) -> float:
    return measured.elapsed[2]


def first_steps(measured: Measurement) -> float:
    return measured.elapsed[-1]


def step_peak(measured: Measurement) -> float:
    return measured.step_peak_bytes


def peak(measured: Measurement) -> float:
    return measured.peak_bytes


def least(run: Run, figure: Figure, workload: str, backends: Iterable[str]) -> float | None:
    """Among the backends that have the figure."""
    return min((figure(measured) for name in backends if (measured := run.get(name, workload))), default=None)


def divide(above: float | None, below: float | None) -> float | None:
    return None if above is None or below is None or below <= 0 else above / below


def advantage(run: Run, figure: Figure, workload: str, others: Iterable[str], ours: str = "fused") -> float | None:
    """The best of the others' figures over ours: above 1, we are faster or smaller."""
    return divide(least(run, figure, workload, others), least(run, figure, workload, [ours]))


def over_all(combine: Callable[[list[float]], float], ratios: Sequence[float | None]) -> float | None:
    present = [ratio for ratio in ratios if ratio is not None]
    return combine(present) if len(present) == len(ratios) else None


def compiles(run: Run, workload: str, after: int = 0, through: int | None = None) -> int | None:
    """In fused mode, between the ends of two of the first steps: by default, in all of them."""
    measured = run.get("fused", workload)
    counts, through = [0, *(measured.compiles if measured else [])], through or WORKLOADS[workload].first_steps
    return (counts[through] or 0) - (counts[after] or 0) if through < len(counts) else None


def restart_gain(run: Run, backend: str) -> float | None:
    return divide(least(run, first_3, "llama", [backend]), least(run, first_3, RESTARTED, [backend]))


def over_host_and_device(measured: Measurement) -> float:
    """Over the mean of the two, which drift apart a little: taking turns gives 2 whatever they are."""
    rounds = zip(measured.rounds, measured.host_rounds, measured.device_rounds, strict=True)
    return statistics.median(2 * whole / (on_host + on_device) for whole, on_host, on_device in rounds)


@dataclasses.dataclass(frozen=True)
class Row:
    measure: str
    bound: float
    is_floor: bool
    value: float | None
    against_jax: float | None = None
    """The same ratio with hand-written JAX as the peer."""
    unit: str = "×"

    def is_met(self, value: float) -> bool:
        return value >= self.bound if self.is_floor else value <= self.bound


def _at_least(bound: float, measure: str, value: float | None, against_jax: float | None = None) -> Row:
    return Row(measure, bound, True, value, against_jax)


def _at_most(bound: float, measure: str, value: float | None, against_jax: float | None = None, unit: str = "×") -> Row:
    return Row(measure, bound, False, value, against_jax, unit)


def _speed(run: Run) -> list[Row]:
    mean = statistics.geometric_mean

    def both(combine: Callable[[list[float]], float], figure: Figure, names: Sequence[str]) -> list[float | None]:
        return [over_all(combine, [advantage(run, figure, name, peers) for name in names]) for peers in (PEERS, JAX)]

    over_strict = over_all(mean, [advantage(run, warm, name, ["strict"]) for name in MODELS])
    strict_op = advantage(run, warm, "ops", ["google-strict"], ours="strict")
    return [
        _at_least(3, "An op, strict: speed-up over Google's strict", strict_op),
        _at_least(2.5, "An op, fused: speed-up over the best peer", advantage(run, warm, "ops", PEERS)),
        _at_most(0.5, "An op called from C, fused", divide(run.c_op_seconds, 1e-6), unit=" µs"),
        _at_least(1.3, "Warm, five models: mean speed-up over the best peer", *both(mean, warm, MODELS)),
        _at_least(0.95, "Warm, five models: the least of those speed-ups", *both(min, warm, MODELS)),
        _at_least(1.5, "Warm, five models: mean speed-up of fused over strict", over_strict),
        _at_least(1.5, "First 3 steps, five models: mean speed-up over the best peer", *both(mean, first_3, MODELS)),
        _at_least(1.5, "First 3 steps, all nine workloads: the same", *both(mean, first_3, COMPARED)),
        _at_least(
            1.5, "First 30 steps, five models: mean speed-up over the best peer", *both(mean, first_steps, MODELS)
        ),
        _at_least(1.5, "First 30 steps, all nine workloads: the same", *both(mean, first_steps, COMPARED)),
    ]


def _steps(run: Run) -> list[Row]:
    captured = {name: advantage(run, warm, name, JAX, ours="captured") for name in STEPS}
    over_floor = {name: divide(1, advantage(run, host, name, ["floor"])) for name in STEPS}
    overlap = least(run, over_host_and_device, "llama-tiny", ["simulated"])
    return [
        _at_least(0.7, "Eager `mlp` step: speed over `jax.jit`'s", advantage(run, warm, "mlp", JAX)),
        *(_at_least(0.95, f"Captured `{name}` step: speed over `jax.jit`'s", it) for name, it in captured.items()),
        *(_at_most(1.3, f"Eager `{name}` step: host time over the floor's", it) for name, it in over_floor.items()),
        _at_most(1.3, "A Llama step whose device time equals its host time: time over either", overlap),
    ]


def _shapes(run: Run) -> list[Row]:
    seen, new = compiles(run, "lengths", through=SEEN_LENGTHS), compiles(run, "lengths", after=SEEN_LENGTHS)
    memory = divide(1, advantage(run, step_peak, "ragged", PEERS))
    return [
        _at_most(30, "Compiles in the first 30 `llama` steps", compiles(run, "llama"), unit=""),
        _at_most(100, f"Compiles of a Llama trained on {SEEN_LENGTHS} lengths", seen, unit=""),
        _at_most(5, f"Compiles for {NEW_LENGTHS} new lengths after those", new, unit=""),
        _at_most(50, "Compiles in the first 30 `ragged` steps", compiles(run, "ragged"), unit=""),
        _at_most(1.2, "`ragged`: peak memory over the best peer's", memory),
    ]


def _compiled(run: Run) -> list[Row]:
    over_jax = divide(1, advantage(run, warm, "llama", JAX, ours="compiled"))
    over_fused = over_all(max, [advantage(run, warm, name, ["compiled"]) for name in COMPARED])
    extra = {kind: divide(run.compiled_call_seconds.get(kind), 1e-6) for kind in ("inference", "training")}
    return [
        _at_most(1.1, "Compiled Llama step: time over hand-written JAX's", over_jax),
        _at_most(1.1, "Compiled: time over fused mode's, worst of nine workloads", over_fused),
        *(
            _at_most(100, f"A compiled call with 200 parameters, {kind}: beyond an idle backend's", it, unit=" µs")
            for kind, it in extra.items()
        ),
    ]


def _restart(run: Run) -> list[Row]:
    restarted = run.get("fused", RESTARTED)
    return [
        _at_least(3, "First 3 Llama steps after a restart: speed-up over an empty cache", restart_gain(run, "fused")),
        _at_most(0, "Compiles in those steps", restarted.compiles[-1] if restarted else None, unit=""),
    ]


def _generate(run: Run) -> list[Row]:
    on_cpu = least(run, warm, "generate", ["cpu"])
    warm_call, first = (divide(least(run, figure, "generate", ["fused"]), on_cpu) for figure in (warm, first_call))
    static = divide(*(least(run, warm, name, ["fused"]) for name in ("generate", "generate-static")))
    new_length = compiles(run, "prompts", after=WORKLOADS["prompts"].first_steps - 1)
    return [
        _at_most(1.5, "`generate`, warm: time over CPU PyTorch's", warm_call),
        _at_most(4, "`generate`, first call: time over CPU PyTorch's warm call", first),
        _at_most(0, "`generate`: compiles for a new prompt length in a known bucket", new_length, unit=""),
        _at_least(1, "`generate`, warm: speed-up of a static cache, compiled, over eager decoding", static),
    ]


def _memory(run: Run) -> list[Row]:
    trained = [name for name in MODELS if WORKLOADS[name].trains]
    worst = [
        over_all(max, [divide(1, advantage(run, step_peak, name, peers)) for name in trained]) for peers in (PEERS, JAX)
    ]
    long_run = run.get("fused", "mlp")
    growth = divide(long_run.resting_bytes[1], long_run.resting_bytes[0]) if long_run else None
    return [
        _at_most(1.1, "Peak memory of a training step over the best peer's, worst of three models", worst[0], worst[1]),
        _at_most(1.02, f"Memory after {LONG_RUN:,} MLP steps over that after {LONG_RUN // 10:,}", growth),
    ]


def _v6e(run: Run) -> list[Row]:
    def over_jax(field: str) -> float | None:
        return divide(*(getattr(run.v6e.get(backend), field, None) for backend in ("fused", "jax")))

    fields = {"flops": "FLOPs", "bytes_accessed": "bytes accessed", "memory_bytes": "memory"}
    return [
        _at_most(1.1, f"The Llama step for v6e: {name} over JAX's", over_jax(field)) for field, name in fields.items()
    ]


def _growth(run: Run) -> list[Row]:
    figures: dict[str, Figure] = {"warm time": warm, "first 30 steps": first_steps, "peak memory": peak}
    return [
        _at_most(
            10,
            f"Ten times the {what}: {name}",
            divide(least(run, figure, f"{workload}-x10", ["fused"]), least(run, figure, workload, ["fused"])),
        )
        for workload, what in (("layers", "layers"), ("ops", "ops between reads"))
        for name, figure in figures.items()
    ]


def rows(run: Run) -> list[Row]:
    parts = (_speed, _steps, _shapes, _compiled, _restart, _generate, _memory, _v6e, _growth)
    return [row for part in parts for row in part(run)]
