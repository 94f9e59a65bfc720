"""A program's outline from the core (src/hlo/cost.rs), as one list of nodes with calls and loops inlined."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from torchtpu._cli.plan.padding import Size

Outline = dict[str, Any]
"""`parameters`, `instructions` and `results`."""


class Product(NamedTuple):
    """`products` times, `rows` x `terms` by `terms` x `columns`."""

    products: int
    rows: int
    terms: float
    columns: int
    passes: int

    def flops(self) -> float:
        return 2 * self.products * self.rows * self.terms * self.columns


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    """An instruction and its results.

    Beside the core's roles there are `argument`, and `hold`, which keeps its operands in memory up to that point.
    """

    role: str
    operands: list["Node"]
    sizes: list[Size]
    elements: int
    turns: float
    """How often it runs."""
    at: int
    stretch: int
    """A product, and each end of a loop or a branch, begins a new one."""
    flops: float = 0
    product: Product | None = None
    bytes_sent: float = 0
    is_pinned: bool = False
    """Whether it has to be complete, and in memory, before anything takes it."""
    replaces: "Node | None" = None
    """What it takes the buffer of: a donated argument, or a loop's state."""


class Program:
    def __init__(self, main: Outline, donors: list[int | None], functions: Mapping[str, Outline]) -> None:
        """`donors` has, for each of the first results, the parameter whose buffer it takes."""
        self.nodes: list[Node] = []
        self.uncounted: set[str] = set()
        """The instructions whose arithmetic is unknown."""
        self.has_loop = self.has_unknown_turns = False
        self._functions, self._turns, self._stretch = functions, 1.0, 0

        self.arguments = [self._add("argument", [], sizes([it])) for it in main["parameters"]]
        self.donated: set[Node] = set()
        results: dict[Node, None] = {}
        # The last copy of a result is the one that may stay in its argument's buffer.
        for result, donor in reversed(list(zip(self._block(main, self.arguments, {}), donors, strict=False))):
            argument = None if donor is None else self.arguments[donor]
            if result in results or (result.role == "argument" and result is not argument):
                result = self._add("move", [result], result.sizes)
            if argument:
                result.replaces = argument
                self.donated.add(argument)
            results[result] = None
        self.results = list(results)
        self._hold(results)

    def _add(self, role: str, operands: list[Node], sizes: list[Size]) -> Node:
        elements = math.prod(sizes[0].shape) if sizes else 0
        self.nodes.append(Node(role, operands, sizes, elements, self._turns, len(self.nodes), self._stretch))
        return self.nodes[-1]

    def _hold(self, nodes: Iterable[Node]) -> None:
        self._add("hold", list(nodes), [])

    def _block(self, block: Outline, arguments: list[Node], values: dict[int, Node]) -> list[Node]:
        values.update(zip((number for number, *_ in block["parameters"]), arguments, strict=True))
        for instruction in block["instructions"]:
            results = self._instruction(instruction, [values[it] for it in instruction["operands"]], values)
            values.update(zip((number for number, *_ in instruction["results"]), results, strict=True))
        return [values[it] for it in block["results"]]

    def _instruction(self, instruction: dict[str, Any], operands: list[Node], values: dict[int, Node]) -> list[Node]:
        role = instruction["role"]
        if role == "call" and (callee := self._functions.get(instruction["callee"])):
            return self._block(callee, operands, {})
        if role == "loop":
            return self._loop(instruction, operands, values)
        if role == "branch":
            return self._branch(instruction, operands, values)
        if role in ("reshape", "barrier"):
            return pinned(operands) if role == "barrier" else operands

        if role in ("call", "opaque"):
            self.uncounted.add("imported programs" if role == "call" else instruction["name"])
            role = "opaque"
        # These work on whole buffers, and an update on that of its first operand.
        pinned(operands if role in ("opaque", "collective") else operands[:1] if role == "update" else [])
        self._stretch += role == "product"
        node = self._add(role, operands, sizes(instruction["results"]))
        node.flops, node.bytes_sent = instruction.get("flops", 0), instruction.get("bytes_sent", 0)
        node.product = Product(*instruction["product"]) if role == "product" else None
        return [node] * len(instruction["results"])

    def _loop(self, loop: dict[str, Any], start: list[Node], values: dict[int, Node]) -> list[Node]:
        self.has_loop = True
        self.has_unknown_turns |= "turns" not in loop
        # An update with nothing to write: it takes over the first state's buffer, or copies one that is still needed.
        state = [self._add("update", [first], first.sizes) for first in pinned(start)]
        end = self._region(loop["regions"][1], state, values, loop.get("turns", 1))
        for last, first in zip(end, state, strict=True):
            last.replaces = last.replaces or first
        return end

    def _branch(self, branch: dict[str, Any], condition: list[Node], values: dict[int, Node]) -> list[Node]:
        self._hold(condition)
        taken, _ = [self._region(region, [], values, 1 / 2) for region in branch["regions"]]
        return taken

    def _region(self, block: Outline, state: list[Node], values: dict[int, Node], turns: float) -> list[Node]:
        first, outer_turns = len(self.nodes), self._turns
        self._turns, self._stretch = outer_turns * turns, self._stretch + 1
        results = self._block(block, state, values)
        # What it takes from outside is needed in every turn.
        taken = {operand: None for node in self.nodes[first:] for operand in node.operands if operand.at < first}
        self._hold([*pinned([it for it in taken if it not in state]), *results])
        self._turns, self._stretch = outer_turns, self._stretch + 1
        return results


def sizes(values: list[list[Any]]) -> list[Size]:
    return [Size(tuple(shape), element_bytes) for _, shape, element_bytes in values]


def pinned(nodes: list[Node]) -> list[Node]:
    for node in nodes:
        node.is_pinned = True
    return nodes
