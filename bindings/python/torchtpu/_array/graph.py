"""Capture and replay."""

from typing import Self

from torchtpu import _c
from torchtpu._array.streams import current_stream
from torchtpu._c import lib


class Graph(_c.Handle):
    """The ops of a `with` block on the current stream, which do not run until `replay` launches them as one program.

    A replay reads what the block's arrays hold then, and writes what the block wrote, its results included. Numbers and
    data from the host stay as they were captured. An exception in the block drops the capture.
    """

    _NOUN = "graph"

    def __enter__(self) -> Self:
        if self._as_parameter_:
            raise _c.InvalidArgumentError("this graph has a capture already")
        stream = current_stream()
        self._own(_c.output(lib.graph_begin, stream))
        self._device = stream.device
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            lib.graph_end(self)
        else:
            self._release(self._as_parameter_)
            self._as_parameter_ = None

    def replay(self) -> None:
        """Launches it on its device's current stream, without waiting."""
        if not self._as_parameter_:
            raise _c.InvalidArgumentError("this graph has no capture to replay")
        lib.graph_replay(current_stream(self._device), self)
