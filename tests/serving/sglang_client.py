"""SGLang's server. Only its own `/generate` gives the likeliest tokens by their numbers."""

import json
import os

import httpx
import openai
from benches.serving.server import SGLANG
from serving import client
from serving.client import KEY, TESTS, Answer

NAMES = {"max_tokens": "max_new_tokens", "min_tokens": "min_new_tokens", "seed": "sampling_seed"}


def scored(own, tops):
    """Each entry is a log-probability, a token and its text."""
    tops = tops or [[]] * len(own)
    likeliest = [
        {token: value for value, token, _ in [it, *(top or [])]} for it, top in zip(own, tops, strict=bool(own))
    ]
    return Answer([token for _, token, _ in own], [value for value, _, _ in own], likeliest)


def answer_of(reply):
    answer, facts = Answer(reply["output_ids"], text=reply["text"]), reply["meta_info"]
    if "output_token_logprobs" in facts:
        scores = scored(facts["output_token_logprobs"], facts.get("output_top_logprobs"))
        assert scores.tokens == answer.tokens
        answer.logprobs, answer.likeliest = scores.logprobs, scores.likeliest
        answer.prompt = scored(facts["input_token_logprobs"][1:], facts.get("input_top_logprobs", [])[1:])
    return answer


class Served(client.Served):
    ENGINE = SGLANG
    FLAGS = {
        "seats": lambda count: [f"--max-running-requests={count}"],
        "step_tokens": lambda count: [f"--chunked-prefill-size={count}"],
        # So rash that it admits more than will fit.
        "pages": lambda count: [f"--max-total-tokens={16 * count}", "--schedule-conservativeness=0.01"],
        "longest": lambda count: [f"--context-length={count}"],
        "overlaps": lambda does: [] if does else ["--disable-overlap-schedule"],
    }
    METRICS = {
        "cached tokens": "sglang:cached_tokens_total",
        "preemptions": "sglang:num_retracted_requests_total",
        "running": "sglang:num_running_reqs",
    }
    FAILURE = openai.APIConnectionError

    def __init__(self, model, *flags, log, variables=None, **settings):
        package = log.with_suffix(".probe") / "probe-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: probe\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[sglang.srt.plugins]\nprobe = serving.probe:hook_sglang\n")
        probing = {"PYTHONPATH": os.pathsep.join(map(str, [TESTS, package.parent]))}
        # The key opens the probe's endpoint. A scheduler that does not sleep would take a core from the other servers.
        flags = (
            f"--admin-api-key={KEY}",
            "--sleep-on-idle",
            "--enable-metrics",
            "--incremental-streaming-output",
            *flags,
        )
        super().__init__(model, *flags, log=log, variables=(variables or {}) | probing, **settings)

    def post(self, path, **body):
        return self.client.post(self.url + path, body=body, cast_to=object)

    def body(self, prompt, *, logprobs=None, prompt_logprobs=None, fields=None, **options):
        params = {NAMES.get(name, name): value for name, value in (self.DEFAULTS | options).items()}
        if "json_schema" in params:
            params["json_schema"] = json.dumps(params["json_schema"])
        body = {"text" if isinstance(prompt, str) else "input_ids": prompt, "sampling_params": params}
        if counts := [it for it in (logprobs, prompt_logprobs) if it is not None]:
            start = -1 if prompt_logprobs is None else 0
            body |= {"return_logprob": True, "top_logprobs_num": max(counts), "logprob_start_len": start}
        return body | (fields or {})

    def answers(self, prompt, **options):
        replies = self.post("/generate", **self.body(prompt, **options))
        return [answer_of(it) for it in (replies if isinstance(replies, list) else [replies])]

    def stream(self, prompt, **options):
        body = self.body(prompt, **options) | {"stream": True}
        with httpx.stream("POST", f"{self.url}/generate", json=body, timeout=600) as reply:
            for line in reply.raise_for_status().iter_lines():
                if line.startswith("data: {"):
                    yield answer_of(json.loads(line.removeprefix("data: ")))

    def chat(self, messages, **options):
        """The choice, and its tokens."""
        create = self.client.chat.completions.create
        [choice] = create(model="model", messages=messages, extra_body={"return_token_ids": True}, **options).choices
        return choice, choice.response_token_ids

    def ask_ranks(self, method, *arguments):
        replies = self.log.with_suffix(".replies")
        self.post("/set_internal_state", server_args={json.dumps([str(replies), method, *arguments]): 0})
        return json.loads(replies.read_text())

    @staticmethod
    def adjust(logits, prompt, generated, bias, repetition, others):
        """SGLang's order, which leaves out the prompt. It scores the logits from after."""
        logits, seen = logits - others, list(set(generated))
        logits[seen] *= repetition ** -logits[seen].sign()
        return logits + bias

    SCORES_ARE_RAW = False
