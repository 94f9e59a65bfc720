"""Builds floor.cpp, the backend whose kernels only allocate, and registers it with PyTorch."""

import ctypes
import hashlib
import subprocess
import tempfile
import types
from pathlib import Path

from benches.backends import build_cache

DEVICE = "hollow"
SOURCE = Path(__file__).with_suffix(".cpp")


def library() -> Path:
    """In the build cache, where it is built once for each torch."""
    from torchtpu import _adapter

    installed = _adapter.Torch.installed()
    digest = hashlib.sha256(SOURCE.read_bytes() + installed.record().encode()).hexdigest()[:12]
    path = build_cache() / "bench" / f"floor-{digest}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            flags = ["-std=c++20", "-O2", "-fPIC", "-shared", f"-isystem{installed.folder / 'include'}"]
            link = [f"-L{installed.folder / 'lib'}", "-ltorch_cpu", "-lc10", "-o", f"{scratch}/floor.so"]
            subprocess.run([*_adapter.compiler(), *flags, SOURCE, *link], check=True)
            Path(scratch, "floor.so").replace(path)
    return path


def register() -> ctypes.CDLL:
    import torch

    backend = ctypes.CDLL(str(library()))
    torch.utils.rename_privateuse1_backend(DEVICE)
    backend.floor_register()
    module = types.ModuleType(DEVICE)
    vars(module).update(is_available=lambda: True, current_device=lambda: 0, get_amp_supported_dtype=list)
    torch._register_device_module(DEVICE, module)
    # As TorchTPU has it, so that the calling thread's time is all of the host's.
    torch.autograd.set_multithreading_enabled(False)
    return backend
