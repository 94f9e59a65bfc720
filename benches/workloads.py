"""The workloads, their sizes and their data, in NumPy alone so that every backend starts from the same numbers."""

import dataclasses
import functools
import math
import zlib
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Batch = tuple[Array, ...]

OPS = 1000
LAYERS = 8
LONG_RUN = 10_000
LEARNING_RATE = 3e-4
MLP_WIDTHS = (784, 256, 256, 10)
CONV_CHANNELS = (3, 32, 64, 128)
LLAMA = {
    "vocab_size": 4096,
    "hidden_size": 256,
    "intermediate_size": 688,
    "num_hidden_layers": 4,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
}
TINY_LLAMA = LLAMA | {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 88}
"""The same ops, with kernels that take less time than the host does."""
SEEN_LENGTHS, NEW_LENGTHS = 100, 20
BLOCK_VOCABULARY = 256
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GENERATOR = "distilbert/distilgpt2"
NEW_TOKENS = 24
# "The history of computing is a story of people who wanted to make the world", to GPT-2.
TEXT = [464, 2106, 286, 14492, 318, 257, 1621, 286, 661, 508, 2227, 284, 787, 262, 995]
PROMPT_LENGTHS = (*(9, 14, 11, 15, 10, 13) * 2, 12)
"""All in one bucket. The last is new, and the others come twice so that nothing is left to compile for them."""


class Engine(Protocol):
    """A framework on a device, as a worker drives it."""

    def build(self, workload: str) -> Callable[[Batch], Any]:
        """Puts the model on the device. The function returned uploads a batch and starts a step on it."""

    def import_for(self, workload: str) -> None:
        """Imports what `build` would, so that it does not count as the workload's memory."""

    def read(self, result: Any) -> Array: ...

    def synchronize(self) -> None: ...

    def simulate(self, seconds: float) -> float:
        """Makes a step like the recent ones take so long on a simulated device, and returns that; else 0."""

    def counters(self) -> dict[str, int]:
        """Those that the backend keeps, under the names of `torch.tpu.stats()`."""

    def version(self) -> str: ...


def _random(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def normal(name: str, *shape: int) -> Array:
    return _random(name).standard_normal(shape, dtype=np.float32)


def weight(name: str, *shape: int) -> Array:
    """The initial value of a parameter, by its name and shape in PyTorch."""
    if len(shape) == 1:
        return np.full(shape, 0 if name.endswith("bias") else 1, np.float32)
    return normal(name, *shape) * np.float32(math.prod(shape[1:]) ** -0.5)


def _labelled(size: int, *shape: int) -> Callable[[], list[Batch]]:
    return lambda: [(normal(f"x{at}", size, *shape), _random(f"y{at}").integers(10, size=size)) for at in range(8)]


def _tokens(vocabulary: int, size: int, *lengths: int) -> Callable[[], list[Batch]]:
    return lambda: [(_random(f"t{at}").integers(vocabulary, size=(size, length)),) for at, length in enumerate(lengths)]


def _changing_lengths() -> list[Batch]:
    lengths = _random("lengths").permutation(np.arange(16, 257))[: SEEN_LENGTHS + NEW_LENGTHS]
    return _tokens(TINY_LLAMA["vocab_size"], 2, *lengths)()


def _prompts(*lengths: int) -> Callable[[], list[Batch]]:
    return lambda: [(np.array([TEXT[:length]]),) for length in lengths]


def _vectors(size: int) -> Callable[[], list[Batch]]:
    return lambda: [(normal(f"x{at}", size),) for at in range(8)]


@dataclasses.dataclass(frozen=True)
class Workload:
    batches: Callable[[], list[Batch]]
    """Steps go round these."""
    stretch: int = 2
    """The steps of a warm round: they are timed together, with the wait for the device at their end."""
    rounds: int = 11
    first_steps: int = 30
    """The steps before it counts as warm."""
    settling_steps: int = 0
    """Untimed ones after those, for a loop in which each shape has come up only a few times by then."""
    trains: bool = False
    reads: bool = True
    """Whether the host reads each step's result before it starts the next."""
    tolerance: float = 1e-4
    """Of a result's distance from the CPU's, as a part of the CPU's largest."""


# Adam amplifies rounding where a gradient is near zero, so two right runs drift apart.
_training = functools.partial(Workload, trains=True, tolerance=2e-3)
_generating = Workload(_prompts(8), stretch=1, rounds=7, first_steps=5, tolerance=0)

WORKLOADS = {
    "ops": Workload(_vectors(16), stretch=10),
    "pointwise": Workload(_vectors(2048)),
    "mlp": _training(_labelled(64, 784), stretch=16),
    "llama": _training(_tokens(LLAMA["vocab_size"], 4, *[128] * 8)),
    "conv": _training(_labelled(32, 3, 32, 32)),
    "minilm": Workload(_tokens(30000, 8, *[128] * 8), stretch=1),
    "ragged": _training(_tokens(BLOCK_VOCABULARY, 8, 40, 17, 64, 29, 53), stretch=5, settling_steps=25),
    "autocast": _training(_tokens(BLOCK_VOCABULARY, 8, *[32] * 8), tolerance=1e-2),
    "unread": _training(_labelled(64, 784), stretch=32, reads=False),
    "generate": _generating,
    "generate-static": _generating,
    "prompts": Workload(_prompts(*PROMPT_LENGTHS), rounds=0, first_steps=len(PROMPT_LENGTHS), tolerance=0),
    "lengths": _training(_changing_lengths, rounds=0, first_steps=SEEN_LENGTHS + NEW_LENGTHS),
    "llama-tiny": _training(_tokens(TINY_LLAMA["vocab_size"], 2, *[16] * 8), stretch=8),
    "ops-x10": Workload(_vectors(16)),
    "layers": _training(_labelled(8, 16), stretch=10),
    "layers-x10": _training(_labelled(8, 16)),
}
MODELS = ("pointwise", "mlp", "llama", "conv", "minilm")
"""The workloads that the targets speak of, and that are also written in JAX."""
STEPS = ("mlp", "llama")
"""The training steps that are also captured, and run on the floor."""
COMPARED = ("ops", *MODELS, "ragged", "autocast", "unread")
"""Those that every PyTorch backend runs."""
