"""The chosen entries by name, such as `bert` or `timm.volo`."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from zoo import from_timm, from_transformers


class Entry(NamedTuple):
    group: str
    build: Callable
    """Gives a model on the CPU, and the keyword arguments to call it with."""


def load():
    chosen = tomllib.loads(Path(__file__).with_name("chosen.toml").read_text())
    entries = {}
    for task, model_types in chosen["transformers"].items():
        group = f"transformers, {from_transformers.TASKS[task].field}"
        entries |= {name: Entry(group, functools.partial(from_transformers.build, task, name)) for name in model_types}
    for family, name in chosen["timm"].items():
        entries[f"timm.{family}"] = Entry("timm", functools.partial(from_timm.build, family, name))
    return entries
