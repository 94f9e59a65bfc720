"""A server as its users see it, in terms that are the same for every engine."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import openai
from benches.serving.server import Server

TESTS = Path(__file__).resolve().parents[1]
KEY = "test"


@dataclass
class Answer:
    tokens: list
    logprobs: list | None = None
    likeliest: list | None = None
    """For each token, a dict from tokens to their log-probabilities. It has that token too."""
    text: str = ""
    prompt: "Answer | None" = None
    """The scores of the prompt's tokens, from the second on."""


class Served(Server):
    """A request's options have OpenAI's and vLLM's names, and `regex` and `json_schema` constrain it.

    An engine's class has `ENGINE`, `FLAGS`, `METRICS`, `answers`, `stream`, `chat` and `ask_ranks`.
    """

    DEFAULTS = {"temperature": 0, "max_tokens": 12}

    def __init__(self, model, *flags, log, variables=None, **settings):
        """`FLAGS` has a function for each of the settings."""
        flags = *flags, *(flag for name, value in settings.items() for flag in self.FLAGS[name](value))
        super().__init__(self.ENGINE, model, *flags, log=log, variables=variables)
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=KEY, max_retries=0, timeout=600)

    def complete(self, prompt, **options):
        [answer] = self.answers(prompt, **options)
        return answer

    def complete_all(self, requests, at_once=None):
        """Each request is a prompt and its options."""
        with ThreadPoolExecutor(at_once or len(requests)) as pool:
            return list(pool.map(lambda request: self.complete(request[0], **request[1]), requests))

    def metric(self, name):
        text = httpx.get(f"{self.url}/metrics", follow_redirects=True).raise_for_status().text
        return sum(map(float, re.findall(rf"(?m)^{self.METRICS[name]}{{.*}} (\S+)$", text)))

    def vitals(self):
        vitals = self.ask_ranks("vitals")[0]
        return vitals | {"programs": vitals["compiles"] + vitals["disk_cache_hits"]}
