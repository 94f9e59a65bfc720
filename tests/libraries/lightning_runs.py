"""Ordinary uses of Lightning, which give the same results on any number of ranks.

    lightning_runs.py FOLDER '[[RUN, OPTIONS], ...]'

As a script it gives each run's OPTIONS to Trainer or Fabric, and each rank saves its results in FOLDER.
"""

import json
import sys
from pathlib import Path

import lightning
import torch
import torch.nn.functional as F
import torchmetrics
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.utils.data import DataLoader, TensorDataset

import torchtpu.lightning  # noqa: F401

BATCH = 8
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "enable_checkpointing": False}


def batches(ranks=1):
    generator = torch.Generator().manual_seed(1)
    points = torch.randn(32, 6, generator=generator)
    return DataLoader(TensorDataset(points, points[:, :3].argmax(1)), batch_size=BATCH // ranks)


def network(norm=nn.LayerNorm):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 16, bias=False), norm(16), nn.Tanh(), nn.Linear(16, 3))


class Classifier(lightning.LightningModule):
    def __init__(self, norm=nn.LayerNorm):
        super().__init__()
        self.network = network(norm)
        self.confusion = torchmetrics.ConfusionMatrix("multiclass", num_classes=3)
        self.auroc = torchmetrics.AUROC("multiclass", num_classes=3)
        self.seen = set()

    def forward(self, points):
        logits = self.network(points)
        self.seen.add((logits.device.type, logits.dtype, self.network[0].weight.dtype))
        return logits

    def training_step(self, batch):
        loss = F.cross_entropy(self(batch[0]), batch[1])
        self.log("loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        if self.global_rank == 0:
            # A read on one rank alone must not make its weights differ from the others'.
            loss.item()
        return loss

    def validation_step(self, batch):
        self.log("validation", F.cross_entropy(self(batch[0]), batch[1]), sync_dist=True)

    def test_step(self, batch):
        logits = self(batch[0]).float()
        self.confusion.update(logits, batch[1])
        self.auroc.update(logits, batch[1])
        self.log("auroc", self.auroc)
        self.log("examples", float(len(logits)), reduce_fx="sum", sync_dist=True)

    def on_test_epoch_end(self):
        self.counts = self.confusion.compute().tolist()

    def predict_step(self, batch):
        return self(batch[0])

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=0.02)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.7)]

    def train_dataloader(self):
        return batches(self.trainer.world_size)

    val_dataloader = test_dataloader = predict_dataloader = train_dataloader


class InOrder(Classifier):
    """Lightning would shuffle the training set among several ranks."""

    def train_dataloader(self):
        loader, ranks = super().train_dataloader(), self.trainer.world_size
        sampler = torch.utils.data.DistributedSampler(loader.dataset, ranks, self.global_rank, shuffle=False)
        return DataLoader(loader.dataset, loader.batch_size, sampler=sampler)


def weights(model):
    return {name: value.detach().cpu() for name, value in model.state_dict().items()}


def with_trainer(folder, **options):
    """Fits for an epoch, resumes in a new model for two more, and tests and predicts."""
    options |= QUIET | {"accumulate_grad_batches": 2, "gradient_clip_val": 0.3}
    trainer = lightning.Trainer(max_epochs=1, **options)
    trainer.fit(InOrder())
    trainer.save_checkpoint(folder / "trainer.ckpt")

    model, trainer = InOrder(), lightning.Trainer(max_epochs=3, **options)
    trainer.fit(model, ckpt_path=folder / "trainer.ckpt")
    logged = {name: value.item() for name, value in trainer.callback_metrics.items()}
    [tested] = trainer.test(model, verbose=False)
    predictions = torch.cat(trainer.predict(model))
    everyone = trainer.strategy.all_gather(predictions.to(trainer.strategy.root_device)).cpu()
    return model.seen, {
        "weights": weights(model),
        "logged": logged | tested,
        "counts": model.counts,
        "predictions": everyone.reshape(-1, *predictions.shape).transpose(0, 1).flatten(0, 1),
        "steps": trainer.global_step,
    }


def with_own_strategy(folder, **options):
    """A DDPStrategy of the program's own, with a hook that triples the gradients, and batch statistics of all ranks."""

    class Plain(InOrder):
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1 if self.trainer.world_size > 1 else 0.3)

    def tripled(group, bucket):
        bucket.buffer().mul_(3)
        return allreduce_hook(group, bucket)

    if options.get("accelerator") != "cpu":
        strategy = lightning.pytorch.strategies.DDPStrategy(find_unused_parameters=True, ddp_comm_hook=tripled)
        options |= {"strategy": strategy, "sync_batchnorm": True}
    model = Plain(nn.BatchNorm1d)
    lightning.Trainer(max_epochs=2, **QUIET, **options).fit(model)
    return model.seen, weights(model)


class Seeded(InOrder):
    def on_validation_epoch_end(self):
        self.log("seed", float(torch.tpu.initial_seed()))


def with_one_fit(folder, **options):
    """Under ddp_spawn, only weights and metrics come back to this process."""
    model, trainer = Seeded(), lightning.Trainer(max_epochs=2, **QUIET, **options)
    torch.manual_seed(7)
    trainer.fit(model)
    return model.seen, {"weights": weights(model), "logged": dict(trainer.callback_metrics)}


def with_shards(folder, **options):
    """FSDP2, through Fabric's ModelParallelStrategy."""
    if options.get("accelerator") != "cpu":
        options["strategy"] = lightning.fabric.strategies.ModelParallelStrategy(
            lambda model, mesh: fully_shard(model, mesh=mesh["data_parallel"]), 2, 1
        )
    fabric, inner = lightning.Fabric(**options), Classifier()
    fabric.launch()
    model = fabric.setup(inner)
    optimizer = fabric.setup_optimizers(torch.optim.AdamW(model.parameters(), lr=0.02))
    for points, labels in fabric.setup_dataloaders(batches(fabric.world_size)):
        fabric.backward(F.cross_entropy(model(points), labels))
        optimizer.step()
        optimizer.zero_grad()
    assert isinstance(inner.network[0].weight, DTensor) == (fabric.world_size > 1)
    return inner.seen, model(fabric.to_device(batches().dataset.tensors[0])).detach().cpu()


def with_fabric(folder, **options):
    return lightning.Fabric(**options).launch(_fabric_loop, folder)


def _fabric_loop(fabric, folder):
    """Each epoch begins with a new model and optimizer, and the checkpoint of the one before."""
    for epoch in range(3):
        inner = Classifier()
        model, optimizer = fabric.setup(inner, torch.optim.AdamW(inner.parameters(), lr=0.02))
        state = {"model": model, "optimizer": optimizer}
        if epoch:
            fabric.load(folder / f"fabric-{epoch - 1}.ckpt", state)
        for index, (points, labels) in enumerate(fabric.setup_dataloaders(batches(fabric.world_size))):
            with fabric.no_backward_sync(model, enabled=index % 2 == 0):
                loss = F.cross_entropy(model(points), labels)
                fabric.backward(loss)
            if index % 2:
                fabric.clip_gradients(model, optimizer, max_norm=0.3)
                optimizer.step()
                optimizer.zero_grad()
        fabric.save(folder / f"fabric-{epoch}.ckpt", state)
    return inner.seen, {"weights": weights(inner), "loss": fabric.all_reduce(loss.detach()).item()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = [globals()[run](folder, **options) for run, options in json.loads(sys.argv[2])]
    rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
    torch.save(results, folder / f"rank-{rank}.pt")
