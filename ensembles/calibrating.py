"""Fitting a calibration: conformal thresholds by length band, and a cut-off from labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import JsonValue

from textjury.core.batching import together
from textjury.core.calibration import DEFAULT_FPR, Band, Calibration, texts_needed
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.reading import Floats
from textjury.core.screening import language
from textjury.ensembles import sampling, training
from textjury.ensembles.admission import (
    admit,
    require_text,
    shortened,
    text_readers,
)
from textjury.ensembles.cutoffs import CUTOFFS, Rule
from textjury.ensembles.detector import Detector
from textjury.ensembles.evaluation.metrics import Outcomes, measure
from textjury.ensembles.labels import Example
from textjury.ensembles.sampling import BANDS

_LANGUAGE_SHARE = 0.2
"""A calibration covers each language that has this share of its human texts."""
_FEW = 30
"""With fewer texts of a class, a cut-off and its accuracy are mostly chance."""


@dataclass
class Fit:
    """A calibration, and what its maker should be told about it."""

    calibration: Calibration
    notes: list[str] = field(default_factory=list)


@dataclass
class Scores:
    """How the texts of one class scored."""

    by_band: list[dict[int, float]] = field(default_factory=list)
    """For each text, its score in each length band, its own last. Empty if it got none."""
    models: dict[str, JsonValue] = field(default_factory=dict)
    languages: Counter[str] = field(default_factory=Counter)
    reason: str | None = None
    """Why the first text without a score has none."""

    def add(self, by_band: dict[int, float], reason: str | None) -> None:
        self.by_band.append(by_band)
        self.reason = self.reason or (None if by_band else reason)

    @property
    def scored(self) -> list[dict[int, float]]:
        return list(filter(None, self.by_band))

    @property
    def values(self) -> Floats:
        """One score for each text that got any: that of its longest part."""
        return np.array([by_band[max(by_band)] for by_band in self.scored])


def calibrate(
    detector: Detector,
    human: Sequence[Document],
    ai: Sequence[Document] = (),
    *,
    rule: Rule = "fpr",
    openings: bool = True,
    max_words: int | None = None,
    learn: bool = False,
    progress: Callable[[], None] = lambda: None,
) -> Fit:
    """Score the texts and fit `rule`. Only the labelled rules score `ai`.

    With `openings`, each human text also stands in for the shorter bands. Weights
    are kept as they are, unless `learn` is set or there are none yet.
    """
    fpr = detector.session.settings.fpr or DEFAULT_FPR
    _require_sample(rule, len(human), len(ai), fpr)
    require_text([*human, *ai], detector.ensemble, detector.name)
    human = [shortened(document, max_words) for document in human]
    ai = [shortened(document, max_words) for document in ai]
    facts: dict[str, JsonValue] = {"max_words": max_words} if max_words else {}
    trained = training.Trained(detector)
    if learn and not training.learns(detector.ensemble):
        raise SetupError(f"{detector.name!r} has no weights to learn; leave out --learn")
    if training.learns(detector.ensemble) and (learn or not detector.calibration):
        # Thresholds come from texts that the weights never saw, nor any of their group.
        rows = [Example(d, False) for d in human] + [Example(d, True) for d in ai]
        middle = round(max(sampling.lot(row.document) for row in rows) / 2, 2)
        human, ai = ([d for d in kind if sampling.lot(d) < middle] for kind in (human, ai))
        _require_sample(rule, len(human), len(ai), fpr, ["half of the texts go to the weights"])
        seen = [row for row in rows if sampling.lot(row.document) >= middle]
        trained = training.train(detector, seen, progress)
        facts["weights_texts"] = len(seen)
    ai = [] if rule == "fpr" else ai
    # A score in a column belongs to the whole text, and says nothing of its opening.
    openings = openings and all(text_readers(detector.ensemble))
    scores = score(trained, human, openings, progress), score(trained, ai, False, progress)
    return fit_scores(trained.detector, *scores, rule, fpr, facts)


def score(
    trained: training.Trained,
    documents: Sequence[Document],
    openings: bool,
    progress: Callable[[], None],
) -> Scores:
    scores = Scores()

    async def examine(document: Document) -> tuple[dict[int, float], str | None]:
        detector = trained.stranger_to(document)
        context = detector.context()
        text, refusal = admit(document, context, detector.needs_text)
        parts = {} if refusal else sampling.by_band(text, openings)
        findings = await together(detector.ensemble.examine(p, context) for p in parts.values())
        scores.models.update(context.ledger.models)
        if parts and detector.needs_text:
            scores.languages[language(text.value)] += 1
        reasons = (f.reason for f in [refusal, *findings] if f and f.score is None and f.reason)
        pairs = zip(parts, findings, strict=True)
        return {band: f.score for band, f in pairs if f.score is not None}, next(reasons, None)

    for by_band, reason in trained.detector.session.stream(map(examine, documents)):
        scores.add(by_band, reason)
        progress()
    return scores


def fit_scores(
    detector: Detector,
    human: Scores,
    ai: Scores,
    rule: Rule,
    fpr: float,
    provenance: Mapping[str, JsonValue] = {},
) -> Fit:
    """The calibration that follows from these scores. No model is run."""
    notes = []
    for kind, scores in [("human", human), ("AI", ai)]:
        if left_out := (total := len(scores.by_band)) - len(scores.scored):
            why = f" (the first: {scores.reason})" if scores.reason else ""
            notes.append(f"{left_out:,} of {total:,} {kind} texts got no score{why}")
    scored, needed = human.scored, texts_needed(fpr)
    _require_sample(rule, len(scored), len(ai.scored), fpr, notes)
    bands = _bands(scored, needed)
    if len(scored) < needed:
        notes.append(
            f"the sample is too small for --fpr {fpr:g}, which needs {needed:,} human texts, "
            f"not {len(scored):,}; the cut-off promises no false-positive rate"
        )
    elif len(bands) < len(BANDS) and rule == "fpr" and detector.needs_text:
        notes.append(
            f"a false-positive rate of {fpr:g} needs {needed:,} human texts in a length "
            f"band, so the sample supports {len(bands)} of {len(BANDS)}; thin bands were merged"
        )
    models: JsonValue = dict(sorted((human.models | ai.models).items()))
    provenance = {"human_texts": len(scored), "models": models, **provenance}
    cutoff = None
    if rule != "fpr":
        cutoff = CUTOFFS[rule](human.values, ai.values)
        measured = _measured(human, ai, cutoff)
        provenance |= {"rule": rule, "ai_texts": len(ai.scored), "in_sample": dict(measured)}
        notes += _doubts(min(len(scored), len(ai.scored)), measured)
    calibration = Calibration(
        ensemble=detector.name,
        fingerprint=detector.fingerprint,
        bands=tuple(bands),
        fpr=fpr,
        cutoff=cutoff,
        languages=tuple(
            code
            for code, count in human.languages.most_common()
            if count >= _LANGUAGE_SHARE * human.languages.total()
        ),
        # The rule is in deviates from the human scores, so it holds for new bands too.
        passages=detector.calibration.passages if detector.calibration else None,
        provenance=provenance,
    )
    if detector.calibration:
        calibration = calibration.with_weights(detector.calibration.all_weights)
    return Fit(calibration, notes)


def _measured(human: Scores, ai: Scores, cutoff: float) -> dict[str, float]:
    """How the cut-off does on the texts that it was fitted to, by the evaluation's own rules."""
    texts = human.by_band + ai.by_band
    scores = np.array([by_band[max(by_band)] if by_band else np.nan for by_band in texts])
    truth, absent = np.arange(len(texts)) >= len(human.by_band), np.full(len(texts), np.nan)
    outcomes = Outcomes(truth, scores >= cutoff, scores < cutoff, scores, absent, absent)
    found = measure(outcomes, np.ones((len(texts), 1)))
    names = ("accuracy", "f1", "auroc", "tpr", "fpr")
    return {name: round(float(found[name][0]), 4) for name in names}


