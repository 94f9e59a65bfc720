"""Lets a test look into the process of each of an engine's ranks."""

import json
from pathlib import Path

import faulty
import psutil
import torch


class Probe:
    """To vLLM, an extension of its worker."""

    def vitals(self):
        torch.tpu.synchronize()
        memory = {"device_bytes": torch.tpu.memory_allocated(), "host_bytes": psutil.Process().memory_info().rss}
        return torch.tpu.stats() | memory | {"device": torch.tpu.get_device_name()}

    def inject(self, faults):
        faulty.inject(faults)

    def breaches(self):
        return faulty.report()["refused"]


def hook_sglang():
    """Has `/set_internal_state` call the probe, and put the ranks' replies in a file."""
    from sglang.srt.managers.io_struct import SetInternalStateReqOutput
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    def call(scheduler, request):
        file, method, *arguments = json.loads(*request.server_args)
        replies = [None] * scheduler.tp_cpu_group.size()
        torch.distributed.all_gather_object(replies, getattr(Probe(), method)(*arguments), scheduler.tp_cpu_group)
        if scheduler.tp_cpu_group.rank() == 0:
            Path(file).write_text(json.dumps(replies))
        return SetInternalStateReqOutput(updated=True)

    HookRegistry.register("sglang.srt.managers.scheduler.Scheduler.set_internal_state", call, HookType.REPLACE)
