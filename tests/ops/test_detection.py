"""torchvision's detection ops, against its CPU kernels."""

import pytest
import torch
from ops.agreement import assert_agrees, noise, on_tpu
from torch.testing import assert_close
from torchvision import ops

CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def boxes(count, seed=0, reach=20.0, dtype=torch.float32):
    corner, size = torch.rand(2, count, 2, generator=torch.Generator().manual_seed(seed), dtype=dtype) * reach
    return torch.cat([corner, corner + size], 1)


def regions(dtype=torch.float32):
    """For two images of 12 by 15 pixels, at a scale of a half."""
    awkward = [
        [0, 0, 30, 24],  # the whole image
        [0, 0, 42, 42],  # bins of a whole number of pixels
        [5, 3, 11, 7],  # corners that round from a half
        [-9, -7, 8, 6],
        [40, 40, 50, 50],
        [6, 6, 6.5, 6.5],
        [-300, -100, 200, 400],
    ]
    corners = torch.cat([torch.tensor(awkward, dtype=dtype), boxes(9, dtype=dtype)])
    return torch.cat([(torch.arange(len(corners)) % 2)[:, None], corners], 1)


def with_gradients(function):
    def run(*tensors):
        tensors = [tensor.detach().requires_grad_() for tensor in tensors]
        result = function(*tensors)
        gradients = torch.autograd.grad(result, tensors, noise(*result.shape, seed=9).to(result), allow_unused=True)
        return result, [gradient for gradient in gradients if gradient is not None]

    return run


POOLS = {
    "roi_align": lambda x, rois: ops.roi_align(x, rois, (7, 2), 0.5),
    "roi_align, aligned": lambda x, rois: ops.roi_align(x, rois, (7, 2), 0.5, aligned=True),
    "roi_align, two samples": lambda x, rois: ops.roi_align(x, rois, (7, 2), 0.5, 2, aligned=True),
    "roi_pool": lambda x, rois: ops.roi_pool(x, rois, (7, 2), 0.5),
    "ps_roi_align": lambda x, rois: ops.ps_roi_align(x, rois, (7, 2), 0.5),
    "ps_roi_pool": lambda x, rois: ops.ps_roi_pool(x, rois, (7, 2), 0.5),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("pool", POOLS)
def test_pooling_regions(pool, dtype):
    assert_agrees(with_gradients(POOLS[pool]), noise(2, 28, 12, 15, dtype=dtype), regions(dtype), **CLOSE)


@pytest.mark.parametrize("pool", POOLS)
def test_no_regions(pool):
    assert_agrees(with_gradients(POOLS[pool]), noise(2, 28, 12, 15), regions()[:0])


@pytest.mark.parametrize("pool", POOLS)
def test_boxes_that_are_empty_or_inside_out(pool):
    rois = torch.tensor([[0.0, 4, 4, 4, 4], [0, 20, 16, 4, 2]])
    assert_agrees(with_gradients(POOLS[pool]), noise(1, 28, 12, 15), rois, **CLOSE)


@pytest.mark.parametrize("pool", POOLS)
def test_a_wild_box_ends_and_spoils_no_other(pool):
    x, rois = noise(2, 28, 12, 15), regions()
    wild = rois.clone()
    wild[:3, 1:] = torch.tensor([[-1e30, -1e30, 1e30, 1e30], [0, 0, torch.inf, 9], [torch.nan, 0, 9, 9]])
    assert_close(POOLS[pool](*on_tpu((x, wild)))[3:].cpu(), POOLS[pool](x, rois)[3:], **CLOSE)


def test_a_region_of_an_image_that_is_not_there():
    with pytest.raises(IndexError, match="index 1 is out of bounds for dimension 0 with size 1"):
        POOLS["roi_align"](*on_tpu((noise(1, 2, 12, 15), regions()))).cpu()


def deform(x, offset, weight, bias=None, mask=None):
    return ops.deform_conv2d(x, offset, weight, bias, (2, 1), (1, 2), (1, 2), mask)


def deform_operands(spread=2.0):
    """Two groups of weights, and three of offsets."""
    shapes = (2, 6, 7, 5), (2, 36, 4, 7), (4, 3, 3, 2), (4,), (2, 18, 4, 7)
    x, offset, *rest = (noise(*shape, seed=seed) for seed, shape in enumerate(shapes))
    return x, offset * spread, *rest


@pytest.mark.parametrize(("spread", "count"), [(2.0, 5), (2.0, 3), (0.0, 5)], ids=["masked", "plain", "on the pixels"])
def test_a_deformable_convolution(spread, count):
    assert_agrees(with_gradients(deform), *deform_operands(spread)[:count], **CLOSE)


def test_an_infinite_offset_reads_nothing():
    x, offset, *rest = deform_operands()
    offset[0, 0, 1], offset[1, 5, 2] = torch.inf, -torch.inf
    assert_agrees(deform, x, offset, *rest, **CLOSE)


def test_a_deformable_convolution_names_a_wrong_shape():
    x, offset, weight = on_tpu(deform_operands()[:3])
    with pytest.raises(RuntimeError, match=r"expected offset of shape \(2, 36, 4, 7\), got \(2, 36, 3, 7\)"):
        deform(x, offset[:, :, :3], weight)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.7, 1.0])
