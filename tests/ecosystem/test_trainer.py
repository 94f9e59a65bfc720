"""transformers' Trainer finds the device by itself, and trains on it as on the CPU. So does a LoRA fine-tune."""

import peft
import pytest
import torch
import transformers
from torch.testing import assert_close

STEPS = 4


@pytest.fixture
def train(tmp_path, examples):
    def accuracy(outputs):
        return {"accuracy": (outputs.predictions[:, :-1].argmax(-1) == outputs.label_ids[:, 1:]).mean()}

    def run(model, device, resume=None, **options):
        arguments = transformers.TrainingArguments(
            tmp_path / device,
            use_cpu=device == "cpu",
            max_steps=STEPS,
            learning_rate=1e-2,
            per_device_train_batch_size=2,
            per_device_eval_batch_size=2,
            gradient_accumulation_steps=2,
            logging_steps=1,
            eval_strategy="steps",
            eval_steps=2,
            save_steps=2,
            disable_tqdm=True,
            **options,
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=examples, eval_dataset=examples[:4], compute_metrics=accuracy
        )
        trainer.train(resume and str(tmp_path / resume))
        assert {parameter.device.type for parameter in model.parameters()} == {device}
        return trainer.state.log_history

    return run


def curves(history, names=("loss", "grad_norm", "eval_loss", "eval_accuracy")):
    found = {name: [entry[name] for entry in history if name in entry] for name in names}
    assert len(found["loss"]) == STEPS and all(found.values())
    return found


def assert_same_weights(actual, expected, atol=1e-4):
    assert_close(actual.state_dict(), expected.state_dict(), check_device=False, rtol=0, atol=atol)


def test_accumulation_evaluation_saving_and_resuming(train, language_model, tmp_path):
    reference, model = language_model(), language_model()
    expected = curves(train(reference, "cpu"))
    assert_close(curves(train(model, "tpu")), expected, rtol=1e-4, atol=0)
    assert_same_weights(model, reference)
    assert_same_weights(type(model).from_pretrained(tmp_path / f"tpu/checkpoint-{STEPS}"), model, atol=0)

    for device, checkpoint in ("tpu", "tpu"), ("tpu", "cpu"), ("cpu", "tpu"):
        resumed = language_model()
        torch.nn.init.zeros_(resumed.lm_head.weight)
        assert_close(curves(train(resumed, device, f"{checkpoint}/checkpoint-2")), expected, rtol=1e-4, atol=0)
        assert_same_weights(resumed, reference)


def test_a_resumed_run_draws_the_dropout_masks_of_an_unbroken_one(train, language_model):
    expected = curves(train(language_model(attention_dropout=0.5), "tpu"))
    resumed = curves(train(language_model(attention_dropout=0.5), "tpu", "tpu/checkpoint-2"))
    assert_close(resumed, expected, rtol=1e-4, atol=0)


def test_bfloat16_with_checkpointed_activations(train, language_model):
    options, names = {"bf16": True, "activation_checkpointing": True}, ("loss", "grad_norm", "eval_loss")
    model, dtypes = language_model(), set()
    model.lm_head.register_forward_hook(lambda module, inputs, output: dtypes.add(output.dtype))
    actual, expected = train(model, "tpu", **options), train(language_model(), "cpu", **options)
    assert dtypes == {torch.bfloat16}
    assert_close(curves(actual, names), curves(expected, names), rtol=0.02, atol=0)


def test_lora(train, language_model, examples, tmp_path):
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=4, target_modules=["q_proj", "v_proj", "down_proj"])
    reference, model = (peft.get_peft_model(language_model(), config) for _ in range(2))
    expected = curves(train(reference, "cpu"))
    assert_close(curves(train(model, "tpu")), expected, rtol=1e-4, atol=0)
    assert_same_weights(model, reference)

    resumed = peft.get_peft_model(language_model(), config)
    assert_close(curves(train(resumed, "tpu", "tpu/checkpoint-2")), expected, rtol=1e-4, atol=0)

    saved = tmp_path / f"tpu/checkpoint-{STEPS}"
    loaded = peft.PeftModel.from_pretrained(language_model().to("tpu"), saved)
    ids = examples[0]["input_ids"][None]
    logits = loaded.merge_and_unload()(ids.to("tpu")).logits.cpu()
    assert_close(logits, reference(ids).logits, rtol=0, atol=1e-3)
    assert not torch.allclose(logits, language_model()(ids).logits, atol=0.1)
