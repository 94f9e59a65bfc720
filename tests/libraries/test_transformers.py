"""Mixtures of experts train and generate through grouped matmuls, as on the CPU."""

import pytest
import torch
import transformers
from libraries.same_as_cpu import same_as_cpu

EXPERTS = {
    "qwen3_moe": {"num_experts": 6, "moe_intermediate_size": 16, "head_dim": 8, "norm_topk_prob": True},
    "olmoe": {"num_experts": 6},
    "gpt_oss": {"num_local_experts": 6, "head_dim": 8, "sliding_window": 4},
}
each_mixture = pytest.mark.parametrize("name", EXPERTS)


def mixture(name, device):
    sizes = {"vocab_size": 48, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "num_experts_per_tok": 2}
    tokens = {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(name, **sizes, **heads, **tokens, **EXPERTS[name], initializer_range=0.3)
    return transformers.AutoModelForCausalLM.from_config(config, experts_implementation="grouped_mm").to(device)


def padded_batch(device):
    mask = (torch.arange(7) >= torch.tensor([[0], [3]])).long()
    return {"input_ids": (torch.randint(1, 48, mask.shape) * mask).to(device), "attention_mask": mask.to(device)}


@each_mixture
@same_as_cpu
def test_training_with_the_routers_own_loss(device, name):
    """So few tokens leave some experts idle."""
    model, losses = mixture(name, device), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for _ in range(3):
        batch = padded_batch(device)
        labels = batch["input_ids"].masked_fill(batch["attention_mask"].roll(1, 1) * batch["attention_mask"] == 0, -100)
        output = model(**batch, labels=labels, output_router_logits=True)
        output.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append((output.loss, output.aux_loss))
    return losses, model.state_dict()


@each_mixture
@same_as_cpu
def test_generating_with_a_static_cache(device, name):
    options = {"max_new_tokens": 5, "do_sample": False, "return_dict_in_generate": True, "output_logits": True}
    result = mixture(name, device).eval().generate(**padded_batch(device), cache_implementation="static", **options)
    return result.sequences, result.logits
