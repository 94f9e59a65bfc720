"""Whatever befalls the disk cache, a process computes the right result, and the next one finds the cache usable."""

import json
import os
import shutil
import signal
import subprocess
import sys
from typing import NamedTuple

import pytest

PROGRAMS = 2
NOTES = PROGRAMS - 1
WORK = f"""
import json, torchtpu as tp
for size in range(2, 2 + {PROGRAMS}):
    x = tp.asarray([float(at) for at in range(size)])
    assert (x * x).tolist() == [at * at for at in range(size)]
print(json.dumps(tp.stats()), flush=True)
"""

# A write past this size fails, as on a full disk, and raises SIGXFSZ in the thread that made it.
SMALL_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"

KILL_IN_MID_WRITE = f"""
import ctypes, os, signal
kill = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: os.kill(os.getpid(), signal.SIGKILL))
ctypes.CDLL(None).signal(signal.SIGXFSZ, kill)
{SMALL_FILES}
"""

# Without CAP_DAC_OVERRIDE, permissions bind root too.
OBEY_PERMISSIONS = """
import ctypes
header, sets, libc = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(), ctypes.CDLL(None)
assert libc.capget(header, sets) == 0
sets[0] &= ~2
assert libc.capset(header, sets) == 0
"""


class Outcome(NamedTuple):
    compiles: int
    hits: int
    warnings: str = ""


def start(folder, before="", after="", launcher=(), **settings):
    env = {name: value for name, value in os.environ.items() if not name.startswith("TORCHTPU_")}
    env |= {"TORCHTPU_PLUGIN": "cpu", "PYTHONDONTWRITEBYTECODE": "1", "TORCHTPU_CACHE_DIR": str(folder)} | settings
    command = [*launcher, sys.executable, "-c", before + WORK + after]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    output, warnings = process.communicate(timeout=600)
    assert process.returncode == 0, warnings
    stats = json.loads(output)
    return Outcome(stats["compiles"], stats["disk_cache_hits"], warnings)


def run(*arguments, **options):
    return finish(start(*arguments, **options))


def entries(folder):
    return sorted(folder.glob("*.program"))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def assert_uncached(outcome, *causes):
    assert (outcome.compiles, outcome.hits, len(outcome.warnings.splitlines())) == (PROGRAMS, 0, 1), outcome
    assert all(cause in outcome.warnings for cause in causes), outcome


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    caches = tmp_path_factory.mktemp("caches")
    assert run("", before="import os; os.umask(0)", XDG_CACHE_HOME=str(caches)) == Outcome(PROGRAMS, 0)
    return caches / "torchtpu/programs"


@pytest.fixture
def filled(original, tmp_path):
    return shutil.copytree(original, tmp_path / "cache")


def test_it_is_private_whatever_the_umask(original):
    modes = [path.stat().st_mode & 0o777 for path in [original.parent, original, *original.iterdir()]]
    assert modes == [0o700, 0o700] + [0o600] * (PROGRAMS + NOTES)


def test_a_folder_that_others_can_write_is_refused_unless_asked_for(filled):
    filled.chmod(0o777)
    assert_uncached(run(filled), str(filled), "other users can write", "TORCHTPU_CACHE_SHARED=1")
    assert run(filled, TORCHTPU_CACHE_SHARED="1") == Outcome(0, PROGRAMS)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_refused(filled):
    os.chown(filled, 12345, -1)
    assert_uncached(run(filled), "other users can write")


def test_a_job_with_another_number_of_devices_has_its_own_entries(tmp_path):
    outcomes = [run(tmp_path / "cache", TORCHTPU_CPU_DEVICES=count) for count in "424"]
    assert outcomes == [Outcome(PROGRAMS, 0), Outcome(PROGRAMS, 0), Outcome(0, PROGRAMS)]


