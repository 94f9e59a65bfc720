"""Trains a small convolutional network to read scikit-learn's handwritten digits. An ordinary Lightning script.

It needs `pip install lightning scikit-learn`. On a host with several chips it trains on them all.
"""

import lightning
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset, random_split
from torchmetrics.classification import MulticlassAccuracy

import torchtpu.lightning  # noqa: F401

EPOCHS, BATCH = 6, 32


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


class Reader(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(block(1, 16), block(16, 32), nn.Flatten(), nn.Dropout(0.1), nn.Linear(128, 10))
        self.accuracy = MulticlassAccuracy(10, average="micro")

    def training_step(self, batch: list[Tensor]) -> Tensor:
        images, labels = batch
        loss = F.cross_entropy(self.layers(images), labels)
        self.log("loss", loss, prog_bar=True, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def test_step(self, batch: list[Tensor]) -> None:
        images, labels = batch
        self.accuracy.update(self.layers(images), labels)
        self.log("accuracy", self.accuracy)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=3e-3)


def main() -> None:
    lightning.seed_everything(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / 16
    seen, unseen = random_split(TensorDataset(images, torch.tensor(digits.target)), [0.8, 0.2])

    model = Reader()
    trainer = lightning.Trainer(
        accelerator="tpu", precision="bf16-mixed", max_epochs=EPOCHS, logger=False, enable_checkpointing=False
    )
    trainer.fit(model, DataLoader(seen, BATCH, shuffle=True, drop_last=True))
    trainer.test(model, DataLoader(unseen, BATCH))


if __name__ == "__main__":
    main()
