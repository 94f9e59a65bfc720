"""vLLM's server, through the `openai` client."""

import httpx
import openai
from benches.serving.server import VLLM
from serving import client
from serving.client import TESTS, Answer


def token_of(name):
    return int(name.removeprefix("token_id:"))


def answer_of(choice):
    answer = Answer(choice.token_ids, text=choice.text)
    if scores := choice.logprobs:
        answer.logprobs = scores.token_logprobs
        answer.likeliest = [{token_of(name): value for name, value in it.items()} for it in scores.top_logprobs]
    if rows := getattr(choice, "prompt_logprobs", None):
        likeliest = [{int(token): it["logprob"] for token, it in row.items()} for row in rows[1:]]
        tokens = choice.prompt_token_ids[1:]
        answer.prompt = Answer(tokens, [row[token] for row, token in zip(likeliest, tokens, strict=True)], likeliest)
    return answer


class Served(client.Served):
    ENGINE = VLLM
    FLAGS = {
        "seats": lambda count: [f"--max-num-seqs={count}"],
        "step_tokens": lambda count: [f"--max-num-batched-tokens={count}"],
        "pages": lambda count: ["--block-size=16", f"--num-gpu-blocks-override={count}"],
        "longest": lambda count: [f"--max-model-len={count}"],
        "overlaps": lambda does: ["--async-scheduling" if does else "--no-async-scheduling"],
    }
    METRICS = {
        "cached tokens": "vllm:prefix_cache_hits_total",
        "preemptions": "vllm:num_preemptions_total",
        "running": "vllm:num_requests_running",
    }
    FAILURE = openai.InternalServerError

    def __init__(self, model, *flags, variables=None, **others):
        probing = {"VLLM_SERVER_DEV_MODE": "1", "PYTHONPATH": str(TESTS)}
        flags = "--worker-extension-cls=serving.probe.Probe", "--return-tokens-as-token-ids", *flags
        super().__init__(model, *flags, variables=(variables or {}) | probing, **others)

    def create(self, prompt, *, stream=False, regex=None, json_schema=None, **options):
        body = self.DEFAULTS | {"return_token_ids": True} | options
        if regex or json_schema:
            body["structured_outputs"] = {"regex": regex} if regex else {"json": json_schema}
        return self.client.completions.create(model="model", prompt=prompt, stream=stream, extra_body=body)

    def answers(self, prompt, **options):
        return [answer_of(choice) for choice in self.create(prompt, **options).choices]

    def stream(self, prompt, **options):
        with self.create(prompt, stream=True, **options) as parts:
            yield from (answer_of(part.choices[0]) for part in parts)

    def chat(self, messages, **options):
        """The choice, and its tokens."""
        [choice] = self.client.chat.completions.create(model="model", messages=messages, **options).choices
        return choice, [token_of(it.token) for it in choice.logprobs.content]

    def ask_ranks(self, method, *arguments):
        reply = httpx.post(f"{self.url}/collective_rpc", json={"method": method, "args": arguments}, timeout=120)
        return reply.raise_for_status().json()["results"]

    @staticmethod
    def adjust(logits, prompt, generated, bias, repetition, others):
        """vLLM's order. It scores the logits from before."""
        logits, seen = logits + bias, list({*prompt, *generated})
        logits[seen] *= repetition ** -logits[seen].sign()
        return logits - others

    SCORES_ARE_RAW = True
