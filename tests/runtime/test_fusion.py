"""When fused mode launches, and what makes a program new."""

import gc
import random

import pytest
import torch
from counters import counting
from torch import nn


@pytest.fixture(autouse=True)
def fused():
    torch.tpu.synchronize()
    with torch.tpu.set_eager_mode("fused"):
        yield


def test_ops_gather_until_a_read():
    x = torch.arange(6.0).to("tpu")
    with counting() as recording:
        y = (x * 2 + 1).sin().sum()
    with counting() as reading:
        assert y.item() == pytest.approx((torch.arange(6.0) * 2 + 1).sin().sum().item(), abs=1e-6)
    assert (recording["executions"], recording["host_syncs"]) == (0, 0)
    assert (reading["executions"], reading["host_syncs"]) == (1, 1)


def test_strict_mode_launches_each_op():
    x = torch.ones(3).to("tpu")
    with torch.tpu.set_eager_mode("strict"), counting() as moved:
        (x * 2 + 1).sin()
    assert (moved["executions"], moved["host_syncs"]) == (3, 0)


def test_a_program_outputs_only_what_is_held():
    x = torch.ones(3).to("tpu")
    gc.collect()
    with counting() as moved:
        kept = (x + 1).exp().log()
        x.cos()
        torch.tpu.synchronize()
    assert moved["live_buffers"] == 1
    del kept
    with counting() as moved:
        x.cos()
        torch.tpu.synchronize()
    assert moved["executions"] == 0


def test_numbers_and_offsets_are_arguments(mode):
    host = torch.arange(40.0).reshape(8, 5)
    rows, cache = host.to("tpu"), torch.zeros(8, 5, device="tpu")
    torch.tpu.synchronize()

    def step(i):
        cache[i] = (rows[i] * (i + 0.5)).add(rows[7 - i], alpha=i + 1.5) + torch.arange(i, i + 5, device="tpu")
        torch.tpu.synchronize()

    step(0)
    with counting() as moved:
        for i in range(1, 8):
            step(i)
    assert moved["programs"] == 0
    i = torch.arange(8.0)[:, None]
    torch.testing.assert_close(cache.cpu(), host * (i + 0.5) + host.flip(0) * (i + 1.5) + i + torch.arange(5))


def test_equal_numbers_do_not_share_an_argument():
    x = torch.ones(2).to("tpu")
    assert (x * 3 + 3).tolist() == [6, 6]
    with counting() as moved:
        assert (x * 3 + 4).tolist() == [7, 7]
    assert moved["programs"] == 0


def in_place_step(weights, x, y, rate):
    ((x @ weights[0]).tanh() @ weights[1] - y).square().mean().backward()
    with torch.no_grad():
        for weight in weights:
            weight -= rate * weight.grad
            weight.grad = None


def functional_step(weights, x, y, rate):
    loss = ((x @ weights[0]).tanh() @ weights[1] - y).square().mean()
    gradients = torch.autograd.grad(loss, weights)
    weights[:] = [(w - rate * g).detach().requires_grad_() for w, g in zip(weights, gradients, strict=True)]


@pytest.mark.parametrize(("step", "warm_up"), [(in_place_step, 4), (functional_step, 5)])
@pytest.mark.parametrize("synchronizes", [False, True])
def test_a_loop_that_never_reads_launches_one_known_program_a_step(step, warm_up, synchronizes):
    def train(device):
        generator = torch.Generator().manual_seed(0)
        data = torch.randn(40, 4, 9, generator=generator).to(device)
        # Scaling on the device puts the weights' making on the same tape as the loop.
        weights = [(torch.randn(n, 8, generator=generator).to(device) * 0.3).requires_grad_() for n in (9, 8)]

        def steps(indices):
            for i in indices:
                step(weights, data[i], torch.randn(4, 8, generator=generator).to(device), 0.1 / (i + 1))
            if synchronizes:
                torch.tpu.synchronize()

        steps(range(warm_up))
        with counting() as moved:
            steps(range(warm_up, warm_up + 30))
        return [weight.detach().cpu() for weight in weights], moved

    weights, moved = train("tpu")
    assert (moved["programs"], moved["executions"]) == (0, 30)
    torch.testing.assert_close(weights, train("cpu")[0])


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_loop_whose_shapes_change_has_one_program_for_each(is_compiled):
    def train(device, wrap):
        weights = [torch.eye(7, device=device, requires_grad=True) for _ in range(3)]
        optimizer = torch.optim.Adam(weights)
        loss = wrap(lambda x, a, b, c: ((x @ a).tanh() @ b @ c).square().mean())

        def steps(rows):
            for count in rows:
                loss(torch.ones(count, 7).to(device), *weights).backward()
                optimizer.step()
                optimizer.zero_grad()

        steps([2] * 6 + [3] * 6 + [4] * 6)
        with counting() as moved:
            steps([2, 3, 4, 3, 2, 4] * 2)
        return [weight.detach().cpu() for weight in weights], moved

    weights, moved = train("tpu", torch.compile(dynamic=True) if is_compiled else lambda it: it)
    assert (moved["programs"], moved["executions"]) == (0, 12)
    torch.testing.assert_close(weights, train("cpu", lambda it: it)[0])


