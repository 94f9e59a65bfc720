"""SGLang's platform "tpu". SGLang keeps the scheduler, the models and the API, and `torchtpu._serving` runs them.

Both entry points stand back when the PyTorch backend has, and load no plugin.
"""

from torchtpu import _autoload


def platform() -> str | None:
    """The `sglang.srt.platforms` entry point."""
    return "torchtpu._sglang.tpu_platform.TpuPlatform" if _autoload.is_registered() else None


def register_hooks() -> None:
    """The `sglang.srt.plugins` entry point."""
    if _autoload.is_registered():
        from torchtpu._sglang import hooks

        hooks.register()
