"""Sizes that vary are padded, here with NaN (see conftest.py). Users get exact shapes and values, and few compiles."""

import os
import random

import pytest
import torch
import torch.nn.functional as F
from counters import counting
from models.architectures import task
from torch.testing import assert_close

# A longer hunt: TORCHTPU_TEST_SHAPES=500.
SEEDS = range(int(os.environ.get("TORCHTPU_TEST_SHAPES", "6")))
WIDTH, STATEMENTS = 6, 7


@pytest.fixture(autouse=True)
def fused():
    assert os.environ["TORCHTPU_PADDING"] == "poisoned"
    torch.tpu.synchronize()
    with torch.tpu.set_eager_mode("fused"):
        yield


def positions(x):
    return torch.arange(x.shape[1], device=x.device)


def overwritten(x, w):
    y = x.clone()
    y[:, 1:-1, ::2] = x[:, 2:, 1::2]
    y[:, -1] += w[0]
    return y


def attention(x, w):
    heads = x.unflatten(-1, (2, -1)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads[:, :1], heads[:, 1:], is_causal=True, enable_gqa=True)


def labelled(x, w):
    labels = (x.detach().flatten(0, 1)[:, 0] * 0).long() + positions(x).repeat(len(x)) % WIDTH
    return x * F.cross_entropy(x.flatten(0, 1), labels, ignore_index=2)


