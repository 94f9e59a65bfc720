"""Makes the Python environments of a checkout. The makefiles and benches/backends.py say when.

environment.py dependencies STAMP    the shared one, which holds requirements.txt
environment.py checkout STAMP        one, such as .venv, that sees this Python's packages and this checkout's
environment.py peer STAMP            a benchmark peer's: the folder NAME holds benches/peers/NAME.txt
environment.py example STAMP         NAME/site-packages, for PYTHONPATH, holds examples/NAME/requirements.txt
environment.py libraries STAMP       the same for tests/libraries/requirements.txt
environment.py engine STAMP          a serving engine's: the folder NAME holds tests/serving/NAME.txt
environment.py portable STAMP        Python 3.12 with tests/portable/requirements.txt
"""

import ast
import fcntl
import functools
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"TorchTPU needs Python 3.11 or later, and {sys.executable} is older: run make with PYTHON=<a newer one>")

import tomllib

ROOT = Path(__file__).resolve().parents[1]
REQUIREMENTS = ROOT / "requirements.txt"

UV_VARIABLE_FOR_PIP_SETTING = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


def uv_environment(pip: list[str]) -> dict[str, str]:
    """The environment in which uv, which reads none of pip's configuration, goes where pip would."""
    listing = subprocess.run([*pip, "config", "list"], check=True, capture_output=True, text=True).stdout
    settings = dict(line.split("=", 1) for line in listing.splitlines())
    translated = {"UV_SYSTEM_CERTS": "1"}
    for section in ("global", "install", ":env:"):
        for setting, variable in UV_VARIABLE_FOR_PIP_SETTING.items():
            if value := settings.get(f"{section}.{setting}"):
                translated[variable] = ast.literal_eval(value).replace("\n", " ").strip()
    return translated | dict(os.environ)


def install_dependencies(stamp: Path) -> None:
    folder = stamp.parent
    folder.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists():
            return
        for other in folder.glob("installed-*"):
            other.unlink()

        python, uv = folder / "bin/python", folder / "bin/uv"
        if not (python.exists() and (folder / "bin/pip").exists()):
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [str(python), "-m", "pip", "--disable-pip-version-check"]
        if not uv.exists():
            subprocess.run([*pip, "install", "--quiet", "--constraint", REQUIREMENTS, "uv"], check=True)

        # uv is several times faster, but only pip understands every way of configuring pip.
        with_uv = subprocess.run(
            [uv, "pip", "install", "--python", python, "-r", REQUIREMENTS], env=uv_environment(pip)
        )
        if with_uv.returncode != 0:
            print("uv failed; installing with pip", file=sys.stderr)
            subprocess.run([*pip, "install", "--no-compile", "-r", REQUIREMENTS], check=True)
        stamp.touch()


def install_pins(pins: Path, *options: str | Path) -> None:
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--quiet"]
    subprocess.run([*install, *options, "-r", pins], env=uv_environment([sys.executable, "-m", "pip"]), check=True)


def install_apart(lists: str, stamp: Path) -> None:
    """An environment with the pins that the folder `lists` has for it. The development one's Python runs this."""
    folder = stamp.parent
    venv.create(folder, clear=True, symlinks=True)
    install_pins(ROOT / lists / f"{folder.name}.txt", "--python", folder / "bin/python")
    stamp.touch()


def install_beside(parent: str, stamp: Path) -> None:
    """A folder that adds to the development environment, whose Python runs this, and leaves that as it is."""
    folder = stamp.parent
    shutil.rmtree(folder, ignore_errors=True)
    # Under any other name, dill takes the packages for the user's own code, and `datasets` fails to pickle them.
    site = folder / "site-packages"
    install_pins(ROOT / parent / folder.name / "requirements.txt", "--python", sys.executable, "--target", site)
    stamp.touch()


def find_python(version: str, variable: str) -> str:
    """The interpreter that `variable` names, or else one on PATH or among pyenv's. Each is run: a shim may fail."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    usual = [f"python{version}", "python3", *map(str, sorted(pyenv.glob(f"versions/{version}*/bin/python")))]
    named = os.environ.get(variable)
    for python in filter(None, map(shutil.which, [named] if named else usual)):
        if subprocess.run([python, "--version"], capture_output=True, text=True).stdout.startswith(
            f"Python {version}."
        ):
            return python
    found = f"{named} is not one" if named else "there is none on PATH or in pyenv"
    sys.exit(f"this needs Python {version}, and {found}: install it, or run make with {variable}=<its path>")


def install_portable(stamp: Path) -> None:
    """The development environment's Python runs this."""
    folder = stamp.parent
    subprocess.run(
        [find_python("3.12", "PORTABLE_PYTHON"), "-m", "venv", "--clear", "--without-pip", folder], check=True
    )
    install_pins(ROOT / "tests/portable/requirements.txt", "--python", folder / "bin/python", "--compile-bytecode")
    stamp.touch()


def write_script(path: Path, entry_point: str) -> None:
    module, function = entry_point.split(":")
    path.write_text(
        f"#!{path.parent / 'python'}\nimport sys\nfrom {module} import {function}\n"
        f"if __name__ == '__main__':\n    sys.exit({function}())\n"
    )
    path.chmod(0o755)


def make_checkout_environment(stamp: Path) -> None:
    """An editable install written by hand, in milliseconds. The shared environment's Python runs this."""
    folder = stamp.parent.resolve()
    # Cleared only for another Python, since a program may be running in it.
    venv.create(folder, clear=(folder / "bin/python").resolve() != Path(sys.executable).resolve(), symlinks=True)
    shared_site = Path(sysconfig.get_path("purelib"))
    site = folder / shared_site.relative_to(sys.prefix)
    (site / "torchtpu.pth").write_text(f"{ROOT / 'bindings/python'}\n{shared_site}\n")
    shutil.copy(ROOT / "bindings/python/torchtpu_finder.pth", site)

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    metadata = site / f"torchtpu-{version}.dist-info"
    for stale in site.glob("torchtpu-*.dist-info"):
        shutil.rmtree(stale)
    metadata.mkdir()
    # With the extras, so that the `pip install "torchtpu[tpu]"` which messages advise works here too.
    fields = ["Metadata-Version: 2.1", "Name: torchtpu", f"Version: {version}"]
    for extra, needs in project["optional-dependencies"].items():
        fields += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {need}; extra == "{extra}"' for need in needs)]
    (metadata / "METADATA").write_text("\n".join(fields) + "\n")
    with (metadata / "entry_points.txt").open("w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()), sep="\n", file=file)

    # The shared environment's own pip, pytest and torchrun would not see the package.
    scripts = {"pip": "pip._internal.cli.main:main", "pytest": "pytest:main", "torchrun": "torch.distributed.run:main"}
    for name, entry_point in (scripts | project.get("scripts", {})).items():
        write_script(folder / "bin" / name, entry_point)
    for other in folder.glob("made-*"):
        other.unlink()
    stamp.touch()


if __name__ == "__main__":
    command, stamp_path = sys.argv[1:]
    commands: dict[str, Callable[[Path], None]] = {
        "dependencies": install_dependencies,
        "checkout": make_checkout_environment,
        "peer": functools.partial(install_apart, "benches/peers"),
        "engine": functools.partial(install_apart, "tests/serving"),
        "example": functools.partial(install_beside, "examples"),
        "libraries": functools.partial(install_beside, "tests"),
        "portable": install_portable,
    }
    try:
        commands[command](Path(stamp_path))
    except subprocess.CalledProcessError as error:
        sys.exit(f"setting up failed at: {' '.join(map(str, error.cmd))}")
