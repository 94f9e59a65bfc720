"""With `import torchtpu.lightning`, Trainer and Fabric do on the device what they do on the CPU."""

import csv
import importlib
import itertools
import json
import os
import subprocess
import sys

import faulty
import lightning
import pytest
import pytorch_lightning
import torch
from counters import counting
from distributed.torchrun import ENVIRONMENT, torchrun
from libraries import lightning_runs as runs
from lightning.pytorch.callbacks import DeviceStatsMonitor
from lightning.pytorch.loggers import CSVLogger

import torchtpu.lightning

FRONTS = [lightning.Trainer, lightning.Fabric, pytorch_lightning.Trainer]
each_front = pytest.mark.parametrize("front", FRONTS, ids=["Trainer", "Fabric", "pytorch_lightning"])
each_run = pytest.mark.parametrize("run", [runs.with_trainer, runs.with_fabric])
IN_FLOAT32 = {("tpu", torch.float32, torch.float32)}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def on_the_cpu(run, folder, **options):
    (folder := folder / "cpu").mkdir(exist_ok=True)
    seen, results = run(folder, accelerator="cpu", **options)
    assert {device for device, *_ in seen} == {"cpu"}
    return results


@each_run
@pytest.mark.parametrize(("precision", "dtype"), [("32-true", torch.float32), ("64-true", torch.float64)])
def test_one_rank_trains_and_resumes(run, precision, dtype, tmp_path):
    seen, results = run(tmp_path, precision=precision)
    assert seen == {("tpu", dtype, dtype)}
    torch.testing.assert_close(results, on_the_cpu(run, tmp_path, precision=precision), rtol=1e-4, atol=1e-5)


@each_run
@pytest.mark.parametrize(
    ("precision", "computed", "stored"),
    [
        ("bf16-mixed", torch.bfloat16, torch.float32),
        ("16-mixed", torch.float16, torch.float32),
        ("bf16-true", torch.bfloat16, torch.bfloat16),
    ],
)
def test_narrow_precisions_are_used_and_stay_near_float32(run, precision, computed, stored, tmp_path):
    seen, results = run(tmp_path, accelerator="tpu", precision=precision)
    assert seen == {("tpu", computed, stored)}
    assert_trained_alike(results["weights"], on_the_cpu(run, tmp_path)["weights"])


def assert_trained_alike(actual, expected):
    """For rounding that no tolerance on an element describes: the error is small beside what training changed."""
    start = runs.weights(runs.Classifier())
    actual, expected, start = (
        torch.cat([x.float().flatten() for x in it.values()]) for it in (actual, expected, start)
    )
    assert (actual - expected).norm() < 0.1 * (expected - start).norm()


def test_float16_has_a_scaler_that_works_and_is_saved(tmp_path):
    runs.with_trainer(tmp_path, precision="16-mixed")
    assert torch.load(tmp_path / "trainer.ckpt")["MixedPrecision"]["scale"] > 1


def test_a_checkpoint_moves_between_the_device_and_the_cpu(tmp_path):
    def fit(accelerator, epochs, resumed=None):
        model, trainer = runs.InOrder(), lightning.Trainer(accelerator=accelerator, max_epochs=epochs, **runs.QUIET)
        trainer.fit(model, ckpt_path=resumed)
        trainer.save_checkpoint(f"{epochs}.ckpt")
        return runs.weights(model)

    fit("tpu", 1)
    fit("cpu", 2, "1.ckpt")
    torch.testing.assert_close(fit("tpu", 3, "2.ckpt"), fit("cpu", 3), rtol=1e-4, atol=1e-5)