def _doubts(fewest: int, measured: Mapping[str, float]) -> Iterator[str]:
    if fewest < _FEW:
        yield f"one class has only {fewest} texts, so the cut-off is rough; use {_FEW} or more"
    if measured["auroc"] <= 0.5:
        yield f"AI texts score no higher than human ones here (AUROC {measured['auroc']:.2f})"
    if measured["fpr"] > 0.5:
        yield f"the cut-off flags {measured['fpr']:.0%} of the human texts"


def _require_sample(rule: Rule, human: int, ai: int, fpr: float, notes: Iterable[str] = ()) -> None:
    if rule == "fpr":
        _require(human, fpr, notes)
    elif not (human and ai):
        lack = f"the rule {rule} needs human and AI texts, and there are {human:,} and {ai:,}"
        raise SetupError("; ".join([lack, *notes]))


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


def _bands(scored: list[dict[int, float]], needed: int) -> list[Band]:
    """Merge bands, longest first, until each is large enough. A text counts once in a band."""

    def sample(low: int, high: float) -> tuple[float, ...]:
        inside = ([s for band, s in by.items() if low <= band < high] for by in scored)
        return tuple(scores[-1] for scores in inside if scores)

    edges: list[float] = [float("inf")]
    for band in reversed(BANDS[1:]):
        if min(len(sample(band, edges[0])), len(sample(0, band))) >= needed:
            edges.insert(0, band)
    lows = [BANDS[0], *map(int, edges[:-1])]
    return [Band(min_words=a, scores=sample(a, b)) for a, b in zip(lows, edges, strict=True)]
