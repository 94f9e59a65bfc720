"""Architectures of transformers, timm and diffusers, in small configurations with random weights.

`task(name)` gives a model on the CPU, in training mode, and a batch; `loss(model, batch)` runs them on any device. No
model draws a random number in its step, so two devices can be compared.
"""

from unittest import mock

import torch
import torch.nn.functional as F
import transformers

ARCHITECTURES = {}
BATCH, LENGTH, VOCABULARY, CLASSES = 2, 12, 64, 5

TOKENS = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
ENCODER = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = TOKENS | ENCODER | {"num_key_value_heads": 2, "max_position_embeddings": 32}
SEQ2SEQ = {"d_model": 32} | {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 4, "ffn_dim": 48}.items()
}


def task(name, size=BATCH, length=LENGTH):
    torch.manual_seed(0)
    with mock.patch.dict(globals(), BATCH=size, LENGTH=length):
        model, batch = ARCHITECTURES[name]()
    return model.train(), batch


def loss(model, batch):
    output = model(**batch)
    return output if isinstance(output, torch.Tensor) else output.loss


def architecture(build):
    ARCHITECTURES[build.__name__] = build
    return build


def from_transformers(name, **options):
    model_class = getattr(transformers, name)
    return model_class(without_dropout(model_class.config_class(**options)))


def without_dropout(config):
    for name, value in vars(config).items():
        if isinstance(value, transformers.PreTrainedConfig):
            without_dropout(value)
        elif "drop" in name and isinstance(value, float):
            setattr(config, name, 0.0)
    return config


class Supervised(torch.nn.Module):
    """Gives a loss to a model that has none."""

    def __init__(self, model, criterion):
        super().__init__()
        self.model, self.criterion = model, criterion

    def forward(self, target, **inputs):
        output = self.model(**inputs)
        return self.criterion(output if isinstance(output, torch.Tensor) else output.sample, target)


def tokens(shorter_by=0):
    return torch.randint(3, VOCABULARY, (BATCH, LENGTH - shorter_by))


def text():
    """Every other sequence is padded."""
    mask = torch.arange(LENGTH) < LENGTH - torch.arange(BATCH)[:, None] % 2 * 4
    ids = tokens() * mask
    return {"input_ids": ids, "attention_mask": mask.long(), "labels": ids.masked_fill(~mask, -100)}


def images(size=32):
    return torch.randn(BATCH, 3, size, size)


def from_timm(name, size=32, **options):
    import timm

    model = Supervised(timm.create_model(name, num_classes=CLASSES, **options), F.cross_entropy)
    return model, {"x": images(size), "target": torch.randint(CLASSES, (BATCH,))}


def from_diffusers(name, inputs, target, **options):
    import diffusers

    return Supervised(getattr(diffusers, name)(**options), F.mse_loss), inputs | {"target": target}


@architecture
def gpt2():
    return from_transformers("GPT2LMHeadModel", **TOKENS, n_positions=32, n_embd=32, n_layer=2, n_head=4), text()


@architecture
def llama():
    return from_transformers("LlamaForCausalLM", **DECODER), text()


@architecture
def gemma2():
    """Sliding windows and capped logits."""
    return from_transformers("Gemma2ForCausalLM", **DECODER, head_dim=8, sliding_window=4), text()


@architecture
def bloom():
    """Linear biases in attention, and a custom autograd function."""
    return from_transformers("BloomForCausalLM", **TOKENS, hidden_size=32, n_layer=2, n_head=4), text()


@architecture
def mamba():
    return from_transformers("MambaForCausalLM", **TOKENS, hidden_size=16, state_size=4, num_hidden_layers=1), text()


@architecture
def mixtral():
    """Experts as grouped products, with the loss that balances them."""
    return from_transformers("MixtralForCausalLM", **DECODER, num_local_experts=4, output_router_logits=True), text()


@architecture
def qwen2_moe():
    """Experts in a loop, with shapes that depend on the routing."""
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "experts_implementation": "eager"}
    widths = {"moe_intermediate_size": 16, "shared_expert_intermediate_size": 16}
    return from_transformers("Qwen2MoeForCausalLM", **DECODER | {"num_hidden_layers": 1}, **experts, **widths), text()


@architecture
def deepseek_v3():
    """Latent attention, and experts chosen by group."""
    latent = {"kv_lora_rank": 8, "q_lora_rank": 16, "qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 8}
    experts = {"n_routed_experts": 4, "n_group": 2, "topk_group": 1, "num_experts_per_tok": 2}
    sizes = DECODER | {"num_key_value_heads": 4, "first_k_dense_replace": 1, "moe_intermediate_size": 16}
    return from_transformers("DeepseekV3ForCausalLM", **sizes, **latent, **experts), text()


@architecture
def bert():
    return from_transformers("BertForMaskedLM", **TOKENS, **ENCODER, max_position_embeddings=32), text()


@architecture
def t5():
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 1, "num_heads": 4, "decoder_start_token_id": 0}
    return from_transformers("T5ForConditionalGeneration", **TOKENS, **sizes), text() | {"labels": tokens(5)}


@architecture
def bart():
    model = from_transformers("BartForConditionalGeneration", **TOKENS, **SEQ2SEQ, max_position_embeddings=32)
    return model, text() | {"labels": tokens(5)}


