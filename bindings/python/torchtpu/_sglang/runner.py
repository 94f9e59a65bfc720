"""SGLang's model runner, which here only loads the model and holds the scheduler's books.

The books are tensors whose lengths change at every step, and on the device each new length would be a program. So once
the model is loaded, the scheduler is told that its device is the CPU.
"""

from typing import Any, NoReturn

import torch
from sglang.srt.mem_cache.allocation_sizing import get_req_to_token_row_width
from sglang.srt.mem_cache.allocator import PagedTokenToKVPoolAllocator, TokenToKVPoolAllocator
from sglang.srt.mem_cache.memory_pool import KVCache, ReqToTokenPool
from sglang.srt.model_executor.model_runner import ModelRunner
from sglang.srt.sampling.sampling_params_pool import SamplingParamsPool

from torchtpu._serving.cache import Cache


class Runner(ModelRunner):
    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.device, self.forward_stream = "cpu", torch.cpu.Stream()
        self.is_hybrid_swa, self.canary_manager, self.attn_backend = False, None, None

    @property
    def logical_max_total_num_tokens(self) -> int:
        return self.max_total_num_tokens

    def keep_books(self, cache: Cache, tokens: int, seats: int) -> None:
        """Makes what the scheduler gives out: so many `tokens` of the cache, and `seats`."""
        config = self.model_config
        self.max_total_num_tokens, self.max_running_requests = tokens, seats
        self.req_to_token_pool = ReqToTokenPool(seats, get_req_to_token_row_width(config.context_len), "cpu", False)
        self.sampling_params_pool = SamplingParamsPool(1 + seats, config.vocab_size, "cpu")
        pool = self.token_to_kv_pool = _Pool(cache, tokens, config.dtype)
        self.token_to_kv_pool_allocator: Any = (
            TokenToKVPoolAllocator(tokens, config.dtype, "cpu", pool, need_sort=False)
            if cache.page_size == 1
            else PagedTokenToKVPoolAllocator(tokens, cache.page_size, config.dtype, "cpu", pool, need_sort=False)
        )
        self.init_ngram_embedding_manager()


class _Pool(KVCache):
    """The cache's size. Only features that are refused ask for its contents."""

    def __init__(self, cache: Cache, tokens: int, dtype: torch.dtype) -> None:
        super().__init__(tokens, cache.page_size, dtype, len(cache.layers), "cpu", enable_memory_saver=False)
        self.mem_usage = sum(tensor.nbytes for tensor in cache.tensors) / 2**30

    def get_kv_buffer(self, *arguments: object) -> NoReturn:
        raise NotImplementedError("TorchTPU does not give SGLang the contents of its KV cache")

    get_key_buffer = get_value_buffer = set_kv_buffer = get_kv_buffer
