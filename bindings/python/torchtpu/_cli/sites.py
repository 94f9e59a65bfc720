"""Which line of the user's code is running."""

import functools
import os
import sys
import sysconfig
import threading
from pathlib import Path
from types import FrameType
from typing import NamedTuple

_OWN_FOLDERS = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib") + os.sep)


class Site(NamedTuple):
    file: str
    line: int
    module: str | None = None
    """The class of the innermost module whose `forward` or `__init__` is running, be it a library's."""

    def __str__(self) -> str:
        return place(self.file, self.line)


def place(file: str, line: int) -> str:
    inside = os.path.join(os.getcwd(), "")
    return f"{file.removeprefix(inside)}:{line}"


@functools.cache
def is_users(file: str) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return not (is_installed or file.startswith((*_OWN_FOLDERS, "<")))


def current() -> Site:
    """A library's thread has no frame of the user's, and is taken to work for the main thread."""
    here = _innermost(sys._getframe())
    here = here or _innermost(sys._current_frames().get(threading.main_thread().ident or 0))
    return here or Site(os.path.abspath(sys.argv[0]), 0)


def _innermost(frame: FrameType | None) -> Site | None:
    module = None
    while frame is not None:
        code = frame.f_code
        if module is None and code.co_name in ("forward", "__init__"):
            owner = frame.f_locals.get("self")
            module = type(owner).__name__ if hasattr(type(owner), "named_modules") else None
        if is_users(code.co_filename) or frame.f_globals.get("__name__") == "__main__":
            return Site(code.co_filename, frame.f_lineno, module)
        frame = frame.f_back
    return None


def library_function() -> str | None:
    """The function that is calling PyTorch, if it is not the user's."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_OWN_FOLDERS[0]):
        frame = frame.f_back
    if frame is None or is_users(frame.f_code.co_filename):
        return None
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"
