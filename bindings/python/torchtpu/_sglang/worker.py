"""SGLang's worker: one rank, with its part of the model and its cache."""

from typing import Any

import torch
from sglang.srt.managers.tp_worker import TpModelWorker
from sglang.srt.runtime_context import get_parallel, get_schedule, get_serving

from torchtpu._serving.cache import Cache, room_for_cache
from torchtpu._serving.passes import Passes, temporary_bytes
from torchtpu._serving.sampler import Sampler
from torchtpu._serving.scores import Scorer
from torchtpu._serving.staging import warm_up
from torchtpu._serving.steps import Steps
from torchtpu._sglang import experts, refusals
from torchtpu._sglang.generation import CONVENTIONS, Generation
from torchtpu._sglang.model import Model
from torchtpu._sglang.requests import MOST_SCORED
from torchtpu._sglang.runner import Runner


class Worker(TpModelWorker):
    def _init_model_runner(self) -> None:
        refusals.check_model(self.model_config)
        share = get_schedule().mem_fraction_static
        self._model_runner = Runner(self.model_config, share, self.gpu_id, self.nccl_port, self.server_args)
        experts.prepare(self._model_runner.model)
        self._model = Model(self._model_runner)

    def alloc_memory_pool(self, **_: object) -> None:
        schedule, longest, vocabulary = get_schedule(), self.model_config.context_len, self.model_config.vocab_size
        seats, page_size = schedule.max_running_requests, schedule.page_size
        sampler = Sampler(self._model.logits, seats, vocabulary, CONVENTIONS, self.random_seed)
        pages = self._count_pages()
        # SGLang never gives out the first page.
        cache = Cache(self._model.layers, 1 + pages, page_size, seats, longest)
        self._model_runner.keep_books(cache, pages * page_size, seats)
        most_tokens = (
            schedule.chunked_prefill_size if schedule.chunked_prefill_size > 0 else schedule.max_prefill_tokens
        )
        passes = Passes(self._model.hidden_states, cache, sampler.last_sampled, max(most_tokens, seats), longest)
        self._steps = Steps(passes, sampler, Scorer(min(MOST_SCORED, vocabulary), MOST_SCORED))
        rows = self._model_runner.req_to_token_pool
        self._generation = Generation(self._steps, cache, rows, self.sampling_barrier)

    def init_attention_backends(self) -> None:
        """`Model` makes one for each pass."""

    def init_cuda_graphs(self) -> None:
        if get_serving().skip_server_warmup:
            # So that a model which cannot run fails now, and not with some request.
            self._steps.try_model()
        else:
            warm_up(self._steps.warm_ups(), is_silent=get_parallel().tp_rank != 0)

    def forward_batch_generation(self, batch: Any, pp_proxy_tensors: None = None) -> Any:
        return self._generation.launch(batch)

    def _count_pages(self) -> int:
        schedule, config, parallel = get_schedule(), self.model_config, get_parallel()
        reserve = temporary_bytes(config.hidden_size, schedule.max_running_requests, config.vocab_size)
        room = torch.tensor(room_for_cache(schedule.mem_fraction_static, reserve, parallel.tp_size))
        # Every rank schedules, and has to do the same.
        torch.distributed.all_reduce(room, torch.distributed.ReduceOp.MIN, parallel.world_group.cpu_group)
        fitting = int(room) // sum(layer.token_bytes for layer in self._model.layers.values())
        pages: int = min(fitting - schedule.page_size, schedule.max_total_tokens or fitting) // schedule.page_size
        if pages < 2:
            raise ValueError("there is no room for a KV cache: raise --mem-fraction-static or --max-total-tokens")
        return pages
