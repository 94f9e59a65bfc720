"""Small random models of each family, other dtypes, and tensor parallelism."""

import faulty
import pytest
import torch
from benches.serving.server import download_model
from serving.reference import FAMILIES, Reference, random_prompts, save_random

PROMPTS, COUNTS = random_prompts([1, 9, 30, 70, 150]), [40, 8, 12, 20, 6]


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"llama"}))
def test_a_family(serve, tmp_path, family):
    model = save_random(family, tmp_path / "model")
    with serve(model, step_tokens=64) as server:
        Reference(model).assert_serves(server, PROMPTS, COUNTS)
        assert "runs eagerly" not in server.log.read_text()


def test_bfloat16_is_as_close_to_float32_as_transformers_is(serve, reference):
    prompts, narrow = random_prompts([5, 40, 200]), Reference(download_model(), torch.bfloat16)
    with serve(download_model(), "--dtype=bfloat16", step_tokens=64) as server:
        answers = server.complete_all([(it, {"max_tokens": 30, "ignore_eos": True, "logprobs": 5}) for it in prompts])
    ours, theirs = [], []
    for prompt, answer in zip(prompts, answers, strict=True):
        exact, rounded = (it.logprobs(prompt + answer.tokens[:-1], 30) for it in (reference, narrow))
        for at, likeliest in enumerate(answer.likeliest):
            ours += [abs(value - exact[at, token]) for token, value in likeliest.items()]
            theirs += [abs(rounded[at, token] - exact[at, token]) for token in likeliest]
    assert 0 < sum(ours) < 1.5 * sum(theirs)


@pytest.mark.parametrize("family", ["llama", "mixtral"])
@pytest.mark.parametrize("transport", ["gloo", "rehearsed chips"])
def test_on_two_ranks(serve, tmp_path, misuse_log, family, transport):
    model = save_random(family, tmp_path / "model")
    variables = {} if transport == "gloo" else faulty.rehearsal(tmp_path, "memory=2000000000", chips=2, log=misuse_log)
    with serve(model, "--tensor-parallel-size=2", step_tokens=64, variables=variables) as server:
        assert len(server.ask_ranks("vitals")) == 2
        Reference(model).assert_serves(server, PROMPTS, COUNTS)
        # Ranks that drew different tokens would give scores of neither's sequence.
        answer = server.complete(PROMPTS[1], temperature=1, max_tokens=20, logprobs=0, ignore_eos=True)
        Reference.assert_scores(answer, Reference(model).logprobs(PROMPTS[1] + answer.tokens[:-1], 20))
        assert ("runs eagerly" in server.log.read_text()) == (transport == "gloo")
