"""After a launch is refused, nothing is stale or wrong, and the program can go on."""

import os

import faulty
import pytest
import torch
from faults.scenarios import script
from torch import nn

needs_a_smaller_host = pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >= 1023 << 30, reason="the host holds it"
)


def test_refusals(run_python, faulty_env):
    done = run_python(script("refusals.py"), faulty_env() | faulty.NO_CACHE)
    assert done.stderr.count("runs op by op") == 1, done.stderr


def test_a_fused_step_that_the_process_may_no_longer_hold_keeps_the_model(run_python):
    run_python("""
        import resource, time, pytest, torch
        from torch import nn

        model = nn.Sequential(nn.Linear(4, 2048), nn.Tanh(), nn.Linear(2048, 1)).to("tpu")
        optimizer = torch.optim.AdamW(model.parameters())

        def step(size):
            optimizer.zero_grad()
            loss = model(torch.ones(size, 4).to("tpu")).square().mean()
            loss.backward()
            optimizer.step()
            return loss.item()

        def mapped_and_resident():
            return [int(pages) * resource.getpagesize() for pages in open("/proc/self/statm").read().split()[:2]]

        step(32)
        _, at_rest = mapped_and_resident()
        for _ in range(5):
            launches = torch.tpu.stats()["executions"]
            step(32768)
        assert torch.tpu.stats()["executions"] == launches + 2, "the gradients, and the update"
        weights = [weight.cpu() for weight in model.parameters()]
        # The plugin frees the temporaries after the launch has ended, and they count as mapped until all are gone.
        for _ in range(60):
            mapped, resident = mapped_and_resident()
            time.sleep(0.5)
            if resident < at_rest + (200 << 20) and [mapped, resident] == mapped_and_resident():
                break
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (200 << 20), resource.RLIM_INFINITY))
        with pytest.raises(torch.OutOfMemoryError, match="it needs 256.00 MiB, and .* MiB is free"):
            step(32768)
        assert all(torch.equal(weight.cpu(), old) for weight, old in zip(model.parameters(), weights))
        expected = model(torch.ones(1, 4).to("tpu")).square().item()
        assert step(32) == pytest.approx(expected, rel=1e-3)
    """)


@needs_a_smaller_host
def test_what_the_host_cannot_hold_is_refused_before_anything_is_donated(mode):
    weight, column = torch.ones(1 << 21).to("tpu"), torch.ones((1 << 17) - 128, 1).to("tpu")
    with pytest.raises(torch.OutOfMemoryError, match="mul: tpu out of memory. Tried to allocate 1023.00 GiB"):
        product = column * weight
        weight += product[0]
        weight.cpu()
    torch.tpu.synchronize()
    assert (weight + 1).unique().tolist() == [2]


@needs_a_smaller_host
@pytest.mark.parametrize("options", [{"foreach": False}, {"foreach": True}, {"fused": True}])
def test_a_model_made_on_the_device_outlasts_a_failed_step_with_no_read_before_it(options):
    def build():
        torch.manual_seed(0)
        with torch.device("tpu"):
            return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 1))

    def step(batch):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    model, untrained = build(), build()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=1, **options)
    too_large = torch.ones(1 << 21).to("tpu") * torch.ones((1 << 17) - 128, 1).to("tpu")
    with pytest.raises(torch.OutOfMemoryError):
        step(too_large[:3, :4])
    del too_large
    for (name, kept), first in zip(model.state_dict().items(), untrained.state_dict().values(), strict=True):
        assert "num_batches" in name or torch.equal(kept.cpu(), first.cpu()), name
    batch = torch.randn(3, 4).to("tpu")
    assert step(batch) == pytest.approx(untrained(batch).square().mean().item())
    assert all(weight.isfinite().all() for weight in model.parameters())
