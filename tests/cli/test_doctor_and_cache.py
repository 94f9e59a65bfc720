"""`torchtpu doctor` and `torchtpu cache`."""

import os

import pytest

from torchtpu._cli import doctor
from torchtpu._target import libtpu_path


@pytest.mark.slow
def test_the_doctor_passes_a_sound_machine_and_warns_of_its_settings(cli, undocumented):
    report = cli.json("doctor", TORCHTPU_PLUGIN="cpu", TORCHTPU_EAGERMODE="strict", RANK="1", A_TOKEN="private")
    compiler = True if libtpu_path() else None
    assert report["usable"] and report["checks"] == {"device": True, "torch": True, "compiler": compiler}
    assert (report["platform"], len(report["devices"])) == ("cpu", 4)
    assert report["variables"]["RANK"] == "1" and "A_TOKEN" not in report["variables"]
    fixes = [(problem["severity"], problem["fix"]) for problem in report["problems"]]
    expected = ["Rename it to TORCHTPU_EAGER_MODE.", "Start the job with torchrun."]
    assert fixes == [("warning", fix) for fix in expected]
    assert undocumented(report, data=["variables"]) == set()


@pytest.mark.libtpu
def test_the_doctor_tries_the_compiler(cli):
    assert cli.json("doctor", TORCHTPU_PLUGIN="cpu")["checks"] == {"device": True, "torch": True, "compiler": True}


@pytest.mark.parametrize("variable, value", [("TORCHTPU_PLUGIN", "missing.so"), ("TORCHTPU_TIMEOUT", "soon")])
def test_the_doctor_fails_an_unusable_device_with_the_fix(cli, variable, value):
    report = cli("doctor", status=1, **{variable: value}).stdout
    assert value in report.partition("error: ")[2]
    assert f"fix: Correct or unset {variable}." in report and "NOT usable" in report


@pytest.mark.parametrize("value, errors", [("never", 1), ("", 0), ("warn", 0), ("error", 0), ("\ufeff Allow\r", 0)])
def test_the_doctor_takes_the_fallback_policies_that_the_adapter_does(monkeypatch, value, errors):
    monkeypatch.setenv("TORCHTPU_FALLBACK", value)
    doctor.check_variables(found := doctor.Examination())
    assert [(it.severity, it.fix) for it in found.problems] == [
        ("error", "Correct or unset TORCHTPU_FALLBACK.")
    ] * errors


def test_the_cache_is_shown_pruned_and_cleared(cli, run_python, undocumented):
    folder = cli.folder / "cache"

    def cache(*arguments):
        return cli.json("cache", *arguments, TORCHTPU_CACHE_DIR=folder, TORCHTPU_CACHE_SIZE="1G")

    assert cache()["programs"] == 0 and not folder.exists()
    compute = "import numpy, torchtpu\nfor size in 2, 3, 4: numpy.asarray(torchtpu.ones(size) * 2)"
    run_python(compute, {"TORCHTPU_CACHE_DIR": folder})
    entries, notes = sorted(folder.glob("*.program")), sorted(folder.glob("*.next"))
    for age, entry in enumerate(entries):
        os.utime(entry, (1000 - age, 1000 - age))
    sizes = [entry.stat().st_size for entry in entries]
    total = sum(sizes) + sum(note.stat().st_size for note in notes)
    (folder / "notes.program").write_text("the user's own")

    shown = cache("prune")
    assert (shown["folder"], shown["limit_bytes"]) == (str(folder), 1 << 30)
    assert (shown["programs"], shown["bytes"], shown["removed_programs"]) == (3, total, 0)
    assert undocumented(shown) == set()
    assert "500M" in cli("cache", "prune", "--size", "half", status=1, TORCHTPU_CACHE_DIR=folder).stderr
    assert "goes with prune" in cli("cache", "clear", "--size", "1G", status=2, TORCHTPU_CACHE_DIR=folder).stderr
    assert cache("prune", "--size", str(total - 1))["removed_bytes"] == sizes[2]
    assert [entry.exists() for entry in entries] == [True, True, False]
    assert cache("clear")["removed_programs"] == 2
    assert [path.name for path in folder.iterdir()] == ["notes.program"]


def test_python_m_is_the_command_and_does_without_torch(run_python):
    code = """
        import runpy, sys
        sys.argv, sys.modules["torch"] = ["torchtpu", "cache"], None
        runpy.run_module("torchtpu", run_name="__main__")
    """
    assert os.environ["TORCHTPU_CACHE_DIR"] in run_python(code).stdout
