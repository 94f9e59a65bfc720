"""`torchtpu doctor`: what is installed and set, and whether the device computes."""

import dataclasses
import difflib
import functools
import importlib.metadata
import os
import platform
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from torchtpu import _c, _settings
from torchtpu._cli import cache, child, probes, text
from torchtpu._target import libtpu_path

# A pod's chips can take minutes to start, and PyTorch's adapter may have to be built.
PATIENCE = 600

RIVALS = ["torch-tpu", "torch-xla"]
PREFIXES = ("TORCHTPU_", "TORCH_TPU_", "TPU_", "LIBTPU_", "CLOUD_TPU_", "XLA_FLAGS", "TORCH_DEVICE_BACKEND_")
RENDEZVOUS = ["RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"]
LAUNCH = [*RENDEZVOUS, "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK"]
SETTINGS = [
    "CACHE_DIR",
    "CACHE_SHARED",
    "CACHE_SIZE",
    "CPU_DEVICES",
    "DUMP_DIR",
    "EAGER_MODE",
    "FALLBACK",
    "LOG",
    "PADDING",
    "PLUGIN",
    "TIMEOUT",
]


@dataclasses.dataclass
class Problem:
    severity: Literal["error", "warning"]
    problem: str
    fix: str


@dataclasses.dataclass
class Examination(text.Report):
    usable: bool = False
    versions: dict[str, str | None] = dataclasses.field(default_factory=dict)
    plugins: dict[str, str | None] = dataclasses.field(default_factory=dict)
    machine_has_tpu: bool = False
    platform: str | None = None
    devices: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    cache: "cache.Cache | None" = None
    variables: dict[str, str] = dataclasses.field(default_factory=dict)
    checks: dict[str, bool | None] = dataclasses.field(default_factory=dict)
    problems: list[Problem] = dataclasses.field(default_factory=list)

    def status(self) -> int:
        return 0 if self.usable else 1

    def lines(self) -> Iterator[str]:
        def listed(versions: dict[str, str | None]) -> str:
            return ", ".join(f"{name} {version or 'not installed'}" for name, version in versions.items())

        devices = (
            f"{len(self.devices)} x {self.devices[0]['kind']}, on the {self.platform} plugin" if self.devices else ""
        )
        outcomes = {True: "passed", False: "FAILED", None: "not tried"}
        yield from text.table(
            [
                ["Versions", listed(self.versions)],
                ["Plugins", listed(self.plugins)],
                ["Devices", f"{devices or 'none'}; this machine has {'a' if self.machine_has_tpu else 'no'} TPU"],
                ["Cache", self.cache.summary() if self.cache else "none"],
                *(["" if at else "Variables", f"{k}={v}"] for at, (k, v) in enumerate(self.variables.items())),
                ["Checks", ", ".join(f"{name} {outcomes[passed]}" for name, passed in self.checks.items())],
            ]
        )
        for problem in self.problems:
            yield ""
            yield from text.paragraph(problem.problem, f"{problem.severity}: ")
            yield from text.paragraph(problem.fix, "  fix: ")
        yield f'\nThe device "tpu" is {"usable" if self.usable else "NOT usable"}.'

    def warn(self, problem: str, fix: str) -> None:
        self.problems.append(Problem("warning", problem, fix))

    def fail(self, problem: str, fix: str) -> None:
        self.problems.append(Problem("error", problem, fix))


def installed(*distributions: str) -> str | None:
    for name in distributions:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            pass
    return None


def versions() -> dict[str, str | None]:
    return {"torchtpu": installed("torchtpu"), "torch": installed("torch"), "python": platform.python_version()}


def plugin_versions() -> dict[str, str | None]:
    lines = _c.lib.internal_plugin_distributions().decode().splitlines()
    return {name: installed(*distributions) for name, *distributions in map(str.split, lines)}


def examine() -> Examination:
    found = Examination(
        versions=versions(),
        variables={k: v for k, v in sorted(os.environ.items()) if tidy(k).startswith(PREFIXES) or k in LAUNCH},
        checks=dict.fromkeys(["device", "torch", "compiler"]),
    )
    try:
        found.machine_has_tpu = _c.lib.machine_has_tpu()
        found.plugins = plugin_versions()
    except RuntimeError as error:
        found.fail(str(error), "Reinstall torchtpu, or in a checkout run make.")
        return found
    check_cache(found)
    check_variables(found)
    check_device(found)
    found.problems.sort(key=lambda problem: problem.severity)
    found.usable = all(problem.severity != "error" for problem in found.problems)
    return found


