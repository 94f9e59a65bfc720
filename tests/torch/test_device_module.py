"""`torch.tpu`: devices, memory, eager modes and counters."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch


def test_tpu_is_the_accelerator():
    assert torch.accelerator.current_accelerator(check_available=True) == torch.device("tpu")
    assert torch.accelerator.device_count() == torch.tpu.device_count() >= 1
    assert torch.tpu.get_device_name() == torch.tpu.get_device_properties("tpu:0").name != ""
    assert torch.bfloat16 in torch.accelerator.get_device_capability()["supported_dtypes"]


def test_the_ways_to_reach_the_device():
    with torch.device("tpu"):
        made = torch.tensor([1.0])
    for tensor in (made, torch.ones(1).tpu(), torch.ones(1).to(0), torch.nn.Linear(1, 1).tpu().weight):
        assert tensor.is_tpu and tensor.device == torch.device("tpu:0")
    assert repr(made) == "tensor([1.], device='tpu:0')"


def test_a_missing_device_is_an_error():
    missing = torch.tpu.device_count()
    for use in (torch.tpu.set_device, torch.tpu.current_stream, lambda at: torch.empty(1, device=f"tpu:{at}")):
        with pytest.raises(RuntimeError, match=f"no device tpu:{missing}"):
            use(missing)
    assert torch.tpu.current_device() == 0
    with pytest.raises(ValueError, match="Expected a tpu device"):
        torch.tpu.set_device("cpu")


def test_moving_a_module_keeps_its_parameters():
    first, second = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    second.weight = weight = first.weight
    model = torch.nn.Sequential(first, second)
    for device in ("tpu", "cpu"):
        model.to(device)
        assert first.weight is second.weight is weight and weight.device.type == device


def test_memory_statistics():
    torch.tpu.synchronize()
    torch.tpu.reset_peak_memory_stats()
    before = torch.tpu.memory_allocated()
    x = torch.arange(2.0**20).to("tpu")
    torch.tpu.synchronize()
    assert torch.tpu.memory_allocated() == torch.accelerator.memory_allocated() >= before + x.nbytes
    del x
    torch.tpu.synchronize()
    assert torch.tpu.memory_allocated() <= before
    assert torch.tpu.max_memory_allocated() >= before + 2**22
    torch.tpu.reset_peak_memory_stats()
    assert torch.tpu.max_memory_allocated() < before + 2**22


def test_the_memory_reports_agree():
    x = torch.ones(2**18).to("tpu:1")
    torch.tpu.synchronize(1)
    used = torch.tpu.memory_allocated(x.device)
    free, total = torch.tpu.mem_get_info(1)
    assert x.nbytes <= used == total - free and total == torch.tpu.get_device_properties(1).total_memory
    assert torch.tpu.memory_stats_as_nested_dict(1)["allocated_bytes"]["all"]["current"] == used
    assert torch.tpu.memory_summary(1).startswith(f"tpu:1: allocated {used / 2**20:.1f} MiB, peak")
    for release in (torch.accelerator.empty_cache, torch.accelerator.memory.empty_host_cache, torch.tpu.empty_cache):
        release()
    assert torch.accelerator.memory_reserved(1) == used and x[-1].item() == 1


def test_the_current_device_is_scoped_and_per_thread():
    with torch.tpu.device(1):
        x = torch.ones(2, device="tpu")
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.tpu.current_device).result() == 0
        with torch.accelerator.device_index(2):
            assert torch.tpu.Stream().device == torch.ones(1).tpu().device == torch.device("tpu:2")
            with torch.tpu.device_of(x):
                assert torch.tpu.current_device() == 1
    assert torch.tpu.current_device() == 0
    assert x.device == (x + 1).device == torch.zeros_like(x).device == torch.device("tpu:1")


def test_copies_between_devices(mode):
    assert torch.tpu.can_device_access_peer(0, 1) and not torch.tpu.can_device_access_peer(1, 1)
    source = torch.arange(6.0).to("tpu:0").view(2, 3) + 1
    target = torch.zeros(3, 3, dtype=torch.int32, device="tpu:1")
    target[:, 1:].copy_(source.t(), non_blocking=True)
    moved = source.to("tpu:1")
    source.zero_()
    assert (target.tolist(), moved.tolist()) == ([[0, 1, 4], [0, 2, 5], [0, 3, 6]], [[1, 2, 3], [4, 5, 6]])


def test_legacy_type_names():
    x = torch.ones(2, dtype=torch.float16).to("tpu")
    converted = torch.zeros(2).type(x.type())
    assert (x.type(), converted.device, converted.dtype) == ("torch.tpu.HalfTensor", x.device, x.dtype)
    assert x.new(3).is_tpu and x.new_tensor([1]).is_tpu and torch.zeros(2).type_as(x).is_tpu


def test_the_default_device():
    torch.set_default_device("tpu")
    try:
        assert torch.nn.Linear(2, 2)(torch.randn(2)).is_tpu and torch.as_tensor([1]).is_tpu
    finally:
        torch.set_default_device(None)


def test_the_twins_of_cudas_submodules_and_what_has_no_twin():
    from torch.tpu.amp import autocast
    from torch.tpu.memory import memory_allocated
    from torch.tpu.random import manual_seed

    assert (autocast, memory_allocated, manual_seed) == (
        torch.tpu.amp.autocast,
        torch.tpu.memory_allocated,
        torch.tpu.manual_seed,
    )
    assert torch.get_device_module() is torch.tpu
    assert torch.tpu.OutOfMemoryError is torch.OutOfMemoryError
    with pytest.raises(AttributeError, match="particular to CUDA"):
        torch.tpu.get_device_capability()


def test_set_eager_mode():
    modes = torch.tpu.EagerMode
    with torch.tpu.set_eager_mode("debug"):
        assert torch.tpu.get_eager_mode() is modes.DEFER_NEVER_AND_LAUNCH_BLOCKING
        with torch.tpu.set_eager_mode(modes.DEFER_NEVER):
            torch.tpu.set_eager_mode("fused")
            assert torch.tpu.get_eager_mode() is modes.DEFER_AND_FUSE
        with pytest.raises(ValueError, match="lazy"):
            torch.tpu.set_eager_mode("lazy")
        assert torch.tpu.get_eager_mode() is modes.DEBUG


def test_stats_count_executions_and_reads(mode):
    x = torch.ones(3).to("tpu")
    torch.tpu.synchronize()
    before = torch.tpu.stats()
    assert ((x + 1) * 2).tolist() == [4, 4, 4]
    after = torch.tpu.stats()
    assert after["executions"] - before["executions"] == (1 if mode == "fused" else 2)
    assert after["host_syncs"] > before["host_syncs"]
    assert {"compiles", "disk_cache_hits", "fallbacks"} <= after.keys()
