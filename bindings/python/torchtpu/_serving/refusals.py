"""The one way in which a plugin refuses an engine's features: by their names."""

from collections.abc import Iterable, Mapping


def refusal(listed: str) -> str:
    return f"TorchTPU does not support: {listed}"


def refuse(features: Iterable[str]) -> None:
    if listed := "; ".join(features):
        raise ValueError(refusal(listed))


def refuse_used(features: Mapping[str, object]) -> None:
    """Each feature comes with whether it is used."""
    refuse(name for name, is_used in features.items() if is_used)
