"""Registers the accelerator, and has Lightning choose a strategy and a precision plugin that suit it.

The registry is not enough. A connector, which turns the arguments of Trainer or Fabric into those objects, takes the
name "tpu" for torch_xla, gives any accelerator that it does not know a strategy for the CPU, and autocasts for "cuda".
It has no extension point, so its private methods are wrapped. They act as before for any other accelerator.
"""

import functools
import importlib.util
import operator
import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torchtpu
from torchtpu import _settings
from torchtpu._torch.imports import after_import
from torchtpu.lightning import _ranks
from torchtpu.lightning._accelerator import TPUAccelerator


@dataclass(frozen=True)
class _Names:
    """What the package of Trainer and that of Fabric call differently."""

    registry: str
    connector: str
    precision: str
    precision_plugin: str


_TRAINER = _Names(
    "accelerators.AcceleratorRegistry",
    "trainer.connectors.accelerator_connector._AcceleratorConnector",
    "_precision_flag",
    "_precision_plugin_flag",
)
_FABRIC = _Names("accelerators.ACCELERATOR_REGISTRY", "connector._Connector", "_precision_input", "_precision_instance")
_PACKAGES = {
    "lightning.pytorch": _TRAINER,
    "lightning.fabric": _FABRIC,
    "pytorch_lightning": _TRAINER,
    "lightning_fabric": _FABRIC,
}


def install() -> None:
    if not any(importlib.util.find_spec(name.partition(".")[0]) for name in _PACKAGES):
        raise ModuleNotFoundError("torchtpu.lightning needs Lightning: pip install lightning", name="lightning")
    torchtpu.register_torch()
    for name, names in _PACKAGES.items():
        after_import(name, functools.partial(_adapt, names))


def _adapt(names: _Names, package: ModuleType) -> None:
    wrappers: dict[str, Callable[..., Any]] = {
        "_choose_strategy": _choose_strategy,
        "_check_strategy_and_fallback": _check_strategy,
        "_check_and_init_precision": functools.partial(_choose_precision, names),
        "_lazy_init_strategy": _finish_strategy,
    }
    try:
        registry, connector = operator.attrgetter(names.registry, names.connector)(package)
        originals = {name: getattr(connector, name) for name in ("_choose_auto_accelerator", *wrappers)}
    except AttributeError as error:
        raise ImportError(f"torchtpu.lightning is written for Lightning 2.6, and this one differs: {error}") from error

    package.accelerators.Accelerator.register(TPUAccelerator)
    registry.register("tpu", TPUAccelerator, description="TorchTPU", override=True)
    # Even with no plugin to run on: that is then an error, and not a run on the CPU.
    connector._choose_auto_accelerator = staticmethod(TPUAccelerator.name)
    for name, wrapper in wrappers.items():
        setattr(connector, name, _for_the_device(originals[name], functools.partial(wrapper, package)))


def _for_the_device(original: Callable[[Any], Any], wrapper: Callable[..., Any]) -> Callable[[Any], Any]:
    @functools.wraps(original)
    def method(connector: Any) -> Any:
        is_ours = isinstance(connector.accelerator, TPUAccelerator)
        return wrapper(connector, original) if is_ours else original(connector)

    return method


def _choose_strategy(package: ModuleType, connector: Any, original: Callable[[Any], Any]) -> Any:
    if connector._num_nodes_flag > 1:
        return "ddp"
    if len(connector._parallel_devices) > 1:
        return "ddp_fork" if sys.modules[original.__module__]._IS_INTERACTIVE else "ddp"
    if (ranks := int(_settings.variable("WORLD_SIZE") or 1)) > 1:
        # Not an error: Lightning advises one device for testing after a fit on several.
        warnings.warn(
            f"This process is one of {ranks}, but with one device Lightning runs it alone, and shares no gradients. "
            "To train one model, leave out `devices`, and set `num_nodes` to the number of hosts.",
            stacklevel=1,
        )
    return package.strategies.SingleDeviceStrategy(connector._parallel_devices[0])


def _check_strategy(package: ModuleType, connector: Any, original: Callable[[Any], Any]) -> None:
    strategy = connector._strategy_flag
    name = strategy if isinstance(strategy, str) else type(strategy).__name__
    if re.match("(single_)?xla|fsdp|deepspeed|dp$|dataparallel", name, re.IGNORECASE):
        raise ValueError(
            f'the strategy {name} is for CUDA or torch_xla, and not for the device "tpu". '
            'Use "ddp", or ModelParallelStrategy to shard a model.'
        )
    original(connector)


def _choose_precision(names: _Names, package: ModuleType, connector: Any, original: Callable[[Any], Any]) -> Any:
    precision, plugin = getattr(connector, names.precision), getattr(connector, names.precision_plugin)
    if plugin is None and precision.endswith("-mixed"):
        setattr(connector, names.precision_plugin, package.plugins.MixedPrecision(precision, "tpu"))
    elif isinstance(plugin, package.plugins.MixedPrecision) and not str(plugin.device).startswith("tpu"):
        raise ValueError(f'MixedPrecision(device={plugin.device!r}) would cast nothing here: pass device="tpu"')
    return original(connector)


def _finish_strategy(package: ModuleType, connector: Any, original: Callable[[Any], Any]) -> None:
    original(connector)
    strategy = connector.strategy
    if isinstance(strategy, package.strategies.ParallelStrategy):
        _ranks.adapt(strategy)
    elif strategy.root_device.type != "tpu":
        raise ValueError(
            f'the strategy is for the device {strategy.root_device}, but the accelerator is "tpu": '
            "give the strategy a tpu device, or name another accelerator"
        )
