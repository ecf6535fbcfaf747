"""Finding a model's files: a folder, or a Hugging Face id that is downloaded on first use."""

from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import snapshot_download, try_to_load_from_cache

from textjury.core.errors import SetupError, first_line
from textjury.core.store import digest

_DESCRIPTION = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
"""In order of preference. transformers opens the second kind as weights only."""


@dataclass(frozen=True)
class Checkpoint:
    """A model on this disk. `revision` changes whenever its files do."""

    name: str
    folder: Path
    revision: str


def locate(name: str) -> Checkpoint:
    """`name` is a folder, a hub id, or `id@revision`. Files on disk are used with no request."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = sorted(path for path in folder.iterdir() if path.is_file())
        stamp = digest([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])
        return Checkpoint(name, folder, stamp[:40])
    repository, _, revision = name.partition("@")
    try:
        folder = _cached(repository, revision or None) or _download(repository, revision or None)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise SetupError(
            f"cannot get the model {name!r}: it is not a folder, and the Hugging Face hub "
            f"did not supply it ({first_line(error)})"
        ) from error
    return Checkpoint(repository, folder, folder.name)


def _cached(repository: str, revision: str | None) -> Path | None:
    config = try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    # Weights are fetched last, so with all of them in place nothing else is missing.
    weights = [path for pattern in _WEIGHTS for path in folder.glob(pattern)]
    shards = weights[0].stem.partition("-of-")[2] if weights else ""
    return folder if weights and len(weights) >= int(shards if shards.isdigit() else 1) else None


def _download(repository: str, revision: str | None) -> Path:
    def fetch(patterns: list[str]) -> Path:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )

    fetch(_DESCRIPTION)
    for pattern in _WEIGHTS:
        folder = fetch([pattern])
        if any(folder.glob(pattern)):
            return folder
    raise FileNotFoundError("it holds no PyTorch weights")
