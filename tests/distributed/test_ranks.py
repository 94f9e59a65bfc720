"""The process group under torchrun, where it stages through Gloo, and on threads, where it runs StableHLO collectives.
In a rehearsal of a TPU slice it runs them under torchrun too.

The other files of this folder hold the scenarios. Each launch runs once, and each of its scenarios is a test.
"""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import faulty
import pytest
import torch
import torch.distributed as dist
from distributed.torchrun import ENVIRONMENT, torchrun

CALLS = [f"calls.{name}" for name in "transport reductions movements objects handles subgroups transfers".split()]


def training(names):
    return [f"training.{name}" for name in names.split()]


class Launch(NamedTuple):
    ranks: int
    scenarios: list[str]
    on_threads: bool = False
    is_slow: bool = True
    after: str | None = None
    is_rehearsed: bool = False


LAUNCHES = {
    "two": Launch(
        2,
        [
            *CALLS,
            *training("ddp replicas fused_update attention"),
            "failures.mismatch",
            "failures.stall",
            "failures.death",
        ],
        is_slow=False,
    ),
    "threads": Launch(4, [*CALLS, *training("ddp"), "failures.mismatch", "failures.stall"], True, is_slow=False),
    "more-on-threads": Launch(
        4,
        [
            *training("fsdp tensor_parallel mesh pipeline captured_collectives tensor_parallel_compiled fsdp_compiled"),
            # Last, since DDP tells Dynamo of itself in a global, which threads leave set.
            *training("ddp_options synchronized_batch_norm replicas replicas_with_other_optimizers"),
            *["calls.sparse_sums", "training.ddp_with_sparse_gradients"],
        ],
        on_threads=True,
    ),
    "four": Launch(
        4,
        [
            # First, since it needs a process that has made no tensor yet.
            "training.fsdp_with_no_device_set",
            *CALLS,
            "calls.irregular_subgroups",
            "calls.other_groups",
            *training("ddp replicas fsdp tensor_parallel mesh pipeline sharded_initialization save"),
            *training("ddp_compiled fsdp_compiled captured_collectives attention_options"),
            *["failures.mismatch", "failures.stall", "failures.death"],
        ],
    ),
    "more-on-two": Launch(
        2,
        [
            *training("ddp_options synchronized_batch_norm replicas_with_other_optimizers"),
            *["calls.sparse_sums", "training.ddp_with_sparse_gradients"],
            *training("fsdp tensor_parallel pipeline resume"),
            *training("ddp_compiled fsdp_compiled tensor_parallel_compiled"),
            *training("attention_dropout attention_compiled context_parallel"),
            *["libraries.trainer_ddp", "libraries.trainer_fsdp"],
        ],
        after="four",
    ),
}


def rehearsed(name, without=None):
    launch = LAUNCHES[name]
    scenarios = [scenario for scenario in launch.scenarios if scenario != without]
    return Launch(launch.ranks, scenarios, launch.on_threads, True, launch.after and f"rehearsed-{launch.after}", True)


LAUNCHES |= {
    "rehearsed-briefly": Launch(
        2, [*CALLS, "calls.names_of_a_chip", *training("ddp fsdp")], is_slow=False, is_rehearsed=True
    ),
    # On the device a timeout breaks every group, so a launch can end in only one of the two.
    "rehearsed-two": rehearsed("two", without="failures.stall"),
    "rehearsed-four": rehearsed("four", without="failures.death"),
    "rehearsed-more-on-two": rehearsed("more-on-two"),
    "rehearsed-threads": rehearsed("threads"),
}


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    root = tmp_path_factory.mktemp("ranks")

    @functools.cache
    def run(name):
        launch = LAUNCHES[name]
        if launch.after:
            run(launch.after)
        # A launch finds what the one before it saved beside its own folder.
        folder = root / ("rehearsed" if launch.is_rehearsed else "plain") / name.removeprefix("rehearsed-")
        folder.mkdir(parents=True)
        (log := folder / "misuse.log").touch()
        variables = os.environ | ENVIRONMENT | (faulty.rehearsal(folder, chips=4) if launch.is_rehearsed else {})
        script = [Path(__file__).with_name("launch.py"), folder, str(launch.ranks * launch.on_threads)]
        command = [sys.executable, *([] if launch.on_threads else torchrun(launch.ranks)), *script, *launch.scenarios]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=1800)
        assert log.read_text() == ""
        outcomes = [folder / f"rank-{rank}.json" for rank in range(launch.ranks)]
        return [json.loads(path.read_text()) if path.exists() else {} for path in outcomes], done

    return run


@pytest.mark.parametrize(
    "name, scenario",
    [
        pytest.param(name, scenario, marks=[pytest.mark.slow] * launch.is_slow)
        for name, launch in LAUNCHES.items()
        for scenario in launch.scenarios
    ],
)
def test_scenario(launched, name, scenario):
    outcomes, done = launched(name)
    if scenario == "failures.death":
        del outcomes[1]
    elif scenario == LAUNCHES[name].scenarios[-1]:
        assert done.returncode == 0, done.stdout + done.stderr
    for outcome in outcomes:
        assert outcome.get(scenario) == "passed", outcome.get(scenario) or done.stdout + done.stderr


def test_a_group_on_a_fake_store_has_imagined_ranks():
    dist.init_process_group("tpu", store=torch._C._distributed_c10d.FakeStore(), rank=0, world_size=8)
    try:
        dist.all_reduce(x := torch.ones(2))
        dist.all_gather_object(objects := [None] * 2, "alike", dist.new_group([0, 4]))
        assert x.tolist() == [8, 8] and objects == ["alike"] * 2
        dist.all_gather_single(gathered := torch.empty(8, device="tpu"), torch.ones(1, device="tpu"))
        with pytest.raises(RuntimeError, match="cannot reach the devices"):
            gathered.cpu()
    finally:
        dist.destroy_process_group()


@pytest.mark.slow
def test_torchtitan_trains_llama(make, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    done = make("torchtitan")
    log = re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)
    losses = dict(re.findall(r"step: +(\d+) +loss: +([\d.]+)", log))
    assert "Applied FSDP" in log
    assert float(losses["10"]) < float(losses["1"]) - 2
