"""Launches that are refused or fail, on the fault-injecting plugin. test_recovery.py gives these a process."""

import contextlib
import copy

import faulty
import pytest
import torch
from accelerate.utils import find_executable_batch_size
from torch import nn
from torch.testing import assert_close

MIB = 1 << 20
SIZES = r"tpu out of memory\. Tried to allocate [\d.]+ \w+, with [\d.]+ \w+ of [\d.]+ \w+ in use"


@contextlib.contextmanager
def room_for(size):
    torch.tpu.synchronize()
    with faulty.injecting(f"memory={faulty.report()['bytes_in_use'] + size}"):
        yield


def ones(*shape):
    return torch.ones(*shape).to("tpu")


def too_large():
    return torch.ones(1024, 1024, device="tpu")


class Training:
    """The same model on the device, and on the CPU, which never sees a step that fails."""

    def __init__(self, optimizer, scales=False, **options):
        torch.manual_seed(0)
        self.cpu = nn.Sequential(nn.Linear(16, 256), nn.Tanh(), nn.Linear(256, 4))
        self.tpu = copy.deepcopy(self.cpu).to("tpu")
        self.optimizers = {
            model: optimizer(model.parameters(), lr=0.01, weight_decay=1, **options) for model in (self.cpu, self.tpu)
        }
        self.scalers = {
            self.cpu: torch.amp.GradScaler("cpu", enabled=scales),
            self.tpu: torch.amp.GradScaler("tpu", enabled=scales),
        }

    def loss(self, model, batch):
        self.optimizers[model].zero_grad()
        loss = model(batch).square().mean()
        scaler = self.scalers[model]
        scaler.scale(loss).backward()
        scaler.step(self.optimizers[model])
        scaler.update()
        return loss.item()

    def step(self, size):
        batch = torch.randn(size, 16)
        assert_close(self.loss(self.tpu, batch.to("tpu")), self.loss(self.cpu, batch), rtol=1e-4, atol=1e-6)

    def fail(self, size):
        with pytest.raises(torch.OutOfMemoryError, match=SIZES):
            self.loss(self.tpu, torch.randn(size, 16).to("tpu"))
        # Adam counts its steps on the host.
        for state in self.optimizers[self.tpu].state.values():
            state.get("step", torch.zeros(())).sub_(1)
        torch.tpu.synchronize()
        self.compare()

    def compare(self):
        assert_close(self.tpu.state_dict(), self.cpu.state_dict(), check_device=False, rtol=1e-4, atol=1e-5)


def check_training_goes_on_after_its_first_step_did_not_fit():
    training = Training(torch.optim.AdamW)
    with room_for(2 * MIB):
        training.fail(4096)
        for _ in range(2):
            training.step(32)
    training.compare()


def check_training_goes_on_after_its_fused_step_no_longer_fits():
    training = Training(torch.optim.AdamW)
    for _ in range(6):
        launches = torch.tpu.stats()["executions"]
        training.step(4096)
    assert torch.tpu.stats()["executions"] == launches + 2, "the gradients, and the update"
    with room_for(2 * MIB):
        training.fail(4096)
        for _ in range(2):
            training.step(32)
    training.compare()


def padded(compute, lengths):
    """The last of some results, which is padded, and its values."""
    for length in lengths:
        x = torch.randn(length, 4096).to("tpu")
        for _ in range(12):
            x = compute(x)
        values = x.cpu()
    return x, values


def check_a_padded_tensor_outlasts_a_trimming_that_does_not_fit():
    x, values = padded(lambda x: (x * 1.01 + 0.1).tanh(), [9, 11, 13])
    for use in lambda: x * 2, lambda: x.mul_(2):
        with room_for(1024), pytest.raises(torch.OutOfMemoryError), torch.tpu.set_eager_mode("strict"):
            use().cpu()
        assert_close([x.cpu(), x.cpu()], [values] * 2, rtol=0, atol=0)
    assert_close([(x + 0).cpu(), x.cpu()], [values] * 2, rtol=0, atol=0)


