"""A bad request ends alone. A device that fails ends the server, and says why."""

import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from serving.reference import random_prompts

[PROMPT] = random_prompts([10])


@pytest.fixture
def beside_another(server, reference):
    """Another request runs while the test does, and must come out right."""
    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(reference.assert_serves, server, [PROMPT], [25])
        yield
        served.result()


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([5] * 9000, {}, "8192"),
        ([5, 60000], {}, "out of vocabulary"),
        (PROMPT, {"temperature": -1}, "temperature"),
        (PROMPT, {"top_p": 0}, "top_p"),
        (PROMPT, {"logprobs": 21}, "logprobs"),
        (PROMPT, {"logit_bias": {60000: 1}}, "logit_bias"),
        (PROMPT, {"allowed_token_ids": [-1]}, "allowed_token_ids"),
        (PROMPT, {"structured_outputs": {"regex": "(a"}}, "(?i)regex"),
        (PROMPT, {"bad_words": ["a"]}, "TorchTPU does not support bad_words"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_bad_request_ends_alone(server, prompt, options, message):
    with pytest.raises(openai.BadRequestError, match=message):
        server.complete(prompt, **options)


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    "options",
    [{"top_k": 2**40, "seed": -(2**63)}, {"repetition_penalty": 1e300}, {"repetition_penalty": 1e-300}, {"min_p": 1}],
    ids=str,
)
def test_an_extreme_request_is_served(server, options):
    assert len(server.complete(PROMPT, temperature=1, ignore_eos=True, **options).tokens) == 12


def test_a_client_that_disconnects_ends_its_request(server, beside_another):
    generated = server.metric("generation_tokens_total")
    with server.create(PROMPT[:3], stream=True, max_tokens=8000, ignore_eos=True) as stream:
        next(iter(stream))
    deadline = time.monotonic() + 120
    while server.metric("num_requests_running"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert server.metric("generation_tokens_total") - generated < 200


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
        with pytest.raises(openai.InternalServerError):
            server.complete(PROMPT, max_tokens=100, ignore_eos=True)
        server.process.wait(120)
        assert cause in server.log.read_text()