@architecture
def vit():
    """On larger images than it was made for, so that its positions are resized."""
    model = from_transformers("ViTForImageClassification", **ENCODER, image_size=24, patch_size=8, num_labels=CLASSES)
    labels = torch.randint(CLASSES, (BATCH,))
    return model, {"pixel_values": images(), "labels": labels, "interpolate_pos_encoding": True}


@architecture
def swin():
    sizes = {"img_size": 32, "embed_dim": 16, "depths": (2, 1), "num_heads": (2, 4), "window_size": 4}
    return from_timm("swin_tiny_patch4_window7_224", **sizes, drop_path_rate=0.0)


@architecture
def clip():
    towers = {"text_config": TOKENS | ENCODER, "vision_config": ENCODER | {"image_size": 32, "patch_size": 8}}
    batch = {"input_ids": tokens(), "pixel_values": images(), "return_loss": True}
    return from_transformers("CLIPModel", **towers, projection_dim=16), batch


@architecture
def resnet():
    return from_timm("resnet10t", size=64, channels=(8, 8, 16, 16), zero_init_last=False)


@architecture
def convnext():
    return from_timm("convnextv2_atto", depths=(1, 1, 1, 1), dims=(8, 16, 16, 32))


@architecture
def efficientnet():
    return from_timm("test_efficientnet", size=64)


@architecture
def segformer():
    sizes = {"hidden_sizes": [8, 16], "depths": [1, 1], "num_attention_heads": [1, 2], "decoder_hidden_size": 16}
    stages = {"num_encoder_blocks": 2, "sr_ratios": [2, 1], "patch_sizes": [7, 3], "strides": [4, 2]}
    model = from_transformers("SegformerForSemanticSegmentation", **sizes, **stages, num_labels=CLASSES)
    return model, {"pixel_values": images(), "labels": torch.randint(CLASSES, (BATCH, 32, 32))}


def detector(name, **options):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 32], depths=[1, 1], layer_type="basic")
    model = from_transformers(name, backbone_config=backbone, **SEQ2SEQ | options, num_queries=6, num_labels=CLASSES)
    counts = range(2, 2 + BATCH)
    objects = [{"class_labels": torch.randint(CLASSES, (n,)), "boxes": torch.rand(n, 4) / 2 + 0.2} for n in counts]
    return model, {"pixel_values": images(), "labels": objects}


@architecture
def detr():
    model, batch = detector("DetrForObjectDetection")
    # As initialised, the queries give almost the same box, and rounding decides which is matched with an object.
    torch.nn.init.normal_(model.model.query_position_embeddings.weight, std=30)
    return model, batch


@architecture
def deformable_detr():
    """Attention that samples a grid."""
    return detector("DeformableDetrForObjectDetection", num_feature_levels=2, decoder_layers=2)


@architecture
def whisper():
    sizes = {"num_mel_bins": 8, "max_source_positions": 16, "max_target_positions": 16, "decoder_start_token_id": 1}
    model = from_transformers("WhisperForConditionalGeneration", **TOKENS, **SEQ2SEQ, **sizes)
    return model, {"input_features": torch.randn(BATCH, 8, 32), "labels": tokens(5)}


@architecture
def wav2vec2():
    """Weight norm and the CTC loss."""
    stem = {"conv_dim": (16, 16), "conv_stride": (4, 2), "conv_kernel": (8, 3), "mask_time_prob": 0.0}
    positions = {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    model = from_transformers("Wav2Vec2ForCTC", **TOKENS, **ENCODER, **stem, **positions, ctc_loss_reduction="mean")
    return model, {"input_values": torch.randn(BATCH, 8 * LENGTH + 64), "labels": tokens(7)}


@architecture
def unet():
    """As in Stable Diffusion."""
    sample, context = torch.randn(BATCH, 4, 8, 8), torch.randn(BATCH, LENGTH - 7, 16)
    return from_diffusers(
        "UNet2DConditionModel",
        {"sample": sample, "timestep": 3 + 37 * torch.arange(BATCH), "encoder_hidden_states": context},
        torch.randn_like(sample),
        block_out_channels=(16, 32),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=16,
        attention_head_dim=4,
    )


@architecture
def flux():
    """A diffusion transformer."""
    patches, context = torch.randn(BATCH, 9, 4), torch.randn(BATCH, LENGTH - 7, 16)
    inputs = {"hidden_states": patches, "encoder_hidden_states": context, "pooled_projections": context[:, 0]}
    inputs |= {"timestep": 0.01 + 0.02 * torch.arange(BATCH)}
    inputs |= {"img_ids": torch.rand(9, 3), "txt_ids": torch.zeros(LENGTH - 7, 3)}
    sizes = {"in_channels": 4, "num_layers": 1, "num_single_layers": 1, "axes_dims_rope": (4, 4, 8)}
    widths = {
        "num_attention_heads": 2,
        "attention_head_dim": 16,
        "joint_attention_dim": 16,
        "pooled_projection_dim": 16,
    }
    return from_diffusers("FluxTransformer2DModel", inputs, torch.randn_like(patches), **sizes, **widths)
