"""Pallas kernels as ops, with gradients, in eager mode and compiled."""

import dataclasses
import functools

import jax
import numpy as np
import torch
from jax.experimental import pallas as pl
from torch_tpu._internal import pallas

BLOCK = pl.BlockSpec((8, 128), lambda row: (row, 0))


def blockwise(kernel, *arrays):
    shape = jax.ShapeDtypeStruct(arrays[0].shape, arrays[0].dtype)
    grid = (arrays[0].shape[0] // 8,)
    return pl.pallas_call(kernel, shape, grid=grid, in_specs=[BLOCK] * len(arrays), out_specs=BLOCK)(*arrays)


def product(x: jax.Array, y: jax.Array, *, scale: float = 1.0) -> jax.Array:
    def kernel(x_ref, y_ref, out_ref):
        out_ref[...] = scale * x_ref[...] * y_ref[...]

    return blockwise(kernel, x, y)


def check(on_tpu, on_cpu, compiled=False):
    def run(function, device):
        torch.manual_seed(0)
        inputs = [torch.randn(16, 128).to(device).requires_grad_() for _ in range(2)]
        result = function(*inputs)
        return result, torch.autograd.grad(result.square().sum(), inputs)

    expected = run(on_cpu, "cpu")
    for function in [on_tpu, *[torch.compile(on_tpu, backend="tpu", dynamic=False, fullgraph=True)] * compiled]:
        torch.testing.assert_close(run(function, "tpu"), expected, check_device=False, rtol=1e-5, atol=1e-4)


# A backward of the script's own, for which PyTorch sets keyword-only arguments apart.
op = pallas.jax_op("script::product", product)


def save(ctx, inputs, output, keyword_only_inputs):
    ctx.save_for_backward(*inputs)
    ctx.scale = keyword_only_inputs["scale"]


def backward(ctx, grad):
    x, y = ctx.saved_tensors
    return op(grad, y, scale=ctx.scale), op(grad, x, scale=ctx.scale)


op.register_fake(lambda x, y, *, scale=1.0: torch.empty_like(x))
op.register_autograd(backward, setup_context=save)
check(lambda x, y: torch.ops.script.product(x, y, scale=3.0), lambda x, y: 3 * x * y, compiled=True)
check(op, torch.mul)


# The decorator, with JAX's own gradient.
@torch.tpu.pallas.jax_op("script::blend", donate_argnums=(0,))
def blend(x: jax.Array, y: jax.Array, power: int = 2, *, weight: float, shift: float = 1.0) -> jax.Array:
    return weight * x**power + (y + shift) * x


check(lambda x, y: blend(x, y, weight=0.5), lambda x, y: 0.5 * x**2 + (y + 1) * x, compiled=True)
check(lambda x, y: blend(x, y, 3, shift=2.0, weight=0.25), lambda x, y: 0.25 * x**3 + (y + 2) * x)


# What an op cannot take is bound beforehand, here ahead of a tensor.
@dataclasses.dataclass(frozen=True)
class Config:
    gain: float


def gated(x: jax.Array, config: Config, y: jax.Array) -> jax.Array:
    return config.gain * x * jax.nn.sigmoid(y)


bound = functools.partial(gated, config=Config(2.0))
check(pallas.jax_op("script::gated", bound, donate_argnums=(1,)), lambda x, y: 2 * x * y.sigmoid())
check(pallas.jax_op("script::jitted", jax.jit(bound)), lambda x, y: 2 * x * y.sigmoid())

# A script for several chips, on one.
mesh, rows = jax.sharding.Mesh(np.array(jax.devices()[:1]), ("rows",)), jax.P("rows")


def sharded(x: jax.Array, y: jax.Array) -> jax.Array:
    return jax.shard_map(lambda x, y: x * y, mesh=mesh, in_specs=rows, out_specs=rows)(x, y)


check(pallas.jax_op("script::sharded", sharded, mesh=mesh, input_partition_specs=(rows, rows)), torch.mul)
try:
    pallas.jax_op("script::wide", sharded, mesh=jax.sharding.AbstractMesh((4,), ("rows",)))
except NotImplementedError as error:
    print(error)
print("matches the CPU")
