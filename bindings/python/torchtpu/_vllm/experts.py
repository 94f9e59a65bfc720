"""vLLM's unquantized mixture of experts, for which it has only GPU kernels."""

from typing import Any

import torch
from torch import Tensor
from vllm.model_executor.layers.fused_moe.router.cpu_router import CPURouter
from vllm.model_executor.layers.fused_moe.router.custom_routing_router import CustomRoutingRouter
from vllm.model_executor.layers.fused_moe.router.fused_topk_router import FusedTopKRouter
from vllm.model_executor.layers.fused_moe.runner.moe_runner import MoERunner
from vllm.model_executor.layers.fused_moe.unquantized_fused_moe_method import UnquantizedFusedMoEMethod

from torchtpu._serving.experts import GATES, lay_out, mix
from torchtpu._serving.refusals import refuse, refuse_used


@UnquantizedFusedMoEMethod.register_oot
class Experts(UnquantizedFusedMoEMethod):
    @property
    def is_monolithic(self) -> bool:
        return False

    def process_weights_after_loading(self, layer: Any) -> None:
        lacking = {
            f"experts with the activation {layer.activation.value}": layer.activation.value not in GATES,
            "experts with biases": self.moe.has_bias,
            "experts with a clamped SwiGLU": layer.swiglu_limit or layer.swiglu_alpha or layer.swiglu_beta,
            "experts whose inputs are weighted": layer.apply_router_weight_on_input,
        }
        refuse_used(lacking)
        lay_out(layer.w13_weight, layer.w2_weight)

    def apply(self, layer: Any, x: Tensor, topk_weights: Tensor, topk_ids: Tensor, **_: object) -> Tensor:
        return mix(x, topk_ids, topk_weights, layer.w13_weight, layer.w2_weight, layer.activation.value)


def replace_routers(model: torch.nn.Module) -> None:
    """Gives each layer of experts the router that vLLM has in PyTorch's own ops."""
    for layer in model.modules():
        if not isinstance(layer, MoERunner) or isinstance(router := layer.router, CustomRoutingRouter):
            continue
        if type(router) is not FusedTopKRouter:
            refuse([f"experts that are chosen by {type(router).__name__}"])
        layer.router = CPURouter(
            router.top_k, router.global_num_experts, renormalize=router.renormalize, scoring_func=router.scoring_func
        )
