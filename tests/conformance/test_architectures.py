"""Each architecture takes a training step with no fallback, and matches the CPU. `make conformance` runs them all."""

import copy

import pytest
import torch
from models.architectures import ARCHITECTURES, loss, task
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

import torchtpu

QUICK = {"mixtral", "t5", "whisper"}


def step(model, batch, device, compiles=False):
    """The loss, the gradients, and the parameters and buffers after an update."""
    model = copy.deepcopy(model).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    value = loss(
        torch.compile(model) if compiles else model, tree_map_only(torch.Tensor, lambda x: x.to(device), batch)
    )
    value.backward()
    optimizer.step()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters() if parameter.grad is not None}
    assert value.device.type == device
    return tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), (value, gradients, dict(model.state_dict())))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow]) for name in ARCHITECTURES]
)
def test_a_training_step_matches_the_cpu(name):
    compare_with_cpu(name, compiles=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_so_do_steps_whose_sizes_change(name):
    """The second is padded, with NaN."""
    compare_with_cpu(name, compiles=False)
    compare_with_cpu(name, compiles=False, size=3, length=14)


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_compiled_step_does_too(name):
    compare_with_cpu(name, compiles=True)


@pytest.mark.libtpu
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_compiled_step_suits_a_tpu(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHTPU_DUMP_DIR", str(tmp_path))
    compare_with_cpu(name, compiles=True)
    target = torchtpu.Target("v6e:2x2")
    costs = [target.compile(path.read_text()) for path in tmp_path.glob("*.mlir")]
    assert sum(cost.flops for cost in costs) > 0


def compare_with_cpu(name, compiles, **sizes):
    torch.compiler.reset()
    model, batch = task(name, **sizes)
    fallbacks = torch.tpu.stats()["fallbacks"]
    (value, gradients, state), expected = step(model, batch, "tpu", compiles), step(model, batch, "cpu")
    assert torch.tpu.stats()["fallbacks"] == fallbacks

    assert_close(value, expected[0])
    assert gradients.keys() == expected[1].keys()
    largest = max(gradient.abs().max().item() for gradient in expected[1].values())
    assert largest > 1e-3
    for key, gradient in expected[1].items():
        # The second term is for gradients that are zero but for rounding, such as that of a bias before a norm.
        atol = 1e-4 * gradient.abs().max().item() + 1e-6 * largest
        assert_close(gradients[key], gradient, rtol=0, atol=atol, msg=lambda text, key=key: f"{key}: {text}")
    assert_close(state, expected[2], rtol=1e-4, atol=1e-5 * max(largest, 1))
