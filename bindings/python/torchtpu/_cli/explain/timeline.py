"""How long compiles and waits took, from the core's profile. Times are nanoseconds since the Unix epoch."""

import bisect
import ctypes
from collections.abc import Iterable

from torchtpu import _abi, _c


def union(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end))
    return merged


class Timeline:
    def __init__(self, spans: list[tuple[int, str, int, int]]) -> None:
        self._syncs = [(start, end) for kind, _, start, end in spans if kind == _abi.SPAN_SYNC]
        self._compiles = [(name, start, end) for kind, name, start, end in spans if kind != _abi.SPAN_SYNC]
        self._compiling = union((start, end) for _, start, end in self._compiles)

    def seconds_compiling(self, programs: set[str]) -> float:
        """Loading from the disk cache included. Compiles run side by side, and time that they share counts once."""
        spans = union((start, end) for name, start, end in self._compiles if name in programs)
        return sum(end - start for start, end in spans) / 1e9

    def seconds_between(self, start: int, end: int) -> float:
        """Less any compiling, which is another problem or none."""
        first = bisect.bisect(self._compiling, start, key=lambda span: span[1])
        last = bisect.bisect(self._compiling, end, key=lambda span: span[0])
        return (end - start - sum(min(end, b) - max(start, a) for a, b in self._compiling[first:last])) / 1e9

    def seconds_of_sync_after(self, time: int) -> float:
        at = bisect.bisect_left(self._syncs, (time, 0))
        return self.seconds_between(*self._syncs[at]) if at < len(self._syncs) else 0.0


class Profile(_c.Handle):
    _NOUN = "profile"

    def __init__(self) -> None:
        self._own(_c.output(_c.lib.profile_start, False))

    def stop(self) -> Timeline:
        spans = []
        for index in range(_c.output(_c.lib.profile_stop, self, of=ctypes.c_size_t)):
            span = _c.filled(_abi.Span, _c.lib.profile_span_at, self, index)
            if span.kind in (_abi.SPAN_COMPILE, _abi.SPAN_CACHE_LOAD, _abi.SPAN_SYNC):
                # The string has no NUL, so it cannot be read as ctypes' own kind.
                name = ctypes.string_at(ctypes.c_void_p.from_buffer(span.name), span.name.size).decode()
                spans.append((span.kind, name, span.start_ns, span.end_ns))
        return Timeline(spans)
