"""Which passages of a text are AI, by the ensemble's own scores of its sentences."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import NormalDist
from typing import NamedTuple

import regex

from textjury.core.calibration import Calibration, PassageRule
from textjury.core.context import Context
from textjury.core.findings import Span
from textjury.core.plugin import Member
from textjury.core.text import WORD, Text
from textjury.ensembles.admission import MIN_WORDS

_SENTENCE_START = regex.compile(
    r"""(?<=[.!?]["')\]]*\s+)(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof|vs|e\.g|i\.e|al)\.\s+)"""
    r"""(?=["'(\[]*[\p{Lu}\d])"""
)
_MOST_DEVIATIONS = 3
"""No one sentence may outweigh several of its neighbours."""
_FALSE_DISCOVERIES = 0.05
"""Once a text is known to hold AI, about this share of its weaker passages may be false."""


class Unit(NamedTuple):
    """Whole sentences, just enough of them to score: characters `start` to `end` of `value`."""

    start: int
    end: int
    words: int
    deviations: float
    """How far above human writing it scores, as a normal deviate."""


class Run(NamedTuple):
    start: int
    end: int
    is_ai: bool


def unit_ranges(value: str) -> list[tuple[int, int]]:
    cuts, words = [0], 0
    starts = [0, *(match.start() for match in _SENTENCE_START.finditer(value)), len(value)]
    for start, end in pairwise(starts):
        words += len(WORD.findall(value, start, end))
        if words >= MIN_WORDS:
            cuts.append(end)
            words = 0
    # Sentences left over at the end join the last unit.
    return list(pairwise([*(cuts[:-1] or [0]), len(value)]))


async def score_units(
    ensemble: Member, text: Text, context: Context, calibration: Calibration
) -> list[Unit]:
    units = []
    for start, end in unit_ranges(text.value):
        part = text.part(start, end)
        score = (await ensemble.examine(part, context)).score
        p_value = 0.5 if score is None else calibration.band(part.words).p_value(score)
        least = NormalDist().cdf(-_MOST_DEVIATIONS)
        deviations = -NormalDist().inv_cdf(min(max(p_value, least), 1 - least))
        units.append(Unit(start, end, part.words, deviations))
    return units


def segment(units: Sequence[Unit], rule: PassageRule) -> list[Run]:
    """The labelling with the most evidence, less a penalty for each change of author (Viterbi)."""
    lead, leads = 0.0, []
    for unit in units:
        # By how much the best labelling that ends in AI beats the best that ends in human.
        lead = min(max(lead, -rule.penalty), rule.penalty)
        lead += math.sqrt(unit.words / MIN_WORDS) * (unit.deviations - rule.level)
        leads.append(lead)
    labels = [lead > 0]
    for lead in reversed(leads[:-1]):
        labels.append(labels[-1] if abs(lead) <= rule.penalty else lead > 0)
    return _merged([Run(u.start, u.end, ai) for u, ai in zip(units, labels[::-1], strict=True)])


def discoveries(p_values: Sequence[float], rate: float) -> float:
    """The largest p-value that stands: the k-th may be k times the rate (Benjamini-Hochberg)."""
    ranked = enumerate(sorted(p_values), 1)
    return max((p for k, p in ranked if p <= k * rate), default=0)


async def find_spans(
    ensemble: Member, text: Text, context: Context, calibration: Calibration, flagged: bool
) -> tuple[Span, ...]:
    """Spans that cover the text. `flagged` says that it is called AI as a whole."""
    if calibration.passages is None:
        return ()
    runs = segment(await score_units(ensemble, text, context, calibration), calibration.passages)

    async def score(run: Run) -> float | None:
        return (await ensemble.examine(text.part(run.start, run.end), context)).score

    p_values = {}
    for run in runs:
        if run.is_ai and (found := await score(run)) is not None:
            words = text.part(run.start, run.end).words
            # A longer text has more places in which to find such a passage by chance.
            p_values[run] = calibration.band(words).tail(found) * text.words / words
    rate = context.session.settings.fpr or calibration.fpr
    holds_ai = flagged or min(p_values.values(), default=1) <= rate
    limit = discoveries(list(p_values.values()), _FALSE_DISCOVERIES) if holds_ai else -1
    runs = _merged([run._replace(is_ai=p_values.get(run, math.inf) <= limit) for run in runs])
    if flagged and not any(run.is_ai for run in runs):
        runs = [Run(0, len(text.value), True)]
    return tuple(
        [
            Span(start=start, end=end, label="ai" if run.is_ai else "human", score=await score(run))
            for run, (start, end) in zip(runs, _source_ranges(text, runs), strict=True)
        ]
    )


def ai_share(spans: Sequence[Span]) -> float | None:
    total = sum(span.end - span.start for span in spans)
    return sum(s.end - s.start for s in spans if s.label == "ai") / total if total else None


def _source_ranges(text: Text, runs: Sequence[Run]) -> Iterator[tuple[int, int]]:
    for start, end, _ in runs:
        yield text.source_range(start, start + len(text.value[start:end].rstrip()))


def _merged(runs: Sequence[Run]) -> list[Run]:
    groups = (list(group) for _, group in groupby(runs, lambda run: run.is_ai))
    return [group[0]._replace(end=group[-1].end) for group in groups]
