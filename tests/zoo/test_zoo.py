"""The sweep itself: each planted fault must get its outcome, and each right answer must pass."""

import os
import re
import signal
import types

import pytest
import torch
from conformance.results import Result
from torch import nn
from zoo import cli, judge, report


class Planted(nn.Module):
    """A layer, and then one function on the CPU and another on the device."""

    def __init__(self, on_cpu, on_tpu):
        super().__init__()
        self.layer, self.on_cpu, self.on_tpu = nn.Linear(3, 4), on_cpu, on_tpu
        self.gate = nn.Parameter(torch.zeros(4))

    def forward(self, x):
        return (self.on_cpu if x.is_cpu else self.on_tpu)(self.layer(x) * self.gate, self)


def run(on_tpu, on_cpu=lambda y, model: y):
    return judge.run(lambda: (Planted(on_cpu, on_tpu), {"x": torch.randn(5, 3)}), "tpu")


def wrong_tensors(result):
    assert result.outcome == "wrong"
    return {name for _, name, _ in result.failures}


def with_gradient(y, factor):
    return y.detach() + (y - y.detach()) * factor


def test_a_right_model_matches():
    assert run(lambda y, model: y) == Result("pass", samples=4)


@pytest.mark.parametrize("error", [1e-3, torch.nan, torch.inf])
def test_a_wrong_value_is_found(error):
    assert wrong_tensors(run(lambda y, model: y + error)) == {"output"}


def test_a_wrong_gradient_is_found_behind_a_gate_that_starts_shut():
    found = wrong_tensors(run(lambda y, model: with_gradient(y, 1.001)))
    assert found == {"gradient of gate", "gradient of layer.weight", "gradient of layer.bias"}


def test_a_tiny_gradient_is_held_to_its_own_scale():
    def times(factor):
        return lambda y, model: model.layer(torch.ones_like(y[:, :3])) + 1e-9 * with_gradient(model.gate, factor)

    assert wrong_tensors(run(times(1.01), times(1))) == {"gradient of gate"}


@pytest.mark.parametrize(("left", "outcome"), [(1e-6, "pass"), (1e-3, "wrong")])
def test_a_gradient_that_cancels_may_leave_only_a_residue(left, outcome):
    def leaving(factor):
        return lambda y, model: model.layer(torch.ones_like(y[:, :3])) + with_gradient(model.gate, factor)

    assert run(leaving(left), leaving(0)).outcome == outcome


def test_a_missing_gradient_is_found():
    assert "gradient of layer.bias" in wrong_tensors(
        run(lambda y, model: with_gradient(y.detach(), 1) + 0 * model.gate)
    )


@pytest.mark.parametrize(("gap", "outcome"), [(1e-7, "pass"), (1e-2, "wrong")])
def test_only_a_near_tie_may_be_broken_either_way(gap, outcome):
    def relu_at(value):
        return lambda y, model: torch.cat([y[:1] - y[:1].detach() + value, y[1:]]).relu()

    assert run(relu_at(gap), relu_at(-gap)).outcome == outcome


def test_an_error_on_the_device_is_named():
    result = run(lambda y, model: y @ y)
    assert result.outcome == "raises" and "RuntimeError" in result.failures[0][2]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda y, model: y * 0, "vanish"),
        (lambda y, model: y * torch.rand(()), "random"),
        (lambda y, _: y / 0 * 0, "NaN"),
    ],
)
def test_a_model_that_would_prove_nothing_is_not_counted(function, cause):
    result = run(function, function)
    assert result.outcome == "none" and cause in result.failures[0][2]


def test_a_crash_costs_one_entry_and_a_stopped_run_resumes(tmp_path, monkeypatch, capsys):
    # A fork of this process cannot use PyTorch, so each entry gives its own result.
    monkeypatch.setattr(judge, "run", lambda build, device, progress: build())
    right = types.SimpleNamespace(build=lambda: Result("pass"))
    entries = {"bad": types.SimpleNamespace(build=lambda: os.kill(os.getpid(), signal.SIGKILL)), "a": right, "b": right}

    def sweep(*arguments):
        status = cli.main(entries, [*arguments, f"--results={tmp_path / 'results.jsonl'}"])
        return status, re.findall(r"^(bad|a|b): (.*)", capsys.readouterr().out, re.MULTILINE)

    assert sweep("bad", "a") == (1, [("bad", "crash"), ("a", "match")])
    assert sweep() == (1, [("b", "match")])
    assert sweep("--failed") == (1, [("bad", "crash")])
    assert sweep("--fresh", "b") == (0, [("b", "match")])
    assert sweep() == (1, [("bad", "crash"), ("a", "match")])
    with pytest.raises(SystemExit, match="no entry matches c"):
        sweep("c")


def test_the_report_names_exceptions_and_fails_on_a_missed_goal(tmp_path):
    def publish(**failures):
        groups = {f"model{n}": "timm" if n < 41 else "transformers" for n in range(161)}
        results = dict.fromkeys(groups, Result("pass"))
        results |= {name: Result(outcome, failures=[(outcome, "here", "why")]) for name, outcome in failures.items()}
        entries = {name: types.SimpleNamespace(group=group) for name, group in groups.items()}
        return report.publish(tmp_path / "page.md", entries, results)

    assert publish(model0="none", model1="raises", model2="crash", model3="hang") == 0
    page = (tmp_path / "page.md").read_text()
    assert (
        "Of the 160 that run on the CPU, **157 match it (98.1%)**" in page
        and "| model2 | crash | here: `why` |" in page
    )
    assert publish(model0="raises", model1="raises", model2="crash", model3="hang") == 1
    assert publish(model0="wrong") == 1
    assert publish(model0="none", model1="none") == 1