def check_a_padded_tensor_outlasts_an_update_that_fails_before_it_is_trimmed():
    def update(x):
        y = x.sum(1, keepdim=True) * torch.ones(1 << 16, device="tpu")
        for _ in range(16):
            y = y.cumsum(1).tanh()
        x.add_(y[:, :4096])
        torch.tpu.Event().record()

    for length in 9, 11, 13:
        x, values = padded(lambda x: (x * 1.02 + 0.1).sin(), [length])
        if length < 13:
            update(x)
    with room_for(MIB), pytest.raises(torch.OutOfMemoryError):
        update(x)
        x.max().item()
    assert_close([x.cpu(), (x + 0).cpu(), x.cpu()], [values] * 3, rtol=0, atol=0)


def check_an_exact_tensor_outlasts_a_padding_that_does_not_fit():
    def update(x):
        for _ in range(16):
            x.mul_(1.5).cos_()
        return x.cpu()

    update(ones(9, 4096)), update(ones(11, 4096))
    x = ones(13, 4096)
    with room_for(1024), pytest.raises(torch.OutOfMemoryError):
        update(x)
    assert x.cpu().unique().tolist() == [1]
    assert_close(update(x), update(torch.ones(13, 4096)))


def check_momentum_is_kept_in_strict_mode():
    with torch.tpu.set_eager_mode("strict"):
        training = Training(torch.optim.SGD, momentum=0.9)
        training.step(32)
        with room_for(2 * MIB):
            training.fail(4096)
            training.step(32)
        training.compare()


def check_training_with_a_gradient_scaler_goes_on():
    training = Training(torch.optim.SGD, scales=True)
    training.step(32)
    with room_for(2 * MIB):
        training.fail(4096)
        for _ in range(2):
            training.step(32)
    training.compare()


def check_accelerate_finds_a_batch_that_fits():
    @find_executable_batch_size(starting_batch_size=600)
    def fitting(size):
        return size, (ones(size, 1) * ones(1024)).cpu().sum().item()

    with room_for(2 * MIB):
        size, total = fitting()
    assert 400 < size < 512 and total == size * 1024


def check_an_update_that_did_not_happen_is_never_read_unawares():
    for mode in ("fused", "strict"):
        with torch.tpu.set_eager_mode(mode), room_for(MIB):
            weight, rows, counter = ones(1024), ones(2, 1024), ones(1024)
            weight += 1
            snapshot = weight.clone()
            large = too_large()
            weight *= 3
            weight += large[0]
            rows[1] = large[1]
            counter += 1
            derived = weight + 1
            assert counter.unique().tolist() == [2]
            with pytest.raises(torch.OutOfMemoryError, match=SIZES):
                weight.cpu()
            torch.tpu.synchronize()
            assert (weight.cpu() == 2).all() and (rows.cpu() == 1).all()
            for lost in (large, derived):
                with pytest.raises(torch.OutOfMemoryError, match="lost to an earlier error"):
                    lost.cpu()

            # Each is donated now, and they must not share a buffer.
            weight += 1
            assert (weight.cpu() == 3).all()
            snapshot += 5
            assert (snapshot.cpu() == 7).all()

            weight += derived
            with pytest.raises(torch.OutOfMemoryError, match="an update needs a value that was lost"):
                weight.cpu()
            assert (weight.cpu() == 3).all()


def check_a_copy_of_a_lost_value_is_lost():
    with room_for(MIB):
        weight, large = ones(1024), too_large()
        new = weight + large[0]
        weight.copy_(new)
        for lost in (new, new, weight):
            with pytest.raises(torch.OutOfMemoryError):
                lost.cpu()


def check_a_result_that_pytorch_builds_in_place_is_lost_with_its_operand():
    weight, index = ones(4).requires_grad_(), ones(4).long()
    builders = [
        torch.diag,
        lambda x: nn.functional.one_hot(x.long(), 3),
        lambda x: torch.block_diag(x, x),
        lambda x: torch.slice_scatter(ones(8), x, end=4),
        lambda x: nn.functional.linear(ones(2, 3, 4).transpose(0, 1), ones(4, 4), x),
        lambda x: torch.autograd.grad(weight.gather(0, index), weight, x)[0],
    ]
    for build in builders:
        with room_for(MIB):
            large = too_large()
            torch.tpu.Event().record()
            result = build(large[0, :4])
            for _ in range(2):
                with pytest.raises(torch.OutOfMemoryError):
                    result.cpu()


