"""Resizing and patches, whose lowerings change with the sizes, where PyTorch's own samples do not reach."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


def assert_agrees(function, x, **tolerances):
    """`function` gives a list of tensors, whose values and gradients are compared."""

    def run(device):
        leaf = x.detach().to(device).requires_grad_()
        ys = function(leaf)
        return ys, [torch.autograd.grad(y, leaf, torch.arange(y.numel()).cos().view_as(y).to(y))[0] for y in ys]

    assert_close(run("tpu"), run("cpu"), check_device=False, equal_nan=True, **tolerances)


@pytest.fixture
def image():
    return torch.randn(1, 2, 6, 12, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("filter", ["nearest", "nearest-exact", "bilinear", "bicubic"])
def test_resizing_by_whole_factors(image, filter):
    def resize(x):
        return [F.interpolate(x, size, mode=filter) for size in [(12, 36), (3, 4), (1, 3), (30, 7)]]

    assert_agrees(resize, image)
    assert_agrees(lambda x: [F.interpolate(x[..., :1, :2], scale_factor=4, mode=filter)], image)


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_a_nan_spoils_only_the_pixels_that_it_reaches(image, filter):
    image[0, 0, 3, 5] = image[0, 1, 0, 1] = image[0, 1, 5, 11] = math.nan
    assert_agrees(lambda x: [F.interpolate(x, size, mode=filter) for size in [(12, 48), (3, 6)]], image)


@pytest.mark.parametrize(
    "options",
    [{"mode": "bilinear"}, {"mode": "bicubic", "align_corners": True}, {"mode": "bilinear", "antialias": True}],
)
def test_long_rows_are_resized_at_pytorchs_points(options):
    rows = torch.randn(1, 1, 2, 999, generator=torch.Generator().manual_seed(0))
    widths = 250, 700, 1997, 3219
    # The CPU's forward and backward kernels differ in the last bit of a few points.
    assert_agrees(lambda x: [F.interpolate(x, (2, width), **options) for width in widths], rows, rtol=0, atol=3e-5)


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_a_grid_of_the_pixels_centres_gives_the_image(filter):
    image = torch.randn(1, 1, 29, 29, generator=torch.Generator().manual_seed(0))
    centres = (torch.arange(29.0, device="tpu") + 0.5) * (2 / 29) - 1
    grid = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), -1)[None]
    actual = F.grid_sample(image.to("tpu"), grid, filter, align_corners=False)
    assert_close(actual.cpu(), image, rtol=0, atol=1e-4)


def test_resizing_by_area(image):
    sizes = [(3, 4), (4, 5), (6, 7), (1, 1), (9, 5), (12, 36), (7, 29), (6, 13)]
    options = [{"size": size} for size in sizes] + [
        {"scale_factor": scale} for scale in (0.45, 0.7, 1.05, 1.7, (1.1, 0.4), (1.7, 1.05))
    ]
    actual, expected = ([F.interpolate(x, mode="inter-area", **o) for o in options] for x in (image.to("tpu"), image))
    assert_close(actual, expected, check_device=False)


def test_patches_that_are_few_and_large_or_many_and_small(image):
    def there_and_back(x):
        options = [((5, 2), 1, 0, 1), ((2, 4), (1, 3), (2, 1), (3, 2)), ((6, 12), 1, 0, 1)]
        columns = [F.unfold(x, *each) for each in options]
        return columns + [F.fold(y * y, x.shape[2:], *each) for y, each in zip(columns, options, strict=True)]

    assert_agrees(there_and_back, image)


@pytest.mark.parametrize(
    "how",
    [
        {"mode": "bilinear"},
        {"mode": "bilinear", "antialias": True, "align_corners": True},
        {"mode": "bicubic", "align_corners": True},
        {"mode": "bicubic", "antialias": True},
        {"mode": "inter-area"},
    ],
    ids=str,
)
def test_bytes_are_resized_to_the_cpus_bits(how):
    def resized(x):
        sizes = [{"size": (7, 50)}, {"size": (23, 9)}, {"size": (10, 17)}, {"scale_factor": (1.02, 0.6)}]
        return [F.interpolate(x, **how, **size).cpu() for size in sizes]

    x = torch.randint(256, (1, 3, 23, 31), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    assert_close(resized(x.to("tpu")), resized(x))


@pytest.mark.parametrize(("old", "new"), [(18, 94), (28, 77), (18, 66), (65, 68)])
def test_areas_whose_edges_meet_read_the_cpus_pixel(old, new):
    x = torch.arange(float(old)).view(1, 1, 1, old)
    on_tpu, on_cpu = (F.interpolate(x.to(device), (1, new), mode="inter-area").cpu() for device in ("tpu", "cpu"))
    assert_close(on_tpu, on_cpu)
