"""Shrinks the default configuration of a model type of transformers: by rules, and then by that type's own settings."""

import dataclasses

import transformers
from models.architectures import CLASSES, VOCABULARY

IMAGE, MELS = 64, 8
PLACEHOLDER = VOCABULARY - 1
"""The token that stands for a piece of sound or of an image."""

# Each size is given to every configuration in which one of these settings is a whole number.
SIZES = [
    (0, "pad_token_id pad_index num_denoising first_k_dense_replace num_kv_shared_layers"),
    (1, "bos_token_id decoder_start_token_id topk_group n_shared_experts num_shared_experts"),
    (1, "encoder_layers decoder_layers num_encoder_layers num_decoder_layers c2f_num_blocks"),
    (2, "eos_token_id num_hidden_layers num_layers n_layer n_layers num_conv_pos_embedding_groups group_detr"),
    (2, "num_key_value_heads swa_num_key_value_heads cross_num_key_value_heads linear_num_heads"),
    (2, "num_experts_per_tok num_experts_per_token moe_topk n_group"),
    (4, "num_attention_heads num_heads n_head n_heads swa_num_attention_heads cross_num_attention_heads"),
    (4, "encoder_attention_heads decoder_attention_heads num_encoder_attention_heads num_decoder_attention_heads"),
    (4, "decoder_self_attention_heads decoder_cross_attention_heads num_global_tokens global_block_size"),
    (4, "sliding_window sliding_window_size local_attention attention_window block_size local_radius context_size"),
    (4, "num_experts num_local_experts n_routed_experts zero_expert_num index_topk rotary_dim"),
    (4, "state_size time_step_rank mamba_d_state mamba_dt_rank"),
    (8, "head_dim d_kv d_head dim_head kv_channels swa_head_dim linear_head_dim cross_head_dim attention_head_size"),
    (8, "qk_rope_head_dim qk_nope_head_dim v_head_dim laurel_rank adapter_rank hidden_size_per_layer_input"),
    (8, "num_conv_pos_embeddings mamba_chunk_size chunk_size num_queries num_detection_tokens"),
    (16, "kv_lora_rank q_lora_rank index_head_dim projection_dim classifier_proj_size embed_dim reduce_dim"),
    (16, "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size expert_ffn_hidden_size"),
    (16, "fusion_hidden_size head_hidden_size auxiliary_channels aspp_out_channels max_source_positions"),
    (32, "hidden_size d_model n_embd dim emb_dim hidden_dim embedding_size output_hidden_size encoder_hidden_size"),
    (32, "encoder_hidden_dim cross_hidden_size reassemble_hidden_size pooler_output_size project_dim"),
    (32, "image_text_hidden_size prediction_head_size pronunciation_embed_dim shape_embed_dim"),
    (48, "intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff d_inner ffn_hidden_size feed_forward_size"),
    (48, "dense_intermediate_size first_dense_intermediate_size decoder_intermediate_size projector_hidden_size"),
    (64, "max_position_embeddings n_positions"),
    (IMAGE, "image_size pretrain_image_size"),
    (MELS, "num_mel_bins feature_projection_input_dim input_dim"),
    (VOCABULARY, "vocab_size src_vocab_size tgt_vocab_size vocab_size_per_layer_input unpadded_vocab_size"),
    (PLACEHOLDER, "audio_token_id audio_token_index image_token_index"),
]
SIZE_OF = {name: size for size, names in SIZES for name in names.split()}
WIDTHS = [8, 16, 24, 32]
LISTS = {
    "conv_dim": [16, 16],
    "conv_stride": [4, 2],
    "conv_kernel": [8, 3],
    "eos_token_id": 2,
    "neck_hidden_sizes": WIDTHS,
    "post_process_channels": WIDTHS,
    "encoder_in_channels": WIDTHS[1:],
    "decoder_in_channels": [32, 32, 32],
}
RANDOM = ("drop", "jitter", "mask_time_prob", "mask_feature_prob")

STAGES = {"hidden_sizes": WIDTHS}
SHIFTED_WINDOWS = {"depths": [2, 1], "num_heads": [2, 4], "window_size": 4}
FOUR_FEATURES = {"num_hidden_layers": 4, "out_indices": [1, 2, 3, 4]}
STARTED = {"decoder_start_token_id": 0, "num_sparse_encoder_layers": 1, "num_sparse_decoder_layers": 1}
TOKENIZER = {"num_filters": 4, "downsampling_ratios": [2, 4], "depths": [1, 1, 1]}

