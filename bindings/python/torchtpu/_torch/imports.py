"""Adapts a module when the program imports it, for those that take too long to import during `import torch`."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def after_import(name: str, adapt: Callable[[ModuleType], None]) -> None:
    """Calls `adapt` with the submodule `name` once that has been imported, which may be now."""
    if (module := sys.modules.get(name)) is None:
        sys.meta_path.insert(0, _Finder(name, adapt))
    else:
        adapt(module)


class _Finder:
    def __init__(self, name: str, adapt: Callable[[ModuleType], None]) -> None:
        self._name, self._adapt = name, adapt

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                self._adapt(module)

            loader.exec_module = execute_and_adapt
        return spec
