"""Where a score lies among human texts. Positions are percentages of the chart's width."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_BINS = 50
_MARGIN = 2


class Bar(NamedTuple):
    left: float
    width: float
    height: float
    """As a share of the tallest."""


class Histogram(NamedTuple):
    bars: list[Bar]
    texts: int
    score: float
    threshold: float | None
    off_scale: bool


def histogram(scores: Sequence[float], score: float, threshold: float | None) -> Histogram:
    """`scores` ascend."""
    known = [scores[0], scores[-1], *([] if threshold is None else [threshold])]
    spread = max(known) - min(known) or 1
    # A score far away would squeeze all the human texts into one bar.
    drawn = min(max(score, min(known) - spread), max(known) + spread)
    low, high = min(*known, drawn) - spread / 20, max(*known, drawn) + spread / 20
    room = 100 - 2 * _MARGIN

    def place(value: float) -> float:
        return round(_MARGIN + room * (value - low) / (high - low), 2)

    # Bars meet at the threshold, so that none holds texts from both sides of it.
    origin, step = low if threshold is None else threshold, (high - low) / _BINS
    counts = Counter((human - origin) // step for human in scores)
    tallest = max(counts.values())
    bars = [
        Bar(place(origin + index * step), room / _BINS, count / tallest)
        for index, count in counts.items()
    ]
    line = None if threshold is None else place(threshold)
    return Histogram(bars, len(scores), place(drawn), line, drawn != score)
