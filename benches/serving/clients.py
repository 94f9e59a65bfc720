"""One batch of greedy requests, as a server answers it and as transformers does."""

import asyncio
import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import torch
import transformers


@dataclass(frozen=True)
class Request:
    prompt: list[int]
    count: int


@dataclass(frozen=True)
class Reply:
    tokens: list[int]
    times: list[float]
    """When each came, in seconds since the batch was sent."""


def ask_server(url: str, requests: Sequence[Request]) -> list[Reply]:
    """Sends them all at once, and streams the answers. None finds its prompt in the prefix cache."""

    async def ask(session: aiohttp.ClientSession, request: Request, start: float) -> Reply:
        body = {"model": "model", "prompt": request.prompt, "max_tokens": request.count, "temperature": 0}
        body |= {"ignore_eos": True, "stream": True, "return_token_ids": True, "cache_salt": uuid.uuid4().hex}
        reply = Reply([], [])
        async with session.post(f"{url}/v1/completions", json=body, raise_for_status=True) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    tokens = json.loads(line.removeprefix(b"data: "))["choices"][0]["token_ids"]
                    reply.tokens.extend(tokens)
                    reply.times.extend([time.perf_counter() - start] * len(tokens))
        return reply

    async def ask_all() -> list[Reply]:
        async with aiohttp.ClientSession() as session:
            start = time.perf_counter()
            return await asyncio.gather(*(ask(session, request, start) for request in requests))

    return asyncio.run(ask_all())


class Transformers:
    """`generate` on CPU PyTorch, with the prompts padded on the left into one batch."""

    def __init__(self, folder: Path) -> None:
        self._model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        self._model.generation_config.eos_token_id = None

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        width = max(len(request.prompt) for request in requests)
        prompts = torch.tensor([[0] * (width - len(it.prompt)) + it.prompt for it in requests])
        mask = torch.arange(width) >= torch.tensor([[width - len(it.prompt)] for it in requests])
        start, times = time.perf_counter(), []

        def note_time(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            times.append(time.perf_counter() - start)
            return scores

        options: dict[str, Any] = {"max_new_tokens": max(it.count for it in requests), "logits_processor": [note_time]}
        tokens = self._model.generate(prompts, attention_mask=mask.long(), do_sample=False, **options)[:, width:]
        return [Reply(row[: it.count].tolist(), times[: it.count]) for row, it in zip(tokens, requests, strict=True)]
