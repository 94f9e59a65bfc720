"""An engine's server in a child process, on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Left alone, each engine opens a socket towards a public address to learn its own, and vLLM reports its usage.
PRIVATE = {"VLLM_HOST_IP": "127.0.0.1", "SGLANG_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
PRIVATE |= {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}
LONGEST_START = 900.0


def download_model() -> Path:
    return Path(
        snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="*/*")
    )


class StartError(Exception):
    """With the server's log."""


@dataclass(frozen=True)
class Engine:
    name: str
    command: Sequence[str]
    """Python's arguments, up to the model."""
    readiness: str
    """A path that answers once requests are served."""
    no_warm_up: str

    @property
    def python(self) -> Path:
        return Path(__file__).parents[2] / "build" / self.name.lower() / "bin/python"


VLLM = Engine("vLLM", ["-m", "vllm.entrypoints.cli.main", "serve"], "/health", "--enforce-eager")
SGLANG = Engine("SGLang", ["-m", "sglang.launch_server", "--model-path"], "/ready", "--skip-server-warmup")


def rendezvous(file: Path) -> dict[str, str]:
    """Otherwise SGLang's listens on every interface."""
    return {"SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": file.as_uri()}


class Server:
    """Ready for requests. The model is served under the name "model"."""

    def __init__(
        self, engine: Engine, model: Path, *flags: str, log: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.engine, self.url, self.log = engine, f"http://127.0.0.1:{port}", log
        command = [str(engine.python), *engine.command, str(model), *flags]
        command += ["--served-model-name=model", "--host=127.0.0.1", f"--port={port}"]
        started = time.perf_counter()
        with log.open("w") as file:
            environment = {**os.environ, **PRIVATE, **rendezvous(log.with_suffix(".ranks")), **(variables or {})}
            self.process = subprocess.Popen(command, env=environment, stdout=file, stderr=file, start_new_session=True)
        try:
            while not self.is_healthy():
                if self.process.poll() is not None or time.perf_counter() - started > LONGEST_START:
                    raise StartError(log.read_text())
                time.sleep(0.2)
        except BaseException:
            self.stop()
            raise
        self.seconds_to_start = time.perf_counter() - started

    def is_healthy(self) -> bool:
        try:
            urllib.request.urlopen(f"{self.url}{self.engine.readiness}", timeout=60).close()
        except (urllib.error.URLError, ConnectionError):
            return False
        return True

    def stop(self) -> None:
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
