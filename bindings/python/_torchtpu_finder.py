"""Answers `import torch_tpu` with `torchtpu/_torch_tpu.py`, if nothing else does.

A package of that name would have files where Google's has, and pip would overwrite or delete them.
`torchtpu_finder.pth` imports this whenever Python starts, so it is outside the package and imports nothing new.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _LastResort:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "torch_tpu":
            return None
        # An editable install may have added its finder after this one.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)) is not None:
                return spec

        from importlib import util

        if (package := util.find_spec("torchtpu")) is None or package.origin is None:
            return None
        spec = util.spec_from_file_location(name, os.path.join(os.path.dirname(package.origin), "_torch_tpu.py"))
        assert spec is not None
        # A package, whose modules are only those that it makes.
        spec.submodule_search_locations = []
        return spec


sys.meta_path.append(_LastResort())
