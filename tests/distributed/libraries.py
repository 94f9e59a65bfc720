"""Scenarios: transformers' Trainer under torchrun trains as one process does on the CPU with the whole batch."""

import torch
import torch.distributed as dist
import transformers
from torch.testing import assert_close

STEPS, BATCH = 6, 4


def language_model():
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
    torch.manual_seed(0)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, num_attention_heads=2, use_cache=False))


def rows():
    return torch.randint(3, 12, (BATCH, 8), generator=torch.Generator().manual_seed(0))


def expected_losses():
    model, losses = language_model(), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(STEPS + 1):
        loss = model(rows(), labels=rows()).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def check_trainer(folder, **options):
    share, examples = BATCH // dist.get_world_size(), [{"input_ids": row, "labels": row} for row in rows()]
    arguments = transformers.TrainingArguments(
        folder,
        max_steps=STEPS,
        optim="sgd",
        learning_rate=0.3,
        lr_scheduler_type="constant",
        per_device_train_batch_size=share,
        per_device_eval_batch_size=share,
        logging_steps=1,
        save_steps=STEPS,
        disable_tqdm=True,
        **options,
    )
    trainer = transformers.Trainer(language_model(), arguments, train_dataset=examples, eval_dataset=examples)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert_close([*losses, trainer.evaluate()["eval_loss"]], expected_losses(), rtol=1e-3, atol=0)
    assert losses[-1] < losses[0] - 0.3
    assert arguments.world_size == dist.get_world_size()
    assert {parameter.device for parameter in trainer.model.parameters()} == {torch.device("tpu", dist.get_rank())}
    assert (folder / f"checkpoint-{STEPS}/trainer_state.json").exists()
    return trainer


def trainer_ddp(folder):
    trainer = check_trainer(folder / "ddp", ddp_find_unused_parameters=False)
    assert isinstance(trainer.model_wrapped, torch.nn.parallel.DistributedDataParallel)


def trainer_fsdp(folder):
    trainer = check_trainer(folder / "fsdp", fsdp=True)
    assert isinstance(trainer.model, dist.fsdp.FSDPModule)
