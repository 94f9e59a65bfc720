"""Each limit of docs/limits.md, and the calls that fuzzing found to hang or to overflow."""

import os
import struct

import pytest
import torch

import torchtpu as tp
from torchtpu import ops
from torchtpu._c import lib

HUGE = 2**47


def spread(*shape):
    """It takes no memory, however large."""
    return tp.broadcast_to(tp.asarray(1.0), shape)


def convolve(stride=1, padding=0, dilation=1, groups=1):
    x = spread(3, 3, 3)
    return tp.call("convolution", x, x, None, [stride], [padding], [dilation], True, [0], groups)


def deform(padding=0, dilation=1, groups=1):
    x = spread(2, 2, 3, 3)
    return tp.call("_vision_deform_conv2d", x, x, x, x, spread(2), 1, 1, padding, 0, dilation, 1, groups, 1, False)


def test_the_rank_and_the_elements_may_reach_their_limits():
    assert spread(*[1] * 64).ndim == 64 and spread(2**24, 2**24).size == 2**48


REFUSED = {
    "rank of a view": ("at most 64 dimensions", lambda: spread(*[1] * 65)),
    "rank of a result": ("at most 64 dimensions", lambda: tp.stack([spread(*[1] * 64)] * 2)),
    "elements of a view": (r"at most 2\^48 elements", lambda: spread(2**48 + 1)),
    "elements of a result": (r"at most 2\^48 elements", lambda: tp.concat([spread(HUGE)] * 3)),
    "elements beside a zero": (r"at most 2\^48 elements", lambda: tp.zeros((0, HUGE, HUGE))),
    "adaptive pool": (r"at most 2\^48 elements", lambda: tp.call("_adaptive_avg_pool2d", spread(1, 3, 3), [HUGE] * 2)),
    "pairs of rows": (r"at most 2\^48 elements", lambda: tp.call("_pdist_forward", spread(2**32, 1))),
    "bins": (r"at most 2\^48 elements", lambda: tp.call("histogram.bin_ct", spread(1), 2**63 - 1)),
    "pool's gradient": (
        "at least 2 dimensions",
        lambda: tp.call("_adaptive_avg_pool2d_backward", spread(1, 1, 1), spread(1)),
    ),
    "groups": ("at least 9223372036854775807", lambda: convolve(groups=2**63 - 1)),
    "stride": ("spans more than", lambda: convolve(stride=2**62)),
    "padding": ("spans more than", lambda: convolve(padding=2**62)),
    "dilation": ("spans more than", lambda: convolve(dilation=2**62)),
    "deformed groups": ("do not make 9223372036854775807 groups", lambda: deform(groups=2**63 - 1)),
    "deformed padding": (r"under 2\^30 pixels", lambda: deform(padding=2**62)),
    "deformed dilation": (r"under 2\^30 pixels", lambda: deform(dilation=2**62)),
    "bins of a region": (
        r"at most 2\^48 elements",
        lambda: tp.call("_vision_ps_roi_pool", spread(1, 1, 1, 1), spread(1, 5), 1.0, 2**62, 2**62),
    ),
    "range": ("range", lambda: tp.call("range.step", 0, 1e300, 1e-5)),
    "im2col": ("4096 blocks", lambda: tp.call("im2col", spread(1, 1, 2**40), [1, 2**30], [1, 1], [0, 0], [1, 1])),
    "col2im": (
        r"at most 2\^48 elements",
        lambda: tp.call("col2im", spread(1, 1), [2**31 - 1] * 2, [1, 1], [1, 1], [2**31 - 1] * 2, [1, 1]),
    ),
    "pieces": ("1048576", lambda: tp.call("unbind.int", spread(2**20 + 1), 0)),
    "triangle": (r"under 2\^31 elements", lambda: ops.tril_indices(2**16, 2**15)),
    "antialiasing": (
        "65536 weights for each of 65537 pixels",
        lambda: tp.call("_upsample_bilinear2d_aa", spread(1, 1, 1, 2**16), [1, 2**16 + 1], False, None, 1e-9),
    ),
    "resizing's gradient": (
        "weights for each of 32768 pixels",
        lambda: tp.call("upsample_nearest1d_backward", spread(1, 1, 4097), [4097], [1, 1, 2**15], 1e9),
    ),
}


@pytest.mark.parametrize(("cause", "call"), REFUSED.values(), ids=REFUSED)
def test_a_call_beyond_a_limit_is_refused(cause, call):
    with pytest.raises((ValueError, NotImplementedError), match=cause):
        call()


def test_a_storage_of_pytorchs_is_under_a_tebibyte():
    assert torch.empty(2**40 - 1, dtype=torch.uint8, device="tpu").numel() == 2**40 - 1
    with pytest.raises(torch.OutOfMemoryError, match="must be under 1 TiB"):
        torch.empty(2**40, dtype=torch.uint8, device="tpu")


def test_lowering_does_not_walk_a_long_dimension(run_python):
    # A dry run, since the device has no room for these.
    run_python("""
        import torchtpu as tp
        from torchtpu import _native

        _native.core().torchtpu_internal_observer_set(None, None, True)
        assert tp.call("_adaptive_avg_pool2d", tp.ones((1, 1, 3)), [1, 2**44])[0].shape == (1, 1, 2**44)
        assert tp.ops.tril_indices(2**31 - 3, 1).shape == (2, 2**31 - 3)
    """)


def test_a_header_or_a_manifest_that_is_too_long_is_not_read(tmp_path):
    for name in ("weights", "torchtpu.json"):
        (tmp_path / name).write_bytes(struct.pack("<Q", 100_000_001))
        os.truncate(tmp_path / name, 2**30)
    with pytest.raises(OSError, match="100000001 bytes long, and the most is 100000000"):
        tp.Safetensors(tmp_path / "weights")
    with pytest.raises(OSError, match="torchtpu.json has 1073741824 bytes, and the most is 100000000"):
        tp.Bundle(tmp_path)


@pytest.mark.slow
def test_a_stream_launches_its_ops_when_65536_are_pending():
    x = tp.asarray([1.0])
    with tp.Stream() as stream:
        # Nothing but the limit cuts a unit. Its beginning counts as an op.
        lib.internal_stream_begin_unit(stream)
        kept, before = ops.neg(x), tp.stats()["executions"]
        for _ in range(2**16 - 3):
            ops.neg(x)
        assert tp.stats()["executions"] == before
        ops.neg(x)
        assert tp.stats()["executions"] == before + 1 and kept.tolist() == [-1]
