"""Under torchrun, unmodified scripts for Accelerate and Trainer train one model: that of one process on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from distributed.torchrun import ENVIRONMENT, torchrun

SCRIPTS = Path(__file__).with_name("scripts.py")


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("with_accelerate", "Tensor"),
        pytest.param("with_trainer", "Tensor", marks=pytest.mark.slow),
        pytest.param("with_trainer_and_fsdp", "DTensor", marks=pytest.mark.slow),
    ],
)
def test_two_ranks_end_with_the_weights_of_one_process(script, kind, tmp_path):
    def train(name, launcher, **variables):
        (tmp_path / name).mkdir()
        command = [sys.executable, *launcher, SCRIPTS, tmp_path / name, script]
        environment = os.environ | ENVIRONMENT | variables
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return [torch.load(file) for file in sorted((tmp_path / name).glob("*.pt"))]

    [(expected, _)] = train("alone", [], TORCH_DEVICE_BACKEND_AUTOLOAD="0")
    (first, kinds), (second, _) = train("ranks", torchrun(2))
    assert kinds == {("tpu", kind)}
    torch.testing.assert_close(first, expected, rtol=0, atol=1e-5)
    torch.testing.assert_close(second, first, rtol=0, atol=0)


def test_a_rank_that_accelerate_takes_to_be_alone_is_stopped(run_python):
    """The launcher's variables come late, as in `torch.multiprocessing.spawn`: first too late, and then in time."""
    done = run_python("""
        import os, accelerate, pytest, torch
        from torch.distributed import init_process_group

        assert accelerate.PartialState().device.type == "tpu"
        os.environ.update(LOCAL_RANK="1", WORLD_SIZE="2")
        with pytest.raises(RuntimeError, match="one of 2, so each would train a model of its own"):
            accelerate.Accelerator()

        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
        init_process_group("tpu", store=torch._C._distributed_c10d.FakeStore(), rank=1, world_size=2)
        state = accelerate.PartialState()
        print(state.num_processes, state.device)
    """)
    assert done.stdout == "2 tpu:1\n"
