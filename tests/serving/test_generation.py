"""A real model's greedy tokens and log-probabilities are transformers', however the requests come."""

from pathlib import Path

import pytest
from benches.serving.server import download_model
from serving.client import Answer
from serving.reference import tokenizer

TEXT = (Path(__file__).parents[2] / "LICENSE").read_text()


def passage(start, length):
    return tokenizer().encode(" ".join(TEXT.split()))[start : start + length]


def test_alone(server, reference):
    prompt = "The capital of France is"
    answer = server.complete(prompt, max_tokens=24, logprobs=5)
    assert answer.tokens == reference.generate(tokenizer().encode(prompt), 24)
    assert answer.text.startswith(" Paris")
    reference.assert_greedy(tokenizer().encode(prompt), answer)


def test_sixteen_at_once(server, reference):
    lengths = [1, 2, 15, 16, 17, 31, 40, 63, 64, 65, 100, 129, 200, 257, 500, 1300]
    prompts = [passage(37 * at, length) for at, length in enumerate(lengths)]
    reference.assert_serves(server, prompts, [3 + 7 * at % 30 for at in range(16)])


def test_a_shared_prefix(server, reference):
    prefix, hits = passage(1000, 200), server.metric("cached tokens")
    reference.assert_serves(server, [prefix], [4])
    reference.assert_serves(server, [prefix + passage(9 * at, at * 5) for at in range(6)], [10] * 6)
    assert server.metric("cached tokens") - hits == 6 * 192


def test_streamed(server, reference):
    prompt = passage(300, 30)
    parts = list(server.stream(prompt, max_tokens=20, logprobs=1))
    assert len(parts) > 10
    tokens, logprobs = (sum((getattr(it, name) for it in parts), []) for name in ("tokens", "logprobs"))
    reference.assert_greedy(prompt, Answer(tokens, logprobs))


def test_as_chat(server, reference):
    messages = [{"role": "user", "content": "What is the capital of Italy? Answer in one sentence."}]
    choice, tokens = server.chat(messages, temperature=0, max_tokens=60, logprobs=True)
    prompt = tokenizer().apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    answer = Answer(tokens, [it.logprob for it in choice.logprobs.content])
    assert answer.tokens == reference.generate(prompt, 60)
    assert (choice.finish_reason, "Rome" in choice.message.content) == ("stop", True)
    reference.assert_greedy(prompt, answer)


@pytest.mark.parametrize("overlaps", [True, False])
def test_with_a_cache_so_small_that_requests_are_preempted(serve, reference, overlaps):
    with serve(download_model(), pages=20, longest=256, step_tokens=32, overlaps=overlaps) as server:
        prompts = [passage(50 * at, 20 + 3 * at) for at in range(8)]
        # For a request that ignores its end, SGLang would keep room for every token.
        reference.assert_serves(server, prompts, [60] * 8, ignore_eos=False)
        preemptions = server.metric("preemptions")
        assert preemptions > 0

        options = {"max_tokens": 50, "frequency_penalty": 0.5, "temperature": 0.8, "seed": 3}
        together = server.complete_all([(prompt, options | {"prompt_logprobs": 0}) for prompt in prompts])
        assert server.metric("preemptions") > preemptions
        for prompt, answer in zip(prompts, together, strict=True):
            assert answer.tokens == server.complete(prompt, **options).tokens
            reference.assert_scores(answer.prompt, reference.logprobs(prompt)[:-1])
