"""The Python front door."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack, get_args

from textjury.core.calibration import Calibration
from textjury.core.catalog import Catalog
from textjury.core.document import Document
from textjury.core.errors import SetupError, unknown
from textjury.core.plugin import Backend, Member
from textjury.core.session import Session
from textjury.core.settings import Dtype, Settings
from textjury.ensembles.cutoffs import Rule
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
    offline: bool | None
    max_calls: int | None


def load(
    ensemble: str | Member | None = None,
    *,
    registry: Files = (),
    overrides: Mapping[str, Any] | None = None,
    models: Mapping[str, Backend] | None = None,
    plugins: Iterable[object] = (),
    calibration: str | Path | Calibration | None = None,
    session: Session | None = None,
    **options: Unpack[Options],
) -> Detector:
    """A detector for an ensemble's name in the registry, an `Ensemble`, or one member alone.

    `registry` adds TOML files, and `overrides` sets dotted keys on top of them. `models` puts
    back ends behind aliases. `plugins` are objects with hooks, beside the installed ones.
    Pass another detector's `session` to share its settings, loaded models and forward passes.
    """
    if session is not None and options:
        raise TypeError("a session has its settings already; pass one or the other")
    if not isinstance(ensemble, str | Member | None):
        raise TypeError(
            f"expected an ensemble's name or a member, not {ensemble!r}; "
            "textjury.scorer makes a member of a function"
        )
    if isinstance(ensemble, Member) and not isinstance(ensemble, Ensemble):
        ensemble = Ensemble(members={ensemble.use: ensemble})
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


def build(*, registry: Files = (), plugins: Iterable[object] = (), **table: Any) -> Any:
    """The plugin that a TOML table with these keys declares. Objects may stand for inner tables.

    `build(use="k-of-n", k=2)` is an aggregator, and `build(extends="jury")` an ensemble.
    """
    return open_registry(registry, plugins).plugin(table, "build")


def calibrate(
    detector: Detector,
    human: Iterable[str | Document],
    ai: Iterable[str | Document] = (),
    *,
    rule: Rule = "fpr",
    learn: bool = False,
) -> Calibration:
    """What `textjury calibrate` would fit to these texts, at the detector's `fpr`.

    Doubts about the sample are Python warnings. Pass the result to `detector.calibrated`.
    """
    from textjury.ensembles import calibrating

    if rule not in get_args(Rule):
        raise SetupError(unknown("rule", rule, get_args(Rule)))
    fit = calibrating.calibrate(detector, documents(human), documents(ai), rule=rule, learn=learn)
    for note in fit.notes:
        warnings.warn(note, stacklevel=2)
    return fit.calibration


def documents(texts: Iterable[str | Document]) -> list[Document]:
    if isinstance(texts, str):
        raise TypeError("expected many texts, not one string")
    return [text if isinstance(text, Document) else Document(text) for text in texts]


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