def test_the_older_package_name_trains_on_the_device():
    class Line(pytorch_lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = runs.network()

        def training_step(self, batch):
            logits = self.network(batch[0])
            self.seen = logits.device.type, logits.dtype
            return torch.nn.functional.cross_entropy(logits, batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    def fit(**options):
        pytorch_lightning.Trainer(max_epochs=2, **runs.QUIET, **options).fit(model := Line(), runs.batches())
        return model

    model = fit(precision="bf16-mixed")
    assert model.seen == ("tpu", torch.bfloat16)
    assert_trained_alike(runs.weights(model), runs.weights(fit(accelerator="cpu")))


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.LBFGS])
def test_a_step_under_ddp_is_a_few_programs_and_a_closure_is_still_served(kind):
    """LBFGS calls its closure many times, so it has to be given it."""

    class Stepper(runs.InOrder):
        def configure_optimizers(self):
            return kind(self.parameters(), lr=0.1, **({"max_iter": 2} if kind is torch.optim.LBFGS else {}))

        def optimizer_step(self, epoch, batch_idx, optimizer, optimizer_closure):
            with counting() as self.moved:
                self.returned = optimizer.step(optimizer_closure)

    def fit(**options):
        options |= runs.QUIET | {"max_epochs": 2, "limit_val_batches": 0}
        lightning.Trainer(**options).fit(model := Stepper())
        return model

    try:
        model = fit(strategy="ddp")
    finally:
        torch.distributed.destroy_process_group()
    expected = fit(accelerator="cpu")
    torch.testing.assert_close(runs.weights(model), runs.weights(expected), rtol=2e-3, atol=2e-4)
    torch.testing.assert_close(model.returned.cpu(), expected.returned, rtol=2e-3, atol=2e-4)
    assert kind is torch.optim.LBFGS or model.moved["executions"] < 10


def test_device_statistics_are_logged(tmp_path):
    logger = CSVLogger(tmp_path)
    options = runs.QUIET | {"logger": logger, "log_every_n_steps": 1, "callbacks": DeviceStatsMonitor()}
    lightning.Trainer(max_epochs=1, **options).fit(runs.Classifier())
    with open(logger.experiment.metrics_file_path) as file:
        rows = list(csv.DictReader(file))
    assert any(float(row["DeviceStatsMonitor.on_train_batch_end/allocated_bytes.all.current"] or 0) for row in rows)


@each_front
@pytest.mark.parametrize(
    ("options", "indices"),
    [
        ({}, [0]),
        ({"devices": -1}, [0]),
        ({"devices": [2]}, [2]),
        ({"devices": "1,"}, [1]),
        ({"devices": "2"}, [0, 1]),
        ({"devices": [0, 1], "strategy": "ddp_find_unused_parameters_true"}, [0, 1]),
    ],
)
def test_devices_are_named_as_for_gpus(front, options, indices):
    strategy = front(**options).strategy
    found = getattr(strategy, "parallel_devices", [strategy.root_device])
    assert found == [torch.device("tpu", index) for index in indices]


@each_front
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": [1, 2]}, "Pass devices=2, and name the chips in TPU_VISIBLE_DEVICES"),
        ({"devices": -2}, "devices must be a count"),
        ({"devices": "two"}, "devices must be a count"),
        ({"devices": [-1]}, "devices must be a count"),
        ({"strategy": "fsdp"}, "fsdp is for CUDA or torch_xla"),
        ({"strategy": "xla"}, "xla is for CUDA or torch_xla"),
        ({"strategy": "deepspeed_stage_2"}, "deepspeed_stage_2 is for CUDA or torch_xla"),
    ],
)
def test_what_cannot_run_is_refused(front, options, message):
    with pytest.raises(ValueError, match=message):
        front(**options)


@pytest.mark.parametrize(
    ("front", "package"), [(lightning.Trainer, lightning.pytorch), (lightning.Fabric, lightning.fabric)]
)
def test_objects_made_for_another_device_are_refused(front, package):
    with pytest.raises(ValueError, match="would cast nothing"):
        front(plugins=package.plugins.MixedPrecision("bf16-mixed", "cuda"))
    with pytest.raises(ValueError, match="the strategy is for the device cpu"):
        front(strategy=package.strategies.SingleDeviceStrategy())


