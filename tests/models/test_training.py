"""Real models train as they do on the CPU, settle into known programs, and those programs compile for a TPU.

The last tests need every program that the models use, and a program is dumped only when the process first meets it.
So conftest.py runs this file before any other.
"""

import copy
import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers
from programs import on_each_compiler

import torchtpu

STEPS = 7
WARM_UP = 4
# Of the forward pass, the backward pass and the optimizer, for two layers.
MOST_BLOCKS = 12
VOCABULARY = 96


def gpt2():
    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    sizes = {"vocab_size": VOCABULARY, "n_positions": 32, "n_embd": 32, "n_layer": 2, "n_head": 2}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **no_dropout, bos_token_id=0, eos_token_id=0))


def llama():
    sizes = {"vocab_size": VOCABULARY, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**sizes, num_attention_heads=4, num_key_value_heads=2)
    )


def resnet():
    sizes = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_type": "basic", "num_labels": 5}
    return transformers.ResNetForImageClassification(transformers.ResNetConfig(**sizes))


@functools.cache
def task(build):
    """A model, and a batch for each step."""
    torch.manual_seed(0)
    model = build().train()
    if build is resnet:
        batches = [{"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.randint(5, (4,))} for _ in range(STEPS)]
    else:
        batches = [
            dict.fromkeys(["input_ids", "labels"], torch.randint(VOCABULARY // 8, (2, 16))) for _ in range(STEPS)
        ]
    return model, batches


def adamw_with_schedule(model):
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS + 1)

    def update():
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    return update


def sgd_with_momentum(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=1e-2)

    def update():
        optimizer.step()
        optimizer.zero_grad()

    return update


def by_hand(model):
    rates = (0.1 / step for step in range(1, STEPS + 1))

    @torch.no_grad()
    def update():
        rate = next(rates)
        for parameter in model.parameters():
            parameter -= rate * parameter.grad
            parameter.grad = None

    return update


def train(build, updater, device):
    """Reads no value until the end. Returns the losses, the model, and the counters before each step and after all."""
    model, batches = task(build)
    model = copy.deepcopy(model).to(device)
    update = updater(model)
    losses, counters = [], []
    for batch in batches:
        counters.append(torch.tpu.stats())
        loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        update()
        losses.append(loss.detach())
    torch.tpu.synchronize()
    counters.append(torch.tpu.stats())
    return [loss.item() for loss in losses], model, counters


on_cpu = functools.cache(functools.partial(train, device="cpu"))


def programs(counters):
    return counters["compiles"] + counters["disk_cache_hits"]


@pytest.fixture(scope="module", autouse=True)
def dump_dir(tmp_path_factory):
    assert programs(torch.tpu.stats()) == 0, "this file must run first"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCHTPU_DUMP_DIR", str(folder := tmp_path_factory.mktemp("programs")))
        yield folder


RECIPES = [
    (gpt2, adamw_with_schedule),
    (llama, adamw_with_schedule),
    (llama, by_hand),
    (resnet, sgd_with_momentum),
    (resnet, by_hand),
]


@pytest.mark.parametrize(("build", "updater"), RECIPES)
def test_training_matches_the_cpu_and_settles(build, updater, mode):
    expected, expected_model, _ = on_cpu(build, updater)
    losses, model, counters = train(build, updater, "tpu")

    assert losses == pytest.approx(expected, abs=1e-3)
    buffers = {name: buffer.cpu() for name, buffer in model.named_buffers()}
    torch.testing.assert_close(buffers, dict(expected_model.named_buffers()), atol=1e-3, rtol=1e-3)
    assert counters[-1]["fallbacks"] == counters[0]["fallbacks"]

    warm = counters[WARM_UP:]
    assert programs(warm[-1]) == programs(warm[0])
    if mode == "fused":
        for before, after in zip(warm, warm[1:], strict=False):
            executions, reads = (after[name] - before[name] for name in ("executions", "host_syncs"))
            assert 1 <= executions <= reads + MOST_BLOCKS


def test_each_of_their_programs_is_dumped(dump_dir):
    assert len(list(dump_dir.glob("*.mlir"))) == programs(torch.tpu.stats()) > 0


@on_each_compiler(slow=True)
def test_the_programs_compile_for_v6e(dump_dir):
    target = torchtpu.Target("v6e:2x2")
    for mode, recipe in itertools.product(["fused", "strict", "debug"], RECIPES):
        with torch.tpu.set_eager_mode(mode):
            train(*recipe, "tpu")
    dumps = list(dump_dir.glob("*.mlir"))
    assert len(dumps) == programs(torch.tpu.stats()) > 0
    with ThreadPoolExecutor(2) as pool:
        costs = list(pool.map(lambda dump: target.compile(dump.read_text()), dumps))
    assert all(cost.output_bytes > 0 for cost in costs)