# A dictionary under the name of an inner configuration holds settings for it.
SETTINGS = {
    "bamba": {"mamba_n_heads": 4, "mamba_d_head": 16, "attn_layer_indices": [1]},
    "beit": FOUR_FEATURES | {"add_fpn": True},
    "chmv2": {"backbone_config": FOUR_FEATURES | {"return_class_token": True}, "number_output_channels": 8},
    "clipseg": {"extract_layers": [0, 1]},
    "convnext": STAGES,
    "convnextv2": STAGES,
    "dab-detr": {"backbone_config": transformers.ResNetConfig(depths=[1, 1], hidden_sizes=[8, 32], embedding_size=8)},
    "deepseek_v2": {"num_experts_per_tok": 2},
    "dinov3_vit": {"pos_embed_rescale": None},
    "donut-swin": SHIFTED_WINDOWS,
    "dpt": {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3]},
    "esmc": {"num_key_value_heads": 4},
    "fun_asr_nano": {
        "adaptor_config": {"intermediate_size": 8},
        "audio_config": {"num_timestamp_prediction_layers": 1},
    },
    "gemma3n_text": {"intermediate_size": 48, "activation_sparsity_pattern": [0.95, 0.0]},
    "granite_speech5_encoder": {"num_key_value_heads": 4},
    "hgnet_v2": STAGES
    | {"stem_channels": [3, 8, 8], "stage_in_channels": [8, *WIDTHS[:3]], "stage_out_channels": WIDTHS}
    | {"stage_mid_channels": [8] * 4, "stage_num_blocks": [1] * 4, "stage_numb_of_layers": [1] * 4},
    "hunyuan_v1_moe": {"head_dim": 8},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "levit": {"image_size": 128},
    "longt5": {"decoder_start_token_id": 0},
    "lw_detr": {"projector_scale_factors": [1.0]},
    "lw_detr_vit": {"window_block_indices": [0], "out_indices": [1, 2], "num_windows": 4},
    "ministral": {"head_dim": 8},
    "mobilevitv2": {"width_multiplier": 0.25, "n_attn_blocks": [1, 1, 1], "atrous_rates": [1, 2, 3]},
    "pp_doclayout_v3": {"backbone_config": {"out_indices": [1, 2, 3, 4]}, "x4_feat_dim": 8},
    "pp_doclayout_v4": {"backbone_config": {"out_indices": [2, 3, 4]}},
    "prompt_depth_anything": {"backbone_config": FOUR_FEATURES | {"reshape_hidden_states": False}},
    "reformer": {"attn_layers": ["local", "local"], "axial_pos_shape": [3, 4], "axial_pos_embds_dim": [16, 16]}
    | {"local_attn_chunk_length": 4},
    "regnet": STAGES | {"groups_width": 8},
    "rt_detr_v2": {"backbone_config": STAGES | {"out_indices": [2, 3, 4]}, "decoder_layers": 2},
    "shieldgemma2": {"mm_tokens_per_image": 4, "yes_token_index": 5, "no_token_index": 6},
    "speech-encoder-decoder": {"pad_token_id": 0, "decoder_start_token_id": 1},
    "swin": SHIFTED_WINDOWS,
    "swinv2": SHIFTED_WINDOWS,
    "switch_transformers": STARTED | {"num_layers": 1, "expert_capacity": 3},
    "tipsv2_dpt": {"backbone_config": FOUR_FEATURES | {"reshape_hidden_states": False}, "num_depth_bins": 8},
    "upernet": {"backbone_config": STAGES | {"out_indices": [1, 2, 3, 4]}},
    "vibevoice": {"audio_config": TOKENIZER, "semantic_model_config": TOKENIZER},
    "voxtral": {"audio_token_id": PLACEHOLDER, "audio_config": {"intermediate_size": 128}},
    "wav2vec2-conformer": {"vocab_size": VOCABULARY, "max_source_positions": 64},
    "xmod": {"default_language": "en_XX"},
}


def small(model_type):
    return shrink(transformers.CONFIG_MAPPING[model_type](), {"num_labels": CLASSES})


def shrink(default, settings):
    """Makes the configuration anew, since it derives some settings from others."""
    settings = SETTINGS.get(default.model_type, {}) | settings
    chosen = {}
    for field in dataclasses.fields(default):
        name, value = field.name, vars(default).get(field.name)
        if isinstance(value, transformers.PreTrainedConfig):
            if isinstance(settings.get(name, {}), dict):
                chosen[name] = shrink(value, settings.pop(name, {}))
        elif type(value) is int and name in SIZE_OF:
            chosen[name] = SIZE_OF[name]
        elif isinstance(value, float) and any(word in name for word in RANDOM):
            chosen[name] = 0.0
        elif isinstance(value, list | tuple) and name in LISTS:
            chosen[name] = LISTS[name]
        elif isinstance(value, list | tuple) and name == "depths":
            chosen[name] = [1] * len(value)
        elif isinstance(value, list | tuple) and name.endswith(("layer_types", "layers_block_type", "indexer_types")):
            # One layer of each kind.
            chosen[name] = (list(dict.fromkeys(value)) * 2)[:2]
    if "kv_lora_rank" in chosen:
        # Latent attention has keys for every head.
        chosen["num_key_value_heads"] = 4
    return type(default)(**chosen | settings)
