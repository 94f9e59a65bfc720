"""Each sampling parameter has its effect, against the model's own probabilities."""

import collections
import json
import re

import pytest
import torch
from serving.reference import random_prompts, tokenizer

PROMPT = "My favourite animal is the"


@pytest.fixture(scope="module")
def prompt():
    return tokenizer().encode(PROMPT)


@pytest.fixture(scope="module")
def finished():
    """A chat that the model ends at once."""
    messages = [
        {"role": "user", "content": "Say hello."},
        {"role": "assistant", "content": "Hello! How can I help you today?"},
    ]
    return tokenizer().apply_chat_template(messages, continue_final_message=True, return_dict=False)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 1},
        {"temperature": 0.7, "top_k": 6},
        {"temperature": 1, "top_p": 0.3},
        {"temperature": 1.5, "min_p": 0.4},
    ],
    ids=str,
)
def test_frequencies_are_the_models_probabilities(server, reference, prompt, options):
    """With `n`, and in the first case with the default `top_k`, which must not make sampling greedy."""
    choices = server.answers(prompt, n=600, max_tokens=1, seed=1, **options)
    counts = collections.Counter(choice.tokens[0] for choice in choices)
    weights, tokens = (reference.logprobs(prompt, 1)[0] / options["temperature"]).softmax(0).sort(descending=True)
    is_kept = (weights >= options.get("min_p", 0) * weights[0]) & (
        weights.cumsum(0) - weights < options.get("top_p", 2)
    )
    kept = min(int(is_kept.sum()), options.get("top_k", len(tokens)))
    assert counts.keys() <= set(tokens[:kept].tolist())
    # The likeliest few, and then all the others as one.
    apart, expected = min(kept - 1, 8), weights[:kept] / weights[:kept].sum() * len(choices)
    seen = torch.tensor([counts[token] for token in tokens[:apart].tolist()])
    seen, expected = (torch.cat([x, len(choices) - x.sum(0, keepdim=True)]) for x in (seen, expected[:apart]))
    # Chi-squared with 8 degrees of freedom is beyond this once in 1,000 times.
    assert apart > 1 and ((seen - expected) ** 2 / expected).sum() < 26.1


def test_a_seed_gives_the_same_tokens_alone_and_in_a_batch(server, reference, prompt):
    options = {"temperature": 1, "top_p": 0.95, "max_tokens": 30, "ignore_eos": True, "logprobs": 2}
    alone = server.complete(prompt, seed=7, **options)
    others = [(other, options | {"top_k": 5}) for other in random_prompts(range(3, 60, 6))]
    answers = server.complete_all([*others, *((prompt, options | {"seed": seed}) for seed in (7, 8, None, None))])
    assert answers[-4].tokens == alone.tokens
    assert len({tuple(answer.tokens) for answer in answers[-4:]}) == 4
    reference.assert_scores(alone, reference.logprobs(prompt + alone.tokens[:-1], 30))


def test_penalties_and_biases(server, reference, prompt):
    biases = {tokenizer().encode(" the")[0]: -3.0, tokenizer().encode(" very")[0]: 4.0}
    options = {"logit_bias": biases, "frequency_penalty": 0.4, "presence_penalty": 0.7, "repetition_penalty": 1.1}
    requests = [(prompt, it | {"max_tokens": 40, "logprobs": 1}) for it in (options, {})]
    answer, plain = server.complete_all(requests)
    assert plain.tokens == reference.generate(prompt, 40) != answer.tokens
    raw, adjusted = reference.logits(prompt + answer.tokens[:-1], len(answer.tokens)), []
    bias = torch.zeros(raw.shape[1]).index_put_([torch.tensor(list(biases))], torch.tensor(list(biases.values())))
    for at, row in enumerate(raw):
        counts = torch.tensor(answer.tokens[:at], dtype=torch.long).bincount(minlength=len(row))
        adjusted.append(server.adjust(row, prompt, answer.tokens[:at], bias, 1.1, 0.4 * counts + 0.7 * (counts > 0)))
    assert torch.stack(adjusted).argmax(1).tolist() == answer.tokens
    reference.assert_scores(answer, (raw if server.SCORES_ARE_RAW else torch.stack(adjusted)).log_softmax(1))


def test_min_tokens_and_ignore_eos(server, reference, finished):
    end = tokenizer().eos_token_id
    assert server.complete(finished).tokens == [end]
    assert server.complete(finished, min_tokens=6).tokens == reference.generate(finished, 12, min_new_tokens=6)
    ignoring = server.complete(finished, ignore_eos=True).tokens
    assert (ignoring[0], len(ignoring)) == (end, 12)


def test_logprobs_of_zero(server, reference, prompt):
    none, many = server.complete_all([(prompt, {"logprobs": 0}), (prompt, {"logprobs": 20})])
    assert [list(it) for it in none.likeliest] == [[token] for token in none.tokens]
    assert {len(it) for it in many.likeliest} == {20}
    reference.assert_greedy(prompt, none)
    reference.assert_greedy(prompt, many)


@pytest.mark.parametrize("length", [1, 20, 2100])
def test_prompt_logprobs(server, reference, length):
    [prompt] = random_prompts([length])
    server.complete(prompt)
    scores = server.complete(prompt, max_tokens=2, prompt_logprobs=2).prompt
    assert scores.tokens == prompt[1:] and all(len(row) >= 2 for row in scores.likeliest)
    reference.assert_scores(scores, reference.logprobs(prompt)[:-1])


def test_structured_output(server, reference, prompt):
    fields = {"animal": {"enum": ["cat", "heron"]}, "is_wild": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    pattern, options = r" \d{3}-[a-f]{4}", {"temperature": 0.8, "seed": 2, "max_tokens": 100}
    constraints = [{"json_schema": schema}, {"regex": pattern}]
    free, as_json, matched = server.complete_all(
        [(prompt, {"logprobs": 1}), *((prompt, options | it) for it in constraints)]
    )
    assert json.loads(as_json.text).keys() == fields.keys()
    assert re.fullmatch(pattern, matched.text)
    reference.assert_greedy(prompt, free)
