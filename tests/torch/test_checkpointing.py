"""Activation checkpointing: the same gradients, in less memory."""

import functools
import re

import pytest
import torch
import torch.nn.functional as F
from programs import on_each_compiler
from torch.utils.checkpoint import checkpoint

import torchtpu

KINDS = {
    "reentrant": functools.partial(checkpoint, use_reentrant=True),
    "non-reentrant": functools.partial(checkpoint, use_reentrant=False),
}
BARRIER = "stablehlo.optimization_barrier"


def plainly(function, *arguments):
    return function(*arguments)


def block(x, gain, up, bias, down):
    return torch.tanh(F.linear(x * gain, up, bias)) @ down


def network(device, rows, width, hidden, depth, dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)

    def leaf(*shape):
        return (torch.randn(shape, generator=generator) / shape[0] ** 0.5).to(device, dtype).requires_grad_()

    return leaf(rows, width), [
        (leaf(width), leaf(hidden, width), leaf(hidden), leaf(hidden, width)) for _ in range(depth)
    ]


def loss_of(x, layers, wrap):
    for weights in layers:
        x = wrap(block, x, *weights)
    return x.square().sum()


def step_of(x, layers, wrap, retain_graph=False):
    def step():
        for leaf in (x, *sum(layers, ())):
            leaf.grad = None
        loss_of(x, layers, wrap).backward(retain_graph=retain_graph)

    return step


@pytest.fixture
def whole_program(tmp_path_factory, monkeypatch):
    """Runs a step until it is one program, and returns its text. Only a program new to the process is dumped."""

    def run(step):
        monkeypatch.setenv("TORCHTPU_DUMP_DIR", str(folder := tmp_path_factory.mktemp("programs")))
        with torch.tpu.set_eager_mode("fused"):
            torch.tpu.synchronize()
            for _ in range(4):
                step()
                torch.tpu.synchronize()
        return max((dump.read_text() for dump in folder.glob("*.mlir")), key=len)

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_match_the_cpus(kind, mode):
    def gradients(device, wrap):
        x, layers = network(device, rows=6, width=4, hidden=8, depth=2)
        loss_of(x, layers, wrap).backward()
        return [x.grad, *(weight.grad for weights in layers for weight in weights)]

    torch.testing.assert_close(gradients("tpu", KINDS[kind]), gradients("cpu", plainly), check_device=False)


def test_a_checkpointed_step_fits_where_a_plain_one_does_not_also_once_it_is_fused(run_python, faulty_env):
    # A layer keeps 4 MiB of activations.
    code = """
        import pytest, torch
        from torch.utils.checkpoint import checkpoint

        x = torch.randn(2048, 4).to("tpu").requires_grad_()
        layers = [[torch.randn(shape).to("tpu").requires_grad_() for shape in [(4, 512), (512, 4)]] for _ in range(12)]

        def step(wrap):
            y = x
            for weights in layers:
                y = wrap(lambda y, up, down: torch.tanh(y @ up) @ down, y, *weights)
            y.sum().backward()
            torch.tpu.synchronize()

        for is_reentrant in [False] * 6 + [True] * 6:
            step(lambda *call: checkpoint(*call, use_reentrant=is_reentrant))
        with pytest.raises(torch.OutOfMemoryError):
            step(lambda function, *arguments: function(*arguments))
    """
    assert "op by op" not in run_python(code, faulty_env(f"memory={32 << 20}")).stderr


@pytest.mark.libtpu
def test_the_tpu_compiler_needs_less_memory(whole_program):
    def temporary_bytes(wrap, rows):
        x, layers = network("tpu", rows, width=128, hidden=1024, depth=4, dtype=torch.bfloat16)
        # The same step for a batch too large to run here. A small one fits the chip's vector memory, and counts as 0.
        program = re.sub(rf"(?<=[<x]){rows}(?=x)", "65536", whole_program(step_of(x, layers, wrap)))
        return torchtpu.Target("v6e:2x2").compile(program).temporary_bytes

    kept, *recomputed = map(temporary_bytes, [plainly, *KINDS.values()], [13, 14, 15])
    print(
        f"temporaries: {kept / 2**20:.0f} MiB, and with checkpoints {[round(size / 2**20) for size in recomputed]} MiB"
    )
    assert max(recomputed) < kept / 2


@pytest.mark.parametrize("retain_graph", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_each_region_has_one_barrier(kind, retain_graph, whole_program):
    x, layers = network("tpu", rows=7, width=3 + 2 * list(KINDS).index(kind) + retain_graph, hidden=8, depth=2)
    assert whole_program(step_of(x, layers, KINDS[kind], retain_graph)).count(BARRIER) == len(layers)


def test_double_backward_has_no_barrier(whole_program):
    x = torch.ones(11).to("tpu").requires_grad_()

    def step():
        x.grad = None
        (slope,) = torch.autograd.grad(x.sin().exp().sum(), x, create_graph=True)
        slope.square().sum().backward()

    assert BARRIER not in whole_program(step)


def step_with_many_dtypes(x):
    others = [torch.ones(x.shape, dtype=dtype).to("tpu") for dtype in (torch.bool, torch.int64, torch.complex64)]

    def scale(x):
        return functools.reduce(torch.mul, others, x.exp()).real

    def step():
        x.grad = None
        KINDS["reentrant"](scale, x).sum().backward()

    return step


def test_any_dtype_passes_a_barrier(whole_program):
    x = torch.linspace(0, 1, 5).to("tpu").requires_grad_()
    assert BARRIER in whole_program(step_with_many_dtypes(x))
    torch.testing.assert_close(x.grad.cpu(), torch.linspace(0, 1, 5).exp())


@on_each_compiler()
def test_such_a_barrier_compiles_for_a_tpu(whole_program, tpu_compiler):
    # A process dumps a program only once, so each compiler gets its own.
    x = torch.ones({"libtpu": 3, "rehearsal": 4}[tpu_compiler]).to("tpu").requires_grad_()
    program = whole_program(step_with_many_dtypes(x))
    assert BARRIER in program and torchtpu.Target("v6e:2x2").compile(program).output_bytes > 0
