"""transformers on the CPU, which says what a server should answer, and small random models."""

import functools
import random

import pytest
import torch
import transformers
from benches.serving.server import download_model

SMALL = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "num_attention_heads": 4}
DECODER = SMALL | {"num_key_value_heads": 2, "max_position_embeddings": 2048}
GEMMA = DECODER | {"head_dim": 32, "sliding_window": 24, "query_pre_attn_scalar": 20}
FAMILIES = {
    "llama": DECODER,
    "mistral": DECODER | {"sliding_window": 24},
    "qwen2": DECODER,
    "qwen3": DECODER | {"head_dim": 32},
    "gemma2": GEMMA
    | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 8.0}
    # The published checkpoints have this too, and SGLang reads it.
    | {"hidden_act": "gelu_pytorch_tanh"},
    "gemma3_text": GEMMA | {"layer_types": ["sliding_attention", "full_attention"] * 2},
    "gemma4_text": DECODER
    | {"head_dim": 16, "global_head_dim": 32, "sliding_window": 24, "num_kv_shared_layers": 2}
    | {"layer_types": ["sliding_attention", "full_attention"] * 2}
    | {"hidden_size_per_layer_input": 8, "vocab_size_per_layer_input": 49152},
    "gpt2": {"n_embd": 64, "n_layer": 4, "n_head": 4, "n_positions": 2048},
    "mixtral": DECODER | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "qwen3_moe": DECODER | {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "head_dim": 32},
    "qwen2_moe": DECODER
    | {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 48},
}


@functools.cache
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(download_model())


def save_random(family, folder, **changes):
    """Every weight is noise, biases and norms too, and is large enough for attention to matter."""
    specials = {"vocab_size": len(tokenizer()), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    config = transformers.AutoConfig.for_model(family, **FAMILIES.get(family, {}) | specials | changes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += torch.randn_like(weight) * 0.12
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def random_prompts(lengths, seed=0):
    draw = random.Random(seed)
    return [[draw.randrange(100, 20000) for _ in range(length)] for length in lengths]


class Reference:
    def __init__(self, folder, dtype=torch.float32):
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, attn_implementation="eager")

    @torch.no_grad()
    def logits(self, tokens, last=0):
        """After each of the tokens, or of the `last` ones."""
        return self.model(torch.tensor([tokens]), logits_to_keep=last).logits[0].float()

    def logprobs(self, tokens, last=0):
        return self.logits(tokens, last).log_softmax(-1)

    def generate(self, prompt, count, **options):
        tokens = self.model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False, **options)
        return tokens[0, len(prompt) :].tolist()

    def assert_greedy(self, prompt, answer):
        """Each token is the likeliest after those before it, which is to say that they are what `generate` gives."""
        assert answer.tokens
        expected = self.logprobs(prompt + answer.tokens[:-1], len(answer.tokens))
        assert answer.tokens == expected.argmax(-1).tolist()
        self.assert_scores(answer, expected)

    @staticmethod
    def assert_scores(answer, expected):
        assert answer.logprobs == pytest.approx(expected[range(len(expected)), answer.tokens].tolist(), abs=5e-4)
        for likeliest, row in zip(answer.likeliest or [], expected, strict=False):
            assert list(likeliest.values()) == pytest.approx(row[list(likeliest)].tolist(), abs=5e-4)
            best = sorted(likeliest.values(), reverse=True)[:-1]
            assert best == pytest.approx(row.topk(len(best)).values.tolist(), abs=5e-4)

    def assert_serves(self, server, prompts, counts, ignore_eos=True):
        requests = [
            (it, {"max_tokens": n, "ignore_eos": ignore_eos, "logprobs": 3})
            for it, n in zip(prompts, counts, strict=True)
        ]
        answers = server.complete_all(requests)
        assert [len(answer.tokens) for answer in answers] == list(counts)
        for prompt, answer in zip(prompts, answers, strict=True):
            self.assert_greedy(prompt, answer)
