"""Runs a user's script in this process, as Python would."""

import os
import sys
import threading
import traceback
import types
from pathlib import Path


def check(path: str) -> None:
    if not os.path.isfile(path):
        raise RuntimeError(f"the script {path} {'is not a file' if os.path.exists(path) else 'does not exist'}")


def run(command: list[str], *, waits_after_failure: bool = False) -> int:
    """Gives its exit status. Its globals stay alive, and a failure is shown with no frame but its own."""
    path = os.path.abspath(command[0])
    module = types.ModuleType("__main__")
    module.__file__ = path
    sys.modules["__main__"], sys.argv = module, list(command)
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    status = 0
    try:
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            status = leaving.code or 0
        else:
            print(leaving.code, file=sys.stderr)
            status = 1
    except BaseException as error:
        assert error.__traceback__ is not None
        traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))
        if isinstance(error, KeyboardInterrupt):
            return 130
        status = 1
    try:
        if status == 0 or waits_after_failure:
            # Python's own wait at exit, as multiprocessing calls it. Joining alone would hang on a pool's idle threads.
            threading._shutdown()  # type: ignore[attr-defined]
    except KeyboardInterrupt:
        return 130
    return status