def check_a_failure_that_nothing_has_read_undoes_no_later_steps():
    for read in (torch.Tensor.cpu, lambda _: None):
        with room_for(MIB), torch.tpu.set_eager_mode("strict"):
            weight, unread = ones(1024), too_large()
            for _ in range(5):
                weight += 1
                read(weight)
            weight += too_large()[0]
            with pytest.raises(torch.OutOfMemoryError):
                torch.tpu.synchronize()
            assert weight.unique().tolist() == [6]
            del unread


def check_a_compiled_step_leaves_its_inputs():
    @torch.compile(backend="tpu", dynamic=False)
    def update(weight, column):
        product = column * weight
        weight.add_(product.sum(0))
        return product

    weight = ones(1024)
    with room_for(MIB):
        product = update(weight, ones(1024, 1))
        with pytest.raises(torch.OutOfMemoryError, match=SIZES):
            product.cpu()
        assert (weight.cpu() == 1).all()


def check_an_upload_gets_the_memory_that_pending_ops_hold():
    with room_for(3 * MIB):
        with pytest.raises(torch.OutOfMemoryError, match="Tried to allocate 4.00 MiB"):
            ones(MIB)
        first = ones(MIB // 2)[0] + 1
        assert (ones(MIB // 2)[0] + first).item() == 3


def check_donated_tensors_are_lost_and_no_others():
    for fault in ("fail_after", "fail_late"):
        donated, read = ones(1024), ones(1024)
        with faulty.injecting(f"{fault}=LoadedExecutable_Execute@1"):
            donated += read
            torch.tpu.Event().record()
            with pytest.raises(RuntimeError, match="add.*injected failure"):
                (donated * 2).cpu()
        torch.tpu.synchronize()
        with pytest.raises(RuntimeError, match="lost to an earlier error"):
            donated.cpu()
        assert (read.cpu() == 1).all()


def check_memory_that_runs_out_after_a_launch_began_is_named_too():
    x = ones(1024)
    with faulty.injecting("fail_late=LoadedExecutable_Execute:oom"):
        with pytest.raises(torch.OutOfMemoryError, match=r"add: tpu out of memory\. Tried to allocate 4.00 KiB"):
            (x + 1).cpu()


def check_a_copy_that_fails_late_is_raised_once_by_whatever_waits_first():
    x = ones(4)
    copies = {
        "Client_BufferFromHostBuffer": ("an upload", lambda: torch.ones(4).to("tpu:1")),
        "Buffer_CopyToDevice": ("a copy between devices", lambda: x.to("tpu:1")),
    }
    for call, (name, start) in copies.items():
        for wait in (lambda _: torch.tpu.synchronize(1), torch.Tensor.cpu, lambda y: y.neg().cpu()):
            with faulty.injecting(f"fail_late={call}"):
                y = start()
            with pytest.raises(RuntimeError, match=f"{name}.*injected failure"):
                wait(y)
            torch.tpu.synchronize(1)
            with pytest.raises(RuntimeError, match="lost to an earlier error"):
                y.cpu()
        with faulty.injecting(f"fail_late={call}"), torch.tpu.set_eager_mode("debug"):
            with pytest.raises(RuntimeError, match=f"{name}.*injected failure"):
                start()
    assert x.to("tpu:1").tolist() == [1] * 4


def check_a_program_that_does_not_compile_runs_op_by_op():
    def work(x, index):
        for _ in range(2):
            x = x.mul(3).sin_()
        return x[index]

    x, good, bad = torch.randn(7), torch.tensor([1, 6]), torch.tensor([1, 7])
    with faulty.injecting("fail=Client_Compile@1"):
        assert_close(work(x.to("tpu"), good.to("tpu")).cpu(), work(x, good))
        compiles = faulty.report()["calls"]["Client_Compile"]
        with pytest.raises(IndexError, match="7 is out of bounds"):
            work(x.to("tpu"), bad.to("tpu")).cpu()
        assert faulty.report()["calls"]["Client_Compile"] == compiles > 1
