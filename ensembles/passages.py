"""Which passages of a text are AI, by the ensemble's own scores of its sentences."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import NormalDist

import numpy as np
import regex

from textjury.core.calibration import Calibration
from textjury.core.context import Context
from textjury.core.findings import Label, Span
from textjury.core.plugin import Member
from textjury.core.reading import Floats
from textjury.core.text import WORD, Text
from textjury.ensembles.admission import MIN_WORDS
from textjury.ensembles.authorship import infer

_SENTENCE_START = regex.compile(
    r"""(?<=[.!?]["')\]]*\s+)(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof|vs|e\.g|i\.e|al)\.\s+)"""
    r"""(?=["'(\[]*[\p{Lu}\d])"""
)
_P_VALUES = NormalDist().cdf(-4), NormalDist().cdf(2)
"""Bounds, so that no one sentence outweighs several of its neighbours."""


def unit_ranges(value: str) -> list[tuple[int, int]]:
    """Runs of whole sentences, each just long enough to score."""
    cuts, words = [0], 0
    starts = [0, *(match.start() for match in _SENTENCE_START.finditer(value)), len(value)]
    for start, end in pairwise(starts):
        words += len(WORD.findall(value, start, end))
        if words >= MIN_WORDS:
            cuts.append(end)
            words = 0
    # Sentences left over at the end join the last unit.
    return list(pairwise([*(cuts[:-1] or [0]), len(value)]))


async def unit_deviations(
    ensemble: Member, text: Text, context: Context, calibration: Calibration
) -> Floats:
    """How far above human writing each unit scores, as a normal deviate."""
    p_values = []
    for start, end in unit_ranges(text.value):
        part = text.part(start, end)
        score = (await ensemble.examine(part, context)).score
        p_values.append(0.5 if score is None else calibration.band(part.words).tail(score))
    return -np.array([NormalDist().inv_cdf(p) for p in np.clip(p_values, *_P_VALUES)])


async def find_spans(
    ensemble: Member, text: Text, context: Context, calibration: Calibration, flagged: bool
) -> tuple[Span, ...]:
    """Spans that cover the text. `flagged` says that it is called AI as a whole."""
    if (rule := calibration.passages) is None:
        return ()
    evidence, ai = infer(await unit_deviations(ensemble, text, context, calibration), rule)
    rate = context.session.settings.fpr or calibration.fpr
    is_ai = (ai > 0.5) & (flagged or rule.human_evidence.tail(evidence) <= rate)
    if flagged and not is_ai.any():
        is_ai[:] = True
    spans = []
    for marked, group in groupby(zip(is_ai, unit_ranges(text.value), strict=True), lambda u: u[0]):
        ranges = [unit for _, unit in group]
        part = text.part(ranges[0][0], ranges[-1][1])
        start, end = part.source_range(0, len(part.value.rstrip()))
        label: Label = "ai" if marked else "human"
        score = (await ensemble.examine(part, context)).score
        spans.append(Span(start=start, end=end, label=label, score=score))
    return tuple(spans)


def ai_share(spans: Sequence[Span]) -> float | None:
    total = sum(span.end - span.start for span in spans)
    return sum(s.end - s.start for s in spans if s.label == "ai") / total if total else None