def test_a_truncated_entry_and_a_flipped_bit_are_compiled_again_and_repaired(filled):
    truncated, flipped = entries(filled)
    os.truncate(truncated, truncated.stat().st_size // 2)
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    assert [run(filled), run(filled)] == [Outcome(PROGRAMS, 0), Outcome(0, PROGRAMS)]


def test_a_damaged_note_of_the_order_is_repaired(filled):
    (note,) = filled.glob("*.next")
    intact = note.read_bytes()
    note.write_bytes(intact[::-1])
    assert (run(filled), note.read_bytes()) == (Outcome(0, PROGRAMS), intact)


def test_a_restart_loads_a_program_that_it_never_asks_for_and_does_not_count_it(run_python, faulty_env, tmp_path):
    env = faulty_env() | {"TORCHTPU_CACHE_DIR": tmp_path / "cache"}
    run_python(WORK, env)
    code = """
        import faulty, torchtpu as tp
        x = tp.asarray([0.0, 1.0])
        assert (x * x).tolist() == [0, 1]
        calls = faulty.wait_until(lambda report: report["calls"]["Executable_DeserializeAndLoad"] == 2)["calls"]
        assert "Client_Compile" not in calls and (tp.stats()["compiles"], tp.stats()["disk_cache_hits"]) == (0, 1)
    """
    run_python(code, env)


def test_a_kill_in_mid_write_leaves_no_entry_and_its_litter_goes(tmp_path):
    folder = tmp_path / "cache"
    killed = start(folder, before=KILL_IN_MID_WRITE, after="import time; time.sleep(600)")
    killed.communicate(timeout=600)
    assert killed.returncode == -signal.SIGKILL
    (unfinished,) = folder.iterdir()
    assert unfinished.name.startswith(".torchtpu-unfinished-") and unfinished.stat().st_size == 100
    os.utime(unfinished, (0, 0))
    assert [run(folder), run(folder)] == [Outcome(PROGRAMS, 0), Outcome(0, PROGRAMS)]
    assert not unfinished.exists()


def test_a_write_that_fails_halfway_warns_once_and_leaves_nothing(tmp_path):
    assert_uncached(run(tmp_path / "cache", before=SMALL_FILES), "cannot write to the disk cache", "File too large")
    assert contents(tmp_path / "cache") == {}


def test_a_full_disk_warns_once_and_leaves_nothing(tmp_path):
    mount = 'mount -t tmpfs -o size=4k,mode=700 none "$0" && echo > "$0/other"'
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolated, mount, tmp_path]).returncode != 0:
        pytest.skip("this user cannot mount a small file system")
    launcher = [*isolated, f'{mount} && "$@" && test "$(ls -A "$0")" = other', tmp_path]
    assert_uncached(run(tmp_path, launcher=launcher), "cannot write to the disk cache", "No space left on device")


def test_a_read_only_folder_is_read_and_left_alone(filled):
    entries(filled)[0].unlink()
    before = contents(filled)
    filled.chmod(0o500)
    partial, absent = [run(folder, before=OBEY_PERMISSIONS) for folder in (filled, filled / "new")]
    filled.chmod(0o700)
    assert (partial.compiles, partial.hits) == (1, PROGRAMS - 1) and "Permission denied" in partial.warnings
    assert_uncached(absent, "not using the disk cache", "Permission denied")
    assert contents(filled) == before


@pytest.mark.parametrize("entries_that_fit", [100, pytest.param(1, marks=pytest.mark.slow)])
def test_eight_processes_share_a_new_folder(original, tmp_path, entries_that_fit):
    folder, size = tmp_path / "cache", max(map(len, contents(original).values())) * (2 * entries_that_fit + 1) // 2
    barrier = tmp_path / "barrier"
    barrier.mkdir()
    meet = f"""
import os, pathlib, time, torchtpu as tp
tp.device_count
pathlib.Path({str(barrier)!r}, str(os.getpid())).touch()
deadline = time.monotonic() + 500
while len(os.listdir({str(barrier)!r})) < 8 and time.monotonic() < deadline:
    time.sleep(0.01)
"""
    for outcome in map(finish, [start(folder, before=meet, TORCHTPU_CACHE_SIZE=str(size)) for _ in range(8)]):
        assert (outcome.compiles + outcome.hits, outcome.warnings) == (PROGRAMS, "")
    left = entries(folder)
    assert contents(folder).keys() <= contents(original).keys() and (
        len(left) == PROGRAMS or entries_that_fit < PROGRAMS
    )
    assert run(folder) == Outcome(PROGRAMS - len(left), len(left))
