"""The servers that tests start. One with the real model, and no flag but its dtype, serves most of them."""

import importlib.util
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from benches.serving.server import PRIVATE, download_model
from serving import sglang_client, vllm_client
from serving.reference import Reference, random_prompts, save_random

from torchtpu import _adapter

# An environment has one engine. The tests in a file with an engine's name are for that one, and the others for both.
if importlib.util.find_spec("vllm"):
    Served, collect_ignore_glob = vllm_client.Served, ["test_sglang*"]
else:
    Served, collect_ignore_glob = sglang_client.Served, ["test_vllm*"]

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
    """Starts a server for a `with` block. Unless it is `warm`, it compiles only what the test needs.

    With no `pages`, its cache has the size that the engine chooses.
    """
    numbers = itertools.count()

    def start(model, *flags, warm=False, pages=1024, **settings):
        settings |= {"pages": pages} if pages else {}
        flags = "--dtype=float32", *[Served.ENGINE.no_warm_up] * (not warm), *flags
        return Served(model, *flags, log=tmp_path / f"server-{next(numbers)}.log", seats=16, **settings)

    return start


@pytest.fixture
def beside_another(server, reference):
    """Another request runs while the test does, and must come out right."""
    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(reference.assert_serves, server, random_prompts([10]), [25])
        yield
        served.result()


@pytest.fixture(
    params=[
        ({}, "", True),
        ({"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}, "", False),
        ({"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}, "import torchtpu; torchtpu.register_torch()", True),
        ({"TORCHTPU_PLUGIN": None}, "import torchtpu._autoload as it; it._any_file = lambda _: True", False),
    ],
    ids=["by itself", "with no autoload", "registered by hand", "beside a GPU"],
)
def registration(request):
    """Variables, code that runs before torch is imported, and whether the backend is then registered."""
    return request.param
