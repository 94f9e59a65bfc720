"""A server as its users see it, through the `openai` client."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import openai
from benches.serving.server import Server

TESTS = Path(__file__).resolve().parents[1]


@dataclass
class Answer:
    tokens: list
    logprobs: list | None
    likeliest: list | None
    """For each token, a dict from tokens to their log-probabilities."""
    choice: object

    @staticmethod
    def of(choice):
        scores = choice.logprobs
        likeliest = scores and [{token_of(name): value for name, value in it.items()} for it in scores.top_logprobs]
        return Answer(choice.token_ids, scores and scores.token_logprobs, likeliest, choice)


def token_of(name):
    return int(name.removeprefix("token_id:"))


class Served(Server):
    def __init__(self, model, *flags, log, variables=None):
        probing = {"VLLM_SERVER_DEV_MODE": "1", "PYTHONPATH": str(TESTS)}
        flags = "--worker-extension-cls=serving.probe.Probe", "--return-tokens-as-token-ids", *flags
        super().__init__(model, *flags, log=log, variables=(variables or {}) | probing)
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0, timeout=600)

    def create(self, prompt, *, stream=False, **options):
        body = {"temperature": 0, "max_tokens": 12, "return_token_ids": True} | options
        return self.client.completions.create(model="model", prompt=prompt, stream=stream, extra_body=body)

    def complete(self, prompt, **options):
        [choice] = self.create(prompt, **options).choices
        return Answer.of(choice)

    def complete_all(self, requests, at_once=None):
        """Each request is a prompt and its options."""
        with ThreadPoolExecutor(at_once or len(requests)) as pool:
            return list(pool.map(lambda request: self.complete(request[0], **request[1]), requests))

    def metric(self, name):
        text = httpx.get(f"{self.url}/metrics").text
        return sum(map(float, re.findall(rf"(?m)^vllm:{name}{{.*}} (\S+)$", text)))

    def ask_ranks(self, method, *arguments):
        reply = httpx.post(f"{self.url}/collective_rpc", json={"method": method, "args": arguments}, timeout=120)
        return reply.raise_for_status().json()["results"]

    def vitals(self):
        vitals = self.ask_ranks("vitals")[0]
        return vitals | {"programs": vitals["compiles"] + vitals["disk_cache_hits"]}