def deep_network(device, depth, width):
    generator = torch.Generator().manual_seed(0)
    layers = [
        [(torch.randn(width, width, generator=generator) / width).to(device) for _ in "abcd"] for _ in range(depth)
    ]

    def forward(x):
        x = x.to(device)
        for a, b, c, d in layers:
            x = ((((x @ a).tanh() @ b.T).relu() @ c).sin() @ d).cos()
        return x.cpu()

    return forward


def test_layers_share_a_program():
    x, forward = torch.randn(3, 11), deep_network("tpu", 32, 11)
    runs = []
    for _ in range(5):
        with counting() as moved:
            torch.testing.assert_close(forward(x), deep_network("cpu", 32, 11)(x))
        runs.append((moved["programs"], moved["executions"]))
    # A layer has nine steps, so eight make a block.
    assert [executions for _, executions in runs] == [4] * 5
    assert [programs for programs, _ in runs] == [1, 0, 0, 0, 0]

    with counting() as moved:
        torch.testing.assert_close(deep_network("tpu", 80, 11)(x), deep_network("cpu", 80, 11)(x))
    assert moved["programs"] == 0


def test_code_whose_path_keeps_changing_comes_to_compile_nothing():
    def forward(path, device):
        x = torch.ones(2, 13).to(device)
        for function, weight in zip(path, weights, strict=True):
            x = function(x @ weight.to(device))
        return x.cpu()

    rng, weights, programs = random.Random(0), torch.randn(20, 13, 13) / 13, []
    for _ in range(12):
        path = rng.choices([torch.sin, torch.cos, torch.tanh], k=len(weights))
        with counting() as moved:
            torch.testing.assert_close(forward(path, "tpu"), forward(path, "cpu"))
        programs.append(moved["programs"])
    assert programs[6:] == [0] * 6


def trainer(device, depth):
    torch.manual_seed(0)
    model = nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(19, 19), nn.Tanh()))).to(device)
    return model, torch.optim.AdamW(model.parameters())


def test_an_optimizers_programs_do_not_grow_with_the_model():
    programs = []
    for depth in 32, 96:
        model, optimizer = trainer("tpu", depth)
        for parameter in model.parameters():
            parameter.grad = torch.ones(parameter.shape).to("tpu")
        with counting() as moved:
            for _ in range(4):
                optimizer.step()
                torch.tpu.synchronize()
        programs.append(moved["programs"])
    assert programs[0] > 0 == programs[1]


@pytest.mark.parametrize("reads", [True, False])
def test_a_repeating_step_starts_while_it_is_recorded(reads):
    def train(device):
        (model, optimizer), x, early, losses = trainer(device, 60), torch.ones(2, 19).to(device), [], []
        for _ in range(7):
            with counting() as step:
                with counting() as forward:
                    loss = model(x).square().sum()
                with counting() as backward:
                    loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                losses.append(loss.item() if reads else loss.detach())
            early.append((forward["executions"] > 0, backward["executions"] > 0, step["programs"]))
        return [float(loss) for loss in losses], early

    (losses, early), (expected, _) = train("tpu"), train("cpu")
    assert losses == pytest.approx(expected, rel=1e-4)
    assert early[5:] == [(True, True, 0)] * 2


@pytest.mark.parametrize("batch, launches", [(2, 2), (256, 3), (4096, 2)])
def test_a_pass_that_takes_as_long_as_its_recording_is_cut_at_the_loss(batch, launches):
    def train(device):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 96)).to(device)
        optimizer, x, losses = torch.optim.AdamW(model.parameters()), torch.randn(batch, 96).to(device), []
        for _ in range(7):
            with counting() as step:
                loss = model(x).square().mean()
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                losses.append(loss.item())
        return losses, (step["executions"], step["programs"])

    (losses, last_step), (expected, _) = train("tpu"), train("cpu")
    assert losses == pytest.approx(expected, rel=1e-4)
    assert last_step == (launches, 0)