@each_front
def test_a_rank_that_would_run_alone_says_so(front, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.warns(UserWarning, match="one of 2, but with one device Lightning runs it alone"):
        front(devices=1)


def test_ranks_are_not_started_from_a_process_that_holds_the_chips():
    torch.tpu.init()
    with pytest.raises(RuntimeError, match="cannot start 2 ranks, since this process has used the device"):
        lightning.Fabric(devices=2).launch()


def test_a_lightning_whose_connector_differs_is_refused(monkeypatch):
    monkeypatch.delattr(type(lightning.Trainer()._accelerator_connector), "_choose_strategy")
    with pytest.raises(ImportError, match="written for Lightning 2.6, and this one differs.*_choose_strategy"):
        importlib.reload(torchtpu.lightning)


def test_the_import_may_come_first_and_loads_neither_lightning_nor_a_plugin(run_python, rehearsal_env):
    code = """
        import os, sys, torchtpu.lightning, torch
        assert not any("lightning" in name for name in sys.modules if not name.startswith("torchtpu"))
        from lightning_fabric import Fabric

        print(Fabric().strategy.parallel_devices[-1])
        os.environ["TPU_VISIBLE_DEVICES"] = "2,3"
        print(Fabric().strategy.parallel_devices[-1], torch.tpu.is_initialized())
    """
    done = run_python(code, rehearsal_env(chips=4) | {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"})
    assert done.stdout == "tpu:3\ntpu:1 False\n"


def launch(folder, work, launcher=(), variables=()):
    command = [sys.executable, *launcher, runs.__file__, folder, json.dumps(work)]
    environment = os.environ | ENVIRONMENT | {"TORCHTPU_CPU_DEVICES": "1"} | dict(variables)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return [torch.load(file) for file in sorted(folder.glob("rank-*.pt"))]


@pytest.mark.parametrize(
    ("how", "names", "options"),
    [
        ("torchrun", ["with_trainer", "with_own_strategy", "with_fabric", "with_shards"], {}),
        ("Fabric", ["with_fabric"], {"devices": 2}),
        ("Fabric, told the size of a host", ["with_fabric"], {}),
        ("Trainer, on two chips", ["with_trainer", "with_own_strategy", "with_fabric", "with_shards"], {}),
    ],
)
def test_two_ranks_end_with_the_results_of_one_process_on_the_cpu(how, names, options, tmp_path, misuse_log):
    variables = faulty.rehearsal(tmp_path, chips=2, log=misuse_log) if "chips" in how else {}
    variables |= {"LOCAL_WORLD_SIZE": "2"} if "size" in how else {}
    work = [(name, options) for name in names]
    first, second = launch(tmp_path, work, torchrun(2) if how == "torchrun" else [], variables)
    for name, (seen, results), (other_seen, other_results) in zip(names, first, second, strict=True):
        assert seen == other_seen == IN_FLOAT32
        torch.testing.assert_close(other_results, results, rtol=0, atol=0)
        torch.testing.assert_close(results, on_the_cpu(getattr(runs, name), tmp_path), rtol=1e-4, atol=1e-5)


def test_two_ranks_train_in_bfloat16(tmp_path):
    stored = {"bf16-mixed": torch.float32, "bf16-true": torch.bfloat16}
    cases = list(itertools.product(["with_trainer", "with_fabric"], stored))
    work = [(name, {"strategy": "ddp", "precision": precision}) for name, precision in cases]
    first, second = launch(tmp_path, work, torchrun(2))
    for (name, precision), (seen, results), (_, other_results) in zip(cases, first, second, strict=True):
        assert seen == {("tpu", torch.bfloat16, stored[precision])}
        torch.testing.assert_close(other_results["weights"], results["weights"], rtol=0, atol=0)
        assert_trained_alike(results["weights"], on_the_cpu(getattr(runs, name), tmp_path)["weights"])


def test_spawned_ranks_train_one_model_and_keep_the_seed(tmp_path):
    [[(_, results)]] = launch(tmp_path, [("with_one_fit", {"strategy": "ddp_spawn", "devices": 2})])
    expected = on_the_cpu(runs.with_one_fit, tmp_path)
    assert expected["logged"]["seed"] == 7
    torch.testing.assert_close(results, expected, rtol=1e-4, atol=1e-5)
