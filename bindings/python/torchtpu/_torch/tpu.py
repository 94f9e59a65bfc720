"""`torch.tpu`: the twins of `torch.cuda`'s functions, the eager modes, the counters, and Google's names."""

import sys as _sys
import types as _types

import torch as _torch

from torchtpu._torch import ignored as _ignored
from torchtpu._torch.device import amp, memory, nvtx
from torchtpu._torch.device import devices as _devices
from torchtpu._torch.device import execution as _execution
from torchtpu._torch.device import random_state as random
from torchtpu._torch.device.devices import (
    can_device_access_peer,
    current_device,
    device,
    device_count,
    device_of,
    get_amp_supported_dtype,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    set_device,
    synchronize,
)
from torchtpu._torch.device.execution import EagerMode, get_eager_mode, set_eager_mode, stats
from torchtpu._torch.device.graphed_callables import make_graphed_callables
from torchtpu._torch.device.graphs import TPUGraph, graph, graph_pool_handle, is_current_stream_capturing
from torchtpu._torch.device.matmul_precision import Precision, precision
from torchtpu._torch.device.memory import (
    empty_cache,
    ipc_collect,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    memory_stats_as_nested_dict,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_max_memory_allocated,
    reset_peak_memory_stats,
)
from torchtpu._torch.device.random_state import (
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from torchtpu._torch.device.streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    default_stream,
    set_stream,
    stream,
)
from torchtpu._torch.device.tensor_types import (
    BFloat16Tensor,
    BoolTensor,
    ByteTensor,
    CharTensor,
    DoubleTensor,
    FloatTensor,
    HalfTensor,
    IntTensor,
    LongTensor,
    ShortTensor,
)
from torchtpu._torch.google import distributed, pallas, profiler

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "nvtx",
    "CUDAGraph",
    "EagerMode",
    "Event",
    "OutOfMemoryError",
    "Precision",
    "Stream",
    "StreamContext",
    "TPUGraph",
    "amp",
    "can_device_access_peer",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "distributed",
    "eager_mode",  # noqa: F822 (a property of `_Module`)
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_eager_mode",
    "get_rng_state",
    "get_rng_state_all",
    "graph",
    "graph_pool_handle",
    "init",
    "initial_seed",
    "ipc_collect",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "make_graphed_callables",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "pallas",
    "precision",
    "profiler",
    "random",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_eager_mode",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stats",
    "stream",
    "synchronize",
]

# What is left of `torch.cuda.CUDAGraph` when a script's "cuda" is replaced by "tpu".
CUDAGraph = TPUGraph

OutOfMemoryError = _torch.OutOfMemoryError

# PyTorch looks these two up by name: before it seeds the device, and before a checkpoint saves its random state.
_is_in_bad_fork = _devices.is_in_bad_fork


class _Module(_types.ModuleType):
    eager_mode = _execution.eager_mode
    allow_excess_precision = _ignored.Attribute(False, "each op's result is rounded to its dtype, as on the CPU")


_sys.modules[__name__].__class__ = _Module


def __getattr__(name: str) -> object:
    if name == "_initialized":
        return is_initialized()
    if name == "default_generators":
        return random._default_generators()
    hint = ": it is particular to CUDA" if name in _torch.cuda.__all__ else ""
    raise AttributeError(f"module 'torch.tpu' has no attribute {name!r}{hint}")
