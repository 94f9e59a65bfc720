"""Capture and replay: `torch.accelerator.Graph`, and the twins of `torch.cuda`'s calls."""

import copy
import gc
import pickle
from unittest.mock import Mock

import pytest
import torch
import torch.distributed as dist
import transformers
from counters import counting
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def captured(function):
    graph = torch.tpu.TPUGraph()
    with torch.tpu.graph(graph):
        result = function()
    return graph, result


def same(actual, expected):
    assert_close(actual, expected, check_device=False)


def mlp():
    return nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.Tanh(), nn.Linear(32, 4))


def step(model, optimizer, x, y):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    return loss


def test_a_capture_runs_nothing_and_a_replay_sees_new_values(mode):
    x, total = torch.ones(3, device="tpu"), torch.zeros(3, device="tpu")
    graph = torch.accelerator.Graph()
    with torch.Stream() as stream, graph, counting() as moved:
        assert stream.is_capturing()
        assert torch.tpu.is_current_stream_capturing()
        assert not torch.tpu.default_stream().is_capturing()
        total += x
        doubled = total * 2
    assert not stream.is_capturing()
    assert moved["executions"] == 0
    assert total.tolist() == [0, 0, 0]
    with pytest.raises(RuntimeError, match="no value until a replay"):
        doubled.cpu()
    graph.replay()
    kept = doubled.clone()
    x.copy_(torch.tensor([1.0, 2.0, 3.0]))
    graph.replay()
    assert (total.tolist(), doubled.tolist(), kept.tolist()) == ([2, 3, 4], [4, 6, 8], [2, 2, 2])


@pytest.mark.parametrize(("kind", "form"), [(torch.optim.AdamW, "foreach"), (torch.optim.Adam, "fused")])
def test_a_whole_training_step_is_one_execution(kind, form):
    host, xs, ys = mlp(), torch.randn(12, 8, 16), torch.randint(4, (12, 8))
    model = copy.deepcopy(host).to("tpu")
    reference = kind(host.parameters(), lr=1e-2)
    optimizer = kind(model.parameters(), lr=torch.tensor(1e-2, device="tpu"), capturable=True, **{form: True})
    x, y, side = xs[0].to("tpu"), ys[0].to("tpu"), torch.tpu.Stream()
    side.wait_stream(torch.tpu.current_stream())
    with torch.tpu.stream(side):
        warm_loss = step(model, optimizer, x, y)
    torch.tpu.current_stream().wait_stream(side)
    same(warm_loss, step(host, reference, xs[0], ys[0]))
    del warm_loss

    graph, loss = captured(lambda: step(model, optimizer, x, y))
    on_device = xs.to("tpu")
    for at in range(1, 12):
        if at == 3:
            optimizer.param_groups[0]["lr"].copy_(torch.tensor(5e-3))
            reference.param_groups[0]["lr"] = 5e-3
        with counting() as moved:
            x.copy_(xs[at] if at < 6 else on_device[at])
            y.copy_(ys[at])
            graph.replay()
            same(loss, step(host, reference, xs[at], ys[at]))
        # A slice that is cut on the device joins the replay once it has repeated.
        if at in (2, 3, 4, 5, 10, 11):
            assert (moved["executions"], moved["programs"]) == (1, 0)
    same([p.grad for p in model.parameters()], [p.grad for p in host.parameters()])
    same(model.state_dict(), host.state_dict())


def test_a_replay_updates_in_place_and_stores_no_temporary():
    weight = torch.ones(1 << 18).to("tpu")

    def update():
        temporaries = [weight * 0.25, torch.empty_like(weight)]
        temporaries[1][:] = 0.5
        weight.add_(temporaries[0] + temporaries[1])

    graph, _ = captured(update)
    gc.collect()
    torch.tpu.synchronize()
    torch.tpu.reset_peak_memory_stats()
    before = torch.tpu.memory_allocated()
    graph.replay()
    torch.tpu.synchronize()
    assert torch.tpu.max_memory_allocated() - before < weight.nbytes // 2
    assert weight.cpu().unique().tolist() == [1.75]


def test_replays_draw_what_eager_calls_would():
    x = torch.ones(64, device="tpu")

    def draw():
        return nn.functional.dropout(x), torch.randn_like(x)

    start = torch.tpu.get_rng_state()
    graph, drawn = captured(draw)
    assert torch.equal(torch.tpu.get_rng_state(), start)
    replayed = []
    for _ in range(2):
        graph.replay()
        replayed.append([each.cpu() for each in drawn])
    end = torch.tpu.get_rng_state()
    torch.tpu.set_rng_state(start)
    same(replayed, [list(draw()), list(draw())])
    assert torch.equal(torch.tpu.get_rng_state(), end)
    assert not torch.equal(replayed[0][0], replayed[1][0])


