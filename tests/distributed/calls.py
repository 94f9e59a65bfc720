"""Scenarios: each call of torch.distributed gives the values that every rank can work out for itself."""

import functools
import os
import time
from datetime import timedelta
from unittest import mock

import pytest
import torch
import torch.distributed as dist
import torch.distributed.functional_collectives as functional
from torch.distributed import ReduceOp


def are_threads():
    return "RANK" not in os.environ


def is_on_device():
    """Whether collectives are StableHLO's, and do not go through Gloo."""
    return are_threads() or torch.tpu.get_device_properties().platform == "tpu"


def place():
    return dist.get_rank(), dist.get_world_size()


def values(rank, *shape, dtype=torch.float32):
    """Small whole numbers, so that every order of summing gives the same."""
    return torch.randint(1, 4, shape, generator=torch.Generator().manual_seed(rank)).sub(rank % 2).to(dtype)


def everyones(*shape, dtype=torch.float32):
    return [values(rank, *shape, dtype=dtype) for rank in range(dist.get_world_size())]


def own(*shape, dtype=torch.float32):
    return values(dist.get_rank(), *shape, dtype=dtype).tpu()


def empty(*shape, dtype=torch.float32):
    return torch.full(shape, -1, dtype=dtype).tpu()


def check(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_device=False)


def transport(folder):
    x = own(4)
    before = torch.tpu.stats()["host_syncs"]
    dist.all_reduce(x)
    reads = torch.tpu.stats()["host_syncs"] - before
    assert reads == (0 if is_on_device() else 1)
    check(x, sum(everyones(4)))


def names_of_a_chip(folder):
    """With one chip a process, every index names it, and no collective goes through the host to reach another name."""
    before, tensors = torch.tpu.stats()["host_syncs"], []
    for index in range(torch.tpu.device_count()):
        tensors.append(values(dist.get_rank(), 4).to(f"tpu:{index}"))
        dist.all_reduce(tensors[-1])
    assert len(tensors) > 1 and torch.tpu.stats()["host_syncs"] == before
    check(tensors, [sum(everyones(4))] * len(tensors))


def sparse_sums(folder):
    """The first rank has no element."""
    rank, size = place()
    parts = [(values(other, 5, 3) * (values(other, 5, 1) < other + 1) * other).to_sparse(1) for other in range(size)]
    for device in ("tpu", "cpu"):
        x, empty = parts[rank].to(device, copy=True), parts[0].to(device, copy=True)
        dist.all_reduce(x)
        dist.all_reduce(empty, async_op=True).wait()
        assert x.is_coalesced() and x._nnz() > 0 and empty._nnz() == 0
        check(x.cpu(), sum(parts[1:], parts[0]).coalesce())
        with pytest.raises(ValueError, match="sparse tensors can only be summed"):
            dist.all_reduce(x, ReduceOp.MAX)


