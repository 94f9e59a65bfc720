"""Work in float64, which a TPU emulates, by the line at which the type came in."""

import collections
import math
from collections.abc import Iterator

from torchtpu._cli import text
from torchtpu._cli.explain.finding import Finding
from torchtpu._cli.observer import UPLOAD, VIEW, Op, Origin, Value

# Wide values that are older are forgotten, and then stand for themselves.
REMEMBERED = 1 << 16
# A cast to a narrower type is the cure, and so is not reported.
CASTS = ("copy", "to", "_to_copy", "type_as")


def is_wide(value: Value) -> bool:
    return value.type.dtype in ("float64", "complex128")


class Float64:
    def __init__(self) -> None:
        self._sources: dict[Value, Origin] = {}
        self._first: dict[tuple[str, int], Origin] = {}
        self._ops: collections.Counter[tuple[str, int]] = collections.Counter()
        self._elements: collections.Counter[tuple[str, int]] = collections.Counter()

    def add(self, op: Op) -> None:
        inputs, outputs = list(filter(is_wide, op.inputs)), list(filter(is_wide, op.outputs))
        if not outputs and (not inputs or op.name in CASTS):
            return
        if len(self._sources) > REMEMBERED:
            self._sources = dict(list(self._sources.items())[REMEMBERED // 2 :])
        if inputs:
            source = self._sources.get(inputs[0], inputs[0].origin)
        elif self._sources and (op.is_backward or op.name.endswith("_like")):
            # These take their type from a tensor that they do not read.
            source = next(reversed(self._sources.values()))
        else:
            source = Origin(op.name, op.site, op.time)
        self._sources.update(dict.fromkeys(outputs, source))
        elements = max(math.prod(value.type.shape) for value in inputs + outputs)
        # A running total costs nothing.
        if op.name != VIEW and elements > 1:
            line = source.site.file, source.site.line
            self._first.setdefault(line, source)
            self._ops[line] += 1
            self._elements[line] += elements

    def findings(self) -> Iterator[Finding]:
        for line, elements in self._elements.most_common():
            source, ops = self._first[line], self._ops[line]
            how = "comes from the host" if source.op == UPLOAD else f"is made by {source.op}"
            problem = f"float64 {how} here, and {text.counted(ops, 'op')} on {elements:,} elements in all ran in it."
            fix = 'Use float32. NumPy\'s arrays are float64 unless told otherwise: add .float() before .to("tpu").'
            yield Finding.at(source.site, "float64", f"{problem} A TPU has to emulate it.", fix, ops)
