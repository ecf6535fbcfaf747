"""How many Ray actors to start, and what each gets."""

from typing import Any

from textjury.core.errors import SetupError

_CORES = 4
"""For each actor, unless the user sets their number."""


def plan(
    jobs: int | None, device: str, cores: list[float], gpus: int
) -> tuple[int, dict[str, Any]]:
    """The number of actors and the resources of each, for nodes with these numbers of cores."""
    on_gpu = device == "cuda" or (device == "auto" and gpus > 0)
    actors = jobs or max(1, gpus if on_gpu else int(sum(cores)) // _CORES)
    if on_gpu and actors > gpus:
        raise SetupError(f"each Ray actor needs a GPU: {actors} wanted, and Ray has {gpus}")
    share = min(sum(cores) / actors, max(cores), _CORES if on_gpu else max(cores))
    if not share:
        raise SetupError("the Ray cluster has no node with a CPU; start its workers first")
    return actors, {"num_cpus": int(share) or share, "num_gpus": int(on_gpu)}
