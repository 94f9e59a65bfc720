"""libtpu is optional: what needs it says so in one line, with the fix. These hide any copy that is installed."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from benches.backends import cpu_plugin

ROOT = Path(__file__).parents[2]
FIX = 'pip install "torchtpu[tpu]"'

# The core looks for plugins in the folders that sys.path has when it is loaded.
HIDING = """
import os, sys, torchtpu
from torchtpu import _native
folders = sys.path
sys.path = [folder for folder in folders if not os.path.exists(folder + "/libtpu")]
_native.core()
sys.path = folders
"""
REPORTING = """
try:
    {}
except torchtpu.Error as error:
    sys.exit(str(error))
"""
FEATURES = {
    "Target": REPORTING.format('torchtpu.Target("v6e:2x2")'),
    "export": "import torch"
    + REPORTING.format('torchtpu.export(torch.nn.ReLU(), "bundle", torch.ones(2), targets=["local", "v6e:2x2"])'),
    "plan": """
from torchtpu._cli.main import main
sys.argv = ["torchtpu", "plan", "--source", "libtpu", "--topology", "v6e:2x2", "script.py"]
sys.exit(main())
""",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_says_how_to_get_it_and_does_nothing_else(feature, run_python, tmp_path):
    (tmp_path / "script.py").write_text("open('ran', 'w')")
    env = {"TORCHTPU_PLUGIN": cpu_plugin(), "TPU_LIBRARY_PATH": None}
    done = run_python(HIDING + FEATURES[feature], env, check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "needs libtpu" in line and FIX in line
    assert os.listdir(tmp_path) == ["script.py"]


@pytest.mark.parametrize(("named", "fix"), [("", FIX), ("missing.so", "TPU_LIBRARY_PATH is not a file")])
def test_its_make_target_fails_before_it_sets_anything_up(named, fix, tmp_path):
    checkout = shutil.copytree(ROOT / "tools", tmp_path / "checkout/tools").parent
    included = re.findall(r"(?m)^include (?!tools/)(.*)", (ROOT / "Makefile").read_text())
    for name in ("Makefile", *included, "requirements.txt", "pyproject.toml"):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    # With no Python, a set-up that did start would download nothing.
    command = ["make", "test-libtpu", "PYTHON=false"]
    env = {"PATH": os.environ["PATH"], "TORCHTPU_BUILD_CACHE": str(tmp_path / "cache"), "TPU_LIBRARY_PATH": named}
    done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    assert done.returncode != 0 and fix in done.stderr and done.stdout == ""


def test_the_fix_works_in_a_checkout():
    assert Path(sys.executable).with_name("pip").exists()
    assert 'libtpu>=0.0.55; extra == "tpu"' in distribution("torchtpu").requires


def test_only_the_tpu_extra_brings_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = {"dependencies": project["dependencies"], **project["optional-dependencies"]}
    for pattern in ("requirements.txt", "benches/peers/*.txt", "examples/*/requirements.txt"):
        lists |= {str(path): path.read_text().splitlines() for path in ROOT.glob(pattern)}
    assert [name for name, needs in lists.items() if any(re.match(r"libtpu|\w+\[.*tpu", it) for it in needs)] == ["tpu"]
