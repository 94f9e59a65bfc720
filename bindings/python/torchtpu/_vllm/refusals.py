"""The features of vLLM that the device lacks. Each is refused by its name: at start-up, or for one request."""

import operator
from collections.abc import Container
from importlib.metadata import entry_points
from typing import Any

from vllm.exceptions import VLLMValidationError

from torchtpu._serving.refusals import refuse

# A setting's path in vLLM's configuration, the values that are served, and the name of what any other asks for.
_SETTINGS: list[tuple[str, Container[object], str]] = [
    ("lora_config", (None,), "LoRA (--enable-lora)"),
    ("speculative_config", (None,), "speculative decoding (--speculative-config)"),
    ("watermark_config", (None,), "watermarking (--watermark-config)"),
    ("diffusion_config", (None,), "diffusion models (--diffusion-config)"),
    ("engram_config", (None,), "--engram-config"),
    ("kv_transfer_config", (None,), "KV transfer (--kv-transfer-config)"),
    ("ec_transfer_config", (None,), "encoder cache transfer (--ec-transfer-config)"),
    ("weight_transfer_config", (None,), "weight updates (--weight-transfer-config)"),
    ("model_share_config", (None,), "shared weights (--model-share-config)"),
    ("profiler_config.profiler", (None,), "profiling (--profiler-config)"),
    ("aux_output_config.enabled", (False,), "auxiliary outputs (--enable-return-routed-experts)"),
    ("offload_config.uva.cpu_offload_gb", (0,), "offloading weights (--cpu-offload-gb)"),
    ("offload_config.prefetch.offload_group_size", (0,), "offloading weights (--offload-group-size)"),
    ("attention_config.backend", (None,), "another attention backend (--attention-backend)"),
    ("attention_config.backend_per_kind", ({},), "another attention backend (--attention-config)"),
    ("attention_config.hisparse_config", (None,), "HiSparse (--attention-config)"),
    ("attention_config.use_non_causal", (False,), "non-causal attention in a decoder (--attention-config)"),
    ("kernel_config.moe_backend", ("auto",), "another kernel for experts (--moe-backend)"),
    ("kernel_config.linear_backend", ("auto",), "another kernel for linear layers (--linear-backend)"),
    ("kernel_config.monokernel", (False,), "--monokernel"),
    ("compilation_config.cudagraph_capture_sizes", (None, []), "--cudagraph-capture-sizes"),
    ("compilation_config.compile_sizes", (None, []), "compile_sizes (--compilation-config)"),
    ("observability_config.enable_layerwise_nvtx_tracing", (False,), "--enable-layerwise-nvtx-tracing"),
    ("observability_config.cudagraph_metrics", (False,), "--cudagraph-metrics"),
    ("parallel_config.pipeline_parallel_size", (1,), "pipeline parallelism (--pipeline-parallel-size)"),
    ("parallel_config.data_parallel_size", (1,), "data parallelism (--data-parallel-size)"),
    ("parallel_config.decode_context_parallel_size", (1,), "context parallelism (--decode-context-parallel-size)"),
    ("parallel_config.prefill_context_parallel_size", (1,), "context parallelism (--prefill-context-parallel-size)"),
    ("parallel_config.enable_expert_parallel", (False,), "expert parallelism (--enable-expert-parallel)"),
    ("parallel_config.enable_eplb", (False,), "balancing experts (--enable-eplb)"),
    ("parallel_config.use_ubatching", (False,), "micro-batches (--enable-dbo, --ubatch-size)"),
    ("parallel_config.enable_batch_sharded_sampling", (None, False), "--enable-batch-sharded-sampling"),
    ("parallel_config.enable_fault_tolerance", (False,), "--enable-fault-tolerance"),
    ("parallel_config.assigned_physical_gpu_ids", (None,), "--device-ids (set TPU_VISIBLE_DEVICES)"),
    ("parallel_config.numa_bind", (None, False), "--numa-bind"),
    ("parallel_config.nnodes", (1,), "several hosts (--nnodes)"),
    ("parallel_config.distributed_executor_backend", ("uni", "mp"), "this --distributed-executor-backend"),
    ("cache_config.kv_offloading_size", (None,), "offloading the cache (--kv-offloading-size)"),
    ("cache_config.kv_sharing_fast_prefill", (False,), "--kv-sharing-fast-prefill"),
    ("cache_config.prefix_match_unit", (None,), "--prefix-match-unit"),
    ("cache_config.enable_extensible_kv_cache", (None, False), "--enable-extensible-kv-cache"),
    ("scheduler_config.disable_hybrid_kv_cache_manager", (None, True), "--no-disable-hybrid-kv-cache-manager"),
    ("model_config.quantization", (None,), "quantization (--quantization, or a quantized checkpoint)"),
    ("model_config.is_multimodal_model", (False,), "multimodal models"),
    ("model_config.is_encoder_decoder", (False,), "encoder-decoder models"),
    ("model_config.is_hybrid", (False,), "models with state-space or linear-attention layers"),
    ("model_config.is_attention_free", (False,), "models with no attention"),
    ("model_config.uses_mrope", (False,), "multimodal rotary positions"),
    ("model_config.enable_prompt_embeds", (False,), "prompt embeddings (--enable-prompt-embeds)"),
    ("model_config.logits_processors", (None, []), "custom logits processors (--logits-processors)"),
    ("model_config.logprobs_mode", ("raw_logprobs",), "a --logprobs-mode other than raw_logprobs"),
    # A scored row is as wide as this allows, whatever its request asks for.
    ("model_config.max_logprobs", range(257), "a --max-logprobs of -1 or above 256"),
    ("model_config.masked_token_ids", (None, []), "--masked-token-ids"),
    ("model_config.return_sampling_mask", (False,), "--return-sampling-mask"),
    ("model_config.use_fp64_gumbel", (False,), "--use-fp64-gumbel"),
    ("model_config.enable_trace_replay", (False,), "--enable-trace-replay"),
    ("model_config.checkpoint_prepare_on_startup", (False,), "--checkpoint-prepare-on-startup"),
]
# The front end in Rust would let any request through without `check_request`.
_VARIABLES = ["VLLM_BATCH_INVARIANT", "VLLM_COMPUTE_NANS_IN_LOGITS", "VLLM_USE_RUST_FRONTEND"]
_PROCESSORS = "vllm.logits_processors"
_SAMPLING = [
    "bad_words",
    "logprob_token_ids",
    "prompt_logprob_token_ids",
    "thinking_token_budget",
    "trace_decode_token_ids",
]
_ATTENTION = {
    "use_mla": "multi-head latent attention",
    "use_sparse": "sparse attention",
    "use_rswa": "reference sliding-window attention (R-SWA)",
    "has_sink": "attention sinks",
    "use_mm_prefix": "attention to multimodal prefixes",
}


def check_config(config: Any) -> None:
    from vllm import envs

    settings = (it for it in _SETTINGS if config.model_config is not None or not it[0].startswith("model_config"))
    asked = [name for path, served, name in settings if operator.attrgetter(path)(config) not in served]
    if model := config.model_config:
        if config.cache_config.cache_dtype not in ("auto", str(model.dtype).removeprefix("torch.")):
            asked.append("a cache of another dtype (--kv-cache-dtype)")
        if model.runner_type == "generate":
            asked += [f"the installed logits processor {it.name!r}" for it in entry_points(group=_PROCESSORS)]
    refuse(asked + [name for name in _VARIABLES if getattr(envs, name)])


def check_attention(selector: Any) -> None:
    refuse(name for field, name in _ATTENTION.items() if getattr(selector, field))


def check_request(inputs: Any, params: Any) -> None:
    for name in _SAMPLING:
        value = getattr(params, name, None)
        if value is not None and not (isinstance(value, list) and not value):
            raise VLLMValidationError(f"TorchTPU does not support {name}", parameter=name)
