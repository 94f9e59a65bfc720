"""SGLang's platform "tpu". SGLang keeps the scheduler, the models and the API, and `torchtpu._serving` runs them.

Both entry points stand back when the PyTorch backend has, and load no plugin.
"""

from torchtpu import _autoload


def platform() -> str | None:
    """The `sglang.srt.platforms` entry point."""
    return "torchtpu._sglang.tpu_platform.TpuPlatform" if _autoload.is_registered() else None


def register_hooks() -> None:
    """The `sglang.srt.plugins` entry point, for what a platform has no say in."""
    if not _autoload.is_registered():
        return
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    from torchtpu._sglang import experts, refusals, requests
    from torchtpu._sglang.worker import Worker

    HookRegistry.register("sglang.srt.managers.tp_worker.TpModelWorker", Worker, HookType.REPLACE)
    gate = "sglang.kernels.ops.elementwise.elementwise.fused_gate_sigmoid_mul_add"
    HookRegistry.register(gate, experts.add_gated, HookType.REPLACE)
    HookRegistry.register("triton.runtime.jit.JITFunction.run", refusals.triton_kernel, HookType.REPLACE)
    front_end = "sglang.srt.managers.tokenizer_manager.TokenizerManager"
    HookRegistry.register(f"{front_end}._create_tokenized_object", requests.check, HookType.AFTER)
    for name in refusals.COMMANDS:
        HookRegistry.register(f"{front_end}.{name}", refusals.command(name), HookType.REPLACE)
