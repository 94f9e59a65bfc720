"""Attention as one op, forward and backward, against its definition on the CPU."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

BATCH, HEADS, QUERIES, KEYS, FEATURES = 2, 4, 5, 7, 8
SOME_KEYS = torch.arange(QUERIES * KEYS).reshape(QUERIES, KEYS) % 3 > 0
A_BLIND_ROW = SOME_KEYS & (torch.arange(QUERIES) != 2)[:, None]


def operands(key_heads=HEADS, value_features=FEATURES):
    torch.manual_seed(0)
    query = torch.randn(BATCH, QUERIES, HEADS, FEATURES).transpose(1, 2)
    return [query, torch.randn(BATCH, key_heads, KEYS, FEATURES), torch.randn(BATCH, key_heads, KEYS, value_features)]


def attend(device, tensors, **options):
    """The output and the gradient of each floating-point tensor, then the name of the output's autograd node."""
    tensors = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in tensors]
    out = F.scaled_dot_product_attention(*tensors, **options)
    weighting = torch.arange(out.numel()).cos().reshape(out.shape).to(out)
    grads = torch.autograd.grad(out, [x for x in tensors if x.requires_grad], weighting)
    return [x.detach().cpu() for x in [out, *grads]], out.grad_fn.name()


def by_definition(tensors, **options):
    with sdpa_kernel(SDPBackend.MATH):
        return attend("cpu", tensors, **options)[0]


def additive(allowed, hidden):
    return torch.zeros(allowed.shape).masked_fill(~allowed, hidden)


CASES = {
    "plain": (operands(), {}),
    "scaled": (operands(), {"scale": 0.7}),
    "causal": (operands(), {"is_causal": True}),
    "grouped": (operands(key_heads=2), {"enable_gqa": True, "is_causal": True}),
    "narrow values": (operands(value_features=3), {}),
    "bool mask": ([*operands(), SOME_KEYS], {}),
    "learned bias": ([*operands(key_heads=1), torch.randn(1, HEADS, 1, KEYS)], {"enable_gqa": True}),
    "row of false": ([*operands(), A_BLIND_ROW], {}),
    "row of -inf": ([*operands(), additive(A_BLIND_ROW, -math.inf)], {}),
    "row of the lowest float": ([*operands(), additive(A_BLIND_ROW, torch.finfo().min)], {}),
}


@pytest.mark.parametrize("case", CASES)
def test_attention_is_one_op_and_right(case):
    tensors, options = CASES[case]
    syncs = torch.tpu.stats()["host_syncs"]
    actual, node = attend("tpu", tensors, **options)
    assert "Overrideable" in node
    assert torch.tpu.stats()["host_syncs"] - syncs == len(actual)
    assert_close(actual, by_definition(tensors, **options))


def test_operands_that_broadcast_or_lack_heads():
    query, key, value = operands(key_heads=1)
    for tensors in [query, key, value], [query[:, 0], key[:, 0], value[:, 0], A_BLIND_ROW]:
        assert_close(attend("tpu", tensors)[0], by_definition(tensors))


@pytest.mark.parametrize("value_features", [FEATURES, 3])
def test_the_output_has_the_strides_that_tracing_predicts(value_features):
    op, tensors = torch.ops.aten._scaled_dot_product_fused_attention_overrideable, operands(HEADS, value_features)
    actual, traced = (op(*(x.to(device) for x in tensors))[0] for device in ("tpu", "meta"))
    assert actual.stride() == traced.stride()


def test_bfloat16():
    tensors = [x.bfloat16() for x in operands()]
    assert_close(attend("tpu", tensors)[0], by_definition(tensors), atol=0.02, rtol=0.02)


def test_the_gradient_drops_the_weights_that_the_output_dropped(mode):
    rate, (query, key, _) = 0.25, operands()
    # With these values the output is the weights.
    tensors = [query, key, torch.eye(KEYS).expand(BATCH, HEADS, KEYS, KEYS)]
    actual, _ = attend("tpu", tensors, dropout_p=rate)
    kept = actual[0] != 0
    assert kept.float().mean() == pytest.approx(1 - rate, abs=0.1)
    assert not torch.equal(kept, attend("tpu", tensors, dropout_p=rate)[0][0] != 0)

    query, key, value = leaves = [x.clone().requires_grad_() for x in tensors]
    out = ((query @ key.mT / math.sqrt(FEATURES)).softmax(-1) * kept / (1 - rate)) @ value
    assert_close(actual, [out, *torch.autograd.grad(out, leaves, torch.arange(out.numel()).cos().view_as(out))])


@pytest.mark.parametrize(("backend", "is_fused"), [(SDPBackend.FLASH_ATTENTION, True), (SDPBackend.MATH, False)])
def test_a_choice_of_kernel_written_for_cuda(backend, is_fused):
    with sdpa_kernel(backend):
        actual, node = attend("tpu", operands())
    assert ("Overrideable" in node) == is_fused
    assert_close(actual, by_definition(operands()))


def test_the_flop_counter_counts_it_as_on_the_cpu():
    def count(device):
        leaves = [operand.to(device).requires_grad_() for operand in operands()]
        with FlopCounterMode(display=False) as counter:
            F.scaled_dot_product_attention(*leaves).sum().backward()
        return counter.get_total_flops()

    assert count("tpu") == count("cpu") > 0
