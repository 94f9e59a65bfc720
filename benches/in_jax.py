"""The five model workloads as a JAX user would write them: one jitted step, with its state donated.

`python -m benches.in_jax` prints the Llama step's StableHLO for a TPU.
"""

import functools
import itertools
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benches import workloads
from benches.workloads import LEARNING_RATE, LLAMA, Array, Batch

Tensor = Any
Tree = dict[str, Tensor]
Program = tuple[Callable[..., tuple[Any, Tensor]], Any]
"""A step, from a state and a batch to the next state and a result; and the first state."""


def _weights(shapes: dict[str, tuple[int, ...]]) -> Tree:
    """Matrices are kept as inputs × outputs."""
    arrays = {name: workloads.weight(name, *shape) for name, shape in shapes.items()}
    return {name: array.T if array.ndim == 2 and "embed" not in name else array for name, array in arrays.items()}


def _linear(x: Tensor, weights: Tree, name: str) -> Tensor:
    y = x @ weights[f"{name}.weight"]
    return y + weights[f"{name}.bias"] if f"{name}.bias" in weights else y


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return jax.nn.logsumexp(logits, -1) - jnp.take_along_axis(logits, labels[..., None], -1)[..., 0]


def _attention(query: Tensor, key: Tensor, value: Tensor, *, causal: bool) -> Tensor:
    """Over batch × tokens × heads × features. The heads are joined in the result."""
    key, value = (jnp.repeat(x, query.shape[2] // x.shape[2], axis=2) for x in (key, value))
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) / math.sqrt(query.shape[-1])
    if causal:
        scores = jnp.where(jnp.tri(query.shape[1], dtype=bool), scores, -jnp.inf)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), value).reshape(*query.shape[:2], -1)


def _trainer(loss_of: Callable[..., tuple[Tensor, Tree]], weights: Tree, buffers: Tree) -> Program:
    """AdamW with PyTorch's defaults."""

    def step(state: Any, *batch: Tensor) -> tuple[Any, Tensor]:
        weights, means, squares, buffers, count = state
        (loss, buffers), grads = jax.value_and_grad(loss_of, has_aux=True)(weights, buffers, *batch)
        count += 1
        means = jax.tree.map(lambda mean, grad: 0.9 * mean + 0.1 * grad, means, grads)
        squares = jax.tree.map(lambda square, grad: 0.999 * square + 0.001 * grad * grad, squares, grads)
        rate, scale = LEARNING_RATE / (1 - 0.9**count), lax.rsqrt(1 - 0.999**count)

        def updated(weight: Tensor, mean: Tensor, square: Tensor) -> Tensor:
            return weight * (1 - 0.01 * LEARNING_RATE) - rate * mean / (jnp.sqrt(square) * scale + 1e-8)

        return (jax.tree.map(updated, weights, means, squares), means, squares, buffers, count), loss

    means, squares = (jax.tree.map(np.zeros_like, weights) for _ in range(2))
    return step, (weights, means, squares, buffers, np.float32(0))


