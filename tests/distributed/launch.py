"""Runs scenarios on several ranks, which are processes under torchrun or else threads, and writes how each went.

    launch.py FOLDER THREADS MODULE.SCENARIO...

Starting a rank takes longer than most scenarios, so many share a launch. A scenario is given FOLDER.
"""

import importlib
import json
import os
import sys
import threading
import time
import traceback
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

TIMEOUT = timedelta(seconds=float(os.environ.get("SCENARIO_TIMEOUT", 300)))


def run_rank(folder, scenarios):
    rank, outcomes = dist.get_rank(), {}
    for name, scenario in scenarios.items():
        start = time.process_time()
        try:
            scenario(folder)
            outcomes[name] = "passed"
        except Exception:
            outcomes[name] = traceback.format_exc()
        print(f"rank {rank}, {name}, {time.process_time() - start:.1f} s: {outcomes[name]}", flush=True)
        (draft := folder / f"draft-{rank}").write_text(json.dumps(outcomes))
        draft.replace(folder / f"rank-{rank}.json")
        if outcomes[name] != "passed":
            # The others may be waiting for this rank, and its end releases them.
            os._exit(1)


def run_process(folder, scenarios):
    # Scripts name their device or take the current one, and name the backend or take the default.
    if os.environ["WORLD_SIZE"] == "2":
        torch.tpu.set_device(f"tpu:{os.environ['LOCAL_RANK']}")
        dist.init_process_group(device_id=torch.tpu.current_device(), timeout=TIMEOUT)
    else:
        dist.init_process_group("tpu_dist", timeout=TIMEOUT)
    # Many scripts never destroy their group.
    run_rank(folder, scenarios)


def run_threads(folder, scenarios, count):
    from torch.testing._internal.distributed.multi_threaded_pg import ThreadLocalWorld

    dist.distributed_c10d._world = ThreadLocalWorld()
    torch._C._distributed_c10d._set_thread_isolation_mode(True)
    store = dist.HashStore()

    def run(rank):
        torch.tpu.set_device(rank)
        dist.init_process_group("tpu", store=store, rank=rank, world_size=count, timeout=TIMEOUT)
        run_rank(folder, scenarios)
        dist.destroy_process_group()

    threads = [threading.Thread(target=run, args=(rank,)) for rank in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    folder, count, names = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    scenarios = {name: getattr(importlib.import_module(name.split(".")[0]), name.split(".")[1]) for name in names}
    run_threads(folder, scenarios, count) if count else run_process(folder, scenarios)
