"""The examples that need these libraries learn their tasks, on the device."""

import re
import runpy
from pathlib import Path

from counters import counting

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, capsys):
    with counting() as moved:
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return names, moved, capsys.readouterr().out


def test_lora_teaches_every_fact(capsys):
    names, _, output = run("lora.py", capsys)
    assert "Asked on tpu:0" in output
    for question, answer in names["FACTS"].items():
        assert f"{question}\nAnswer: {answer}\n" in output


def test_digits_that_the_model_has_not_seen_are_read(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, moved, output = run("digits.py", capsys)
    assert moved["executions"] > names["EPOCHS"] * 40
    assert float(re.search(r"accuracy\W+(\d\.\d+)", output)[1]) > 0.95