def pointwise() -> Program:
    def step(x: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        y = jax.nn.gelu(x + bias)
        return x, (y * lax.rsqrt((y * y).mean(-1, keepdims=True) + 1e-6)).mean(-1)

    return step, workloads.normal("x", 2048, 2048)


def mlp() -> Program:
    shapes: dict[str, tuple[int, ...]] = {}
    for at, (before, after) in enumerate(itertools.pairwise(workloads.MLP_WIDTHS)):
        shapes |= {f"{2 * at}.weight": (after, before), f"{2 * at}.bias": (after,)}

    def loss_of(weights: Tree, buffers: Tree, x: Tensor, labels: Tensor) -> tuple[Tensor, Tree]:
        for name in "02":
            x = jax.nn.relu(_linear(x, weights, name))
        return _cross_entropy(_linear(x, weights, "4"), labels).mean(), buffers

    return _trainer(loss_of, _weights(shapes), {})


def conv() -> Program:
    channels = workloads.CONV_CHANNELS
    shapes: dict[str, tuple[int, ...]] = {"13.weight": (10, channels[-1] * 4 * 4), "13.bias": (10,)}
    statistics = {}
    for at, (before, after) in enumerate(itertools.pairwise(channels)):
        norm = 4 * at + 1
        shapes |= {f"{4 * at}.weight": (after, before, 3, 3), f"{norm}.weight": (after,), f"{norm}.bias": (after,)}
        statistics[str(at)] = np.stack([np.zeros(after, np.float32), np.ones(after, np.float32)])
    first = {name: w.transpose(2, 3, 1, 0) if w.ndim == 4 else w for name, w in _weights(shapes).items()}

    def loss_of(weights: Tree, buffers: Tree, x: Tensor, labels: Tensor) -> tuple[Tensor, Tree]:
        x, running = x.transpose(0, 2, 3, 1), {}
        for at in range(len(buffers)):
            layout = ("NHWC", "HWIO", "NHWC")
            x = lax.conv_general_dilated(x, weights[f"{4 * at}.weight"], (1, 1), "SAME", dimension_numbers=layout)
            mean, variance, count = x.mean((0, 1, 2)), x.var((0, 1, 2)), math.prod(x.shape[:3])
            running[str(at)] = 0.9 * buffers[str(at)] + 0.1 * jnp.stack([mean, variance * count / (count - 1)])
            scale = lax.rsqrt(variance + 1e-5) * weights[f"{4 * at + 1}.weight"]
            x = jax.nn.relu((x - mean) * scale + weights[f"{4 * at + 1}.bias"])
            x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        logits = _linear(x.transpose(0, 3, 1, 2).reshape(len(x), -1), weights, "13")
        return _cross_entropy(logits, labels).mean(), running

    return _trainer(loss_of, first, statistics)


def llama() -> Program:
    width, inner, vocabulary = LLAMA["hidden_size"], LLAMA["intermediate_size"], LLAMA["vocab_size"]
    features = width // LLAMA["num_attention_heads"]
    shared = features * LLAMA["num_key_value_heads"]
    layers = [f"model.layers.{at}" for at in range(LLAMA["num_hidden_layers"])]
    parts = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (shared, width),
        "self_attn.v_proj": (shared, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    shapes = {f"{layer}.{part}": shape for layer in layers for part, shape in parts.items()}
    shapes |= {"model.embed_tokens": (vocabulary, width), "model.norm": (width,), "lm_head": (vocabulary, width)}

    def rotated(x: Tensor) -> Tensor:
        angles = np.outer(np.arange(x.shape[1]), 1e4 ** -np.arange(0, 1, 2 / features))[:, None].astype(np.float32)
        (low, high), cos, sin = jnp.split(x, 2, -1), np.cos(angles), np.sin(angles)
        return jnp.concatenate([low * cos - high * sin, high * cos + low * sin], -1)

    def loss_of(weights: Tree, buffers: Tree, tokens: Tensor) -> tuple[Tensor, Tree]:
        def norm(x: Tensor, name: str) -> Tensor:
            return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weights[f"{name}.weight"]

        x = weights["model.embed_tokens.weight"][tokens]
        for layer in layers:
            y = norm(x, f"{layer}.input_layernorm")
            query, key, value = (
                _linear(y, weights, f"{layer}.self_attn.{part}_proj").reshape(*tokens.shape, -1, features)
                for part in "qkv"
            )
            y = _attention(rotated(query), rotated(key), value, causal=True)
            x += _linear(y, weights, f"{layer}.self_attn.o_proj")
            y = norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (_linear(y, weights, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
            x += _linear(jax.nn.silu(gate) * up, weights, f"{layer}.mlp.down_proj")
        logits = _linear(norm(x, "model.norm"), weights, "lm_head")
        return _cross_entropy(logits, jnp.roll(tokens, -1, 1))[:, :-1].mean(), buffers

    return _trainer(loss_of, _weights({f"{name}.weight": shape for name, shape in shapes.items()}), {})


def minilm() -> Program:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    config = json.loads(Path(hf_hub_download(workloads.ENCODER, "config.json")).read_text())
    stored = load_file(hf_hub_download(workloads.ENCODER, "model.safetensors"))

    def step(weights: Tree, tokens: Tensor) -> tuple[Tree, Tensor]:
        def norm(x: Tensor, name: str) -> Tensor:
            x = (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + config["layer_norm_eps"])
            return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

        words, places, kinds = (
            weights[f"embeddings.{x}_embeddings.weight"] for x in ("word", "position", "token_type")
        )
        x = norm(words[tokens] + places[: tokens.shape[1]] + kinds[0], "embeddings")
        for layer in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])):
            query, key, value = (
                _linear(x, weights, f"{layer}.attention.self.{part}").reshape(
                    *tokens.shape, config["num_attention_heads"], -1
                )
                for part in ("query", "key", "value")
            )
            y = _linear(_attention(query, key, value, causal=False), weights, f"{layer}.attention.output.dense")
            x = norm(x + y, f"{layer}.attention.output")
            y = jax.nn.gelu(_linear(x, weights, f"{layer}.intermediate.dense"), approximate=False)
            x = norm(x + _linear(y, weights, f"{layer}.output.dense"), f"{layer}.output")
        return weights, x

    return step, {name: array.T if name.startswith("encoder") else array for name, array in stored.items()}


PROGRAMS = {program.__name__: program for program in (pointwise, mlp, llama, conv, minilm)}
_jit = functools.partial(jax.jit, donate_argnums=0)


class Jax:
    def __init__(self) -> None:
        self._state = jax.device_put(np.ones(1, np.float32))
        self._compiles = 0
        jax.monitoring.register_event_duration_secs_listener(self._count)

    def _count(self, event: str, *_: Any, **__: Any) -> None:
        self._compiles += event.endswith("backend_compile_duration")

    def build(self, workload: str) -> Callable[[Batch], Tensor]:
        step, state = PROGRAMS[workload]()
        compiled, self._state = _jit(step), jax.device_put(state, may_alias=False)

        def run(batch: Batch) -> Tensor:
            self._state, result = compiled(self._state, *batch)
            return result

        return run

    def import_for(self, workload: str) -> None:
        pass

    def read(self, result: Tensor) -> Array:
        return np.asarray(result)

    def synchronize(self) -> None:
        jax.block_until_ready(self._state)

    def simulate(self, seconds: float) -> float:
        return 0

    def counters(self) -> dict[str, int]:
        return {"compiles": self._compiles}

    def version(self) -> str:
        return f"jax {jax.__version__}"


def llama_for_tpu() -> str:
    step, state = llama()
    traced = _jit(step).trace(state, *workloads.WORKLOADS["llama"].batches()[0])
    return str(traced.lower(lowering_platforms=("tpu",)).as_text())


if __name__ == "__main__":
    print(llama_for_tpu())