# Each takes and gives a tensor of shape (batch, length, WIDTH). `w` is square.
FORMS = {
    "linear": lambda x, w: F.linear(x, w, w[0]),
    "sequence first": lambda x, w: F.linear(x.transpose(0, 1).contiguous(), w).transpose(0, 1),
    "scores": lambda x, w: (x @ x.mT).softmax(-1) @ x,
    "attention": lambda x, w: attention(x, w).transpose(1, 2).flatten(2),
    "causal": lambda x, w: x.new_ones(x.shape[1], x.shape[1]).tril() @ x / x.shape[1],
    "mean": lambda x, w: x - x.mean((0, 1)),
    "spread": lambda x, w: x / (1 + x.std(1, keepdim=True)),
    "peak": lambda x, w: x - x.amax(1, keepdim=True) + x.logsumexp(0),
    "product": lambda x, w: x * (1 + x.tanh() / 9).prod(1, keepdim=True),
    "norm": lambda x, w: F.layer_norm(x, x.shape[1:]),
    "batch norm": lambda x, w: F.batch_norm(x.mT, None, None, w[0], w[1], training=True).mT,
    "running sum": lambda x, w: x.cumsum(1) / (1 + positions(x)[:, None]),
    "flat running sum": lambda x, w: x.flatten(0, 1).cumsum(0).view_as(x) / 9,
    "flip": lambda x, w: x.flip(0, 1),
    "roll": lambda x, w: x.roll(2, 1),
    "shift": lambda x, w: F.pad(x, (0, 0, 1, 0), value=0.5)[:, :-1],
    "reflect": lambda x, w: F.pad(x.mT, (2, 1), mode="reflect").mT[:, 1:-2],
    "join": lambda x, w: torch.cat([x[:, 3:], w[:1].expand(len(x), 1, -1), x[:, :2]], 1),
    "interleave": lambda x, w: torch.cat([x[:, ::2], x[:, 1::2]], 1),
    "scramble": lambda x, w: x.mT.reshape(x.shape),
    "overwrite": overwritten,
    "sort": lambda x, w: x.sort(1, descending=True).values,
    "flat sort": lambda x, w: x.flatten(0, 1).sort(0).values.view_as(x),
    "best": lambda x, w: x + x.topk(2, 1).values.sum(1, keepdim=True) + x.gather(1, x.argmin(1, keepdim=True)),
    "index": lambda x, w: x[:, (positions(x) * 3 + 1) % x.shape[1]],
    "from the end": lambda x, w: x + x[:, -1 - positions(x) // 2],
    "index add": lambda x, w: x.index_add(1, positions(x) // 3, x.sin()),
    "embed": lambda x, w: x + F.embedding(positions(x) % WIDTH, w),
    "table": lambda x, w: x + w.repeat(8, 1)[: x.shape[1]],
    "loss": labelled,
    "convolve": lambda x, w: F.conv1d(x.mT, w.view(WIDTH, 2, 3), padding=1, groups=3).mT,
    "fixed kernel": lambda x, w: F.conv1d(F.pad(x.mT, (4, 0)), x.new_ones(WIDTH, WIDTH, 3) / 9, dilation=2).mT,
    "pool": lambda x, w: (F.max_pool1d(x.mT, 3, 1, 1) + F.avg_pool1d(x.mT, 3, 2).mean(-1, keepdim=True)).mT,
    "fourier": lambda x, w: torch.fft.fft(x, dim=1, norm="ortho").real,
    "resize": lambda x, w: x + F.interpolate(x.mT, size=5, mode="linear").mean(-1)[:, None],
    "running peak": lambda x, w: x.cummax(1).values + x.logcumsumexp(1) / 9,
    "read": lambda x, w: x * (1 + (x > 0.25).sum().item() % 2),
    "choose": lambda x, w: x + x[x[..., 0] >= x[..., 0].min()].mean(0),
}


def run(names, shape, device):
    generator = torch.Generator().manual_seed(sum(shape))
    x, w, weights = (torch.randn(it, generator=generator) for it in [shape, (WIDTH, WIDTH), shape])
    x, w = (leaf.to(device).requires_grad_() for leaf in (x, w / 2))
    y = x
    for name in names:
        y = (FORMS[name](y, w) + x @ w / 4).tanh()
    gradients = torch.autograd.grad((y * weights.to(device)).sum(), (x, w))
    return [it.detach().cpu() for it in (y, *gradients)]


def check(names, shapes):
    for batch, length in shapes:
        shape = (batch, length, WIDTH)
        message = f"{names} at {shape}"
        actual, expected = run(names, shape, "tpu"), run(names, shape, "cpu")
        assert_close(actual, expected, rtol=1e-4, atol=1e-4, msg=lambda text, message=message: f"{message}: {text}")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_get_the_cpus_values_and_gradients(seed):
    rng = random.Random(seed)
    # Consecutive seeds share the forms out between them.
    names = random.Random(seed // 6).sample(sorted(FORMS), len(FORMS))[seed % 6 :: 6]
    names = rng.sample([*names, *rng.choices(sorted(FORMS), k=STATEMENTS - len(names))], STATEMENTS)
    batches = rng.choice([[3] * 4, rng.choices(range(2, 9), k=4)])
    check(names, zip(batches, rng.sample(range(5, 19), 4), strict=True))


def test_a_new_length_in_a_known_bucket_compiles_nothing():
    names = ["linear", "attention", "causal", "mean", "shift", "from the end", "embed", "loss", "running sum"]
    check(names, [(3, length) for length in range(17, 24)])
    with counting() as moved:
        check(names, [(3, 24), (3, 31), (3, 27)])
    assert moved["programs"] == 0


def test_an_op_that_cannot_be_padded_is_all_that_a_new_length_compiles():
    names = ["linear", "scores", "fourier", "mean"]
    check(names, [(2, length) for length in range(17, 24)])
    with counting() as moved:
        check(names, [(2, 29)])
    assert moved["programs"] == 2, "the transform and its gradient"


def test_so_is_an_op_with_a_table_for_each_size():
    names = ["linear", "resize", "running peak", "mean"]
    check(names, [(2, length) for length in range(17, 26)])
    with counting() as moved:
        check(names, [(2, 29)])
    assert 0 < moved["programs"] <= 2, "the interpolation and its gradient"


def test_micro_batches_of_changing_lengths_do_not_make_a_program_of_each_mix():
    def train(device):
        torch.manual_seed(0)
        model = torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True).to(device)
        optimizer, rng, programs = torch.optim.SGD(model.parameters(), lr=0.01), random.Random(0), []
        for _ in range(9):
            with counting() as moved:
                batches = [torch.randn(2, 2, rng.randint(17, 32), 8).unbind() for _ in range(6)]
                for x, y in [(x.to(device), y.to(device)) for x, y in batches]:
                    F.mse_loss(model(x), y).backward()
                optimizer.step()
                optimizer.zero_grad()
            programs.append(moved["programs"])
        return model.state_dict(), programs

    (state, programs), (expected, _) = train("tpu"), train("cpu")
    assert_close(state, expected, check_device=False)
    assert sum(programs) <= 20 and sum(programs[6:]) <= 1, programs


def test_reads_inside_a_step_do_not_keep_it_exact():
    """transformers reads the mask after the embeddings, so those are flushed with the last step's backward pass."""
    model, _ = task("bert")
    optimizer, programs = torch.optim.AdamW(model.to("tpu").parameters()), []
    for length in [17, 25, 19, 30, 22, 27, 18, 29, 21, 26]:
        with counting() as moved:
            loss = model(**{name: it.to("tpu") for name, it in task("bert", length=length)[1].items()}).loss
            assert 3 < loss.item() < 5
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        programs.append(moved["programs"])
    assert programs[7:] == [0] * 3, programs


def test_a_short_computation_on_many_sizes_takes_few_programs():
    with counting() as moved:
        for length in range(33, 64):
            assert (torch.arange(length, device="tpu") * 3).remainder(7).max(0).indices.item() == 2
    assert moved["programs"] <= 5


def test_tables_of_different_lengths_keep_them_while_their_updates_vary():
    """Each table is too large to be padded on the host."""
    tables = [torch.zeros(rows, 16, device="tpu") for rows in (1_100_000, 1_200_001)]

    def update(counts):
        for count in counts:
            for table in tables:
                table.index_add_(0, torch.arange(count).to("tpu"), torch.ones(count, 16).to("tpu"))
                torch.tpu.synchronize()

    update(range(33, 40))
    with counting() as moved:
        update(range(40, 50))
    assert moved["programs"] <= 2
    assert [table[[0, 48, 49], 0].tolist() for table in tables] == [[17, 1, 0]] * 2


def varied(function, lengths=range(9, 15)):
    """The result for the last length, which is padded."""
    return [function(length) for length in lengths][-1]


def test_random_draws_do_not_depend_on_the_padding():
    def draw(length):
        torch.manual_seed(length)
        x = torch.ones(2, length, 4, device="tpu")
        drawn = [
            torch.rand_like(x),
            F.dropout(x),
            torch.randint(99, (length, length), device="tpu"),
            torch.randn_like(x),
        ]
        drawn.append(F.scaled_dot_product_attention(*[drawn[0][None]] * 3, dropout_p=0.5))
        return [it.cpu() for it in drawn], torch.tpu.get_rng_state()

    varied(draw)
    with counting() as moved:
        padded = draw(15)
    assert moved["programs"] == 0
    with torch.tpu.set_eager_mode("strict"):
        assert_close(padded, draw(15))


def test_an_index_into_the_padding_is_out_of_bounds():
    def pick(length, index=3):
        return (torch.arange(float(length)).to("tpu") * 2)[torch.tensor([index]).to("tpu")].item()

    assert varied(pick) == 6
    with pytest.raises(IndexError, match="15"):
        pick(15, 15)
    assert pick(15, -1) == 28


def padded_tensor():
    def make(length):
        x = torch.arange(3.0 * length).view(3, length).to("tpu").neg().abs()
        torch.tpu.synchronize()
        return x

    x = varied(make)
    assert (x.shape, x.stride(), x.untyped_storage().nbytes()) == ((3, 14), (14, 1), 168)
    return x, torch.arange(42.0).view(3, 14)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.cpu(),
        lambda x: x[1:, 5:].cpu(),
        lambda x: x.to("tpu:1" if x.is_tpu else "cpu") + 1,
        lambda x: x.view(torch.int32).view(-1)[13:15],
        lambda x: torch.tensor(list(x.untyped_storage().cpu())),
        lambda x: torch.cat([x.clone(), x.mul_(2).clone(), x.resize_(4, 14)[:3]]),
        lambda x: torch.compile(lambda it: it.sum(1), backend="tpu" if x.is_tpu else "eager")(x),
    ],
)
@pytest.mark.parametrize("mode", ["fused", "strict"])
def test_a_padded_tensor_is_like_any_other(use, mode):
    x, expected = padded_tensor()
    with torch.tpu.set_eager_mode(mode):
        assert_close(use(x).cpu(), use(expected), rtol=0, atol=0)


