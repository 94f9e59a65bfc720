"""The benchmark's child processes."""

import sys

import pytest
from benches import process


def start(code):
    return process.Process([sys.executable, "-c", f"from benches.process import wait_for_turn\n{code}"], {})


def test_processes_work_only_in_their_turns(tmp_path):
    log = tmp_path / "log"
    code = "for _ in range(2):\n wait_for_turn()\n with open({!r}, 'a') as log: log.write({!r})\nprint('done')"
    first, second = (start(code.format(str(log), name)) for name in "ab")
    assert [it.take_turn() for _ in range(3) for it in (second, first)] == [True] * 4 + [False] * 2
    assert (log.read_text(), first.stdout) == ("baba", "done\n")


def test_a_turn_lasts_while_threads_use_the_processor():
    code = "import time\nused = [0, 1, 1, 2, 2, 2, 'unread']\ntime.process_time = lambda: used.pop(0)\n"
    assert start(code + "wait_for_turn(); print(*used)").finish().stdout == "unread\n"


def test_a_failure_is_named():
    with pytest.raises(process.Fault, match="status 1: ZeroDivisionError"):
        start("wait_for_turn(); 1 / 0").finish()


@pytest.mark.parametrize(
    ("limit", "code", "cause"),
    [("LONGEST_IDLE", "import signal; signal.pause()", "hung"), ("LONGEST_TURN", "while True: print()", "did not end")],
)
def test_a_process_that_does_not_end_is_stopped(monkeypatch, limit, code, cause):
    monkeypatch.setattr(process, limit, 0.2)
    with pytest.raises(process.Fault, match=cause):
        start(code).finish()
