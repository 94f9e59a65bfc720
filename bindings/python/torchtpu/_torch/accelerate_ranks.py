"""Lets Accelerate, and so transformers' Trainer, train on several ranks.

Accelerate knows the device but has no distributed type for it, so under torchrun every process would train alone, as
rank 0, and say nothing. It is told to treat the ranks as it does those of GPUs.
"""

import os
from typing import Any

import torch

from torchtpu._torch.imports import after_import


def install() -> None:
    """Does nothing unless a launcher has started this process."""
    if "LOCAL_RANK" in os.environ:
        after_import("accelerate.state", _adapt)


def _adapt(module: Any) -> None:
    kinds, choose = module.DistributedType, getattr(module.PartialState, "_prepare_backend", None)
    if choose is None or hasattr(kinds, "MULTI_TPU"):
        return

    def choose_with_tpu(state: Any, cpu: bool = False, *arguments: Any, **options: Any) -> Any:
        backend, kind = choose(state, cpu, *arguments, **options)
        local_rank = int(os.environ.get("LOCAL_RANK", -1))
        if kind != kinds.NO or cpu or local_rank < 0 or (state.device and state.device.type != "tpu"):
            return backend, kind
        state.device = state.device or torch.device("tpu", local_rank)
        torch.accelerator.set_device_index(state.device)
        return backend or "tpu", kinds.MULTI_GPU

    module.PartialState._prepare_backend = choose_with_tpu