def test_a_tensor_that_exact_programs_read_loses_its_padding_once():
    x, expected = padded_tensor()
    with torch.tpu.set_eager_mode("strict"):
        x.sum()
        with counting() as moved:
            assert x.sum().item() == expected.sum().item()
    assert moved["executions"] == 1


def test_a_size_that_keeps_coming_back_gets_programs_of_its_own():
    def bytes_kept(length):
        torch.tpu.synchronize()
        before = torch.tpu.memory_allocated()
        kept = torch.ones(length, 256, device="tpu").cos().tan()
        torch.tpu.synchronize()
        return torch.tpu.memory_allocated() - before, kept.nbytes

    assert varied(bytes_kept, range(65, 70)) == (128 * 1024, 69 * 1024)
    assert varied(bytes_kept, [69] * 20) == (69 * 1024, 69 * 1024)


def test_a_size_that_jumps_to_a_bucket_and_stays_is_not_compiled_again():
    def work(length):
        x = torch.ones(length, 3, device="tpu")
        for _ in range(20):
            x = x.flip(1).cumsum(0).sin()
        return x.cpu()

    for length in [5] + [128] * 5:
        work(length)
    with counting() as moved:
        for _ in range(20):
            work(128)
    assert moved["programs"] == 0


def test_another_models_widths_are_not_taken_for_sizes_that_vary():
    def output_bytes(width):
        weights = [torch.eye(width).to("tpu") for _ in range(20)]
        before, x = torch.tpu.memory_allocated(), torch.ones(64, width, device="tpu")
        for weight in weights:
            x = (x @ weight).tanh()
        torch.tpu.synchronize()
        return torch.tpu.memory_allocated() - before

    assert [output_bytes(width) for width in (20, 24, 28)] == [64 * 4 * width for width in (20, 24, 28)]


@pytest.mark.slow
def test_attention_in_tiles():
    check(["attention"] * 3, [(2, 1100), (2, 1200), (2, 1111)])


@pytest.mark.parametrize(("value", "problem"), [("off", ""), ("sometimes", "TORCHTPU_PADDING must be")])
def test_the_setting(run_python, value, problem):
    code = """
        import torchtpu
        for length in range(20, 30):
            assert float(torchtpu.sum(torchtpu.arange(length))) == length * (length - 1) / 2
        counts = torchtpu.stats()
        assert counts["compiles"] + counts["disk_cache_hits"] == 10, counts
    """
    done = run_python(code, {"TORCHTPU_PADDING": value}, check=not problem)
    assert problem in done.stderr
