"""Variables as env files and people leave them give the same result, or a message that names the cause."""

import json

import pytest


def littered(value):
    return f"\ufeff {value}\t \r"


OBSERVE = """
    import ctypes, json, os, torchtpu as tp
    from torchtpu import _c
    from torchtpu._cli import cache

    assert (tp.asarray([3.0]) * 2).tolist() == [6]
    usage = cache.measure()
    mode = int(_c.output(_c.lib.eager_mode_get, of=ctypes.c_uint32))
    print(json.dumps([mode, usage.folder, usage.limit_bytes, usage.refusal, len(os.listdir("Dump"))]))
"""


def test_the_cores_settings(run_python, tmp_path):
    (tmp_path / "Cache").mkdir()
    (tmp_path / "Cache").chmod(0o777)
    values = {"PLUGIN": "CPU", "EAGER_MODE": "Strict", "TIMEOUT": "1E3", "LOG": "DEBUG", "DUMP_DIR": "Dump"}
    values |= {"CACHE_DIR": "Cache", "CACHE_SIZE": "3 mb", "CACHE_SHARED": "True"}
    done = run_python(OBSERVE, {f"TORCHTPU_{name}": littered(value) for name, value in values.items()})
    assert json.loads(done.stdout) == [2, str(tmp_path / "Cache"), 3 << 20, None, 1]
    assert "compiling program" in done.stderr


COUNT_DEVICES = """
    import os, torchtpu as tp

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tp.Stream(tp.device_count() - 1):
        assert (tp.asarray([3.0]) * 2).tolist() == [6]
    print(tp.device_count())
"""


@pytest.mark.parametrize("value, count", [(None, 2), ("1", 1), (littered("8"), 8)])
def test_the_cpu_plugin_has_the_devices_asked_for_and_says_nothing(run_python, value, count):
    done = run_python(COUNT_DEVICES, {"TORCHTPU_PLUGIN": "cpu", "TORCHTPU_CPU_DEVICES": value})
    assert (int(done.stdout), done.stderr) == (count, "")


@pytest.mark.parametrize("value", ["0", "9", "two"])
def test_a_wrong_count_of_devices_names_its_variable(run_python, value):
    done = run_python(COUNT_DEVICES, {"TORCHTPU_PLUGIN": "cpu", "TORCHTPU_CPU_DEVICES": value}, check=False)
    assert f'TORCHTPU_CPU_DEVICES must be a number from 1 to 8, not "{value}"' in done.stderr


def test_a_name_that_is_nearly_a_settings_is_pointed_out(run_python):
    names = {"\ufeffTORCHTPU_LOG": "LOG", "TORCHTPU_TIMEOUT ": "TIMEOUT", "torchtpu_eager_mode": "EAGER_MODE"}
    code = """
        import os, torchtpu as tp
        from torchtpu._cli import doctor

        tp.device_count()
        doctor.check_variables(found := doctor.Examination(variables=dict(os.environ)))
        print([problem.fix for problem in found.problems])
    """
    done = run_python(code, dict.fromkeys(names, "1"))
    assert done.stderr.count("has no effect") == 3 and '"\\u{feff}TORCHTPU_LOG"' in done.stderr
    for meant in names.values():
        assert f"rename it to TORCHTPU_{meant}\n" in done.stderr and f"Rename it to TORCHTPU_{meant}." in done.stdout


def test_the_adapters_setting(monkeypatch):
    import torch

    def fall_back(policy):
        monkeypatch.setenv("TORCHTPU_FALLBACK", littered(policy))
        return torch.ops.settings_test.same(torch.tensor([1.0]).to("tpu")).tolist()

    with torch.library._scoped_library("settings_test", "DEF") as library:
        library.define("same(Tensor x) -> Tensor")
        library.impl("same", torch.clone, "CPU")
        assert fall_back("Allow") == [1]
        with pytest.raises(NotImplementedError, match="TORCHTPU_FALLBACK=error"):
            fall_back("ERROR")
        with pytest.raises(RuntimeError, match='TORCHTPU_FALLBACK is "never", but must be'):
            fall_back("never")
        with pytest.warns(UserWarning, match="falls back"):
            fall_back("")


def test_the_process_groups_setting(monkeypatch):
    from datetime import timedelta

    from torchtpu._torch.distributed import backend

    monkeypatch.setenv("TORCHTPU_TIMEOUT", littered("7"))
    assert backend._seconds(timedelta(seconds=60)) == 7
