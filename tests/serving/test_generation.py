"""A real model's greedy tokens and log-probabilities are transformers', however the requests come."""

from pathlib import Path

import pytest
from benches.serving.server import download_model
from serving.client import Answer, token_of
from serving.reference import tokenizer

TEXT = (Path(__file__).parents[2] / "LICENSE").read_text()


def passage(start, length):
    return tokenizer().encode(" ".join(TEXT.split()))[start : start + length]


def test_alone(server, reference):
    prompt = "The capital of France is"
    answer = server.complete(prompt, max_tokens=24, logprobs=5)
    assert answer.tokens == reference.generate(tokenizer().encode(prompt), 24)
    assert answer.choice.text.startswith(" Paris")
    reference.assert_greedy(tokenizer().encode(prompt), answer)


def test_sixteen_at_once(server, reference):
    lengths = [1, 2, 15, 16, 17, 31, 40, 63, 64, 65, 100, 129, 200, 257, 500, 1300]
    prompts = [passage(37 * at, length) for at, length in enumerate(lengths)]
    reference.assert_serves(server, prompts, [3 + 7 * at % 30 for at in range(16)])


def test_a_shared_prefix(server, reference):
    prefix, hits = passage(1000, 200), server.metric("prefix_cache_hits_total")
    reference.assert_serves(server, [prefix], [4])
    reference.assert_serves(server, [prefix + passage(9 * at, at * 5) for at in range(6)], [10] * 6)
    assert server.metric("prefix_cache_hits_total") - hits == 6 * 192


def test_streamed(server, reference):
    prompt = passage(300, 30)
    parts = [Answer.of(it.choices[0]) for it in server.create(prompt, stream=True, max_tokens=20, logprobs=1)]
    assert len(parts) > 10
    tokens, logprobs = (sum((getattr(it, name) for it in parts), []) for name in ("tokens", "logprobs"))
    reference.assert_greedy(prompt, Answer(tokens, logprobs, None, None))


def test_as_chat(server, reference):
    messages = [{"role": "user", "content": "What is the capital of Italy? Answer in one sentence."}]
    create = server.client.chat.completions.create
    [choice] = create(model="model", messages=messages, temperature=0, max_tokens=60, logprobs=True).choices
    prompt = tokenizer().apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    scores = choice.logprobs.content
    answer = Answer([token_of(it.token) for it in scores], [it.logprob for it in scores], None, None)
    assert answer.tokens == reference.generate(prompt, 60)
    assert (choice.finish_reason, "Rome" in choice.message.content) == ("stop", True)
    reference.assert_greedy(prompt, answer)


@pytest.mark.parametrize("scheduling", ["--async-scheduling", "--no-async-scheduling"])
def test_with_a_cache_so_small_that_requests_are_preempted(serve, reference, scheduling):
    flags = (
        "--num-gpu-blocks-override=20",
        "--block-size=16",
        "--max-model-len=256",
        "--max-num-batched-tokens=32",
        scheduling,
    )
    with serve(download_model(), *flags) as server:
        prompts = [passage(50 * at, 20 + 3 * at) for at in range(8)]
        reference.assert_serves(server, prompts, [60] * 8)
        preemptions = server.metric("num_preemptions_total")
        assert preemptions > 0

        options = {"max_tokens": 50, "ignore_eos": True, "frequency_penalty": 0.5, "temperature": 0.8, "seed": 3}
        together = server.complete_all([(prompt, options | {"prompt_logprobs": 0}) for prompt in prompts])
        assert server.metric("num_preemptions_total") > preemptions
        for prompt, answer in zip(prompts, together, strict=True):
            assert answer.tokens == server.complete(prompt, **options).tokens
            assert len(answer.choice.prompt_logprobs) == len(prompt)
