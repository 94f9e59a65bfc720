"""Programs that are nearly one that ran before, and what made them differ."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator

from torchtpu._cli.explain.finding import Finding
from torchtpu._cli.explain.timeline import Timeline
from torchtpu._cli.observer import UPLOAD, VIEW, Op, Type, Value
from torchtpu._cli.sites import Site

# One is to be expected: an optimizer makes its state, or a last batch is short.
FEWEST = 2
# How many of the latest programs a new one is compared with.
REMEMBERED = 64
# Programs that share this much of their calls are taken to be the same code.
ALIKE = 0.5

SHAPE_FIX = "Pad to one shape or to a few, and mask the padding. Give a DataLoader drop_last=True."
OP_FIX = "Run the same ops in every step: choose between results with torch.where, and keep loops of one length."
ARGUMENT_FIX = "Keep its sizes and dimensions the same in every step, and mask what is not wanted."


Calls = collections.Counter[tuple[Site, str]]
Shape = tuple[int, ...]


@dataclasses.dataclass
class Cause:
    difference: str
    fix: str
    calls: Calls = dataclasses.field(default_factory=Calls)
    """Those of the first program that it changed."""
    count: int = 0
    shapes: set[Shape] = dataclasses.field(default_factory=set)
    """Those that it brought about. A value that has one passes the cause on to the program that takes it."""
    programs: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Program:
    ops: list[Op]
    calls: Calls
    cause: Cause | None
    carriers: set[Value]


def likeness(ours: Calls, theirs: Calls) -> float:
    return (ours & theirs).total() / (ours | theirs).total()


class Recompiles:
    """Where reads cut a step into several programs, one change makes them all new, and should be blamed once."""

    def __init__(self) -> None:
        self._known: set[int] = set()
        self._launched: set[str] = set()
        self._shapes: set[Shape] = set()
        # The types that each line has uploaded, each with the time by which it had been launched.
        self._uploads: dict[tuple[Site, str, int], dict[Type, int]] = collections.defaultdict(dict)
        self._latest: collections.deque[Program] = collections.deque(maxlen=REMEMBERED)
        self._causes: dict[tuple[str, int], Cause] = {}
        self._current: Cause | None = None
        # A change counts once it has needed a new program. Most sizes that vary share a padded one.
        self._uncounted: Cause | None = None

    def add(self, ops: list[Op]) -> None:
        self._current = self._uncounted = None
        identity = hash(tuple(op.function for op in ops))
        if identity in self._known:
            return
        self._known.add(identity)
        calls = Calls((op.site, op.name) for op in ops)
        inputs = dict.fromkeys(value for op in ops for value in op.inputs)
        outputs = [value for op in ops for value in op.outputs]
        cause = self._current = self._new_batch(inputs, ops[-1].time) or self._other_cause(ops, calls, inputs)
        shapes = {value.type.shape for value in [*inputs, *outputs]}
        if cause:
            cause.calls = cause.calls or calls
            cause.shapes |= shapes - self._shapes
        self._shapes |= shapes
        carriers = {value for value in outputs if cause and value.type.shape in cause.shapes}
        self._latest.append(Program(ops, calls, cause, carriers))

    def _new_batch(self, inputs: Iterable[Value], time: int) -> Cause | None:
        """A line that uploads a new shape after an earlier one has run. Moving a model uploads all of its at once."""
        found = None
        for value in inputs:
            origin, type = value.origin, value.type
            if origin.op == UPLOAD and type not in (seen := self._uploads[origin.site, type.dtype, len(type.shape)]):
                earlier = next((other for other, launched in seen.items() if launched <= origin.time), None)
                seen[type] = time
                if earlier and not found:
                    cause = Cause(f"a tensor from the host was {earlier}, then {type}", SHAPE_FIX)
                    found = self._uncounted = self._causes.setdefault((origin.site.file, origin.site.line), cause)
        return found

    def _other_cause(self, ops: list[Op], calls: Calls, inputs: Iterable[Value]) -> Cause | None:
        nearest = max(reversed(self._latest), key=lambda other: likeness(calls, other.calls), default=None)
        cause = next((it.cause for it in reversed(self._latest) if not it.carriers.isdisjoint(inputs)), None)
        if cause is None and nearest and likeness(calls, nearest.calls) >= ALIKE:
            site, own = first_difference(nearest.ops, ops)
            shapes = {value.type.shape for value in inputs}
            # A new pairing of shapes that an earlier cause brought.
            earlier = (it for it in self._causes.values() if own.fix == it.fix == SHAPE_FIX and it.shapes & shapes)
            cause = next(earlier, None) or self._causes.setdefault((site.file, site.line), own)
        if cause and likeness(calls, cause.calls or calls) >= ALIKE:
            self._uncounted = cause
        return cause

    def note_launch(self, program: str) -> None:
        if self._current and program not in self._launched:
            self._current.programs.append(program)
            if self._uncounted:
                self._uncounted.count += 1
                self._uncounted = None
        self._launched.add(program)

    def findings(self, timeline: Timeline) -> Iterator[Finding]:
        for (file, line), cause in self._causes.items():
            if cause.count >= FEWEST:
                seconds = timeline.seconds_compiling(set(cause.programs))
                problem = f"A change here needed new programs {cause.count:,} times. At first, "
                yield Finding("recompile", file, line, f"{problem}{cause.difference}.", cause.fix, cause.count, seconds)


def first_difference(before: list[Op], after: list[Op]) -> tuple[Site, Cause]:
    """For programs that are not equal."""
    # The earlier one may also have made the weights.
    start = next((at for at, op in enumerate(before) if (op.site, op.name) == (after[0].site, after[0].name)), 0)
    pairs = list(zip(before[start:], after, strict=False))
    at = next((at for at, (old, new) in enumerate(pairs) if old.function != new.function), None)
    if at is None:
        rest = after[len(pairs) :] or before[start + len(pairs) :] or before
        return rest[0].site, Cause(f"{named(rest)} ran in one program and not in the other", OP_FIX)

    old, new = pairs[at]
    if old.name != new.name or old.site != new.site:
        ours, theirs = after[at:], before[start + at :]
        # The op that only one of them has is in the longer.
        site = old.site if len(theirs) > len(ours) else new.site
        return site, Cause(f"{named(ours)} ran in place of {named(theirs)}", OP_FIX)
    for was, now in zip(old.inputs, new.inputs, strict=False):
        if was.type != now.type:
            return new.site, Cause(f"an operand of {new.name} was {was.type}, then {now.type}", SHAPE_FIX)
    for was, now in zip(old.outputs, new.outputs, strict=False):
        if was.type != now.type:
            return new.site, Cause(f"the result of {new.name} was {was.type}, then {now.type}", SHAPE_FIX)
    return new.site, Cause(f"an argument of {new.name} was different", ARGUMENT_FIX)


def named(ops: list[Op]) -> str:
    op = next((op for op in ops if op.name != VIEW), ops[0])
    return f"{op.name} ({op.site})"