def reductions(folder):
    rank, size = place()
    combine = {
        ReduceOp.SUM: torch.add,
        ReduceOp.PRODUCT: torch.mul,
        ReduceOp.MIN: torch.minimum,
        ReduceOp.MAX: torch.maximum,
        ReduceOp.BAND: torch.bitwise_and,
        ReduceOp.BOR: torch.bitwise_or,
        ReduceOp.BXOR: torch.bitwise_xor,
    }
    cases = [(op, torch.int16) for op in combine] + [(ReduceOp.MAX, torch.float32)]
    for op, dtype in cases + [(ReduceOp.SUM, dtype) for dtype in (torch.bool, torch.bfloat16, torch.complex64)]:
        dist.all_reduce(x := own(2, 3, dtype=dtype), op)
        check(x, functools.reduce(combine[op], everyones(2, 3, dtype=dtype)))
    dist.all_reduce(x := torch.tensor([float("nan") if rank == 1 else rank, rank]).float().tpu(), ReduceOp.MIN)
    assert x.cpu().isnan().tolist() == [True, False]
    dist.all_reduce(x := torch.tensor([2**63 if rank else 1], dtype=torch.uint64).tpu(), ReduceOp.MAX)
    assert x.tolist() == [2**63]
    total = sum(everyones(2, 3))
    for op, expected in (ReduceOp.AVG, total / size), (ReduceOp.PREMUL_SUM(0.5), total / 2):
        dist.all_reduce(x := own(2, 3), op)
        check(x, expected)

    dist.all_reduce((x := own(2, 3))[:, 1])
    check(x, torch.where(torch.arange(3) == 1, total, values(rank, 2, 3)))
    dist.reduce(x := own(2, 3), dst=1)
    check(x, total if rank == 1 else values(rank, 2, 3))
    dist.reduce_scatter_single(x := empty(3), own(size * 3))
    check(x, sum(everyones(size * 3)).chunk(size)[rank])
    lengths = list(range(size))
    dist.reduce_scatter(x := empty(rank), list(own(sum(lengths)).split(lengths)))
    check(x, sum(everyones(sum(lengths))).split(lengths)[rank])

    with pytest.raises(ValueError, match="BAND is not defined for torch.float32"):
        dist.all_reduce(own(2), ReduceOp.BAND)
    with pytest.raises(ValueError, match=rf"float32 \(7,\) is not {size} times float32 \(3,\)"):
        dist.reduce_scatter_single(empty(3), own(7))


def movements(folder):
    rank, size = place()
    dist.broadcast(x := own(2, 3), src=1)
    check(x, values(1, 2, 3))
    dist.all_gather_single(x := empty(size, 2, 3), own(2, 3))
    check(x, torch.stack(everyones(2, 3)))
    dist.all_gather(parts := [empty(other, 2) for other in range(size)], own(rank, 2))
    check(parts, [values(other, other, 2) for other in range(size)])
    dist.gather(own(), parts := [empty() for _ in range(size)] if rank == 1 else None, dst=1)
    check(parts, everyones() if rank == 1 else None)
    dist.scatter(x := empty(2, 3), [part.tpu() for part in everyones(2, 3)] if rank == 1 else None, src=1)
    check(x, values(rank, 2, 3))

    dist.all_to_all_single(x := empty(size, 3), own(size, 3))
    check(x, torch.stack(everyones(size, 3))[:, rank])
    # Every rank sends `target` rows to rank `target`.
    sent = list(range(size))
    expected = [whole.split(sent)[rank] for whole in everyones(sum(sent), 2)]
    dist.all_to_all_single(x := empty(size * rank, 2), own(sum(sent), 2), [rank] * size, sent)
    check(x, torch.cat(expected))
    dist.all_to_all(parts := [empty(rank, 2) for _ in sent], list(own(sum(sent), 2).split(sent)))
    check(parts, expected)


def objects(folder):
    rank, size = place()
    dist.all_gather_object(found := [None] * size, {"rank": "x" * rank})
    assert found == [{"rank": "x" * other} for other in range(size)]
    dist.broadcast_object_list(found := [rank, str(rank)], src=1, device=torch.device("tpu"))
    assert found == [1, "1"]
    dist.gather_object(rank, found := [None] * size if rank == 0 else None)
    assert found == (list(range(size)) if rank == 0 else None)
    dist.scatter_object_list(found := [None], [[other] for other in range(size)])
    assert found == [[rank]]
    dist.all_reduce(x := values(rank, 3))
    dist.all_reduce(x, group=dist.new_group(backend="gloo"))
    check(x, sum(everyones(3)) * size)


