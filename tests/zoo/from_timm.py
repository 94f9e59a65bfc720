"""Small models of timm's families."""

import timm
import torch
from torch import nn

BATCH, SIZE, CLASSES = 4, 64, 5
PLAIN = (bool, int, str, tuple, type(None))

# For the families that need another image size, or whose smallest model is still large.
OPTIONS = {
    "beit": {"embed_dim": 48, "depth": 2},
    "deepseek_vit": {"img_size": 56, "embed_dim": 64, "num_heads": 4, "depth": 2},
    "densenet": {"growth_rate": 8, "block_config": (2, 2, 2, 2)},
    "dpn": {"k_sec": (2, 2, 2, 2), "k_r": 32, "groups": 8},
    "efficientvim": {"img_size": 128},
    "efficientvit_msra": {"img_size": 128},
    "hieradet_sam2": {"embed_dim": 16},
    "inception_resnet_v2": {"img_size": 107},
    "levit": {"img_size": 128},
    "mobilenetv5": {"channel_multiplier": 0.125},
    "naflexvit": {"embed_dim": 48, "depth": 2},
    "nasnet": {"stem_size": 8, "num_features": 384},
    "swin_transformer": {"embed_dim": 24},
    "swin_transformer_v2": {"embed_dim": 24},
    "swin_transformer_v2_cr": {"embed_dim": 24},
    "tresnet": {"width_factor": 0.5},
}


def build(family, name):
    options = {"img_size": SIZE} | OPTIONS.get(family, {})
    size = options["img_size"]
    if not timm.get_pretrained_cfg(name).fixed_input_size:
        del options["img_size"]
    model = timm.create_model(name, num_classes=CLASSES, **options)
    remove_repeats(model)
    for module in model.modules():
        for rate in {"drop_prob", "drop_rate"} & vars(module).keys():
            setattr(module, rate, 0.0)
    return model, {"x": torch.randn(BATCH, 3, size, size)}


def remove_repeats(module):
    """Keeps one of each kind of block in a stage. The others would only take longer to compile."""
    if isinstance(module, nn.Sequential | nn.ModuleList):
        seen = set()
        for name, block in list(module.named_children()):
            # A numbered child with several layers is a block. Others are parts of one, which it cannot do without.
            if (kind := kind_of(block)) in seen and name.isdigit() and len(list(block.parameters())) > 4:
                delattr(module, name)
            seen.add(kind)
    for child in module.children():
        remove_repeats(child)


def kind_of(block):
    parts = [part for part in block.modules() if not isinstance(part, nn.Identity | timm.layers.DropPath)]
    return repr([(type(part), [value for value in vars(part).values() if isinstance(value, PLAIN)]) for part in parts])
