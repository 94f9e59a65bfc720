"""The benchmark's arithmetic and its check of results, on made-up measurements."""

import math
import re
from xml.etree import ElementTree

import pytest
from benches import baseline, chart, report, runner, targets
from benches.backends import BACKENDS, JAX, SIDE_BY_SIDE
from benches.results import RESTARTED, Run, StepCost, mismatch
from benches.worker import Measurement
from benches.workloads import MODELS, WORKLOADS

import torchtpu

SECONDS = {
    "cpu": 4,
    "fused": 1,
    "strict": 2,
    "compiled": 0.8,
    "google-strict": 8,
    "google-fused": 3,
    "xla": 5,
    "jax": 0.5,
    "jax-default": 0.6,
    "baseline": 0.8,
    "captured": 0.4,
    "simulated": 3,
    "floor": 0.8,
}


def taking(seconds, compiles=(7,) * 30, results=((1.0,),)):
    return Measurement(
        "version",
        elapsed=[step * seconds for step in range(1, 31)],
        compiles=list(compiles),
        rounds=[seconds / 2, seconds, 100 * seconds],
        host_rounds=[seconds / 4, seconds / 2, seconds],
        device_rounds=[seconds / 2, seconds * 3 / 4, seconds],
        results=results,
        peak_bytes=int(seconds * 1e6),
        step_peak_bytes=int(seconds * 1e6),
        resting_bytes=[100, 150],
    )


@pytest.fixture
def run():
    measured = {name: {workload: taking(SECONDS[name]) for workload in BACKENDS[name].workloads} for name in SECONDS}
    measured["fused"] |= {RESTARTED: taking(0.25, compiles=[0] * 3), "ops-x10": taking(12), "layers-x10": taking(9)}
    measured["fused"]["lengths"] = taking(1, compiles=range(1, 121))
    measured["fused"]["prompts"] = taking(1, compiles=[40] + [50] * (WORKLOADS["prompts"].first_steps - 2) + [52])
    measured["baseline"][RESTARTED] = taking(0.4)
    v6e = {"fused": StepCost(1, 12, 30, 1, 1, 21), "jax": StepCost(1, 10, 40, 1, 1, 20)}
    return Run("a machine", measured=measured, c_op_seconds=0.6e-6, v6e=v6e)


def row(run, words):
    (found,) = (row for row in targets.rows(run) if words in row.measure)
    return found


@pytest.mark.parametrize(
    ("words", "value", "is_met"),
    [
        ("An op, strict", 4, True),
        ("An op, fused", 3, True),
        ("from C", 0.6, False),
        ("fused over strict", 2, True),
        ("First 30 steps, five", 3, True),
        ("Compiled Llama", 1.6, False),
        ("worst of nine", 0.8, True),
        ("after a restart", 4, True),
        ("Compiles in those", 0, True),
        ("Eager `mlp` step: speed", 0.5, False),
        ("Captured `llama`", 1.25, True),
        ("`llama` step: host time", 1.25, True),
        ("equals its host time", 1.6, False),
        ("first 30 `llama`", 7, True),
        ("on 100 lengths", 100, True),
        ("20 new lengths", 20, False),
        ("`ragged`: peak", 1 / 3, True),
        ("new prompt length", 2, False),
        ("`generate`, warm: time", 0.25, True),
        ("Peak memory of", 1 / 3, True),
        ("10,000 MLP steps", 1.5, False),
        ("FLOPs", 1.2, False),
        ("v6e: memory", 1.05, True),
        ("layers: warm", 9, True),
        ("reads: warm", 12, False),
    ],
)
def test_ratios_and_verdicts(run, words, value, is_met):
    found = row(run, words)
    assert (found.value, found.is_met(found.value)) == (pytest.approx(value), is_met)


def test_the_best_peer_is_chosen_for_each_workload_and_jax_stands_apart(run):
    run.measured["xla"]["conv"] = taking(0.9)
    del run.measured["google-fused"]["mlp"]
    mean = row(run, "Warm, five models: mean speed-up over")
    assert (mean.value, mean.against_jax) == pytest.approx(((0.9 * 5 * 3**3) ** (1 / 5), 0.5))
    assert row(run, "the least").value == pytest.approx(0.9)


