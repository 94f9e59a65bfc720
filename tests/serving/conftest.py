"""The servers that tests start. One with the real model, and no flag but its dtype, serves most of them."""

import itertools
import os

import pytest
from benches.serving.server import PRIVATE, download_model
from serving.client import Served
from serving.reference import Reference, save_random

from torchtpu import _adapter

os.environ.update(PRIVATE, TORCHTPU_PLUGIN="cpu")
# Without bytecode, importing the engine takes most of a start.
os.environ.setdefault("PYTHONPYCACHEPREFIX", str(_adapter.build_cache() / "bytecode"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Served(download_model(), "--dtype=float32", log=tmp_path_factory.mktemp("server") / "log") as server:
        yield server
        assert server.vitals()["fallbacks"] == {}


@pytest.fixture(scope="session")
def reference():
    return Reference(download_model())


@pytest.fixture(scope="session")
def small_llama(tmp_path_factory):
    return save_random("llama", tmp_path_factory.mktemp("llama"))


@pytest.fixture
def serve(tmp_path):
    """Starts a server for a `with` block. Unless it is `warm`, it compiles only what the test needs."""
    numbers = itertools.count()

    def start(model, *flags, warm=False, variables=None):
        flags = "--dtype=float32", "--max-num-seqs=16", *["--enforce-eager"] * (not warm), *flags
        return Served(model, *flags, log=tmp_path / f"server-{next(numbers)}.log", variables=variables)

    return start
