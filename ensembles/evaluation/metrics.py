"""The metrics, each for many weightings of the rows at once, which makes the bootstrap quick.

Weights are an array of rows by resamples. A metric gives one value a resample, NaN if undefined.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textjury.core.reading import Floats

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

_FALSE_POSITIVE_RATES = {"tpr_at_1": 0.01, "tpr_at_5": 0.05}
_BINS = 10

NEEDS_AI = frozenset({"auroc", *_FALSE_POSITIVE_RATES, "f1", "tpr"})
NEEDS_HUMAN = frozenset({"auroc", *_FALSE_POSITIVE_RATES, "f1", "fpr", "p_value_error"})


@dataclass(frozen=True)
class Outcomes:
    """What one ensemble said of each row. NaN stands for a number that it did not give."""

    ai: Flags
    """The truth."""
    said_ai: Flags
    said_human: Flags
    score: Floats
    confidence: Floats
    p_value: Floats

    def __getitem__(self, rows: Rows) -> Outcomes:
        return Outcomes(**{name: column[rows] for name, column in vars(self).items()})

    @property
    def right(self) -> Flags:
        """A row with no verdict is never right."""
        return np.where(self.ai, self.said_ai, self.said_human)


def measure(outcomes: Outcomes, weights: Floats) -> dict[str, Floats]:
    with np.errstate(invalid="ignore"):
        return {
            **_ranking(outcomes, weights),
            **_verdicts(outcomes, weights),
            "confidence_error": _confidence_error(outcomes, weights),
            "p_value_error": _p_value_error(outcomes, weights),
        }


def _verdicts(outcomes: Outcomes, weights: Floats) -> dict[str, Floats]:
    truth, said = outcomes.ai, outcomes.said_ai
    kinds = np.array([truth, ~truth, truth & said, ~truth & said, outcomes.right], dtype=float)
    ai, human, caught, false_flags, right = kinds @ weights
    return {
        "accuracy": right / (ai + human),
        "f1": np.where(ai * human > 0, 2 * caught / (caught + false_flags + ai), np.nan),
        "tpr": caught / ai,
        "fpr": false_flags / human,
    }


def _ranking(outcomes: Outcomes, weights: Floats) -> dict[str, Floats]:
    """AUROC, and the best true-positive rate of any threshold within each false-positive rate."""
    keys = -outcomes.score
    human, ai = _ordered(keys, ~outcomes.ai), _ordered(keys, outcomes.ai)
    if not (len(human) and len(ai)):
        return dict.fromkeys(["auroc", *_FALSE_POSITIVE_RATES], _undefined(weights))
    flagged, caught = _running_share(weights[human]), _running_share(weights[ai])
    above = caught[np.searchsorted(keys[ai], keys[human], "left")]
    as_high = caught[np.searchsorted(keys[ai], keys[human], "right")]
    found = {"auroc": np.einsum("ij,ij->j", np.diff(flagged, axis=0), above + as_high) / 2}
    for name, rate in _FALSE_POSITIVE_RATES.items():
        # The threshold lies just above the first human text that the rate has no room for.
        first = np.argmax(flagged[1:] > rate, axis=0)
        found[name] = np.where(flagged[-1] > 0, above[first, np.arange(len(first))], np.nan)
    return found


def _confidence_error(outcomes: Outcomes, weights: Floats) -> Floats:
    """Expected calibration error: the mean gap between confidence and accuracy, in ten bins."""
    stated = (outcomes.said_ai | outcomes.said_human) & ~np.isnan(outcomes.confidence)
    confidence, weights = outcomes.confidence[stated], weights[stated]
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    gaps = (bins == np.arange(_BINS)[:, None]) * (confidence - outcomes.right[stated])
    error: Floats = np.abs(gaps @ weights).sum(axis=0) / weights.sum(axis=0)
    return error


def _p_value_error(outcomes: Outcomes, weights: Floats) -> Floats:
    """The Kolmogorov-Smirnov distance of human texts' p-values from the uniform they promise."""
    human = _ordered(outcomes.p_value, ~outcomes.ai)
    if not len(human):
        return _undefined(weights)
    promised, share = outcomes.p_value[human, None], _running_share(weights[human])
    error: Floats = np.maximum(share[1:] - promised, promised - share[:-1]).max(axis=0)
    return error


def _ordered(keys: Floats, among: Flags) -> Rows:
    rows = np.flatnonzero(among & ~np.isnan(keys))
    return rows[np.argsort(keys[rows])]


def _running_share(weights: Floats) -> Floats:
    """Row `i` is the share of the weight that lies in the first `i` rows."""
    running = np.zeros((len(weights) + 1, weights.shape[1]))
    np.cumsum(weights, axis=0, out=running[1:])
    running /= running[-1].copy()
    return running


def _undefined(weights: Floats) -> Floats:
    return np.full(weights.shape[1], np.nan)
