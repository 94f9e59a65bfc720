"""vLLM's platform "tpu". vLLM keeps the scheduler, the models and the API, and `torchtpu._serving` does the running."""

from torchtpu import _autoload


def platform() -> str | None:
    """The `vllm.platform_plugins` entry point. It stands back when the PyTorch backend has, and loads no plugin."""
    return "torchtpu._vllm.tpu_platform.TpuPlatform" if _autoload.is_registered() else None
