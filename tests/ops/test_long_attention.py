"""Attention over sequences that are long enough to be cut into tiles."""

import math

import pytest
import torch
import torch.nn.functional as F
from compile.compiling import agrees
from ops.agreement import assert_agrees, noise
from ops.test_attention import additive, attend, by_definition
from programs import costs_on_v6e, programs_of, tensor_sizes
from torch.nn.attention.flex_attention import BlockMask, flex_attention
from torch.testing import assert_close

slow = pytest.mark.slow

# Neither is a multiple of its tile, so the last tiles overlap the ones before.
QUERIES, KEYS = 900, 1300
SOME_KEYS = (noise(QUERIES, KEYS, seed=3) > 0) & (torch.arange(QUERIES) != 700)[:, None]
LATE_KEYS = torch.arange(KEYS) >= 600


def operands(queries=QUERIES, keys=KEYS, key_heads=2):
    return [
        noise(1, queries, 2, 8).transpose(1, 2),
        noise(1, key_heads, keys, 8, seed=1),
        noise(1, key_heads, keys, 4, seed=2),
    ]


CASES = [
    pytest.param(operands(), {"scale": 0.7}, id="plain", marks=slow),
    pytest.param(operands(key_heads=1), {"enable_gqa": True, "is_causal": True}, id="grouped and causal"),
    pytest.param(operands(KEYS, QUERIES), {"is_causal": True}, id="causal with fewer keys", marks=slow),
    pytest.param(operands(1536, 1024), {"is_causal": True}, id="whole tiles", marks=slow),
    pytest.param([*operands(), SOME_KEYS], {}, id="row of false", marks=slow),
    pytest.param([*operands(), LATE_KEYS[None]], {}, id="first tile hidden", marks=slow),
    pytest.param([*operands(), additive(SOME_KEYS, torch.finfo().min)], {}, id="row of the lowest float"),
    pytest.param([*operands(), noise(1, 2, 1, KEYS)], {}, id="bias of keys", marks=slow),
    pytest.param([x[0] for x in operands()], {}, id="no batch", marks=slow),
]


@pytest.mark.parametrize(("tensors", "options"), CASES)
def test_tiles_give_the_whole(tensors, options):
    assert_close(attend("tpu", tensors, **options)[0], by_definition(tensors, **options), atol=2e-5, rtol=1e-4)


@slow
def test_bfloat16():
    tensors = [x.bfloat16() for x in operands()]
    assert_close(attend("tpu", tensors)[0], by_definition(tensors), atol=0.02, rtol=0.02)


def test_the_gradient_drops_the_weights_that_the_output_dropped():
    rate, (query, key, _) = 0.25, operands()
    # With these values the output is the weights.
    tensors = [query, key, torch.eye(KEYS).expand(1, 2, KEYS, KEYS)]
    actual, _ = attend("tpu", tensors, dropout_p=rate)
    kept = actual[0][0] != 0
    assert kept.float().mean() == pytest.approx(1 - rate, abs=0.002)
    for one, other in (kept[0], kept[1]), (kept[:, :384], kept[:, 512:896]), (kept[..., :512], kept[..., 512:1024]):
        assert (one & other).float().mean() == pytest.approx((1 - rate) ** 2, abs=0.005)

    query, key, value = leaves = [x.clone().requires_grad_() for x in tensors]
    out = ((query @ key.mT / math.sqrt(8)).softmax(-1) * kept / (1 - rate)) @ value
    expected = [out, *torch.autograd.grad(out, leaves, torch.arange(out.numel()).cos().view_as(out))]
    assert_close(actual, expected, atol=2e-5, rtol=1e-4)


@slow
@torch.no_grad()
def test_a_layer_in_inference():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    is_padding = torch.arange(KEYS) >= torch.tensor([[KEYS], [400]])
    assert_agrees(lambda x, mask: layer.to(x.device)(x, src_key_padding_mask=mask), noise(2, KEYS, 8), is_padding)


@slow
def test_compiled():
    def layer(query, key, value):
        return F.scaled_dot_product_attention(query * 2, key, value, is_causal=True, enable_gqa=True).contiguous()

    agrees(layer, [x.requires_grad_() for x in operands(key_heads=1)])


def causal(query, key, value):
    return F.scaled_dot_product_attention(query, key, value, is_causal=True)


def within_blocks(query, key, value):
    own = torch.arange(query.shape[2] // 128, dtype=torch.int32, device="tpu").view(1, 1, -1, 1)
    mask = BlockMask.from_kv_blocks(torch.ones_like(own[..., 0]), own, seq_lengths=(query.shape[2], key.shape[2]))
    return flex_attention(query, key, value, block_mask=mask)


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
@pytest.mark.parametrize("attention", [causal, within_blocks])
def test_no_program_holds_all_the_scores(attention):
    def largest_tensor(length):
        leaves = [noise(1, 1, length, 3, seed=seed).to("tpu").requires_grad_() for seed in range(3)]
        programs = programs_of(lambda: torch.autograd.grad(attention(*leaves), leaves, leaves[0].detach()))
        assert any("dot_general" in program for program in programs)
        return max(tensor_sizes("".join(programs)))

    assert (short := largest_tensor(2048)) < 2048**2
    assert largest_tensor(16384) <= 8 * short


def memory_on_v6e(length, attention):
    """The temporaries of a forward and a backward pass, as a multiple of the query's size."""
    leaves = [noise(1, 1, length, 32, seed=seed).to("tpu").requires_grad_() for seed in range(3)]
    costs = costs_on_v6e(lambda: torch.autograd.grad(attention(*leaves, is_causal=True), leaves, leaves[0].detach()))
    return max(cost.temporary_bytes for cost in costs) / leaves[0].nbytes


# The compiler keeps up to about 100 MB on the chip, and counts only the rest. So short sequences prove little.
@pytest.mark.libtpu
@pytest.mark.parametrize("length", [2048, 16384])
def test_a_tpu_needs_memory_in_proportion_to_the_length(length):
    # The scores are 64 times the query at 2,048 tokens, and 512 times at 16,384.
    assert memory_on_v6e(length, F.scaled_dot_product_attention) <= 32
