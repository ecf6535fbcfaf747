"""Cutting a text at the edges of its AI passages and of quotes, which may overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from textjury.core.findings import Quote, Span


class Run(NamedTuple):
    """Characters that are all marked alike."""

    text: str
    ai: bool
    quoted: bool
    ending: list[int]
    """The numbers of the quotes that end with it."""


class Marked(NamedTuple):
    stretches: list[tuple[bool, list[Run]]]
    """The whole text in order, each stretch either an AI passage or not."""
    numbers: dict[tuple[int, int], int]
    """Each quoted range's number, counted in reading order."""


def mark(text: str, spans: Iterable[Span], quotes: Iterable[Quote]) -> Marked:
    """Cut here and not in the browser, whose offsets count an emoji as two characters."""
    shaded = _inside(text, ((span.start, span.end) for span in spans if span.label == "ai"))
    cited = ((q.start, q.end) for q in quotes if q.start is not None and q.end is not None)
    quoted = _inside(text, cited)
    numbers = {edges: number for number, edges in enumerate(quoted, 1)}
    ending = defaultdict(list)
    for (_, end), number in numbers.items():
        ending[min(end, len(text))].append(number)
    shading, quoting = _steps(shaded), _steps(quoted)
    cuts = sorted({min(cut, len(text)) for cut in (0, len(text), *shading, *quoting)})
    runs, in_spans, in_quotes = [], 0, 0
    for start, end in pairwise(cuts):
        in_spans += shading[start]
        in_quotes += quoting[start]
        runs.append(Run(text[start:end], in_spans > 0, in_quotes > 0, ending[end]))
    return Marked([(ai, list(same)) for ai, same in groupby(runs, lambda run: run.ai)], numbers)


def _inside(text: str, ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    return sorted({(start, end) for start, end in ranges if 0 <= start < min(end, len(text))})


def _steps(ranges: Iterable[tuple[int, int]]) -> Counter[int]:
    """How many more ranges are open from each offset on."""
    steps: Counter[int] = Counter()
    for start, end in ranges:
        steps[start] += 1
        steps[end] -= 1
    return steps
