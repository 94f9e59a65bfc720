"""torchvision's detectors and transforms. tests/ops/test_detection.py has its ops one by one."""

import pytest
import torch
from libraries.same_as_cpu import same_as_cpu
from torch import nn
from torchvision import tv_tensors
from torchvision.models import detection
from torchvision.ops import MultiScaleRoIAlign
from torchvision.transforms import InterpolationMode, v2


def mask_rcnn():
    """Its samplers take every candidate, since their draws would differ between devices."""
    backbone = nn.Sequential(nn.Conv2d(3, 8, 5, 4, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1))
    backbone.out_channels = 8
    return detection.MaskRCNN(
        backbone,
        num_classes=3,
        min_size=64,
        max_size=96,
        rpn_anchor_generator=detection.anchor_utils.AnchorGenerator(((15, 31),), ((0.5, 1.0),)),
        rpn_post_nms_top_n_train=12,
        rpn_post_nms_top_n_test=12,
        rpn_batch_size_per_image=4096,
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(8 * 9, 1024),
        mask_roi_pool=MultiScaleRoIAlign(["0"], 4, 2),
        mask_head=detection.mask_rcnn.MaskRCNNHeads(8, (256,), 1),
        box_detections_per_img=3,
    )


def pictures(device):
    return [torch.rand(3, 50, 70).to(device), torch.rand(3, 60, 44).to(device)]


@same_as_cpu
def test_mask_rcnn_takes_a_step(device):
    model, images = mask_rcnn().to(device), pictures(device)
    boxes = torch.tensor([[3.3, 4.1, 21.7, 30.2], [18.4, 20.9, 41.3, 44.6]], device=device)
    targets = [
        {"boxes": boxes, "labels": torch.tensor([1, 2], device=device), "masks": (image[:2] > 0.5).byte()}
        for image in images
    ]
    losses = model(images, targets)
    sum(losses.values()).backward()
    return losses, {name: parameter.grad for name, parameter in model.named_parameters()}


@same_as_cpu
def test_mask_rcnn_detects(device):
    with torch.inference_mode():
        found = mask_rcnn().to(device).eval()(pictures(device))
    assert all(len(each["boxes"]) == 3 for each in found)
    return found


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"])
@same_as_cpu
def test_resizing_and_its_gradient(device, mode):
    image = torch.rand(2, 3, 23, 31).to(device).requires_grad_()
    results = [v2.Resize(size, InterpolationMode(mode))(image) for size in ((9, 14), (40, 17))]
    return results, torch.autograd.grad(sum(result.square().sum() for result in results), image)


@same_as_cpu
def test_augmenting_an_image_with_its_boxes_and_masks(device):
    sample = {
        "image": tv_tensors.Image(torch.rand(3, 40, 48).to(device)),
        "boxes": tv_tensors.BoundingBoxes(
            torch.tensor([[3.0, 4, 21, 30], [18, 20, 41, 39]]).to(device), format="XYXY", canvas_size=(40, 48)
        ),
        "masks": tv_tensors.Mask((torch.rand(2, 40, 48) > 0.5).to(device)),
        "labels": torch.tensor([1, 2]).to(device),
    }
    steps = [
        v2.RandomPhotometricDistort(p=1),
        v2.RandomZoomOut(p=1, side_range=(1, 2)),
        v2.RandomHorizontalFlip(p=1),
        v2.Resize((33, 37)),
        v2.SanitizeBoundingBoxes(),
        v2.ToPureTensor(),
    ]
    return v2.Compose(steps)(sample)
