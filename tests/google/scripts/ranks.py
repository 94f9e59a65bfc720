"""Data-parallel training on "tpu_dist". Under torchrun it is one rank; run by itself, it starts two."""

import os
import sys

import torch
import torch.distributed as dist
import torch_tpu  # noqa: F401
from torch.tpu import distributed


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return list(model.parameters())


def new_model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))


@distributed.spmd_safe
def total(x):
    dist.all_reduce(x)
    return x


def work():
    dist.init_process_group(backend="tpu_dist")
    rank, size = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(1)
    batches = torch.randn(3, 4 * size, 4)
    model = torch.nn.parallel.DistributedDataParallel(new_model().to("tpu"))
    trained = train(model, batches.chunk(size, dim=1)[rank].to("tpu"))
    torch.testing.assert_close(trained, train(new_model(), batches), check_device=False)
    count = total(torch.ones((), device="tpu")).item()
    sys.stdout.write(f"rank {rank} of {count:.0f} matches the CPU\n")
    dist.destroy_process_group()


def spawned(rank, port):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=port)
    work()


if __name__ == "__main__":
    if "RANK" in os.environ:
        work()
    else:
        distributed.set_tpu_launch_env()
        assert not torch.tpu.is_initialized()
        torch.multiprocessing.spawn(spawned, args=(sys.argv[1],), nprocs=2)