def handles(folder):
    rank, size = place()
    total, store = sum(everyones(2, 3)), dist.group.WORLD.get_group_store()
    # The others come only once rank 0's call has returned.
    if rank:
        store.wait(["called"])
    work = dist.all_reduce(x := own(2, 3), async_op=True)
    if rank == 0:
        assert not work.is_completed()
        with pytest.raises(dist.DistBackendError, match=r"all_reduce\(sum\) of float32 \(2, 3\).* has not ended"):
            work.wait(timedelta(seconds=0.05))
        store.set("called", "")
    # It reads what the first one writes.
    second = dist.all_reduce(x, async_op=True)
    while not second.is_completed():
        time.sleep(0.001)
    check(x, total * size)
    assert work.wait() and work.is_completed()
    check(
        dist.all_reduce(own(2, 3), async_op=True).get_future().then(lambda done: done.value()[0] + 1).wait(), total + 1
    )

    pair = [own(2, 3), own(4)]
    with dist._coalescing_manager(async_ops=True) as manager:
        for x in pair:
            dist.all_reduce(x)
    manager.wait()
    check(pair, [total, sum(everyones(4))])
    gathered = [empty(size * 2), empty(size)]
    with dist._coalescing_manager(device=gathered[0].device):
        for whole in gathered:
            dist.all_gather_single(whole, own(len(whole) // size))
    check(gathered, [torch.cat(everyones(2)), torch.cat(everyones(1))])

    world = dist.group.WORLD
    check(functional.all_reduce(own(2, 3), "sum", world) + 0, total)
    shares = functional.reduce_scatter_single_coalesced([own(size), own(size, 2)], "sum", [0, 0], world)
    check([share + 0 for share in shares], [sum(everyones(size))[[rank]], sum(everyones(size, 2))[[rank]]])
    dist.barrier()


def subgroups(folder):
    """The halves do different things, and one rank reads while the others do not."""
    rank, size = place()
    halves = [dist.new_group(range(first, size, 2)) for first in (0, 1)]
    x = own(2, 3)
    if rank % 2:
        dist.all_reduce(x, group=halves[1])
        expected = sum(everyones(2, 3)[1::2])
    else:
        if rank == 0:
            assert x.sum().item() == values(0, 2, 3).sum()
        dist.broadcast(x, src=size - 2, group=halves[0])
        dist.barrier(halves[0])
        expected = values(size - 2, 2, 3)
    dist.destroy_process_group(halves[rank % 2])
    check(x, expected)


def irregular_subgroups(folder):
    """Of four ranks: a group whose size does not divide the world's, and pairs that are no rows of a mesh."""
    rank, _ = place()
    for ranks in [0, 1, 3], [1, 2], [0, 3]:
        group = dist.new_group(ranks)
        if rank in ranks:
            dist.all_gather_single(x := empty(len(ranks), 3), own(3), group)
            check(x, torch.stack(everyones(3))[ranks])
            dist.broadcast(x := own(3), ranks[-1], group)
            check(x, values(ranks[-1], 3))


def other_groups(folder):
    """Those of more ranks than are all connected at once, and those with a backend for each device."""
    from torchtpu._torch.distributed import roll_call

    with mock.patch.object(roll_call, "_LARGEST_FULL_MESH", 1):
        lazy = dist.new_group()
    for group in lazy, dist.new_group(backend="cpu:gloo,tpu:tpu"), dist.new_group(backend="tpu:tpu,cpu:gloo"):
        for x in own(3), values(dist.get_rank(), 3):
            dist.all_reduce(x, group=group)
            check(x, sum(everyones(3)))
        dist.barrier(group)


def transfers(folder):
    rank, size = place()
    after, before = (rank + 1) % size, (rank - 1) % size
    if rank == 0:
        dist.send(own(2, 3).T, 1)
        dist.send(own(2), 1)
    elif rank == 1:
        found = [empty(3, 2), empty(2)]
        for work in [dist.irecv(x, 0) for x in found]:
            work.wait()
        check(found, [values(0, 2, 3).T, values(0, 2)])

    ring = [dist.P2POp(dist.isend, own(2), after), dist.P2POp(dist.irecv, x := empty(2), before)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    check(x, values(before, 2))

    if rank == 1:
        dist.send(values(1, 2), 0, tag=7)
    elif rank == 0:
        assert dist.recv(x := torch.empty(2), tag=7) == 1
        check(x, values(1, 2))
