"""The features of SGLang that the device lacks. Each is refused by its name; `requests` has those of a request."""

from collections.abc import Container, Mapping
from typing import Any

import torch

from torchtpu._serving.refusals import refuse, refuse_used

# SGLang has hundreds of settings. One that differs from its default is refused, unless something below lets it through.
# In these groups they act only in the front end or the scheduler, with the exceptions that follow.
_FREE_GROUPS = {"serving", "observability", "schedule"}
_EXCEPTIONS = """
    checkpoint_prepare_on_startup grpc_mode grpc_port enable_streaming_session
    debug_tensor_dump_input_file debug_tensor_dump_output_folder forward_hooks kv_canary msprobe_dump_config
    enable_forward_pass_metrics enable_dynamic_chunking prefill_only_disable_kv_cache
    swa_full_tokens_ratio swa_prefix_tails c128_page_size max_mamba_cache_size mamba_full_memory_ratio
""".split()
_FREE = """
    model_path trust_remote_code context_length revision model_config_parser json_model_override_args dtype download_dir
    model_checksum model_loader_extra_config weight_loader_disable_mmap weight_loader_drop_cache_after_load
    weight_loader_prefetch_checkpoints weight_loader_prefetch_num_threads disable_multimodal enable_fp32_lm_head
    disable_radix_cache radix_eviction_policy radix_eviction_policy_config
    tp_size nccl_port dist_timeout dist_init_addr disable_custom_all_reduce
    random_seed watchdog_timeout soft_watchdog_timeout sleep_on_idle custom_sigquit_handler gc_threshold
    gc_freeze_on_idle_secs disable_cuda_graph disable_decode_cuda_graph disable_prefill_cuda_graph
""".split()
_VALUES: dict[str, Container[object]] = {
    "device": ["tpu"],
    "grammar_backend": ["xgrammar", "none"],
    "load_format": ["safetensors", "pt", "dummy"],
    "model_impl": ["sglang"],
}
# The front end in Rust would let any request through unchecked.
_VARIABLES = ["SGLANG_RUST_SERVER"]


def check_settings(given: Mapping[str, object]) -> None:
    from sglang.srt.environ import envs
    from sglang.srt.server_args import ServerArgs

    if torch.cuda.is_available():
        raise ValueError("SGLang would run its kernels for the GPU: hide that with CUDA_VISIBLE_DEVICES=")
    defaults, asked = ServerArgs(model_path=""), []
    for name, value in given.items():
        is_free = name in _FREE or (ServerArgs._NS_BY_FIELD[name] in _FREE_GROUPS and name not in _EXCEPTIONS)
        if not (is_free or name[0] == "_" or value == getattr(defaults, name) or value in _VALUES.get(name, ())):
            # Some others' values are secrets.
            asked.append(f"--{name.replace('_', '-')}" + (f" {value}" if name in _VALUES else ""))
    refuse(asked + [name for name in _VARIABLES if getattr(envs, name).get()])


def check_model(config: Any) -> None:
    from sglang.srt.configs.hybrid_arch import mambaish_config
    from sglang.srt.configs.model_config import AttentionArch, ModelImpl
    from sglang.srt.model_loader.utils import get_resolved_model_impl

    is_foreign = get_resolved_model_impl(config) is not ModelImpl.SGLANG
    lacking = {
        f"{config.hf_config.model_type} models, which SGLang runs through transformers": is_foreign,
        "quantized checkpoints": config.quantization,
        "multimodal models": config.is_multimodal,
        "encoder-decoder models": config.is_encoder_decoder,
        "models that embed or classify": not config.is_generation,
        "models with state-space or linear-attention layers": mambaish_config(config),
        "multi-head latent attention": config.attention_arch is AttentionArch.MLA,
        "chunked attention": config.attention_chunk_size,
        "multimodal rotary positions": config.model_is_mrope,
    }
    refuse_used(lacking)
