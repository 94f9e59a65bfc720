"""The steps of an embedding model. States are pooled on the device, and vLLM's small head then runs on the host."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from vllm.model_executor.layers.pooler.seqwise import CLSPool, LastPool, MeanPool
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.pool.metadata import PoolingMetadata

from torchtpu._serving.passes import Chunk, Passes
from torchtpu._serving.refusals import refuse_used
from torchtpu._vllm.requests import Request

# The positions that are averaged, for a sequence of some length.
_POOLED: dict[type, Callable[[int], range]] = {
    CLSPool: lambda length: range(1),
    LastPool: lambda length: range(length - 1, length),
    MeanPool: range,
}


def find_pooler(model: Any, config: Any, *, has_cache: bool) -> Any:
    """The model's pooler for the task "embed"."""
    task = config.model_config.get_pooling_task(tuple(sorted(model.pooler.get_supported_tasks())))
    refuse_used({f"the pooling task {task!r}": task != "embed"})
    pooler = getattr(model.pooler, "poolers_by_task", {}).get(task, model.pooler)
    method = type(getattr(pooler, "pooling", pooler))
    pooling = f"pooling by {method.__name__}"
    refuse_used({pooling: method not in _POOLED})
    # Only the last token's state is sure to be computed in a sequence's last step.
    if has_cache and method is not LastPool:
        cuts = {
            f"--enable-chunked-prefill with {pooling}": config.scheduler_config.enable_chunked_prefill,
            f"--enable-prefix-caching with {pooling}": config.cache_config.enable_prefix_caching,
        }
        refuse_used(cuts)
    return pooler


class Embedding:
    def __init__(self, passes: Passes, pooler: Any) -> None:
        self._passes, self._pooled, self._head = passes, _POOLED[type(pooler.pooling)], pooler.head.cpu()

    def warm_ups(self) -> Iterator[Callable[[], object]]:
        return (functools.partial(self._passes.warm_up, size) for size in self._passes.buckets.sizes)

    def admit(self, request: Request) -> None:
        """Nothing is kept between steps: see `find_pooler`."""

    def execute(self, requests: Sequence[Request], chunks: Sequence[Chunk]) -> Any:
        rows = {request.seat: row for row, request in enumerate(requests)}
        states = None
        for some in self._passes.split(chunks):
            shares, first = [], 0
            for chunk in some:
                row = rows[chunk.seat]
                pooled = self._pooled(len(requests[row].tokens))
                here = range(max(pooled.start, chunk.start), min(pooled.stop, chunk.end))
                shares += [(first + position - chunk.start, row, 1 / len(pooled)) for position in here]
                first += len(chunk.tokens)
            states = self._passes.gather(self._passes.run(some), shares, states)
        assert states is not None
        vectors = self._finish(states.cpu()[: len(requests)], requests)
        is_done = [chunk.end == len(request.tokens) for request, chunk in zip(requests, chunks, strict=True)]
        return ModelRunnerOutput(
            req_ids=[request.id for request in requests],
            sampled_token_ids=[[] for _ in requests],
            pooler_output=[vector.clone() if done else None for vector, done in zip(vectors, is_done, strict=True)],
        )

    def _finish(self, pooled: Tensor, requests: Sequence[Request]) -> Any:
        lengths = torch.tensor([len(request.tokens) for request in requests])
        with torch.no_grad():
            return self._head(pooled, PoolingMetadata(lengths, None, None, [it.params for it in requests], []))
