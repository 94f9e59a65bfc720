"""The requests that are running, as the scheduler's steps tell of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from torchtpu._serving.cache import Cache
from torchtpu._serving.passes import LAST_SAMPLED, Chunk
from torchtpu._serving.scores import Scored
from torchtpu._serving.staging import Ints

_LAST_SAMPLED = np.array([LAST_SAMPLED], np.int32)


@dataclass(eq=False)
class Request:
    id: str
    seat: int
    tokens: Ints
    """The prompt, and what had been generated before a preemption."""
    prompt_length: int
    params: Any
    computed: int
    pages: int = 0
    prompt_scores: list[Scored] = field(default_factory=list)

    def chunk(self, count: int) -> Chunk:
        known = self.tokens[self.computed : self.computed + count]
        assert len(known) == count or count == 1, "a step goes at most one token beyond those that are known"
        return Chunk(self.seat, self.computed, known if len(known) else _LAST_SAMPLED)


class Requests:
    def __init__(self, seats: int, cache: Cache) -> None:
        self._cache = cache
        self._free = list(reversed(range(seats)))
        self.by_id: dict[str, Request] = {}

    def update(self, step: Any) -> list[Request]:
        """Follows a `SchedulerOutput`, and returns the requests that it has brought. A preempted one comes anew."""
        assert not step.kv_cache_block_copies, "only a prefix that ends within a page needs a copy"
        arrivals = step.scheduled_new_reqs
        # Sorted, so that every rank gives out the same seats.
        for gone in sorted({*step.finished_req_ids, *(step.preempted_req_ids or ()), *(it.req_id for it in arrivals)}):
            if request := self.by_id.pop(gone, None):
                self._free.append(request.seat)
        for new in arrivals:
            tokens, params = np.array(new.prefill_token_ids, np.int32), new.sampling_params or new.pooling_params
            request = Request(new.req_id, self._free.pop(), tokens, new.prompt_len, params, new.num_computed_tokens)
            self.by_id[request.id] = request
            self._add_pages(request, new.block_ids)
        known = step.scheduled_cached_reqs
        for name, computed, pages in zip(known.req_ids, known.num_computed_tokens, known.new_block_ids, strict=True):
            self.by_id[name].computed = computed
            self._add_pages(self.by_id[name], pages)
        return [self.by_id[new.req_id] for new in arrivals]

    def _add_pages(self, request: Request, groups: tuple[list[int], ...] | None) -> None:
        if groups:
            [pages] = groups
            self._cache.assign(request.seat, request.pages, pages)
            request.pages += len(pages)
