"""Fitting a calibration: conformal thresholds by length band, from human text alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import regex
from pydantic import JsonValue

from textjury.core.batching import together
from textjury.core.calibration import DEFAULT_FPR, Band, Calibration, texts_needed
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.store import digest
from textjury.core.text import Text
from textjury.ensembles.admission import MIN_WORDS, admit
from textjury.ensembles.detector import Detector

BANDS = (MIN_WORDS, 40, 80, 160, 320)
"""The fewest words of each length band."""

_WORD = regex.compile(r"\S+")


@dataclass
class Fit:
    """A calibration, and what its maker should be told about it."""

    calibration: Calibration
    notes: list[str] = field(default_factory=list)


def lot(document: Document) -> float:
    """A text's fixed place between 0 and 1, for samples and splits. A `group` shares one."""
    return _fraction(document.fields.get("group") or document.text)


def _fraction(*parts: object) -> float:
    return int(digest(*parts)[:8], 16) / 16**8


def calibrate(
    detector: Detector,
    human: Sequence[Document],
    *,
    openings: bool = True,
    progress: Callable[[], None] = lambda: None,
) -> Fit:
    """Score the human texts. With `openings`, each also stands in for the shorter bands."""
    fpr = detector.session.settings.fpr or DEFAULT_FPR
    _require(len(human), fpr)
    scored: list[dict[int, float]] = []
    models: dict[str, JsonValue] = {}
    reasons: list[str] = []

    async def measure(document: Document) -> dict[int, float]:
        context = detector.context()
        text, refusal = admit(document, context)
        parts = {} if refusal else _by_band(text, openings)
        findings = await together(detector.ensemble.examine(p, context) for p in parts.values())
        models.update(context.ledger.models)
        reasons.extend(f.reason for f in [refusal, *findings] if f and f.score is None and f.reason)
        pairs = zip(parts, findings, strict=True)
        return {band: finding.score for band, finding in pairs if finding.score is not None}

    for scores in detector.session.stream(map(measure, human)):
        scored += filter(None, [scores])
        progress()
    notes = []
    if left_out := len(human) - len(scored):
        why = f" (the first: {reasons[0]})" if reasons else ""
        notes.append(f"{left_out:,} of {len(human):,} human texts got no score{why}")
    _require(len(scored), fpr, notes)
    bands = _bands(scored, texts_needed(fpr))
    if len(bands) < len(BANDS):
        notes.append(
            f"a false-positive rate of {fpr:g} needs {texts_needed(fpr):,} human texts in a length "
            f"band, so the sample supports {len(bands)} of {len(BANDS)}; thin bands were merged"
        )
    calibration = Calibration(
        ensemble=detector.name,
        fingerprint=detector.fingerprint,
        bands=tuple(bands),
        fpr=fpr,
        provenance={"human_texts": len(scored), "models": dict(sorted(models.items()))},
    )
    return Fit(calibration, notes)


def _require(count: int, fpr: float, notes: Iterable[str] = ()) -> None:
    if count < texts_needed(fpr):
        raise SetupError(
            "; ".join(
                [
                    f"the sample is too small: a false-positive rate of {fpr:g} needs "
                    f"{texts_needed(fpr):,} human texts, and there are {count:,}",
                    *notes,
                    "add text or ask for a higher --fpr",
                ]
            )
        )


def _by_band(text: Text, openings: bool) -> dict[int, Text]:
    """The text in its own band, and an opening of it in each shorter one."""
    *shorter, own = (band for band in BANDS if band <= text.words)
    parts = {}
    if openings:
        ends = [word.end() for word in _WORD.finditer(text.value)]
        for band in shorter:
            words = int(band * 2 ** _fraction(text.value, band))
            parts[band] = text.part(0, ends[words - 1])
    return parts | {own: text}


def _bands(scored: list[dict[int, float]], needed: int) -> list[Band]:
    """Merge bands, longest first, until each is large enough. A text counts once in a band."""

    def sample(low: int, high: float) -> tuple[float, ...]:
        inside = ([s for band, s in by.items() if low <= band < high] for by in scored)
        return tuple(float(f"{scores[-1]:.7g}") for scores in inside if scores)

    edges: list[float] = [float("inf")]
    for band in reversed(BANDS[1:]):
        if min(len(sample(band, edges[0])), len(sample(0, band))) >= needed:
            edges.insert(0, band)
    lows = [BANDS[0], *map(int, edges[:-1])]
    return [Band(min_words=a, scores=sample(a, b)) for a, b in zip(lows, edges, strict=True)]
