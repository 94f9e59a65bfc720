"""Products whose dimensions leave much of the matrix unit's tiles empty."""

import dataclasses
import math
from collections.abc import Iterator

from torchtpu._cli.explain.finding import Finding
from torchtpu._cli.observer import Op
from torchtpu._cli.sites import Site

TILE = 128
# A line is reported if this much of its own products is padding, and that is this much of all the script's.
LEAST_OWN_SHARE, LEAST_OVERALL_SHARE = 0.2, 0.1
# A dimension under one tile is usually as the model needs it, so it counts only in a product of this many terms.
LARGE = 1 << 28


def padded(size: int) -> int:
    return -(-size // TILE) * TILE


@dataclasses.dataclass
class Products:
    """Work is counted with its padding."""

    count: int = 0
    work: int = 0
    waste: int = 0
    worst: tuple[int, str, tuple[int, ...]] = (0, "", ())


def products(op: Op) -> Iterator[tuple[str, list[int], tuple[int, int]]]:
    """Of a product's three dimensions, the matrix unit streams one and holds two. Each comes with a name for people."""
    shapes = [value.type.shape for value in op.inputs]
    if len(shapes) < 2 or not op.outputs:
        return
    result = op.outputs[0].type.shape
    if op.name in ("mm", "addmm", "bmm", "baddbmm"):
        yield op.name, [*result[:-1]], (shapes[-2][-1], result[-1])
    elif op.name == "convolution":
        batch, channels, *places = result
        yield op.name, [batch, *places, *shapes[1][2:]], (shapes[0][1], channels)
    elif "scaled_dot_product" in op.name and not op.name.endswith("_backward"):
        keys, head_size = shapes[1][-2:]
        yield "attention", [*result[:-1]], (head_size, keys)
        yield "attention", [*result[:-1]], (keys, result[-1])


class Tiles:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, int], Products] = {}

    def add(self, op: Op) -> None:
        # The gradients' products repeat the dimensions of the forward pass, whose lines are the ones to change.
        if op.is_backward:
            return
        for index, (name, streamed, held) in enumerate(products(op)):
            work = math.prod([*streamed, *map(padded, held)])
            least = 0 if work >= LARGE and name != "convolution" else TILE
            awkward = tuple(size for size in held if size > least and size % TILE)
            waste = work - work * math.prod(awkward) // math.prod(map(padded, awkward))
            line = self._lines.setdefault((op.site.file, op.site.line), Products())
            line.count, line.work, line.waste = line.count + (index == 0), line.work + work, line.waste + waste
            line.worst = max(line.worst, (waste, name, awkward))

    def findings(self) -> Iterator[Finding]:
        overall = sum(line.work for line in self._lines.values())
        for place, line in sorted(self._lines.items(), key=lambda item: -item[1].waste):
            if line.waste > max(LEAST_OWN_SHARE * line.work, LEAST_OVERALL_SHARE * overall):
                _, name, sizes = line.worst
                pads = " and ".join(f"{size} to {padded(size)}" for size in dict.fromkeys(sizes))
                problem = (
                    f"A TPU multiplies in tiles of at least {TILE} x {TILE}, so {name} pads {pads}: "
                    f"{line.waste / line.work:.0%} of this line's matrix work is on padding."
                )
                fix = f"Make such dimensions multiples of {TILE}, or of 256 for v6e and later."
                yield Finding.at(Site(*place), "tile_padding", problem, fix, line.count)
