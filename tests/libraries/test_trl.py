"""TRL's trainers log the CPU's figures and end with its weights."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
import trl
from datasets import Dataset
from distributed.torchrun import ENVIRONMENT, torchrun
from libraries.same_as_cpu import same_as_cpu
from peft import LoraConfig
from tokenizers import Tokenizer, models, pre_tokenizers

# A prompt, a good completion and a bad one.
LINES = [
    ("the tide turns at", " noon and the boats come home", " the gull"),
    ("the keeper lights", " the lamp", " the seal and the boats at noon"),
    ("fog hides the rock and the keeper sounds", " the horn", " the tide"),
    ("the gull steals", " bread at noon", " fog"),
    ("boats count", " the lights and come home", " the horn turns"),
    ("the seal", " hides at the rock", " lights bread"),
]
WORDS = ["<pad>", "<end>", *sorted({word for line in LINES for word in "".join(line).split() + line[2].split()})]
TIMINGS = ("time", "second", "flos")


def tokenizer():
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<end>")


def model(kind=transformers.Qwen3ForCausalLM):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "head_dim": 8, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    tokens = {"vocab_size": len(WORDS), "pad_token_id": 0, "eos_token_id": 1}
    return kind(transformers.Qwen3Config(**sizes, **heads, **tokens, num_labels=1, initializer_range=0.3))


def dataset(*columns):
    return Dataset.from_list([dict(zip(columns, line, strict=False)) for line in LINES])


def settings(kind, device, folder, **options):
    """Plain SGD, since Adam would turn rounding in a gradient near zero into a whole step."""
    steps = {"max_steps": 3, "per_device_train_batch_size": 2, "optim": "sgd", "learning_rate": 0.2, "bf16": False}
    quiet = {"logging_steps": 1, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    return kind(str(folder / device), use_cpu=device == "cpu", **steps | quiet | options)


def trained(trainer, **options):
    before = [weight.detach().cpu().clone() for weight in trainer.model.parameters()]
    trainer.train(**options)
    after = list(trainer.model.parameters())
    assert max((new.cpu() - old).abs().max() for new, old in zip(after, before, strict=True)) > 0.005
    rows = trainer.state.log_history
    return after, [{key: row[key] for key in row if not any(word in key for word in TIMINGS)} for row in rows]


@same_as_cpu
def test_fine_tuning_with_lora_accumulation_and_evaluation_then_merging(device, tmp_path):
    options = {"gradient_accumulation_steps": 2, "eval_strategy": "steps", "eval_steps": 3}
    trainer = trl.SFTTrainer(
        model(),
        settings(trl.SFTConfig, device, tmp_path, **options),
        train_dataset=dataset("prompt", "completion"),
        eval_dataset=dataset("prompt", "completion"),
        processing_class=tokenizer(),
        peft_config=LoraConfig(r=2, target_modules="all-linear", use_dora=True),
    )
    return copy.deepcopy(trained(trainer)), trainer.model.merge_and_unload().state_dict()


@same_as_cpu
def test_fine_tuning_on_packed_text_resumes_from_a_checkpoint(device, tmp_path):
    def trainer():
        options = {"packing": True, "packing_strategy": "wrapped", "max_length": 8, "loss_type": "dft"}
        config = settings(trl.SFTConfig, device, tmp_path, **options, save_strategy="steps", save_steps=2)
        text = Dataset.from_dict({"text": [prompt + completion for prompt, completion, _ in LINES]})
        return trl.SFTTrainer(model(), config, train_dataset=text, processing_class=tokenizer())

    trainer().train()
    return trained(trainer(), resume_from_checkpoint=str(tmp_path / device / "checkpoint-2"))


@pytest.mark.parametrize("losses", [["sigmoid"], ["ipo", "hinge", "sft"]], ids="+".join)
@same_as_cpu
def test_direct_preference_optimization(device, losses, tmp_path):
    config, pairs = settings(trl.DPOConfig, device, tmp_path, loss_type=losses), dataset("prompt", "chosen", "rejected")
    return trained(trl.DPOTrainer(model(), model(), config, train_dataset=pairs, processing_class=tokenizer()))


@same_as_cpu
def test_a_reward_model(device, tmp_path):
    config = settings(trl.RewardConfig, device, tmp_path, center_rewards_coefficient=0.1)
    judge, pairs = model(transformers.Qwen3ForSequenceClassification), dataset("prompt", "chosen", "rejected")
    return trained(trl.RewardTrainer(judge, config, train_dataset=pairs, processing_class=tokenizer()))


@same_as_cpu
def test_group_relative_policy_optimization(device, tmp_path, monkeypatch):
    """The device's draws are not the CPU's, so tokens are drawn on the CPU, from the device's probabilities."""
    generator, said = torch.Generator().manual_seed(0), []

    def draw(weights, num_samples):
        chances = torch.rand(len(weights), num_samples, generator=generator).to(weights.device)
        return (weights.cumsum(-1) < chances).sum(-1, keepdim=True).clamp(max=len(WORDS) - 1)

    def variety(completions, **_):
        said.extend(completions)
        return [len(set(completion)) / 10 for completion in completions]

    monkeypatch.setattr(torch, "multinomial", draw)
    options = {"per_device_train_batch_size": 4, "num_generations": 4, "max_completion_length": 5, "top_p": 0.9}
    config = settings(trl.GRPOConfig, device, tmp_path, **options, num_iterations=2, beta=0.05)
    trainer = trl.GRPOTrainer(
        model(),
        variety,
        config,
        train_dataset=dataset("prompt"),
        processing_class=tokenizer(),
        peft_config=LoraConfig(r=2, target_modules="all-linear"),
    )
    return trained(trainer), said


def tuned_with_lora(device, folder, batch):
    torch.manual_seed(0)
    trainer = trl.SFTTrainer(
        model(),
        settings(trl.SFTConfig, device, folder, per_device_train_batch_size=batch),
        train_dataset=dataset("prompt", "completion"),
        processing_class=tokenizer(),
        peft_config=LoraConfig(r=2, target_modules="all-linear"),
    )
    weights, _ = trained(trainer)
    assert {weight.device.type for weight in weights} == {device}
    return [weight.detach().cpu() for weight in weights]


def test_two_ranks_tune_the_model_of_one_process(tmp_path):
    command = [sys.executable, *torchrun(2), __file__, tmp_path]
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[1])]))
    environment = os.environ | ENVIRONMENT | {"PYTHONPATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    first, second = (torch.load(tmp_path / f"rank-{rank}.pt") for rank in range(2))
    torch.testing.assert_close(second, first, rtol=0, atol=0)
    torch.testing.assert_close(first, tuned_with_lora("cpu", tmp_path, 2), rtol=2e-3, atol=2e-4)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    torch.save(tuned_with_lora("tpu", folder, 1), folder / f"rank-{os.environ['RANK']}.pt")
