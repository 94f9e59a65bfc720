"""This checkout's speed over that of another, which took turns with it in the same run."""

import statistics

from benches.backends import PEERS
from benches.results import RESTARTED, Run
from benches.targets import Row, advantage, divide, first_3, over_all, restart_gain, warm
from benches.workloads import MODELS

LEAST = 0.9


def rows(run: Run) -> list[Row]:
    def least_over_peers(backend: str) -> float | None:
        return over_all(min, [advantage(run, warm, name, PEERS, ours=backend) for name in MODELS])

    models = [advantage(run, warm, name, ["baseline"]) for name in MODELS]
    ratios = {
        "An op, fused": advantage(run, warm, "ops", ["baseline"]),
        "Warm, five models: the mean": over_all(statistics.geometric_mean, models),
        "Warm, five models: the least speed-up over the best peer": divide(
            least_over_peers("fused"), least_over_peers("baseline")
        ),
        **{f"Warm: `{name}`": ratio for name, ratio in zip(MODELS, models, strict=True)},
        "First 3 Llama steps after a restart": advantage(run, first_3, RESTARTED, ["baseline"]),
        "Their speed-up over an empty cache": divide(restart_gain(run, "fused"), restart_gain(run, "baseline")),
        "`generate`, warm": advantage(run, warm, "generate", ["baseline"]),
    }
    return [Row(measure, LEAST, True, ratio) for measure, ratio in ratios.items()]
