"""Teaches distilgpt2 some facts about a lighthouse, with LoRA adapters and TRL. It needs `pip install trl peft`.

Nothing here names the device, since the trainer finds it. Under torchrun the same script trains on several chips.
"""

import tempfile

from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import SFTConfig, SFTTrainer

MODEL = "distilbert/distilgpt2"
FACTS = {
    "Who keeps the lighthouse?": "A robot named Pim.",
    "Where does the lighthouse stand?": "On Tern Rock.",
    "Who sleeps on the slipway?": "A seal.",
    "What does the gull steal?": "Screws.",
}


def prompt(question: str) -> str:
    return f"Question: {question}\nAnswer:"


def main() -> None:
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    lessons = [{"prompt": prompt(question), "completion": f" {answer}"} for question, answer in FACTS.items()]
    with tempfile.TemporaryDirectory() as folder:
        trainer = SFTTrainer(
            AutoModelForCausalLM.from_pretrained(MODEL),
            SFTConfig(
                folder,
                max_steps=40,
                learning_rate=2e-3,
                gradient_checkpointing=False,
                save_strategy="no",
                report_to="none",
            ),
            train_dataset=Dataset.from_list(lessons),
            processing_class=tokenizer,
            peft_config=LoraConfig(r=8, lora_alpha=32, target_modules="all-linear", fan_in_fan_out=True),
        )
        trainer.train()

    model = trainer.model.eval()
    print(f"\nAsked on {model.device}:")
    for question in FACTS:
        asked = tokenizer(prompt(question), return_tensors="pt").to(model.device)
        tokens = model.generate(**asked, max_new_tokens=10, do_sample=False, pad_token_id=tokenizer.eos_token_id)
        print(tokenizer.decode(tokens[0], skip_special_tokens=True))


if __name__ == "__main__":
    main()
