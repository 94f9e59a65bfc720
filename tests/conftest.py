"""The environment that every test runs in, and the fixtures that more than one folder uses."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import faulty
import pytest

if importlib.util.find_spec("torchtpu") is None:
    raise pytest.UsageError("this Python does not see torchtpu: run `make build`, then `.venv/bin/pytest`")

from torchtpu import _adapter

# Set before torch is imported, and inherited by subprocesses.
os.environ.setdefault("TORCHTPU_FALLBACK", "error")
os.environ.setdefault("TORCHTPU_PADDING", "poisoned")
os.environ["TORCHTPU_CPU_DEVICES"] = "4"
os.environ["TORCHTPU_CACHE_DIR"] = str(_adapter.build_cache() / "test-cache")
os.environ["TPU_SKIP_MDS_QUERY"] = "1"


@pytest.fixture(params=["fused", "strict", "debug"])
def mode(request):
    """Runs the test once in each eager mode, and gives it the mode's name."""
    import torch

    torch.tpu.set_eager_mode(request.param)
    yield request.param
    torch.tpu.set_eager_mode(os.environ.get("TORCHTPU_EAGER_MODE") or "fused")


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new interpreter, in `tmp_path`, and returns the CompletedProcess, with its output as text.

    `env` is laid over the environment; None removes a variable. Unless `check` is false, a failure fails the test.
    """

    def run(code, env=None, *, check=True, python=sys.executable, timeout=600):
        variables = {name: str(value) for name, value in (os.environ | (env or {})).items() if value is not None}
        command = [python, "-c", textwrap.dedent(code)]
        done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=timeout)
        if check and done.returncode != 0:
            pytest.fail(f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}", pytrace=False)
        return done

    return run


@pytest.fixture
def misuse_log(tmp_path):
    """The file in which the fault-injecting plugin reports misuse. Any that is left there fails the test."""
    log = tmp_path / "misuse.log"
    log.touch()
    yield log
    assert log.read_text() == ""


@pytest.fixture
def faulty_env(misuse_log):
    """Gives the variables that put a process on the fault-injecting plugin, with some faults."""
    return lambda faults="", **options: faulty.environment(faults, misuse_log, **options)


@pytest.fixture
def rehearsal_env(tmp_path, misuse_log):
    """Gives the variables that put a process on that plugin's TPU profile, with the arguments of `faulty.rehearsal`."""
    return lambda faults="", **options: faulty.rehearsal(tmp_path, faults, log=misuse_log, **options)


@pytest.fixture
def tpu_compiler(request, monkeypatch):
    """Chooses what `torchtpu.Target` loads, in this process and its children. See `programs.on_each_compiler`."""
    if request.param == "rehearsal":
        for name, value in request.getfixturevalue("rehearsal_env")(chips=0).items():
            # The core reads its own once, so they would outlast the test.
            if not name.startswith("TORCHTPU_"):
                monkeypatch.setenv(name, value)
    return request.param


@pytest.fixture(scope="session")
def make():
    """Runs make in the checkout and returns the CompletedProcess. Unless `check` is false, a failure fails the test."""

    def run(*arguments, check=True):
        done = subprocess.run(["make", *arguments], cwd=Path(__file__).parents[1], capture_output=True, text=True)
        if check and done.returncode != 0:
            pytest.fail(f"make {' '.join(arguments)} failed\n{done.stdout}\n{done.stderr}", pytrace=False)
        return done

    return run


@pytest.fixture(scope="session")
def prefix(make):
    """A temporary folder that `make install` has filled, with the unoptimised core, which builds quickest."""
    # Not tmp_path: pytest keeps those of its last runs, and the plugin is hundreds of megabytes.
    with tempfile.TemporaryDirectory(prefix="torchtpu-prefix-") as folder:
        make("install", f"PREFIX={folder}", "DESTDIR=", "PROFILE=dev")
        yield Path(folder)


@pytest.fixture(scope="session")
def prefix_env(prefix):
    """The environment in which pkg-config, CMake and the dynamic loader find `prefix`."""
    paths = {
        "PKG_CONFIG_PATH": prefix / "lib/pkgconfig",
        "CMAKE_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": prefix / "lib",
    }
    return os.environ | {
        name: os.pathsep.join(filter(None, [str(path), os.environ.get(name)])) for name, path in paths.items()
    }


def pytest_collection_modifyitems(items):
    """test_training.py has to see every program that it uses being compiled."""
    items.sort(key=lambda item: item.path.name != "test_training.py")
