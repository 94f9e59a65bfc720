"""Sets the variables in the script, and profiles a product with each of the two profilers."""

import os

import torch
from torch_tpu._internal import execution_mode, profiler

os.environ["TORCH_TPU_TIER3_COMPILATION_CACHE_ROOT"] = "tier3"
os.environ["TORCH_TPU_TIER2_COMPILATION_CACHE"] = "shared"
os.environ["TORCH_TPU_TOPOLOGY"] = "1,1,1"
os.environ["TPU_VISIBLE_DEVICES"] = "0"
os.environ["TORCH_TPU_LAUNCH_BLOCKING"] = "1"

a, b = torch.randn(8, 16), torch.randn(16, 4)


def step():
    with torch.tpu.precision(torch.tpu.Precision.HIGHEST):
        result = (a.to("tpu") @ b.to("tpu")).relu()
    torch.testing.assert_close(result.cpu(), (a @ b).relu())


print(execution_mode.eager_mode is torch.tpu.EagerMode.DEFER_NEVER_AND_LAUNCH_BLOCKING)
torch.tpu.eager_mode = torch.tpu.EagerMode.DEFER_AND_FUSE
for _ in range(2):
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.TPU],
        on_trace_ready=torch.profiler.tensorboard_trace_handler("public"),
        experimental_config=torch.tpu.profiler.TpuProfilerConfig(host_tracer_level=2, run_dir="public"),
    ):
        step()

with profiler.profile(
    activities=[profiler.ProfilerActivity.TPU],
    on_trace_ready=profiler.xprof_trace_handler(dir_name="internal", worker_rank="7"),
):
    step()
print("matches the CPU")
