"""Sparse COO tensors, and the sparse gradients of embeddings, against the CPU."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from counters import counting
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant", "ignore:Validating sparse", "ignore:Sparse CSR")

ROWS, WIDTH = 12, 4
IDS = [3, 0, 7, 3, 11, 0, 3, 5]


def randn(*shape, device="cpu", seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(device)


def merged(x):
    return x.coalesce() if x.is_sparse else x


def check(work, **tolerances):
    """`work(device)` gives the same on both, with the same layout, and sparse tensors with the same set of indices."""
    ours, wanted = work("tpu"), work("cpu")
    for got, expected in zip(*(it if isinstance(it, list) else [it] for it in (ours, wanted)), strict=True):
        assert got.device.type == "tpu"
        assert_close(merged(got.cpu()), merged(expected), equal_nan=True, **tolerances)


def table(device, kind=nn.Embedding, **options):
    return kind.from_pretrained(randn(ROWS, WIDTH), freeze=False, sparse=True, **options).to(device)


def backward(result):
    (result * randn(*result.shape, device=result.device, seed=1).to(result.dtype)).sum().backward()


def rows(device, ids=IDS, seed=0):
    """Like a gradient: not coalesced, and with a dense dimension."""
    return torch.sparse_coo_tensor([ids], randn(len(ids), WIDTH, seed=seed), (ROWS, WIDTH), device=device)


def matrix(device):
    return torch.sparse_coo_tensor([IDS, [1, 2, 0, 1, 3, 0, 2, 2]], randn(8), (ROWS, WIDTH), device=device)


@pytest.mark.parametrize(
    ("ids", "options"),
    [
        (torch.tensor(IDS), {}),
        (torch.tensor(IDS).view(2, 4).T.int(), {"padding_idx": 3}),
        (torch.tensor(IDS), {"max_norm": 1.0}),
        (torch.tensor([3, 3]), {"padding_idx": 3}),
        (torch.tensor(5), {}),
        (torch.tensor([], dtype=torch.long), {}),
    ],
)
def test_an_embeddings_gradient(ids, options):
    def work(device):
        module = table(device, **options)
        backward(module(ids.to(device)))
        return [module.weight.grad._indices(), module.weight.grad._values(), module.weight]

    check(work)


@pytest.mark.parametrize(
    ("offsets", "is_weighted", "options"),
    [
        ([0, 3, 3, 7], False, {"mode": "sum"}),
        ([0, 3, 3, 7], False, {"mode": "mean", "padding_idx": 0, "max_norm": 1.0}),
        ([0, 3, 3, 8], False, {"mode": "mean", "include_last_offset": True}),
        ([0, 3, 3, 7], True, {"mode": "sum", "padding_idx": 0}),
        (None, True, {"mode": "sum"}),
        (None, False, {"mode": "mean"}),
    ],
)
def test_a_bags_gradient(offsets, is_weighted, options):
    def work(device):
        module, ids = table(device, nn.EmbeddingBag, **options), torch.tensor(IDS, device=device)
        ids, starts = (ids, torch.tensor(offsets, device=device)) if offsets else (ids.view(4, 2), None)
        weights = randn(*ids.shape, device=device).requires_grad_() if is_weighted else None
        backward(module(ids, starts, weights))
        return [module.weight.grad._indices(), module.weight.grad._values(), *([weights.grad] if is_weighted else [])]

    check(work)


def test_what_the_cpu_refuses_of_an_embedding():
    ids = torch.tensor([IDS], device="tpu")
    with pytest.raises(ValueError, match="max mode does not support sparse"):
        table("tpu", nn.EmbeddingBag, mode="max")(ids)
    for kind in (nn.Embedding, nn.EmbeddingBag):
        with pytest.raises(RuntimeError, match="scale_grad_by_freq not supported with sparse"):
            backward(table("tpu", kind, scale_grad_by_freq=True)(ids))


OPTIMIZERS = {
    "SparseAdam": lambda weights: torch.optim.SparseAdam(weights, 0.1, maximize=True),
    "Adagrad": lambda weights: torch.optim.Adagrad(weights, 0.1, 0.1, foreach=False),
    "Adagrad-foreach": lambda weights: torch.optim.Adagrad(weights, 0.1, 0.1, foreach=True),
    "SGD": lambda weights: torch.optim.SGD(weights, 0.1),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.1, 0.9, dampening=0.1, foreach=False),
    "Nesterov-foreach": lambda weights: torch.optim.SGD(weights, 0.1, 0.9, nesterov=True, foreach=True),
}


@pytest.mark.parametrize("make", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_training_resumes_from_a_checkpoint(make):
    def work(device):
        module = table(device)
        optimizer = make(module.parameters())
        for step in range(3):
            module(torch.tensor(IDS, device=device).add(step) % ROWS).square().sum().backward()
            optimizer.step()
            optimizer.zero_grad(set_to_none=step == 0)
            torch.save(optimizer.state_dict(), file := io.BytesIO())
            optimizer = make(module.parameters())
            optimizer.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
        return module.weight

    check(work)


def test_gradients_accumulate(mode):
    def work(device):
        module, ids, seen = table(device), torch.tensor(IDS, device=device), []
        for loss in (
            lambda: module(ids) + module(ids.flip(0)),
            lambda: module(ids + 1 - ids // 11),
            lambda: F.linear(module(ids), module.weight),
            lambda: module(ids),
        ):
            backward(loss())
            seen.append(module.weight.grad.clone())
        assert [grad.is_sparse for grad in seen] == [True, True, False, False]
        return seen

    check(work)


def test_clipping():
    def work(device):
        module = table(device)
        backward(module(torch.tensor(IDS, device=device)))
        return [nn.utils.clip_grad_norm_(module.parameters(), 0.5), module.weight.grad]

    check(work)


def test_a_scaler_unscales_and_skips_an_overflow():
    def work(device):
        module, scaler, seen = table(device), torch.amp.GradScaler(device, init_scale=4), []
        optimizer = torch.optim.SparseAdam(module.parameters(), 0.1)
        for factor in (1, torch.inf):
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16):
                result = F.linear(module(torch.tensor(IDS, device=device)), torch.eye(WIDTH, device=device))
            scaler.scale(result.float().square().sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
            seen += [module.weight.clone(), module.weight.grad]
        assert scaler.get_scale() == 2
        return seen[:3]

    check(work)


def test_second_derivatives():
    def work(device):
        module = table(device, padding_idx=0)
        loss = module(torch.tensor(IDS, device=device)).pow(3).sum()
        [grad] = torch.autograd.grad(loss, module.weight, create_graph=True)
        return list(torch.autograd.grad(grad.to_dense().square().sum(), module.weight))

    check(work)


@pytest.mark.parametrize("kind", [nn.Embedding, nn.EmbeddingBag])
def test_a_compiled_model(kind):
    def work(device):
        module = table(device, kind)

        def loss(ids):
            return (module(ids) + module(ids // 2)).square().sum()

        run = torch.compile(loss, backend="tpu", fullgraph=True) if device == "tpu" else loss
        run(torch.tensor([IDS], device=device)).backward()
        return module.weight.grad

    check(work)


def dense(x):
    return randn(*x.shape, device=x.device, seed=2)


CALLS = {
    "to_dense": lambda x: x.to_dense(),
    "coalesce": lambda x: [x.coalesce().indices(), x.coalesce().values()],
    "to_sparse": lambda x: [x.to_dense().to_sparse().indices(), x.to_dense().to_sparse(1).values()],
    "copies": lambda x: [x.clone(), x.detach(), copy.deepcopy(x), x.double(), torch.zeros_like(x).copy_(x)],
    "scaling": lambda x: [x * 2, x / 4, -x, x.clone().mul_(torch.tensor(3.0, device=x.device)), x * dense(x)],
    "sums": lambda x: [x - x * 3, (x.coalesce() + x.coalesce()).values(), x + x.double(), torch.zeros_like(x) - x],
    "dense sums": lambda x: [dense(x).add(x, alpha=2), dense(x).sub_(x.double()), dense(x).T.contiguous().T.add_(x)],
    "masks": lambda x: [dense(x).sparse_mask(x)._values(), (x * 2).sparse_mask(dense(x).to_sparse(x.sparse_dim()))],
    "functions": lambda x: [x.abs().sqrt(), x.pow(2), x.isnan().any(), x.coalesce().tanh_()],
    "reductions": lambda x: [x.sum(), x.norm(), torch.sparse.sum(x, 0), torch.sparse.sum(x, 1)],
    "shapes": lambda x: [torch.cat([x, x]), x.unsqueeze(0), x.narrow_copy(0, 2, 4)],
}


@pytest.mark.parametrize("make", [rows, matrix])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_calls(make, call):
    check(lambda device: call(make(device)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: dense(x).sparse_mask(x + x),
        lambda x: (x - x).any(),
        lambda x: (x - x).bool(),
        lambda x: (x * 1.5 + x * 1.5).long(),
        lambda x: x.clone().add_(x)._values(),
    ],
)
def test_a_sum_lists_an_index_once(call):
    check(lambda device: call(rows(device, [0, 3, 7, 11])))


@pytest.mark.parametrize("ids", [[], [4], [4, 4, 4], [9, 4]])
def test_coalescing_few_indices(ids):
    check(lambda device: [(x := rows(device, ids).coalesce()).indices(), x.values()])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32, torch.bool, torch.complex64])
def test_dtypes(dtype):
    def work(device):
        x = torch.sparse_coo_tensor([IDS], randn(8, WIDTH).mul(4).round().to(dtype), device=device)
        return [x.coalesce().values(), torch.ones(x.shape, dtype=dtype, device=device).add_(x)]

    check(work, rtol=0, atol=0)


def test_more_rows_than_are_added_at_once():
    def work(device):
        x = torch.sparse_coo_tensor(torch.arange(4099)[None] % ROWS, randn(4099, 2).mul(4).round(), device=device)
        return [x.coalesce().values(), x.to_dense()]

    check(work, rtol=0, atol=0)


def test_products_and_their_gradients():
    def work(device):
        values, right = randn(8, device=device).requires_grad_(), randn(WIDTH, 3, device=device).requires_grad_()
        x = torch.sparse_coo_tensor(matrix(device)._indices(), values, (ROWS, WIDTH))
        backward(product := torch.sparse.mm(x, right))
        x, right, grads = x.detach(), right.detach(), [values.grad, right.grad]
        start = torch.full((3,), torch.nan, device=device)
        sums = [torch.addmm(start, x, right, beta=0, alpha=2), product.detach().clone().addmm_(x, right, beta=3)]
        return [product, *grads, *sums, right.T @ x.t(), x @ right[:, 0]]

    check(work)


def test_moving_saving_and_printing():
    x = rows("tpu:1")
    torch.save(x, file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()))
    for result in (loaded, rows("cpu").to("tpu:1"), rows("tpu").to("tpu:1"), x.coalesce(), (x + x) / 2):
        assert result.device == result._values().device == result._indices().device == torch.device("tpu:1")
        assert_close(merged(result.cpu()), merged(rows("cpu")))
    assert_close(torch.load(io.BytesIO(file.getvalue()), map_location="cpu"), rows("cpu"))
    assert str(x).replace("device='tpu:1',", "").split() == str(rows("cpu")).split()


def test_invariants_can_be_checked():
    x = matrix("tpu").coalesce()
    with torch.sparse.check_sparse_tensor_invariants():
        assert torch.sparse_coo_tensor(x.indices(), x.values(), x.shape, is_coalesced=True).is_coalesced()
        with pytest.raises(RuntimeError, match="cannot set is_coalesced to true"):
            torch.sparse_coo_tensor(x.indices().flip(1), x.values(), x.shape, is_coalesced=True)
        with pytest.raises(RuntimeError, match="size is inconsistent with indices"):
            torch.sparse_coo_tensor(x.indices(), x.values(), (3, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x + dense(x), r"add\(sparse, dense\) is not supported"),
        (lambda x: dense(x)[:5] + x, "same size"),
        (lambda x: dense(x).cpu() + x, "same device"),
        (lambda x: dense(x).sparse_mask(x.cpu()), "same device"),
        (lambda x: dense(x).long().add_(x), "can't be cast|Can't convert"),
        (lambda x: x @ dense(x), "cannot be multiplied"),
        (lambda x: torch.addmm(dense(x)[0].long(), x.long(), dense(x)[:4].long(), beta=0.5), "beta and alpha must not"),
        (lambda x: x.exp(), "aten::exp.*sparse tensors.*no CPU kernel"),
        (lambda x: torch.sparse_coo_tensor([[12]], [1.0], (12,), device="tpu").to_dense().cpu(), "out of"),
        (lambda x: x.to_sparse_csr(), "only sparse layout"),
        (lambda x: dense(x).to_sparse(layout=torch.sparse_bsc, blocksize=(2, 2)), "only sparse layout"),
        (lambda x: x.cpu().to_sparse_csr().to("tpu") * 2, "only sparse layout"),
    ],
)
def test_errors(call, message):
    with pytest.raises((RuntimeError, IndexError), match=message):
        call(matrix("tpu"))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("aten::_sparse_softmax", lambda x: torch.sparse.softmax(x, 1)),
        ("aten::mul.out", lambda x: x.mul_(x * 2)),
        ("aten::index_select", lambda x: x.index_select(0, torch.tensor([3, 7], device=x.device))),
    ],
)
def test_other_ops_fall_back(monkeypatch, name, call):
    with pytest.raises(NotImplementedError, match=f"{name} would fall back"):
        call(matrix("tpu"))
    monkeypatch.setenv("TORCHTPU_FALLBACK", "allow")
    before = torch.tpu.stats()["fallbacks"].get(name, 0)
    check(lambda device: call(matrix(device)))
    assert torch.tpu.stats()["fallbacks"][name] == before + 1


@pytest.mark.parametrize(
    ("name", "options", "waits"), [("SGD", {}, 0), ("SGD", {"padding_idx": 0}, 2), ("SparseAdam", {}, 1)]
)
def test_a_step_waits_only_for_a_number_of_rows(name, options, waits):
    module, ids = table("tpu", **options), torch.tensor(IDS, device="tpu")
    optimizer = OPTIMIZERS[name](module.parameters())
    with counting() as moved:
        (module(ids) + module(ids // 2)).sum().backward()
        optimizer.step()
    assert moved["host_syncs"] == waits


@pytest.mark.parametrize("name", ["SparseAdam", "momentum"])
def test_changing_numbers_of_rows_share_programs(name):
    def work(device):
        module = nn.Embedding.from_pretrained(randn(100, 5), freeze=False, sparse=True).to(device)
        optimizer = OPTIMIZERS[name](module.parameters())

        def train(counts):
            for count in counts:
                optimizer.zero_grad()
                module((torch.arange(100) % count).to(device)).square().sum().backward()
                optimizer.step()

        train(range(33, 41))
        with counting() as moved:
            train(range(41, 61))
        assert moved["programs"] <= 2
        return module.weight

    check(work)


def test_tables_of_different_lengths_are_not_padded():
    """The same ops update each, which must not pass for a size that changes."""
    modules = nn.ModuleList(nn.Embedding(length, 7, sparse=True) for length in (9000, 17000, 5000, 33000)).to("tpu")
    optimizer = torch.optim.SparseAdam(modules.parameters())

    def step(count):
        sum(module((torch.arange(30) % count).to("tpu")).sum() for module in modules).backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.tpu.synchronize()
        return torch.tpu.memory_allocated()

    first, *later = map(step, range(17, 23))
    assert max(later) - first < 100_000


def test_a_graph_replays_sgd_and_refuses_to_coalesce():
    def work(device):
        module, ids = table(device), torch.tensor(IDS, device=device)
        optimizer = torch.optim.SGD(module.parameters(), 0.1)

        def step():
            module(ids).square().sum().backward()
            optimizer.step()
            optimizer.zero_grad()

        if device == "tpu":
            with torch.tpu.graph(graph := torch.tpu.TPUGraph()):
                step()
        for _ in range(2):
            graph.replay() if device == "tpu" else step()
            ids.add_(1).remainder_(ROWS)
        return module.weight

    check(work)
    x = rows("tpu")
    with pytest.raises(RuntimeError, match="aten::coalesce"), torch.tpu.graph(torch.tpu.TPUGraph()):
        x.coalesce()
    with pytest.raises(RuntimeError, match="aten::add of two sparse"), torch.tpu.graph(torch.tpu.TPUGraph()):
        x + x
