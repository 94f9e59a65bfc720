"""`torchtpu plan`, but for the compiler's figures: the dry run, the step that it finds, and the page."""

import html.parser
import sys
from pathlib import Path

import pytest
from cli.planned import LLAMA, LOOPS, RANKS, TOO_LARGE, TRAINING

GIB = 1 << 30
HOSTILE = """<img src=x onerror=alert(1)>&amp;"'.py"""


@pytest.fixture(scope="module")
def program():
    return [sys.executable, Path(__file__).with_name("stand_in.py")]


@pytest.fixture(scope="module")
def small(module_cli):
    (module_cli.folder / "checkpoint.pt").write_text("real weights")
    script = module_cli.write(TRAINING, HOSTILE)
    options = "--topology", "v5p:2x2x1", "--html", "plan.html"
    return module_cli.json("plan", *options, script, str(10**12), TORCHTPU_DUMP_DIR="planned")


def test_the_time_is_that_of_what_bounds_it(small):
    seconds = {"compute": small["flops"] / 459e12, "memory": small["bytes_accessed"] / 2765e9}
    assert small["estimated_seconds"] == pytest.approx(max(seconds.values()), abs=0) == seconds[small["bound"]]


def test_names_the_lines_of_tensors_and_of_placeholders(module_cli, small, undocumented):
    lines = {(tuple(it["shape"]), it["line"]) for it in small["largest_tensors"]}
    assert {((2048, 1024), module_cli.line("hidden", HOSTILE))} <= lines
    assert [read["line"] for read in small["placeholder_reads"]] == [module_cli.line("read", HOSTILE)]
    assert "placeholders" in " ".join(small["notes"])
    assert undocumented(small) == set()


def test_a_checkpointed_step_is_one_program_as_it_would_be_on_a_chip(cli):
    script = """
        import torch
        from torch import nn
        from torch.utils.checkpoint import checkpoint

        layer = nn.Sequential(nn.Linear(4, 512), nn.Tanh(), nn.Linear(512, 4)).to("tpu")
        optimizer, x = torch.optim.SGD(layer.parameters()), torch.ones(2048, 4).to("tpu")
        while True:
            optimizer.zero_grad()
            checkpoint(layer, checkpoint(layer, x, use_reentrant=False), use_reentrant=False).sum().backward()
            optimizer.step()
            torch.tpu.synchronize()
    """
    report = cli.json("plan", "--topology", "v5p:2x2x1", cli.write(script))
    assert [program["launches"] for program in report["programs"]] == [1]


def test_stops_by_itself_and_saves_nothing(module_cli, small):
    assert small["steady"] and [program["launches"] for program in small["programs"]] == [1]
    assert (module_cli.folder / "checkpoint.pt").read_text() == "real weights"
    assert not (module_cli.folder / "ended").exists()


def test_names_in_the_page_stay_text(module_cli, small):
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((module_cli.folder / "plan.html").read_text())
    assert tags.count("svg") == 2 and "circle" in tags
    assert {"img", "script", "link", "src", "href", "onerror"}.isdisjoint(tags)
    assert f"{HOSTILE}:{module_cli.line('hidden', HOSTILE)}" in texts
    assert "relu in <script>alert(2)</script>" in texts


@pytest.mark.slow
def test_the_planned_program_is_the_one_that_a_real_run_reaches(module_cli, small, cli, run_python):
    cli.write(TRAINING)
    run_python("import sys; sys.argv[1:] = [5]; import script", {"TORCHTPU_DUMP_DIR": "real"})
    (planned,) = (module_cli.folder / "planned").iterdir()
    assert planned.read_text() in [program.read_text() for program in (cli.folder / "real").iterdir()]


def test_what_cannot_be_planned_is_refused_before_the_script_runs(cli):
    script = cli.write("open('ran', 'w')")

    def refusal(*arguments):
        return cli.json("plan", "--topology", *arguments, status=1)["error"]

    assert "v5p:2x2x1, v6e:2x2" in refusal("v9:2x2", script)
    assert "only 4 devices" in refusal("v6e:2x2", "--world-size", "8", script)
    assert "missing.py does not exist" in refusal("v6e:2x2", "missing.py")
    assert "cannot write the page" in refusal("v6e:2x2", "--html", "no/page.html", script)
    assert "overwrite the script" in refusal("v6e:2x2", "--html", script, script)
    assert not (cli.folder / "ran").exists()


def test_a_script_that_fails_shows_its_own_traceback(cli):
    script = cli.write("import torch\ndef mean(x):\n    return 1 / x.sum().item()\nmean(torch.ones(3, device='tpu'))")
    errors = cli("plan", "--topology", "v6e:2x2", script, status=1).stderr
    frames = [line.strip() for line in errors.splitlines() if line.startswith("  File")]
    assert frames == [f'File "{cli.folder}/script.py", line {at}' for at in ("4, in <module>", "3, in mean")]
    assert "ZeroDivisionError" in errors and "placeholders (script.py:3)" in errors


@pytest.mark.slow
@pytest.mark.parametrize("case", ["inference", "layers", "accumulating", "once"])
def test_finds_the_step_among_what_else_repeats(cli, case):
    assert cli.json("plan", "--topology", "v5p:2x2x1", cli.write(LOOPS), case)["steady"] == (case != "once")


@pytest.mark.slow
def test_huge_tensors_take_no_memory(cli):
    plan = cli.json("plan", "--topology", "v6e:2x2", cli.write(TOO_LARGE))
    assert plan["largest_tensors"][0]["bytes"] >= 32 * GIB
    assert plan["recording_host_bytes"] < GIB


@pytest.mark.slow
@pytest.mark.parametrize("how, reduced", [("ddp", 2 * 512 * 1024), ("fsdp", 2 * 512 * 1024), ("tp", 256 * 512)])
def test_plans_one_rank_of_eight(cli, how, reduced):
    plan = cli.json("plan", "--topology", "v5p:2x2x2", "--world-size", "8", cli.write(RANKS), how)
    assert plan["steady"] and plan["world_size"] == 8
    # A ring sends 7/8 of the float32 tensor to scatter its sums, and as much again to gather them.
    assert plan["collective_bytes"] == 2 * 7 * 4 * reduced // 8
    assert plan["seconds_bound_by"]["network"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("topology, options", [("v6e:2x2", []), ("v6e:16x16", ["--world-size=256"])])
def test_llama_3_8b_needs_little_host_memory(cli, topology, options):
    plan = cli.json("plan", "--topology", topology, *options, LLAMA)
    assert plan["steady"] and plan["recording_host_bytes"] < 4e9
    assert (plan["collective_bytes"] > 0) == bool(options)
