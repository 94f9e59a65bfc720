"""An extension of vLLM's worker, through which a test looks into the engine's process."""

import faulty
import psutil
import torch


class Probe:
    def vitals(self):
        torch.tpu.synchronize()
        memory = {"device_bytes": torch.tpu.memory_allocated(), "host_bytes": psutil.Process().memory_info().rss}
        return torch.tpu.stats() | memory | {"device": torch.tpu.get_device_name()}

    def inject(self, faults):
        faulty.inject(faults)

    def breaches(self):
        return faulty.report()["refused"]
