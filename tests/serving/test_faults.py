"""A bad request ends alone. A device that fails ends the server, and says why."""

import contextlib
import time

import openai
import pytest
from serving.reference import random_prompts

[PROMPT] = random_prompts([10])


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([5] * 9000, {}, "819[0-2]|818[0-9]"),
        ([5, 60000], {}, "vocab"),
        ([5, -1], {}, "vocab|greater than or equal to 0|non-negative"),
        (PROMPT, {"temperature": -1}, "temperature"),
        (PROMPT, {"top_p": 0}, "top_p"),
        (PROMPT, {"logprobs": 129}, "logprobs"),
        (PROMPT, {"logit_bias": {60000: 1}}, "logit_bias"),
        (PROMPT, {"regex": "(a"}, "(?i)regex"),
        (PROMPT, {"json_schema": {"type": "nothing"}}, "(?i)schema|grammar"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_bad_request_ends_alone(server, prompt, options, message):
    with pytest.raises(openai.BadRequestError, match=message):
        server.complete(prompt, **options)


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    "options",
    [{"top_k": 2**40, "seed": -(2**63)}, {"logit_bias": {5: 1e30}}, {"repetition_penalty": 1e-300}, {"min_p": 1}],
    ids=str,
)
def test_an_extreme_request_is_served(server, options):
    assert len(server.complete(PROMPT, temperature=1, ignore_eos=True, **options).tokens) == 12


def test_a_client_that_disconnects_ends_its_request(server, beside_another):
    steps = server.vitals()["host_syncs"]
    with contextlib.closing(server.stream(PROMPT[:3], max_tokens=8000, ignore_eos=True)) as stream:
        next(stream)
    deadline = time.monotonic() + 120
    while server.metric("running"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert server.vitals()["host_syncs"] - steps < 200


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("fail=LoadedExecutable_Execute", "injected failure"),
        ("fail_late=LoadedExecutable_Execute@20", "injected failure"),
        ("stall_late=LoadedExecutable_Execute@20", "TORCHTPU_TIMEOUT"),
    ],
)
def test_a_device_error_is_a_clear_failure(serve, small_llama, faulty_env, fault, cause):
    variables = faulty_env("memory=1000000000") | {"TORCHTPU_TIMEOUT": "20"}
    with serve(small_llama, variables=variables) as server:
        server.complete(PROMPT)
        server.ask_ranks("inject", fault)
        with pytest.raises(server.FAILURE):
            server.complete(PROMPT, max_tokens=100, ignore_eos=True)
        server.process.wait(120)
        assert cause in server.log.read_text()
