"""The backends that exist only for the benchmark, each on a few steps against the CPU."""

import pytest
from benches import floor, runner
from benches.results import Run


def measured(tmp_path, backend, workload):
    run = Run("a machine")
    runner.Runner(run, tmp_path, reuse=False, quick=True).measure(["cpu", backend], workload)
    assert run.faults == {}
    return run.get(backend, workload)


@pytest.mark.slow
def test_the_floor_computes_its_first_steps_and_then_only_allocates(tmp_path):
    floor.library()
    assert len(measured(tmp_path, "floor", "mlp").host_rounds) == 1


@pytest.mark.slow
def test_a_captured_step_is_one_launch(tmp_path):
    assert measured(tmp_path, "captured", "mlp").warm_counters["executions"] == 1


@pytest.mark.slow
def test_the_simulated_device_is_given_a_time_for_each_round(tmp_path):
    found = measured(tmp_path, "simulated", "llama-tiny")
    assert len(found.device_rounds) == len(found.rounds) == 1
