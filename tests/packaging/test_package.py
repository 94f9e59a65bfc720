"""The Python package as the checkout has it."""

import venv
import zipfile
from importlib.metadata import entry_points
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from torchtpu import _autoload

ROOT = Path(__file__).parents[2]


def test_importing_the_package_does_not_import_torch(run_python):
    done = run_python("import sys, torchtpu; print('torch' in sys.modules)")
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_torch_finds_the_backend():
    assert entry_points(group="torch.backends")["torchtpu"].load() is _autoload.autoload


def test_the_wheel_answers_for_torch_tpu_and_owns_none_of_its_files(run_python, tmp_path, monkeypatch):
    """Without the hook, which takes minutes and adds only native parts."""
    monkeypatch.setenv("HATCH_BUILD_NO_HOOKS", "1")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    venv.create(tmp_path / "user", symlinks=True)
    [site] = tmp_path.glob("user/lib/python*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert not list(site.glob("torch_tpu*"))

    code = "import importlib.util; print(importlib.util.find_spec('torch_tpu').origin)"
    done = run_python(code, {"PYTHONPATH": None}, python=tmp_path / "user/bin/python")
    [ours] = site.glob("torchtpu/_torch_tpu.py")
    assert (done.stdout, done.stderr) == (f"{ours}\n", "")
