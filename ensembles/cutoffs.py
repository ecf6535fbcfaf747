"""The papers' rules for one threshold from labelled scores. AI is at or above the cut-off."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textjury.core.reading import Floats

Rule = Literal["fpr", "f1", "accuracy"]
"""`fpr` fits no cut-off: its thresholds follow from the human scores alone."""


def best_accuracy(human: Floats, ai: Floats) -> float:
    """AGENT-X's rule for its baselines: the first best of 101 evenly spaced cut-offs."""
    scores = np.concatenate([human, ai])
    grid = np.linspace(scores.min(), scores.max(), 101)
    return float(grid[np.argmax(_flagged(ai, grid) - _flagged(human, grid))])


def best_f1(human: Floats, ai: Floats) -> float:
    """CMA-ZSD's rule: the lowest cut-off with the best F1, set midway to the score below it."""
    scores = np.unique(np.concatenate([human, ai]))
    caught = _flagged(ai, scores)
    best = int(np.argmax(2 * caught / (caught + _flagged(human, scores) + len(ai))))
    midway = scores[best] / 2 + scores[best - 1] / 2
    return float(midway if scores[best - 1] < midway < scores[best] else scores[best])


def _flagged(scores: Floats, cutoffs: Floats) -> NDArray[np.intp]:
    return len(scores) - np.searchsorted(np.sort(scores), cutoffs)


CUTOFFS: dict[Rule, Callable[[Floats, Floats], float]] = {"f1": best_f1, "accuracy": best_accuracy}
