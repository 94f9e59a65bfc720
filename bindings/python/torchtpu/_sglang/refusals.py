"""The features of SGLang that the device lacks. Each is refused by its name; `requests` has those of a request."""

from collections.abc import Callable, Container, Coroutine, Mapping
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

COMMANDS = """
    update_weights_from_disk update_weights_from_tensor update_weights_from_distributed update_weights_from_ipc
    init_weights_update_group destroy_weights_update_group begin_weight_update end_weight_update plugin_weight_update
    init_weights_send_group_for_remote_instance send_weights_to_remote_instance get_weights_by_name check_weights
    release_memory_occupation resume_memory_occupation checkpoint_prepare checkpoint_restore collective_rpc
    start_profile stop_profile dumper_control scale_elastic_ep pd_role_switch
    start_expert_distribution_record stop_expert_distribution_record dump_expert_distribution_record
""".split()
"""The front end's methods that would reach for the weights, the cache or a GPU."""


def check_settings(given: Mapping[str, object]) -> None:
    from sglang.srt.environ import envs
    from sglang.srt.server_args import ServerArgs

    if torch.cuda.is_available():
        raise ValueError("SGLang would run its kernels for the GPU: hide that with CUDA_VISIBLE_DEVICES=")
    defaults, asked = ServerArgs(model_path=""), []
    for name, value in given.items():
        is_free = name in _FREE or (ServerArgs._NS_BY_FIELD[name] in _FREE_GROUPS and name not in _EXCEPTIONS)
        if not (is_free or name[0] == "_" or value == getattr(defaults, name) or value in _VALUES.get(name, ())):
            asked.append(f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}"))
    refuse(asked + [name for name in _VARIABLES if getattr(envs, name).get()])


def check_model(config: Any) -> None:
    from sglang.srt.configs.hybrid_arch import mambaish_config
    from sglang.srt.configs.model_config import AttentionArch

    lacking = {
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


def triton_kernel(kernel: Any, *arguments: object, **options: object) -> None:
    refuse([f"models that call the Triton kernel {kernel.__name__}"])


def command(name: str) -> Callable[..., Coroutine[None, None, None]]:
    async def refused(*arguments: object, **options: object) -> None:
        refuse([name])

    return refused
