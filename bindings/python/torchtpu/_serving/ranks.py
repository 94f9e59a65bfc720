"""How an engine's processes share a host's chips."""


def rank_variables(rank: int, ranks: int) -> dict[str, str]:
    """What torchrun would set. On a TPU that gives each process a chip of its own, which it calls tpu:0."""
    return {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(ranks), "LOCAL_WORLD_SIZE": str(ranks)}
