"""The workloads as PyTorch programs: the same code for every backend, but for what `Device` holds."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from benches import workloads
from benches.workloads import LAYERS, LEARNING_RATE, OPS

Step = Callable[..., Tensor]


@dataclasses.dataclass(frozen=True)
class Device:
    """Where a workload runs, and the settings that suit the backend."""

    name: str
    attention: str = "sdpa"
    adamw_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    compile: Callable[[Callable[..., Any]], Callable[..., Any]] = lambda forward: forward
    """Is given each workload's forward pass."""

    def put(self, array: workloads.Array) -> Tensor:
        return torch.from_numpy(array).to(self.name)


def _initialised(model: nn.Module, device: Device) -> nn.Module:
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.copy_(torch.from_numpy(workloads.weight(name, *parameter.shape)))
    return model.to(device.name).train()


def _trainer(model: nn.Module, loss_of: Step, device: Device) -> Step:
    optimizer = torch.optim.AdamW(_initialised(model, device).parameters(), LEARNING_RATE, **device.adamw_options)
    forward = device.compile(loss_of)

    def step(*batch: Tensor) -> Tensor:
        loss: Tensor = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def _classifier(model: nn.Module, device: Device) -> Step:
    return _trainer(model, lambda x, labels: functional.cross_entropy(model(x), labels), device)


def ops(device: Device, count: int = OPS) -> Step:
    # Near 1, so that every op leaves its mark on the result.
    b = device.put(1 - abs(workloads.normal("b", 16)) / count)
    a = device.put(workloads.normal("a", 16) / count)

    def step(x: Tensor) -> Tensor:
        for _ in range(count // 2):
            x = x * b + a
        return x

    return device.compile(step)


def pointwise(device: Device) -> Step:
    x = device.put(workloads.normal("x", 2048, 2048))

    def step(bias: Tensor) -> Tensor:
        y = x + bias
        y = 0.5 * y * (1 + torch.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y * y * y)))
        y = y * torch.rsqrt((y * y).mean(-1, keepdim=True) + 1e-6)
        return y.mean(-1)

    return device.compile(step)


def _mlp() -> nn.Module:
    layers = [(nn.Linear(*widths), nn.ReLU()) for widths in itertools.pairwise(workloads.MLP_WIDTHS)]
    return nn.Sequential(*list(itertools.chain(*layers))[:-1])


def mlp(device: Device) -> Step:
    return _classifier(_mlp(), device)


def unread(device: Device) -> Step:
    model = _initialised(_mlp(), device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    forward = device.compile(lambda x, labels: functional.cross_entropy(model(x), labels))

    def step(*batch: Tensor) -> Tensor:
        loss: Tensor = forward(*batch)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def conv(device: Device) -> Step:
    channels = workloads.CONV_CHANNELS
    blocks: Iterable[nn.Module] = itertools.chain.from_iterable(
        (nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2))
        for before, after in itertools.pairwise(channels)
    )
    return _classifier(nn.Sequential(*blocks, nn.Flatten(), nn.Linear(channels[-1] * 4 * 4, 10)), device)


def llama(device: Device, sizes: Mapping[str, int] = workloads.LLAMA) -> Step:
    import transformers

    config = transformers.LlamaConfig(**sizes, attn_implementation=device.attention)
    model = transformers.LlamaForCausalLM(config)
    return _trainer(model, lambda tokens: model(input_ids=tokens, labels=tokens).loss, device)


def minilm(device: Device) -> Step:
    import transformers

    model = transformers.AutoModel.from_pretrained(workloads.ENCODER, attn_implementation=device.attention)
    model.to(device.name)
    return torch.no_grad()(device.compile(lambda tokens: model(input_ids=tokens).last_hidden_state))


def generate(device: Device, cache: str | None = None) -> Step:
    """With a static cache, transformers compiles the model by itself on an accelerator."""
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(workloads.GENERATOR, attn_implementation=device.attention)
    model.to(device.name)
    model.forward = device.compile(model.forward)
    options = {"max_new_tokens": workloads.NEW_TOKENS, "do_sample": False, "pad_token_id": model.config.eos_token_id}
    options["cache_implementation"] = cache
    return lambda tokens: model.generate(tokens, attention_mask=torch.ones_like(tokens), **options)


class Block(nn.Module):
    """A language model of one transformer block. It returns its loss."""

    def __init__(self, width: int = 128, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.embedding = nn.Embedding(workloads.BLOCK_VOCABULARY, width)
        self.projections = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.head = nn.Linear(width, workloads.BLOCK_VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens[:, :-1])
        query, key, value = self.projections(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        future = torch.full((x.shape[1], x.shape[1]), -math.inf, device=x.device).triu(1)
        weights = (query @ key.mT / math.sqrt(key.shape[-1]) + future).softmax(-1)
        x = x + (weights @ value).transpose(1, 2).flatten(2)
        return functional.cross_entropy(self.head(x + self.mlp(x)).flatten(0, 1), tokens[:, 1:].flatten())


def ragged(device: Device) -> Step:
    model = Block()
    return _trainer(model, model, device)


def autocast(device: Device) -> Step:
    model = Block()

    def loss_of(tokens: Tensor) -> Tensor:
        with torch.autocast(device.name, torch.bfloat16):
            loss: Tensor = model(tokens)
        return loss

    return _trainer(model, loss_of, device)


class Residual(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return input + 0.1 * super().forward(input).tanh()


def layers(device: Device, count: int = LAYERS) -> Step:
    return _classifier(nn.Sequential(*(Residual(16, 16) for _ in range(count))), device)


PROGRAMS: dict[str, Callable[[Device], Step]] = {
    **{
        program.__name__: program
        for program in (ops, pointwise, mlp, llama, conv, minilm, ragged, autocast, unread, generate, layers)
    },
    "generate-static": functools.partial(generate, cache="static"),
    "prompts": generate,
    **dict.fromkeys(("lengths", "llama-tiny"), functools.partial(llama, sizes=workloads.TINY_LLAMA)),
    "ops-x10": functools.partial(ops, count=10 * OPS),
    "layers-x10": functools.partial(layers, count=10 * LAYERS),
}
