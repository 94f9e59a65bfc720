"""Trains a small language model with torch.compile, on batches of changing lengths."""

import torch_tpu  # noqa: F401, I001 (before torch, on purpose)

import torch
import torch.nn.functional as F
from torch_tpu import api
from torch_tpu._internal.compile import TpuBackend
from torch_tpu._internal.sync.sync import synchronize


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm, self.head = torch.nn.Embedding(20, 8), torch.nn.LayerNorm(8), torch.nn.Linear(8, 20)

    def forward(self, tokens):
        x = self.embedding(tokens)
        x = x + F.scaled_dot_product_attention(x, x, x, is_causal=True)
        return F.cross_entropy(self.head(self.norm(x)).transpose(1, 2), tokens)


def train(device, lengths, **compiling):
    torch.manual_seed(0)
    torch.compiler.reset()
    model = Model().to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    forward = torch.compile(model, **compiling) if compiling else model
    losses = []
    for length in lengths:
        loss = forward(torch.randint(20, (3, length)).to(device))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        if compiling:
            synchronize(loss, wait=False)
    torch.accelerator.synchronize()
    return losses, model.state_dict()


print(torch.tpu.get_device_properties().name)
for lengths, compiling in [
    ([6, 6, 6], {"backend": "tpu", "dynamic": False}),
    ([6, 6], {"backend": TpuBackend(), "fullgraph": True}),
    ([5, 7, 11, 13], {"backend": "tpu", "dynamic": True, "options": {"num_dynamic_buckets": 4}}),
]:
    torch.testing.assert_close(train(api.tpu_device(), lengths, **compiling), train("cpu", lengths), check_device=False)
print("matches the CPU")
