"""A hidden Markov model of who wrote each unit of a text: a person, or a language model.

Some people and subjects score high throughout, so each text has an offset of its own, which is
integrated out. What counts is a stretch that stands above the rest of its text.
"""

from typing import NamedTuple

import numpy as np

from textjury.core.calibration import PassageRule
from textjury.core.reading import Floats

_OFFSETS = np.linspace(-3.5, 3.5, 11)
"""In standard deviations of the offset."""
_CHANGES = 2
"""Expected in a mixed text of any length, so that more units do not mean more chances."""
_MOST_SWITCHING = 0.25


class Authorship(NamedTuple):
    evidence: float
    """The log Bayes factor of mixed authorship against a person's alone."""
    ai: Floats
    """For each unit, the probability that it is AI, if authorship may be mixed."""


def infer(deviations: Floats, rule: PassageRule) -> Authorship:
    """The forward-backward algorithm, for every offset at once."""
    residuals = deviations[:, None] - rule.offset_spread * _OFFSETS
    human = _log_density(residuals, rule.human_spread)
    odds = np.exp(_log_density(residuals - rule.ai_shift, rule.ai_spread) - human)
    emissions = np.stack([np.ones_like(odds), odds], axis=-1)
    switch = min(_MOST_SWITCHING, _CHANGES / len(deviations))
    moves = np.array([[1 - switch, switch], [switch, 1 - switch]])

    forward, scales = np.empty_like(emissions), np.empty_like(odds)
    belief = np.full(emissions.shape[1:], 0.5)
    for unit, emission in enumerate(emissions):
        belief = belief @ moves * emission
        scales[unit] = belief.sum(1)
        forward[unit] = belief = belief / scales[unit, :, None]
    ai, backward = np.empty_like(odds), np.ones_like(belief)
    for unit in reversed(range(len(emissions))):
        ai[unit] = (forward[unit] * backward)[:, 1]
        backward = (backward * emissions[unit]) @ moves / scales[unit, :, None]

    alone = _log_density(_OFFSETS, 1) + human.sum(0)
    mixed = alone + np.log(scales).sum(0)
    total = np.logaddexp.reduce(mixed)
    return Authorship(float(total - np.logaddexp.reduce(alone)), ai @ np.exp(mixed - total))


def _log_density(values: Floats, spread: float) -> Floats:
    """Normal, up to a constant."""
    density: Floats = -0.5 * (values / spread) ** 2 - np.log(spread)
    return density
