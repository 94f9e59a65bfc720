"""Each PJRT call fails in turn. `sweep.py` checks each case for wrong values, unclear errors, hangs and leaks."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import faulty
import pytest
from programs import on_each_compiler

TOPOLOGY = faulty.ROOT / "src/pjrt/topology.rs"


@pytest.fixture
def sweep(faulty_env):
    """Gives the outcome of each fault, all of which must be clean."""

    def run(program, extent, env=None, **options):
        command = [sys.executable, Path(__file__).with_name("sweep.py"), program, extent]
        variables = os.environ | faulty_env(**options) | (env or {})
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=3600)
        assert done.returncode == 0, done.stderr
        outcomes = json.loads(done.stdout)
        problems = [f"{faults}: {outcome['problem']}" for faults, outcome in outcomes.items() if "problem" in outcome]
        assert not problems, "\n".join(problems)
        return outcomes

    return run


def test_the_first_call_of_each_function(sweep):
    outcomes = sweep("on_device", "first")
    assert all(outcome["injected"] for outcome in outcomes.values())
    assert "cannot start the plugin" in outcomes["fail=Client_Create@1"]["error"]
    assert outcomes["fail_after=LoadedExecutable_Execute@1"]["error"]
    assert outcomes["fail_late=Client_BufferFromHostBuffer@1"]["error"]
    # Neither a destructor nor the disk cache is worth a failed program.
    for function in ("Buffer_Destroy", "Executable_Serialize", "Executable_DeserializeAndLoad"):
        assert outcomes[f"fail={function}@1"]["error"] is None


def assert_all_struck(sweeps, sources, example):
    """Each PJRT function that `sources` call, such as `example`, has failed in one of the sweeps."""
    struck = [faults for outcomes in sweeps for faults, outcome in outcomes.items() if outcome["injected"]]
    print(f"{sum(map(len, sweeps))} cases, {len(struck)} of which struck")
    called = set(re.findall(r"call!\(\s*[\w.]+,\s*PJRT_(\w+)", "".join(source.read_text() for source in sources)))
    assert example in called
    assert called - set(re.findall(r"fail=(\w+)", " ".join(struck))) == set()


@pytest.mark.slow
def test_every_call_of_every_function_that_a_client_uses(sweep, tmp_path):
    # Under the CPU plugin's name the core takes the memory for the host's, and reads in another way.
    (local := tmp_path / "xla_cpu_pjrt.so").symlink_to(faulty.LIBRARY)
    as_local = {"TORCHTPU_PLUGIN": str(local), "FAULTY_PJRT_HOST_MEMORY": "1"}
    sweeps = [sweep("on_device", "whole"), sweep("on_device", "whole", as_local), sweep("large", "first", as_local)]
    assert_all_struck(sweeps, set(TOPOLOGY.parent.rglob("*.rs")) - {TOPOLOGY}, "Client_Compile")


@on_each_compiler(slow=True)
def test_every_call_of_every_function_that_a_target_uses(sweep, tpu_compiler, rehearsal_env):
    options = {"wraps": "tpu"} if tpu_compiler == "libtpu" else {"env": rehearsal_env(chips=0)}
    assert_all_struck([sweep("for_target", "whole", **options)], [TOPOLOGY], "Compile")
