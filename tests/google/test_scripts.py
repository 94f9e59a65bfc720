"""Scripts in the habits of Google's TorchTPU, run as they are. Each compares its results with the CPU's."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

SCRIPTS = Path(__file__).parent / "scripts"
TWO_RANKS = ["rank 0 of 2 matches the CPU", "rank 1 of 2 matches the CPU"]


@pytest.fixture
def shell(tmp_path):
    def run(command, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "SCRIPTS": str(SCRIPTS), "GLOO_SOCKET_IFNAME": "lo"} | variables
        done = subprocess.run(
            ["bash", "-euc", command], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def test_variables_and_profiling(shell, tmp_path):
    done = shell('python "$SCRIPTS/traced.py"', TORCHTPU_CACHE_DIR="", TORCHTPU_EAGER_MODE="", PYTHONWARNINGS="always")
    assert done.stdout == "True\nmatches the CPU\n"

    traces = [*tmp_path.glob("public/*.json"), *tmp_path.glob("internal/7.*.json")]
    assert len(traces) == 3
    for trace in traces:
        assert any(
            event.get("name", "").startswith("mm, relu") for event in json.loads(trace.read_text())["traceEvents"]
        )

    for setting in ("worker_rank", "TORCH_TPU_TIER2_COMPILATION_CACHE", "TORCH_TPU_TOPOLOGY", "TPU_VISIBLE_DEVICES"):
        assert done.stderr.count(f"{setting} has no effect") == 1, done.stderr
    assert done.stderr.count("has no effect") == 4, done.stderr
    [folder] = (tmp_path / "tier3").iterdir()
    assert folder.name == "torchtpu"
    assert any(path.is_file() for path in folder.rglob("*"))


@pytest.mark.slow
def test_training_with_torch_compile(shell):
    done = shell('python "$SCRIPTS/train.py"', TORCH_TPU_DEFER_AND_FUSE="1")
    assert done.stdout == f"{torch.tpu.get_device_name()}\nmatches the CPU\n"
    assert "has no effect" not in done.stderr


@pytest.mark.slow
def test_pallas_kernels(shell):
    done = shell('python "$SCRIPTS/kernel.py"', PYTHONWARNINGS="always")
    assert done.stdout.startswith("script::wide is given a mesh of 4 devices")
    assert done.stdout.endswith("matches the CPU\n")
    assert done.stderr.count("donate_argnums has no effect") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "setup",
    [
        'eval "$(python -m torch.tpu.distributed)"; export TORCH_TPU_TOPOLOGY TORCH_TPU_SLICEBUILDER_ADDRESSES',
        "eval $(python -m torch.tpu.distributed | sed 's/^/export /')",
    ],
    ids=["assigned", "exported"],
)
def test_two_ranks_from_a_launch_script(shell, setup, port):
    done = shell(
        f"""{setup}
        python -m torch.distributed.run --nnodes=$NNODES --node_rank=$NODE_RANK --nproc_per_node=$WORLD_SIZE \
            --master_addr=127.0.0.1 --master_port={port} "$SCRIPTS/ranks.py"
        """,
        TORCHTPU_CPU_DEVICES="2",
    )
    assert sorted(done.stdout.splitlines()) == TWO_RANKS
    assert "has no effect" not in done.stderr
    assert "RuntimeWarning" not in done.stderr


@pytest.mark.slow
def test_two_ranks_that_a_script_spawns(shell, port):
    done = shell(f'python "$SCRIPTS/ranks.py" {port}', TORCHTPU_CPU_DEVICES="2")
    assert sorted(done.stdout.splitlines()) == TWO_RANKS


@pytest.mark.slow
def test_the_hosts_of_a_pod_count_their_chips(shell, rehearsal_env):
    machine = {name: str(value or "") for name, value in rehearsal_env(chips=4).items()}
    pod = machine | {"TPU_WORKER_HOSTNAMES": "first,second", "TPU_WORKER_ID": "1"}
    assert {"WORLD_SIZE=8", "NODE_RANK=1"} <= set(shell("python -m torch.tpu.distributed", **pod).stdout.split())