def test_a_checkpoint_recomputes_the_same_dropout():
    x = torch.ones(64, device="tpu", requires_grad=True)

    def run():
        y = checkpoint(lambda x: nn.functional.dropout(x) * x, x, use_reentrant=False)
        return y, *torch.autograd.grad(y.sum(), x)

    graph, (y, gradient) = captured(run)
    for _ in range(2):
        graph.replay()
        assert y.cpu().unique().tolist() == [0, 2]
        same(gradient, 2 * y.cpu())


def test_autocast_casts_the_weights_at_each_replay():
    layer, x = nn.Linear(4, 1, bias=False, device="tpu"), torch.ones(1, 4, device="tpu")
    with torch.autocast("tpu", torch.bfloat16):
        before = layer(x).cpu()
        graph, y = captured(lambda: layer(x))
        same(layer(x), before)
    nn.init.constant_(layer.weight, 2)
    graph.replay()
    assert (y.dtype, y.item()) == (torch.bfloat16, 8)


def test_views_and_resizes_follow_their_storages():
    def run(base, blank, grown):
        base[1].add_(base.t()[:3, 0].sum())
        base.view(torch.int32)[0, 0] ^= 1 << 22
        rows = base.new_empty(2, 4)
        rows[0], rows[1] = base[2], blank
        first = grown.sum()
        grown.resize_(4)[2:] = blank[:2]
        return base[1:], rows, first, torch.neg(base, out=base.new_empty(0))

    host = torch.arange(12.0).view(3, 4), torch.empty(4), torch.ones(2)
    device = host[0].to("tpu"), torch.empty(4, device="tpu"), host[2].to("tpu")
    graph, results = captured(lambda: run(*device))
    for turn in range(2):
        host[1].fill_(turn + 5), device[1].fill_(turn + 5)
        host[2].resize_(2)
        graph.replay()
        same((results, device), (run(*host), host))
    device[0].untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="a graph's replay: .* out of bounds for its storage"):
        graph.replay()


def test_a_tensor_that_has_grown_is_read_and_written_at_its_true_size():
    x = torch.zeros(1, device="tpu")
    for at in range(1, 7):
        x = torch.cat([x, torch.full((1,), float(at), device="tpu")])
    graph, longer = captured(lambda: torch.cat([x.add_(1), x.mean(0, keepdim=True)]))
    graph.replay()
    graph.replay()
    assert longer.tolist() == [2, 3, 4, 5, 6, 7, 8, 5]


def test_a_stream_joins_by_waiting_and_any_other_goes_on():
    x, joined, apart = torch.ones(2, device="tpu"), torch.tpu.Stream(), torch.tpu.Stream()

    def run():
        x.add_(1)
        event = torch.tpu.current_stream().record_event()
        joined.wait_event(event)
        with torch.tpu.stream(joined):
            y = x * 10
        with torch.tpu.stream(apart):
            assert (x + 1).tolist() == [2, 2]
            with pytest.raises(NotImplementedError, match="a read on the host"):
                x.cpu()
            with pytest.raises(NotImplementedError, match="only its streams can use the default generator"):
                torch.rand_like(x)
        torch.tpu.current_stream().wait_stream(joined)
        return y + x, event

    graph, (result, event) = captured(run)
    assert not joined.is_capturing()
    graph.replay()
    graph.replay()
    assert result.tolist() == [33, 33]
    with pytest.raises(RuntimeError, match="event from a graph's capture"):
        event.synchronize()


def test_graphs_feed_and_hold_one_another():
    x = torch.ones(2, device="tpu")
    first, y = captured(lambda: x.add_(1) * 2)
    second, z = captured(lambda: (first.replay(), y + 1)[1])
    first.reset()
    second.replay()
    second.replay()
    assert (x.tolist(), z.tolist()) == ([3, 3], [7, 7])


def test_a_compiled_function_can_meet_a_new_size_inside_a_capture():
    x = torch.ones(3, device="tpu")
    compiled = torch.compile(lambda x: x.mul_(2).sum(), fullgraph=True, dynamic=True)
    compiled(torch.ones(2, device="tpu"))
    graph, total = captured(lambda: compiled(x))
    graph.replay()
    graph.replay()
    assert (x.tolist(), total.item()) == ([4, 4, 4], 12)


