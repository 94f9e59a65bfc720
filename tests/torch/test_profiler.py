"""torch.profiler: PyTorch's ops and the core's work on one timeline."""

import collections
import json
import time

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule

import torchtpu

BOTH = [ProfilerActivity.CPU, ProfilerActivity.TPU]


def chrome_trace(profiler, folder):
    profiler.export_chrome_trace(str(folder / "trace.json"))
    return json.loads((folder / "trace.json").read_text())["traceEvents"]


def names(profiler):
    return collections.Counter(event.name for event in profiler.events())


def executions(profiler):
    return [event for event in profiler.events() if event.name.endswith("]")]


def end(event):
    return event["ts"] + event["dur"]


@pytest.fixture(autouse=True)
def idle():
    with torch.tpu.set_eager_mode("fused"):
        torch.tpu.synchronize()
        yield


def test_one_timeline(tmp_path):
    # No cache has a program of this size.
    size = 100_000 + time.time_ns() % 100_000
    with profile(activities=BOTH) as profiler, record_function("step"):
        assert torch.ones(size).to("tpu").neg().sum().item() == -size
    events = collections.defaultdict(list)
    for event in chrome_trace(profiler, tmp_path):
        events["kernel" if event.get("cat") == "kernel" else event["name"]].append(event)

    wanted = ["step", "Memcpy HtoD", "aten::neg", "tpu::read", "tpu::launch", "kernel", "Memcpy DtoH"]
    [step], [upload], [op], [read], [launch], [execution], [download] = (events[name] for name in wanted)
    [build] = events["tpu::compile"] + events["tpu::load_from_cache"]
    assert step["ts"] <= upload["ts"] <= op["ts"] <= read["ts"] <= launch["ts"] <= execution["ts"]
    assert read["ts"] <= build["ts"] < end(build) <= execution["ts"] < end(execution) <= download["ts"] <= end(step)
    assert (upload["args"]["bytes"], download["args"]["bytes"]) == (4 * size, 4)
    assert build["args"]["program"] == execution["args"]["program"]
    assert execution["name"] == f"neg, sum [{build['args']['program']}]"
    assert launch["tid"] == op["tid"] != build["tid"]
    assert [event.cpu_parent.name for event in profiler.events() if event.name == "tpu::launch"] == ["tpu::read"]
    assert {"pid": execution["pid"], "name": "tpu:0"} in [
        {"pid": event["pid"], **event["args"]} for event in events["process_name"]
    ]


def test_device_time_goes_to_the_op_that_launched_it():
    x = torch.ones(64, 64).to("tpu")
    with torch.tpu.set_eager_mode("strict"), profile(activities=BOTH) as profiler, record_function("step"):
        (x @ x).relu()
    averages = {average.key: average for average in profiler.key_averages()}
    assert [event.name.split()[0] for event in executions(profiler)] == ["mm", "relu"]
    for op, execution in zip(["aten::mm", "aten::relu"], executions(profiler), strict=True):
        assert averages[op].self_device_time_total == pytest.approx(execution.device_time_total) != 0
    assert averages["step"].device_time_total >= averages["aten::mm"].device_time_total
    assert "Self TPU" in profiler.key_averages().table()


def test_a_schedule_records_only_its_active_steps():
    x, counts = torch.ones(3).to("tpu"), []
    plan = schedule(wait=1, warmup=1, active=2, repeat=2)
    with profile(schedule=plan, on_trace_ready=lambda done: counts.append(len(executions(done)))) as profiler:
        for _ in range(8):
            (x + 1).tolist()
            profiler.step()
    assert counts == [2, 2]


def test_a_profile_of_the_cpu_has_nothing_of_the_device():
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        (torch.ones(3).to("tpu") + 1).tolist()
    assert "aten::add" in names(profiler)
    assert all(name.startswith(("aten::", "[memory]")) for name in names(profiler))


def test_copies_between_devices_and_synchronisations():
    x = torch.ones(3).to("tpu")
    with profile(activities=BOTH) as profiler:
        (x.to("tpu:1") + 1).tolist()
        torch.tpu.current_stream().synchronize()
    assert names(profiler)["Memcpy PtoP"] == names(profiler)["tpu::synchronize_stream"] == 1
    assert [event.device_index for event in executions(profiler)] == [1]


@pytest.mark.filterwarnings("ignore:ComplexHalf support")
def test_a_fallback_shows_inside_its_op(monkeypatch):
    monkeypatch.setenv("TORCHTPU_FALLBACK", "allow")
    x, wider = torch.ones(2, dtype=torch.complex32).to("tpu"), torch.ones(2).to("tpu")
    with profile(activities=BOTH) as profiler:
        x + wider
    assert [event.cpu_parent.name for event in profiler.events() if event.name == "tpu::cpu_fallback"] == ["aten::add"]


def test_memory():
    x = torch.ones(1000).to("tpu")
    with profile(activities=BOTH, profile_memory=True) as profiler:
        y = x.neg()
        del y
    usage = {average.key: average.self_device_memory_usage for average in profiler.key_averages()}
    assert (usage["aten::neg"], usage["[memory]"]) == (4000, -4000)


@pytest.mark.libtpu
def test_a_plugins_own_trace(tmp_path):
    """The CPU plugin has no profiler. libtpu has one, which with no chip traces its compiler."""
    target = torchtpu.Target("v6e:2x2")
    with profile(activities=BOTH) as profiler, record_function("step"):
        target.compile("func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> { return %x : tensor<8xf32> }")
    events = chrome_trace(profiler, tmp_path)
    [step] = [event for event in events if event["name"] == "step"]
    [process] = [event["pid"] for event in events if event.get("args") == {"name": "PJRT plugin"}]
    compiles = [event for event in events if event["pid"] == process and "Compile" in event["name"]]
    assert compiles and all(step["ts"] <= event["ts"] <= end(event) <= end(step) for event in compiles)


def test_autograds_own_profiler_times_each_op_with_events(capfd):
    x = torch.ones(64, 64).to("tpu")
    with torch.autograd.profiler.profile(use_device="tpu") as profiler:
        y = x @ x
    (product,) = (event for event in profiler.function_events if event.name == "aten::mm")
    assert product.device_time_total > 0 and y[0, 0].item() == 64
    assert "not enabled" not in capfd.readouterr().err
