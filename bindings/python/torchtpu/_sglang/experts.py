"""SGLang's unquantized mixture of experts, whose own PyTorch kernel reads the routing on the host."""

from typing import Any

import torch
from sglang.kernels.fused_op import BaseFusedOp
from sglang.srt.layers.moe.fused_moe_triton.layer import FusedMoE
from sglang.srt.layers.moe.token_dispatcher import StandardCombineInput
from sglang.srt.layers.quantization.unquant import UnquantizedFusedMoEMethod

from torchtpu._serving.experts import GATES, lay_out, mix
from torchtpu._serving.refusals import refuse_used


def prepare(model: torch.nn.Module) -> None:
    BaseFusedOp.register_oot_forward(UnquantizedFusedMoEMethod, _forward, "native")
    for layer in model.modules():
        if not isinstance(layer, FusedMoE):
            continue
        config = layer.moe_runner_config
        lacking = {
            f"experts with the activation {config.activation}": config.activation not in GATES or not config.is_gated,
            "experts with biases": layer.quant_method.with_bias,
            "experts with a clamped SwiGLU": config.swiglu_limit or config.gemm1_alpha or config.gemm1_clamp_limit,
            "experts whose inputs are weighted": config.apply_router_weight_on_input,
            "experts whose sum is scaled": config.routed_scaling_factor not in (None, 1),
            "experts that are not summed": config.no_combine,
        }
        refuse_used(lacking)
        lay_out(layer.w13_weight, layer.w2_weight)


def _forward(_: Any, layer: Any, dispatch_output: Any) -> Any:
    x, routing, gate = dispatch_output.hidden_states, dispatch_output.topk_output, layer.moe_runner_config.activation
    return StandardCombineInput(mix(x, routing.topk_ids, routing.topk_weights, layer.w13_weight, layer.w2_weight, gate))