def test_the_faster_jax_that_is_right_is_compared(run):
    run.measured["jax-default"]["mlp"] = taking(0.25)
    assert row(run, "Eager `mlp` step: speed").value == 0.25
    del run.measured["jax-default"]["mlp"]
    assert row(run, "Eager `mlp` step: speed").value == 0.5


def test_compiles_are_not_told_for_steps_that_did_not_run(run):
    run.measured["fused"]["lengths"] = taking(1, compiles=range(110))
    assert (row(run, "on 100 lengths").value, row(run, "20 new lengths").value) == (99, None)


def test_a_baseline_is_compared_and_stays_off_the_page(run):
    ratios = {row.measure: row.value for row in baseline.rows(run)}
    restart = [
        ratios.pop(name) for name in ("First 3 Llama steps after a restart", "Their speed-up over an empty cache")
    ]
    assert (restart, list(ratios.values())) == (pytest.approx([1.6, 2]), pytest.approx([0.8] * 9))
    run.faults["baseline"] = {"conv": "wrong result"}
    assert "TorchTPU baseline" not in report.page(run.without("baseline"))


def test_the_floor_is_checked_in_the_steps_that_it_computes(tmp_path):
    results = {"mlp": [[1.0]] * 3 + [[math.nan]], "llama": [[1.0]] * 2 + [[2.0]] * 2}
    run = Run("a machine", measured={"cpu": {name: taking(1, results=[[1.0]] * 4) for name in results}})
    for name, found in results.items():
        runner.Runner(run, tmp_path, reuse=False, quick=True).admit("floor", name, taking(1, results=found))
    assert (list(run.measured["floor"]), list(run.faults["floor"])) == (["mlp"], ["llama"])


def test_a_void_figure_of_ours_leaves_no_mean(run):
    del run.measured["fused"][MODELS[0]]
    run.faults["fused"] = {MODELS[0]: "wrong result"}
    assert row(run, "fused over strict").value is None
    assert all(words in report.terminal(run) for words in ("not measured", " void |", "wrong result"))


@pytest.mark.parametrize("results", [[[1, 10.2]], [[1, 10], [math.nan, 5]], [[1, math.inf]], [[1]], [], [[1, 10]] * 3])
def test_wrong_results_are_found(results):
    assert mismatch(results, [[1, 10], [1, 10]], 0.01)


def test_right_results_pass():
    assert mismatch([[1.09, 10]], [[1, 10], [2, 5]], 0.01) is None
    assert mismatch([[464, 318]], [[464, 318]], 0) is None


def test_a_wrong_result_voids_the_figure_and_a_peer_may_drift_further(tmp_path):
    losses = {"cpu": 2.0, "fused": 2.001, "strict": 2.01, "google-fused": 2.01, "xla": 2.1}
    run = Run("a machine")
    for backend, loss in losses.items():
        runner.Runner(run, tmp_path, reuse=False, quick=True).admit(backend, "mlp", taking(1, results=[[loss]]))
    assert list(run.measured) == ["cpu", "fused", "google-fused"]
    assert "wrong result: step 1" in run.faults["xla"]["mlp"]


def test_a_steps_work_is_summed_and_its_memory_is_the_largest():
    class Target:
        def compile(self, text):
            return torchtpu.ProgramCost(*{"a": (10, 8, 6, 1, 0, 100, 7), "b": (11, 1, 1, 0, 0, 5, 2)}[text])

    assert runner.step_cost(Target(), ["a", "b", "b"]) == StepCost(3, 110, 11, 10, 1, 13)


def test_the_page_has_the_targets_the_method_and_the_figures(run):
    page = report.page(run)
    assert page.index("0.600 µs MISSED") < page.index("## Method") < page.index("### Versions")


def test_the_page_has_no_figure_but_the_runs():
    page = report.page(Run("a machine"))
    assert page.count("not measured") == len(targets.rows(Run("a machine")))
    targets_removed = re.sub(r"[≥≤] [\d.]+(×| µs)", "", page)
    assert re.findall(r"[\d.]+(?:×(?!\d)| (?:µs|ms|s|MB)\b)", targets_removed) == []


def test_the_chart_has_a_bar_for_each_figure(run):
    bars = ElementTree.fromstring(chart.svg(run)).findall("{*}rect[@x]")
    assert len(bars) == len(chart.PANELS) * (len(SIDE_BY_SIDE) * (len(MODELS) + 1) - len(JAX))
