"""All that is changed in SGLang beyond what a platform has a say in."""

from typing import Any

from sglang.srt.plugins import load_plugins
from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from torchtpu._sglang import kernels, requests
from torchtpu._sglang.worker import Worker

_FRONT_END = "sglang.srt.managers.tokenizer_manager.TokenizerManager"
_INPUTS = "sglang.srt.managers.io_struct"
_REPLACED: dict[str, Any] = {
    "sglang.srt.managers.tp_worker.TpModelWorker": Worker,
    "sglang.kernels.ops.activation.softcap.softcap_inplace_logits": kernels.cap_logits,
    "sglang.kernels.ops.elementwise.elementwise.fused_gate_sigmoid_mul_add": kernels.add_gated,
    "triton.runtime.jit.JITFunction.run": kernels.refuse_others,
    f"{_INPUTS}.EmbeddingReqInput.normalize_batch_and_arguments": requests.refuse_embedding,
    **{f"{_FRONT_END}.{name}": requests.refuser(name) for name in requests.COMMANDS},
}
_HOOKS = {
    **{target: (hook, HookType.REPLACE) for target, hook in _REPLACED.items()},
    f"{_INPUTS}.GenerateReqInput.normalize_batch_and_arguments": (requests.check_fields, HookType.BEFORE),
    f"{_FRONT_END}._create_tokenized_object": (requests.check_tokenized, HookType.AFTER),
}


def register() -> None:
    for target, (hook, kind) in _HOOKS.items():
        HookRegistry.register(target, hook, kind)


def require_all() -> None:
    """SGLang only logs a hook that it could not apply."""
    load_plugins()
    if missing := sorted(_HOOKS.keys() - HookRegistry._patched):
        raise RuntimeError(f"TorchTPU's plugin is for SGLang 1.0.1, and could not hook {', '.join(missing)}")
