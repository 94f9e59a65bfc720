"""Nothing public changes or goes, and nothing becomes public by accident."""

import json
import re
import subprocess
import sys

import pytest
from compatibility import pinning, surface

from torchtpu._cli import doctor


@pytest.fixture(scope="module")
def surfaces():
    """From a process of its own, since `torchtpu.jax_op` imports JAX and changes its settings."""
    command = [sys.executable, "-m", "tests.compatibility.surface"]
    return json.loads(subprocess.check_output(command, cwd=surface.ROOT, timeout=600))


@pytest.mark.parametrize("name", surface.SURFACES)
def test_what_is_public_is_what_is_pinned(surfaces, name):
    promised, offered = pinning.pinned(name), set(surfaces[name])
    assert not pinning.broken(promised, offered), "released programs rely on these: see docs/compatibility.md"
    assert not offered - promised, "these are new: if they are meant to stay for good, run `make pins`"


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("f(x, y=1, z=(1, 2))", True),
        ("f(x, y=1, *, z=None)", True),
        ("f(x, y=1, z)", False),
        ("f(x, y=12)", False),
        ("f(x, z=0, y=1)", False),
        ("f(x, y)", False),
        ("g(x, y=1)", False),
    ],
)
def test_a_signature_may_gain_only_optional_parameters(new, is_kept):
    assert pinning.broken({"f(x, y=1)"}, {new}) == ([] if is_kept else ["f(x, y=1)"])


def test_a_field_that_moves_is_noticed():
    header = surface.HEADER.read_text().replace("  uint64_t compiles;", "  uint32_t more;\n  uint64_t compiles;")
    lost = pinning.broken(pinning.pinned("c"), set(surface.declarations_of(header)))
    assert "torchtpu_stats at 8: uint64_t compiles" in lost


def test_the_minor_version_tells_whether_the_abi_has_grown():
    first, header = (surface.ROOT / "tests/compatibility/1.0/torchtpu.h").read_text(), surface.HEADER.read_text()
    before, now = set(surface.declarations_of(first)), set(surface.declarations_of(header))
    assert before <= now
    assert (before == now) == ("#define TORCHTPU_ABI_MINOR 0\n" in header)


def test_every_variable_is_documented():
    documented = re.findall(r"TORCH_?TPU_[A-Z0-9_]+", (surface.ROOT / "docs/settings.md").read_text())
    assert set(surface.variables()) <= set(documented)


def test_the_doctor_knows_every_variable():
    ours = {name for name in surface.variables() if name.startswith("TORCHTPU_")}
    assert {f"TORCHTPU_{name}" for name in doctor.SETTINGS} == ours
