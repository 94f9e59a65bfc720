"""Registers the device "tpu" with PyTorch: by itself during `import torch`, or when asked."""

import ctypes
import glob
import importlib
import sys
import threading

from torchtpu import _native, _settings

_lock = threading.RLock()
_registered = False
# Once the adapter is loaded its registrations cannot be undone, so a failure after that point is final.
_final_failure: str | None = None


def register_torch() -> None:
    """Makes "tpu" a PyTorch device, if it is not one yet. Loads no plugin.

    `import torch` does this by itself, except under TORCH_DEVICE_BACKEND_AUTOLOAD=0 and beside another accelerator.
    Raises RuntimeError, with the reason, if the device cannot be registered.
    """
    # Before the lock is taken: this may call `autoload`, or wait for a thread that does.
    importlib.import_module("torch")
    _register(retry_failed_build=True)


def is_registered() -> bool:
    """Whether "tpu" is a PyTorch device, once `import torch` has had its chance to make it one."""
    importlib.import_module("torch")
    return _registered


def autoload() -> None:
    """The `torch.backends` entry point. An exception from here would fail `import torch`."""
    try:
        if _slot_holder() is not None:
            return
        wanted = bool(_settings.variable("TORCHTPU_PLUGIN")) or _native.core().torchtpu_machine_has_tpu()
        if rival := _backend_still_to_load():
            if wanted:
                _say(f'the backend {rival} is installed too; call torchtpu.register_torch() to get the device "tpu"')
        elif wanted or not _machine_has_other_accelerator():
            _register(retry_failed_build=False)
    except Exception as error:
        _say(f'the device "tpu" is not available: {error}')


def _say(message: str) -> None:
    # Not `warnings.warn`, which -W error would turn into a failed `import torch`.
    print(f"torchtpu: {message}", file=sys.stderr)


def _slot_holder() -> str | None:
    """The name of the backend in PyTorch's one slot for a device from outside its tree."""
    import torch

    name = torch._C._get_privateuse1_backend_name()
    return name if name != "privateuseone" or hasattr(torch, name) else None


def _backend_still_to_load() -> str | None:
    """A backend whose entry point comes after ours. It would raise on finding the slot taken."""
    from importlib.metadata import entry_points

    names = [entry.name for entry in entry_points(group="torch.backends")]
    later = names[names.index("torchtpu") + 1 :]
    return repr(later[0]) if later else None


def _any_file(pattern: str) -> bool:
    return bool(glob.glob(pattern))


def _machine_has_other_accelerator() -> bool:
    """Looks for device files: asking a driver would initialise it, and break the program's later forks."""
    from torch import version

    device_files = {"cuda": "/dev/nvidia[0-9]*", "hip": "/dev/kfd", "xpu": "/dev/dri/renderD*"}
    under_wsl = _any_file("/dev/dxg")
    return any(getattr(version, kind, None) and (under_wsl or _any_file(files)) for kind, files in device_files.items())


def _register(*, retry_failed_build: bool) -> None:
    global _registered, _final_failure
    from torchtpu import _adapter

    with _lock:
        if _registered:
            return
        if _final_failure is not None:
            raise RuntimeError(_final_failure)
        if (holder := _slot_holder()) is not None:
            raise RuntimeError(
                f'cannot register the device "tpu": another backend, {holder!r}, has PyTorch\'s one PrivateUse1 slot. '
                "Uninstall it, or set TORCH_DEVICE_BACKEND_AUTOLOAD=0 and call torchtpu.register_torch() first."
            )

        # The adapter opens the core by its soname, and so gets this copy.
        _native.core()
        adapter = _adapter.load(retry_failed_build=retry_failed_build)
        try:
            adapter.torchtpu_torch_status.restype = ctypes.c_char_p
            if (status := adapter.torchtpu_torch_status()) is not None:
                raise RuntimeError(status.decode(errors="replace"))
            importlib.import_module("torchtpu._torch").register()
        except Exception as error:
            _final_failure = str(error)
            raise
        _registered = True
