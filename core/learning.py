"""Plugins that learn. What they learn is kept in a calibration, apart from their parameters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textjury.core.context import Context, Weights
from textjury.core.reading import Floats
from textjury.core.text import Text


class Example(NamedTuple):
    text: Text
    is_ai: bool
    fold: str
    """Examples that are alike, such as those of one corpus, share a fold."""


class Learned(NamedTuple):
    weights: Weights
    without: Mapping[str, Weights]
    """For each fold, the weights learned from the others."""
    held_out: Floats
    """Each example's score under weights that never saw its fold."""


class LearningMember(ABC):
    """Mix into a member. Its weights come back to it as `context.weights`."""

    @abstractmethod
    async def fit(self, examples: Sequence[Example], context: Context) -> Learned: ...


class LearningAggregator(ABC):
    """Mix into an aggregator. Its weights come back to it as `context.weights`."""

    @abstractmethod
    def fit(self, scores: Mapping[str, Floats], examples: Sequence[Example]) -> Weights:
        """`scores` holds each member's score of each example; a learner's are held out."""