def test_suppression(threshold, dtype):
    # Rounding makes equal scores, equal boxes and boxes with no area.
    assert_agrees(ops.nms, boxes(300, dtype=dtype).round(), noise(300, dtype=dtype).round(decimals=1), threshold)


@pytest.mark.parametrize("threshold", [0.5, 0.2, 0.1, 1 / 3])
def test_an_overlap_that_is_the_threshold(threshold):
    nested = torch.tensor([[0.0, 0, 30, 1], [0, 0, 30 * threshold, 1]])
    assert_agrees(ops.nms, nested, torch.tensor([2.0, 1.0]), threshold)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_suppression_by_class(count):
    assert_agrees(ops.nms, boxes(count), noise(count), 0.2)
    assert_agrees(ops.batched_nms, boxes(count), noise(count), torch.arange(count) % 3, 0.2)


def test_the_overlap_of_rotated_boxes():
    turned = torch.cat([boxes(40)[:, :2], boxes(40, 1)[:, :2] + 1, noise(40, 1) * 100], 1)
    upright = torch.tensor([[5.0, 5, 4, 2, 0], [5, 5, 2, 4, 90], [9, 5, 4, 2, 0], [6, 5, 4, 2, 180], [5, 5, 0, 2, 0]])
    every = torch.cat([turned, upright, torch.tensor([[5, 5, 4, 2, torch.nan], [torch.nan, 5, 4, 2, 0]])])
    assert_agrees(lambda a, b: ops.box_iou(a, b, fmt="cxcywhr"), every, every[10:], **CLOSE)


@pytest.mark.parametrize("name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"])
def test_autocast_computes_in_float32_and_keeps_the_inputs_dtype(name):
    function = POOLS.get(name, deform)
    x, *rest = (noise(2, 28, 12, 15), regions()) if name in POOLS else deform_operands()
    expected = with_gradients(lambda x, *rest: function(x.float(), *rest).bfloat16())(x.bfloat16(), *rest)
    actual = with_gradients(torch.autocast("tpu", torch.bfloat16)(function))(*on_tpu((x.bfloat16(), *rest)))
    assert_close(actual, expected, rtol=2**-7, atol=1e-4, check_device=False)


def test_suppression_under_autocast():
    corners, scores = boxes(50).bfloat16(), noise(50)
    with torch.autocast("tpu", torch.bfloat16):
        assert_close(ops.nms(*on_tpu((corners, scores)), 0.3).cpu(), ops.nms(corners.float(), scores, 0.3))


def test_a_compiled_head():
    def head(x, corners, scores):
        return ops.roi_align(x.relu(), [corners[ops.nms(corners, scores, 0.3)]], 2, 0.5, 2)

    operands = noise(1, 4, 12, 15), boxes(30), noise(30)
    actual = with_gradients(torch.compile(head, backend="tpu"))(*on_tpu(operands))
    expected = with_gradients(head)(*operands)
    assert_close((actual[0], actual[1][0]), (expected[0], expected[1][0]), check_device=False, **CLOSE)
