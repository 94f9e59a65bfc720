"""The fault-injecting plugin, for a test and for the process that it starts. See plugins/faulty/README.md."""

import contextlib
import ctypes
import functools
import importlib.util
import json
import os
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ROOT / "build/libfaulty_pjrt.so"
NO_CACHE = {"TORCHTPU_CACHE_SIZE": "0"}
"""For a fault in a compile: a cached program may have been loaded before the fault is set."""
PCI_IDS = {"v4": "0x005e", "v5e": "0x0063", "v5p": "0x0062", "v6e": "0x006f", "tpu7x": "0x0076"}


def library_of(manifest):
    if named := os.environ.get(manifest.get("library_variable", "")):
        return named
    package, *path = manifest["libraries"][0].split("/")
    [folder, *_] = importlib.util.find_spec(package).submodule_search_locations
    return Path(folder, *path)


def _manifest(name):
    return tomllib.loads((ROOT / f"plugins/{name}.toml").read_text())


def _wrapping(manifest, faults, log):
    assert LIBRARY.exists(), "the fault-injecting plugin is not built: run `make faulty`"
    return {
        "FAULTY_PJRT": faults,
        "FAULTY_PJRT_LOG": str(log),
        "FAULTY_PJRT_WRAPS": str(library_of(manifest)),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")])),
    }


def environment(faults, log, wraps="cpu"):
    """The variables under which a process runs on the plugin, can import this module, and appends misuse to `log`."""
    manifest = _manifest(wraps)
    variables = _wrapping(manifest, faults, log)
    if "library_variable" in manifest:
        return variables | {manifest["library_variable"]: str(LIBRARY)}
    # The core sets a manifest's flags only for a library that it knows by name.
    flags = {name: " ".join(flags) for name, flags in manifest["flags"].items()}
    return variables | flags | {"TORCHTPU_PLUGIN": str(LIBRARY)}


def rehearsal(folder, faults="", chip="v6e", chips=1, log=None):
    """The variables under which a process finds `chips` TPUs on a bus made up in `folder`, and the plugin as libtpu.

    With no chips it runs on the CPU plugin, and has the profile as its compiler for TPUs. Misuse is appended to `log`,
    which is misuse.log in the folder by default. Ranks that are given one folder form one slice.
    """
    bus = Path(folder).resolve() / f"bus-{chips}-{chip}"
    # The first is a network card, as every machine in Google's cloud has.
    for slot, device in enumerate(["0x0042", *[PCI_IDS[chip]] * chips]):
        place = bus / f"0000:00:{slot:02x}.0"
        place.mkdir(parents=True, exist_ok=True)
        for name, text in {"vendor": "0x1ae0", "device": device}.items():
            # Another process may be reading it.
            if not (place / name).exists():
                (place / name).write_text(f"{text}\n")
    return _wrapping(_manifest("cpu"), faults, log or bus.with_name("misuse.log")) | {
        "FAULTY_PJRT_PROFILE": "tpu",
        "TORCHTPU_TEST_PCI_BUS": str(bus),
        "TORCHTPU_PLUGIN": "" if chips else "cpu",
        "TPU_LIBRARY_PATH": str(LIBRARY),
    }


def inherited():
    """Under `pytest -p remote`, the variables for a program that gets no others, and frees everything. Else none."""
    log = os.environ.get("FAULTY_PJRT_LOG")
    return environment("check_leaks", log) if log else {}


@functools.cache
def _plugin():
    plugin = ctypes.CDLL(LIBRARY)
    plugin.faulty_inject.restype = plugin.faulty_report.restype = ctypes.c_char_p
    # Starting sets the faults from the environment, which must not undo a later choice.
    plugin.GetPjrtApi()
    return plugin


def inject(faults):
    """Replaces the faults, releases whatever is stalled, and counts calls from zero."""
    if refusal := _plugin().faulty_inject(faults.encode()):
        raise ValueError(refusal.decode())


@contextlib.contextmanager
def injecting(faults):
    inject(faults)
    try:
        yield
    finally:
        inject("")


def report():
    return json.loads(_plugin().faulty_report())


def wait_until(condition, seconds=120):
    """Returns the first report that meets the condition."""
    deadline = time.monotonic() + seconds
    while not condition(latest := report()):
        assert time.monotonic() < deadline, latest
        time.sleep(0.001)
    return latest
