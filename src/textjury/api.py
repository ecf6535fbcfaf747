"""The Python front door."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from textjury.core.calibration import Calibration
from textjury.core.catalog import Catalog
from textjury.core.errors import SetupError
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.core.settings import Dtype, Settings
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.registry import Registry
from textjury.plugins.builtin import PROVIDERS

Files = str | Path | Sequence[str | Path]


class Options(TypedDict, total=False):
    """Settings by keyword. One left out comes from `TEXTJURY_<NAME>`, then from `.env`."""

    fpr: float | None
    raw: bool | None
    llm: str | None
    base_url: str | None
    device: str | None
    dtype: Dtype | None
    cache: bool | None
    cache_dir: str | Path | None
    cache_gb: float | None


def load(
    ensemble: str | Ensemble | None = None,
    *,
    registry: Files = (),
    overrides: Mapping[str, Any] | None = None,
    models: Mapping[str, Backend] | None = None,
    plugins: Iterable[object] = (),
    calibration: str | Path | Calibration | None = None,
    session: Session | None = None,
    **options: Unpack[Options],
) -> Detector:
    """A detector for an ensemble, by its name in the registry or composed from objects.

    `registry` adds TOML files, and `overrides` sets dotted keys on top of them. `models` puts
    back ends behind aliases. `plugins` are objects with hooks, beside the installed ones.
    Pass another detector's `session` to share its settings, loaded models and forward passes.
    """
    if session is not None and options:
        raise TypeError("a session has its settings already; pass one or the other")
    session = session or Session(Settings.read(**options))
    chosen = session.settings.ensemble if ensemble is None else ensemble
    name = chosen if isinstance(chosen, str) else "custom"
    declared = open_registry(registry, plugins)
    declared.override(_chat_override(session.settings), name, place="--llm")
    declared.override(overrides or {}, name)
    built = declared.ensemble(chosen) if isinstance(chosen, str) else chosen
    if isinstance(calibration, str | Path):
        calibration = Calibration.load(calibration)
    backends = declared.models(built, models or {})
    shipped = declared.catalog.calibration_files
    return Detector(name, built, backends, session, shipped, calibration)


def open_registry(files: Files = (), plugins: Iterable[object] = ()) -> Registry:
    paths = [files] if isinstance(files, str | Path) else files
    return Registry(Catalog([*PROVIDERS, *plugins]), paths)


def _chat_override(settings: Settings) -> dict[str, Any]:
    """`--llm` and `--base-url` move the alias that every shipped agent uses."""
    chat = {"base_url": settings.base_url} if settings.base_url else {}
    if settings.llm:
        provider, _, model = settings.llm.partition(":")
        if not (provider and model):
            raise SetupError(
                f"--llm takes PROVIDER:MODEL, such as ollama:llama3.2, not {settings.llm!r}"
            )
        chat |= {"use": provider, "model": model}
    return {"models.chat": chat} if chat else {}
