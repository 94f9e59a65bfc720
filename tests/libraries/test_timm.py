"""timm's training recipe, with torchvision's transforms of a uint8 batch on the device, gives the CPU's results."""

import pytest
import timm
import torch
from libraries.same_as_cpu import same_as_cpu
from timm.loss import SoftTargetCrossEntropy
from timm.optim import create_optimizer_v2
from timm.scheduler import CosineLRScheduler
from timm.utils import ModelEmaV3, accuracy, dispatch_clip_grad
from torchvision.transforms import v2

MODELS = {
    "resnet10t": {"channels": (8, 8, 16, 16), "stem_width": 8},
    "vit_tiny_patch16_224": {"img_size": 32, "patch_size": 8, "embed_dim": 12, "depth": 2},
}


def photographs(device, count=6):
    return torch.randint(256, (count, 3, 40, 44), dtype=torch.uint8).to(device)


@same_as_cpu
def test_transforms_that_keep_bytes_exact(device):
    transforms = [
        v2.RandomCrop(36, padding=4, padding_mode="reflect"),
        v2.RandomVerticalFlip(p=1),
        v2.Resize(25, v2.InterpolationMode.NEAREST_EXACT),
        v2.RandomPosterize(3, p=1),
        v2.RandomSolarize(100, p=1),
        v2.RandomInvert(p=1),
        v2.RandomEqualize(p=1),
        v2.RandomChannelPermutation(),
        v2.RandomErasing(p=1),
    ]
    return [transform(photographs(device)) for transform in transforms]


@same_as_cpu(rtol=0, atol=1)
def test_transforms_that_round_to_bytes_are_within_one_level(device):
    """torchvision resizes bytes in fixed point on the CPU alone, and a last bit can tip any other rounding."""
    transforms = [
        v2.Resize((24, 30)),
        v2.RandomAffine(15, shear=10, interpolation=v2.InterpolationMode.BILINEAR),
        v2.RandomPerspective(p=1),
        v2.ColorJitter(contrast=0.4),
        v2.ColorJitter(hue=0.2),
        v2.RandomAdjustSharpness(2, p=1),
        v2.RandomAutocontrast(p=1),
        v2.GaussianBlur(5),
        v2.Grayscale(),
    ]
    results = [transform(photographs(device)) for transform in transforms]
    assert {result.dtype for result in results} == {torch.uint8}
    return [result.float() for result in results]


@pytest.mark.parametrize(("name", "optimizer"), [("resnet10t", "lars"), ("vit_tiny_patch16_224", "nesterov")])
@same_as_cpu
def test_training_with_augmentation_and_an_average(device, name, optimizer):
    model = timm.create_model(name, num_classes=4, **MODELS[name]).to(device, memory_format=torch.channels_last)
    optimizer = create_optimizer_v2(model, optimizer, lr=0.05, weight_decay=0.01)
    schedule = CosineLRScheduler(optimizer, 4, warmup_t=1, warmup_lr_init=0.01)
    average, mix, losses = ModelEmaV3(model, decay=0.6), v2.CutMix(num_classes=4), []
    augment = v2.Compose(
        [
            v2.RandomSolarize(200, p=1),
            v2.ToDtype(torch.float32, scale=True),
            v2.RandomResizedCrop(32, interpolation=v2.InterpolationMode.BICUBIC),
            v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
        ]
    )
    for step in range(3):
        labels = torch.randint(4, (6,)).to(device)
        images, targets = mix(augment(photographs(device)), labels)
        losses.append(SoftTargetCrossEntropy()(model(images), targets))
        losses[-1].backward()
        dispatch_clip_grad(list(model.parameters()), 0.5, mode="agc")
        optimizer.step()
        optimizer.zero_grad()
        average.update(model)
        schedule.step(step + 1)
    logits = average.module(images)
    return losses, average.module.state_dict(), logits, accuracy(logits, labels, topk=(1, 2))
