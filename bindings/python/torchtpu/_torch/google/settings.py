"""Settings that are assigned to a module's attribute, and those that have no meaning here."""

import functools
import warnings
from typing import Any

from torchtpu._torch import execution

NO_DEBUG_RECORDS = "TORCHTPU_DUMP_DIR receives each program"


def _set_eager_mode(_module: object, mode: execution.EagerMode | str) -> None:
    execution.set_eager_mode(mode)


eager_mode = property(lambda _module: execution.get_eager_mode(), _set_eager_mode)


@functools.cache
def ignore(setting: str, reason: str) -> None:
    """Says so the first time."""
    warnings.warn(f"{setting} has no effect: {reason}", stacklevel=3)


class Ignored:
    """An attribute of a module, which keeps its value whatever is assigned to it."""

    def __init__(self, value: object, reason: str) -> None:
        self._value, self._reason = value, reason

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, module: object, owner: type | None = None) -> Any:
        return self._value

    def __set__(self, module: object, value: object) -> None:
        ignore(self._name, self._reason)
