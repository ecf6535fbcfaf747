"""Percentile intervals from resamples that every ensemble and split shares."""

from collections.abc import Iterator, Sequence

import numpy as np

from textjury.core.findings import Frozen
from textjury.core.reading import Floats
from textjury.ensembles.evaluation.metrics import Flags, Outcomes, Rows, measure

LEVEL = 0.95

Draws = dict[str, Floats]
"""For each metric, its value on the rows as they are, then on each resample."""

_CELLS = 250_000
"""Weights handled at once: few enough to stay in the processor's cache."""


class Estimate(Frozen):
    value: float
    low: float | None = None
    high: float | None = None


def resample(
    outcomes: Sequence[Outcomes], splits: Sequence[Rows], resamples: int, seed: int
) -> list[list[Draws]]:
    """The draws of each ensemble, in each split."""
    parts = [[each[rows] for each in outcomes] for rows in splits]
    blocks: list[list[list[Draws]]] = [[[] for _ in outcomes] for _ in splits]
    for weights in _weights(outcomes[0].ai, resamples, seed):
        for rows, split_parts, split_blocks in zip(splits, parts, blocks, strict=True):
            inside = weights[rows]
            for part, done in zip(split_parts, split_blocks, strict=True):
                done.append(measure(part, inside))
    return [
        [{name: np.concatenate([block[name] for block in done]) for name in done[0]} for done in s]
        for s in blocks
    ]


def estimate(draws: Floats) -> Estimate | None:
    """A resample in which the metric is undefined is passed over."""
    value, resampled = draws[0], draws[1:][~np.isnan(draws[1:])]
    if np.isnan(value):
        return None
    if not len(resampled):
        return Estimate(value=value)
    low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(value=value, low=low, high=high)


def _weights(ai: Flags, resamples: int, seed: int) -> Iterator[Floats]:
    """How often each row is drawn. A resample keeps the numbers of human and AI rows."""
    yield np.ones((len(ai), 1))
    random = np.random.default_rng(seed)
    classes = [np.flatnonzero(ai), np.flatnonzero(~ai)]
    step = max(1, _CELLS // len(ai))
    for start in range(0, resamples, step):
        weights = np.empty((len(ai), min(step, resamples - start)))
        for column in weights.T:
            drawn = np.concatenate([random.choice(rows, len(rows)) for rows in classes])
            column[:] = np.bincount(drawn, minlength=len(ai))
        yield weights