def test_only_a_program_whose_time_goes_to_products_is_lean(run_python):
    code = """
        import sys, torch

        torch.manual_seed(0)
        x, weight = torch.randn(1024, 512), torch.randn(512, 1024) / 16
        for follow in torch.relu, torch.tanh, lambda y: y + 0 * torch.rand_like(y):
            print("next", file=sys.stderr, flush=True)
            result = follow(x.to("tpu") @ weight.to("tpu")).cpu()
            torch.testing.assert_close(result, follow(x @ weight), atol=1e-4, rtol=0)
    """
    log = run_python(code, {"TORCHTPU_PLUGIN": "cpu", "TORCHTPU_LOG": "debug", "TORCHTPU_CACHE_SIZE": 0}).stderr
    tunings = [("quick: false" in part, "lean: true" in part) for part in log.split("next")[1:]]
    assert tunings == [(True, True), (True, False), (True, False)]


def test_regions_of_a_long_loop_are_not_all_compiled_at_its_second_turn():
    networks = [deep_network("tpu", depth, 7) for depth in range(5, 13)]
    x = torch.randn(2, 7)
    first = [forward(x) for forward in networks]
    with counting() as moved:
        for _ in range(3):
            torch.testing.assert_close([forward(x) for forward in networks], first, rtol=0, atol=0)
    assert moved["programs"] == 0


def test_a_rare_region_beside_a_fused_one_is_fused_as_soon_as_any():
    step, evaluation, x = deep_network("tpu", 6, 17), deep_network("tpu", 7, 17), torch.randn(2, 17)
    executions = []
    for _ in range(4):
        for _ in range(20):
            step(x)
        with counting() as moved:
            torch.testing.assert_close(evaluation(x), deep_network("cpu", 7, 17)(x))
        executions.append(moved["executions"])
    assert executions[0] == 56 and executions[-1] == 1


def test_a_short_loop_is_cut_into_pieces_of_one_size():
    x, a, b = (torch.full((16,), value).to("tpu") for value in (0.0, 1.0, 1.0))
    with counting() as moved:
        for _ in range(3000):
            x = x * b + a
        assert x.tolist() == [3000.0] * 16
    assert moved["programs"] <= 3
    assert 10 <= moved["executions"] <= 40


def test_an_update_reuses_its_buffer_unless_the_old_value_is_held(mode):
    weight = torch.ones(1 << 18).to("tpu")
    torch.tpu.reset_peak_memory_stats()
    before = torch.tpu.memory_allocated()
    weight.mul_(2)
    torch.tpu.synchronize()
    assert torch.tpu.max_memory_allocated() - before < weight.nbytes

    snapshot = weight.clone()
    weight.mul_(2)
    assert (weight[0].item(), snapshot[0].item()) == (4, 2)


def test_a_residual_gradient_is_not_taken_for_a_step():
    layers = [[torch.randn(6, 6).to("tpu").requires_grad_() for _ in "ab"] for _ in range(6)]
    for _ in range(5):
        with counting() as moved:
            x = torch.ones(2, 6).to("tpu").requires_grad_()
            for up, down in layers:
                x = x + (x @ up).tanh() @ down
            gradients = torch.autograd.grad(x.square().sum(), sum(layers, []))
            gradients[0].cpu()
    assert moved["executions"] == 1


def test_like_projections_are_not_taken_for_a_loop():
    first, *projections = (nn.Linear(8, 8, device="tpu") for _ in range(9))
    for _ in range(6):
        with counting() as moved:
            x = first(torch.ones(3, 8, device="tpu"))
            total = x
            for projection in projections:
                total = total + (projection(x).sin() * 2 + 1).tanh().exp().sqrt()
            total.sum().backward()
            torch.tpu.synchronize()
    assert moved["executions"] == 1


def test_a_cut_inside_an_update_does_not_stay_there():
    weights = [torch.eye(8, device="tpu", requires_grad=True) for _ in range(3)]
    moments = [torch.zeros(8, 8, device="tpu") for _ in weights]
    launches_in_updates = []
    for step in range(7):
        torch.linalg.multi_dot([torch.ones(2, 8, device="tpu"), *weights]).tanh().sum().backward()
        with torch.no_grad(), counting() as moved:
            torch._foreach_addcmul_(moments, *[[weight.grad for weight in weights]] * 2)
            if step == 0:
                torch.tpu.synchronize()
            for weight, moment in zip(weights, moments, strict=True):
                weight -= weight.grad / (moment.sqrt() + 1)
                weight.grad = None
        launches_in_updates.append(moved["executions"])
    assert launches_in_updates[2:] == [0] * 5