def check_cache(found: Examination) -> None:
    try:
        found.cache = cache.measure()
    except _c.Error as error:
        # A setting that makes no sense stops the device too, and is reported there.
        if isinstance(error, OSError):
            found.warn(f"Every run compiles anew: {error}.", "Set TORCHTPU_CACHE_DIR to a folder of your own.")
        return
    folder = Path(found.cache.folder)
    nearest = next(path for path in [folder, *folder.parents] if os.path.exists(path))
    if found.cache.limit_bytes == 0:
        found.warn("The disk cache is switched off, so every run compiles anew.", "Unset TORCHTPU_CACHE_SIZE.")
    elif found.cache.refusal:
        problem, _, fix = found.cache.refusal.partition(". ")
        found.warn(f"The cache folder {folder} is not used: {problem}.", f"{fix}.")
    elif not os.access(nearest, os.W_OK):
        found.warn(f"The cache folder {folder} cannot be written.", "Set TORCHTPU_CACHE_DIR to a folder of your own.")


def tidy(name: str) -> str:
    return _settings.clean(name).upper()


def check_variables(found: Examination) -> None:
    variables = found.variables
    for name in variables:
        prefix, _, suffix = tidy(name).partition("_")
        meant = difflib.get_close_matches(suffix, SETTINGS, 1, 0.8) if prefix == "TORCHTPU" else []
        if meant and name != f"TORCHTPU_{meant[0]}":
            found.warn(f"{name!r} has no effect.", f"Rename it to TORCHTPU_{meant[0]}.")
    # The adapter reads it only when an op falls back, which no check makes one do.
    if (policy := _settings.variable("TORCHTPU_FALLBACK")).lower() not in ("", "warn", "error", "allow"):
        problem = f'TORCHTPU_FALLBACK is "{policy}", but must be warn, error or allow.'
        found.fail(problem, "Correct or unset TORCHTPU_FALLBACK.")
    missing = [name for name in RENDEZVOUS if name not in variables]
    rank, size = variables.get("RANK", ""), variables.get("WORLD_SIZE", "")
    if missing and (rank or size):
        found.warn(f"A launch is half described: it lacks {', '.join(missing)}.", "Start the job with torchrun.")
    elif not missing and not (rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        found.warn(f"RANK={rank} is not a rank of WORLD_SIZE={size}.", "Start the job with torchrun.")


def check_device(found: Examination) -> None:
    def passes(name: str, probe: Callable[[], Any], report: Callable[[str, str], None], fix: str) -> Any:
        # Alone, whatever launch the variables describe: the other ranks are not coming.
        alone = functools.partial(probes.attempt, probe, without=LAUNCH)
        try:
            result, error = child.call(alone, timeout=PATIENCE)
        except RuntimeError as crash:
            result, error = None, str(crash)
        found.checks[name] = error is None
        if error is not None:
            named = [name for name in found.variables if name in error]
            report(f"The {name} check failed: {error}", f"Correct or unset {' or '.join(named)}." if named else fix)
        return result

    # Never torchtpu itself, which an index may have under that name from someone else.
    reinstall = "pip install --force-reinstall --no-deps"
    fix = f"Reinstall the plugin: {reinstall} xla-cpu-pjrt==0.0.1"
    has_libtpu = libtpu_path() is not None
    if found.machine_has_tpu and not has_libtpu:
        fix = 'pip install "torchtpu[tpu]"'
    elif found.machine_has_tpu:
        fix = f"Stop any other process that uses the TPU. If there is none, reinstall the plugin: {reinstall} libtpu"
    if "TORCHTPU_PLUGIN" in found.variables:
        fix = "Correct or unset TORCHTPU_PLUGIN."
    if device := passes("device", probes.device, found.fail, fix):
        found.platform, found.devices = device
        if found.machine_has_tpu and found.platform != "tpu":
            found.warn(f"Programs run on the {found.platform} plugin, and not on the TPU.", "Unset TORCHTPU_PLUGIN.")

    for rival in filter(installed, RIVALS):
        found.warn(f"{rival} is installed, and competes for the TPU.", f"pip uninstall {rival}")
    if not found.versions["torch"]:
        found.warn("PyTorch is not installed.", 'pip install "torchtpu[torch]"')
    elif device:
        passes(
            "torch", probes.pytorch, found.fail, 'Install a PyTorch that it supports: pip install "torchtpu[torch]".'
        )

    if has_libtpu:
        passes("compiler", probes.compiler, found.warn, f"{reinstall} libtpu")