def test_a_transformers_model_knows_not_to_read_its_mask():
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    host = transformers.LlamaModel(transformers.LlamaConfig(vocab_size=16, use_cache=False, **sizes))
    model, tokens, on_device = copy.deepcopy(host).to("tpu"), torch.randint(16, (1, 4)), torch.zeros(1, 4).long().tpu()
    graph, hidden = captured(lambda: model(on_device).last_hidden_state.detach())
    on_device.copy_(tokens)
    graph.replay()
    same(hidden, host(tokens).last_hidden_state)


def test_indices_are_checked_at_each_replay():
    table, index = torch.arange(3.0, device="tpu"), torch.tensor([7], device="tpu")
    graph, picked = captured(lambda: table.index_select(0, index))
    graph.replay()
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        picked.cpu()
    index.fill_(2)
    graph.replay()
    assert picked.item() == 2


REFUSED = {
    "aten::item": lambda x: x.sum().item(),
    "aten::equal": lambda x: torch.equal(x, x + 1),
    "aten::copy_ to the host": lambda x: x.tolist(),
    "aten::copy_ from the host": lambda x: x.copy_(torch.ones(2, 2)),
    "aten::copy_ between devices": lambda x: x.to("tpu:1"),
    "aten::nonzero .* depend on its data": lambda x: x.nonzero(),
    "aten::index.Tensor .* depend on its data": lambda x: x[x > 0],
    "aten::_addmm_activation.* no tpu kernel": lambda x: torch._addmm_activation(x, x, x),
    "aten::normal_ .* default generator": lambda x: x.normal_(generator=torch.Generator("tpu")),
    "manual_seed": lambda x: torch.tpu.manual_seed(1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_a_replay_cannot_repeat_is_named_and_loses_nothing(message, monkeypatch):
    monkeypatch.setenv("TORCHTPU_FALLBACK", "allow")
    x, state = torch.ones(2, 2).to("tpu"), torch.tpu.get_rng_state()
    graph = torch.accelerator.Graph()
    with torch.Stream():
        with pytest.raises(RuntimeError, match=message), graph:  # noqa: PT012
            x.uniform_()
            REFUSED[message](x)
        assert (x + 1).tolist() == [[2, 2], [2, 2]]
    assert torch.equal(torch.tpu.get_rng_state(), state)
    with pytest.raises(RuntimeError, match="no capture"):
        graph.replay()


def test_a_collective_is_refused():
    x = torch.ones(2, device="tpu")
    dist.init_process_group("tpu", store=torch._C._distributed_c10d.FakeStore(), rank=0, world_size=2)
    try:
        with pytest.raises(RuntimeError, match=r"all_reduce.* cannot be captured in a graph"):
            captured(lambda: dist.all_reduce(x))
    finally:
        dist.destroy_process_group()


def test_a_state_from_outside_the_capture_is_refused():
    earlier = torch.tpu.get_rng_state()
    torch.rand(1, device="tpu")
    with pytest.raises(RuntimeError, match="generator to a state from outside"):
        captured(lambda: torch.tpu.set_rng_state(earlier))


def test_a_dropped_graph_ends_its_capture_and_frees_its_tensors():
    gc.collect()
    x, before = torch.ones(2, device="tpu"), torch.tpu.stats()["live_storages"]
    graph = torch.tpu.CUDAGraph()
    graph.capture_begin()
    x.add_(x * 2)
    with pytest.raises(RuntimeError, match="being captured on tpu:0 already"):
        captured(x.neg)
    del graph
    assert not torch.tpu.is_current_stream_capturing()

    graph, pool = torch.tpu.TPUGraph(), torch.tpu.graph_pool_handle()
    with torch.tpu.graph(graph, pool=pool):
        y = x.add_(1) * 2
    assert graph.pool() == pool
    with pytest.raises(RuntimeError, match="has a capture already"):
        graph.capture_begin()
    graph.replay()
    graph.reset()
    assert y.tolist() == [4, 4]
    del y
    assert torch.tpu.stats()["live_storages"] == before


def test_graphed_callables_train_as_the_plain_ones():
    host, xs, ys = mlp(), torch.randn(3, 8, 16), torch.randint(4, (3, 8))
    model = copy.deepcopy(host).to("tpu")
    samples = (xs[0].to("tpu"),), (torch.zeros(8, 4, device="tpu", requires_grad=True), ys[0].to("tpu"))
    model, criterion = torch.tpu.make_graphed_callables((model, nn.functional.cross_entropy), samples, 1)
    optimizers = [torch.optim.SGD(each.parameters(), lr=0.1) for each in (model, host)]
    losses, expected = [], []
    for x, y in zip(xs, ys, strict=True):
        optimizers[0].zero_grad(set_to_none=False)
        losses.append(criterion(model(x.to("tpu")), y.to("tpu")))
        losses[-1].backward()
        optimizers[0].step()
        expected.append(step(host, optimizers[1], x, y))
    same((losses, model.state_dict()), (expected, host.state_dict()))

    x = xs[0].to("tpu")
    with pytest.raises(RuntimeError, match="has been called again since"):
        (model(x) + model(x)).sum().backward()
    with pytest.raises(ValueError, match=r"argument 0 was captured as torch.float32 of shape \(8, 16\)"):
        model(x[:1])
    with pytest.raises(ValueError, match="its sample did not"):
        model(x.clone().requires_grad_())
    with pytest.raises(ValueError, match="must not write to its arguments"):
        torch.tpu.make_graphed_callables(torch.relu_, (x,), 0)
    same(model.eval()(x[:1]), host(xs[0, :1]))


def unfreeze(model):
    model[0].requires_grad_()
    return model


def evaluate_a_part(model):
    model[1].eval()
    return model


def move(model):
    return model.to(torch.float64).to(torch.float32)


def assign(model):
    model.load_state_dict({name: tensor.clone() for name, tensor in model.state_dict().items()}, assign=True)
    return model


def pickled(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("change", [unfreeze, evaluate_a_part, move, assign, copy.deepcopy, pickled])
def test_a_graphed_module_that_has_changed_gives_the_plain_ones_results(change):
    host, x = (
        nn.Sequential(nn.Linear(4, 4).requires_grad_(False), nn.BatchNorm1d(4), nn.Linear(4, 2)),
        torch.randn(8, 4),
    )
    graphed = torch.tpu.make_graphed_callables(copy.deepcopy(host).to("tpu"), (x.to("tpu"),), 0)

    def run(model, x):
        with torch.no_grad():
            model[2].weight.mul_(2)
        (y := model(x)).square().mean().backward()
        return y, [parameter.grad for parameter in model.parameters()], model.state_dict()

    same(run(change(graphed), x.to("tpu")), run(change(host), x))


def test_a_graphed_module_replays_and_runs_a_weights_hook_once():
    model, x = nn.Linear(2, 1).to("tpu"), torch.ones(1, 2, device="tpu")
    model.weight.register_hook(lambda gradient: gradient * 0.5)
    model.forward = Mock(wraps=model.forward)
    eager = model.forward
    torch.tpu.make_graphed_callables(model, (x,), 0)
    model(x).sum().backward()
    assert (model.weight.grad.tolist(), eager.call_count) == ([[0.5, 0.5]], 1)
    with pytest.raises(TypeError, match="by position, as its samples, got input="):
        model(input=x)
    same(model.eval()(input=x), model.train()(x))


def test_the_gradients_of_a_failed_capture_do_not_reach_the_weights():
    host, x = nn.Linear(2, 1), torch.ones(1, 2)
    model, on_device = copy.deepcopy(host).to("tpu"), x.to("tpu")

    def train(model, x):
        (loss := model(x).sum()).backward()
        loss.item()
        torch.optim.SGD(model.parameters(), lr=0.1).step()

    with pytest.raises(RuntimeError, match="cannot be captured"):
        captured(lambda: train(model, on_device))
    with pytest.raises(RuntimeError, match="after a failed capture, drop what it made"):
        train(model, on_device)
    model.zero_grad(set_to_none=False)
    train(model, on_device)
    train(host, x)
    same(model.state_dict(), host.state_dict())


def test_a_replay_warns_once_of_state_that_was_replaced(run_python):
    code = """
        import copy, sys, torch

        weight = torch.ones(3, device="tpu", requires_grad=True)
        optimizer, graph = torch.optim.SGD([weight], lr=0.1, momentum=0.9), torch.tpu.TPUGraph()

        def step():
            (loss := weight.square().sum()).backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss

        step()
        with torch.tpu.graph(graph):
            loss = step()
        del loss
        graph.replay()
        print("loading", file=sys.stderr, flush=True)
        optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        graph.replay()
        graph.replay()
    """
    parts = run_python(code).stderr.split("loading")
    assert [part.count("updates a float32 tensor of shape (3,) that nothing else holds") for part in parts] == [0, 1]
