"""Training scripts that know nothing of the device. Each rank saves the weights that it ends with.

scripts.py FOLDER SCRIPT
"""

import os
import sys
from pathlib import Path

import accelerate
import torch

STEPS, BATCH = 6, 4
RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
ROWS = torch.randint(3, 32, (STEPS * BATCH, 8), generator=torch.Generator().manual_seed(0))


def with_accelerate(folder):
    accelerator = accelerate.Accelerator()
    model = torch.nn.Sequential(torch.nn.Embedding(32, 8), torch.nn.Tanh(), torch.nn.Linear(8, 32))
    optimizer, batches = torch.optim.SGD(model.parameters(), lr=0.5), torch.utils.data.DataLoader(ROWS, BATCH // RANKS)
    model, optimizer, batches = accelerator.prepare(model, optimizer, batches)
    for rows in batches:
        accelerator.backward(torch.nn.functional.cross_entropy(model(rows[:, :-1]).mT, rows[:, 1:]))
        optimizer.step()
        optimizer.zero_grad()
    return accelerator.unwrap_model(model)


def with_trainer(folder, **options):
    import transformers

    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, num_attention_heads=2, use_cache=False))
    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=1,
        optim="sgd",
        learning_rate=0.3,
        per_device_train_batch_size=BATCH // RANKS,
        eval_strategy="epoch",
        disable_tqdm=True,
        **options,
    )
    examples = [{"input_ids": row, "labels": row} for row in ROWS]
    transformers.Trainer(model, arguments, train_dataset=examples, eval_dataset=examples[:BATCH]).train()
    return model


def with_trainer_and_fsdp(folder):
    return with_trainer(folder, fsdp=True) if RANKS > 1 else with_trainer(folder)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    torch.manual_seed(0)
    state = globals()[sys.argv[2]](folder).state_dict()
    weights = {name: getattr(value, "full_tensor", value.detach)().cpu() for name, value in state.items()}
    kinds = {(value.device.type, type(value).__name__) for value in state.values()}
    torch.save((weights, kinds), folder / f"rank-{RANK}.pt")
