"""What a causal language model says about each token of a text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

BLOCK = 16
"""Hidden states are kept as one mean for each run of this many tokens."""


@dataclass(frozen=True)
class Needs:
    """Which statistics a scorer wants. The back end does no other work."""

    predictions: bool = True
    """The scoring model's next-token statistics."""
    reference: bool = False
    """Those, and how they compare with the reference model's."""
    layers: frozenset[int] = frozenset()
    """The scoring model's hidden states after these layers, counted from 1."""

    def __or__(self, other: Needs) -> Needs:
        return Needs(
            self.predictions or other.predictions,
            self.reference or other.reference,
            self.layers | other.layers,
        )


@dataclass(frozen=True, eq=False)
class Reading:
    """One value for every token but the first, which nothing predicts.

    | Column | Meaning | Needs |
    |---|---|---|
    | `start` | the token's character offset | |
    | `logp` | its log-probability | predictions |
    | `rank` | its rank, from 1 | predictions |
    | `entropy` | entropy of the distribution that predicts it | predictions |
    | `best_logp` | log-probability of the likeliest token | predictions |
    | `echo_logp` | its log-probability in the distribution after it is read | predictions |
    | `reference_logp`, `reference_entropy` | as above, by the reference model | reference |
    | `cross_mean`, `cross_variance` | of `logp`, were the reference model to pick | reference |
    """

    arrays: Mapping[str, NDArray[np.generic]]
    first: int = 0
    stop: int | None = None

    def __getitem__(self, column: str) -> Floats:
        return self.arrays[column][self.first : self.stop].astype(np.float64)

    def __len__(self) -> int:
        return len(self.arrays["start"][self.first : self.stop])

    def between(self, start: int, end: int | None) -> Reading:
        """The tokens that begin in this range of characters."""
        starts = self.arrays["start"]
        # In the array's own type, or NumPy would convert the whole array.
        first, stop = starts.searchsorted(np.array([start, end or 0], dtype=starts.dtype))
        return Reading(self.arrays, int(first), None if end is None else int(stop))

    def state(self, layer: int) -> Floats:
        """The tokens' mean hidden state after `layer`, each scaled to a root mean square of 1."""
        blocks, counts = np.unique((self.first + np.arange(len(self))) // BLOCK, return_counts=True)
        # A block that reaches outside a part would let it see text that it does not hold.
        inside = counts == np.minimum(BLOCK, len(self.arrays["start"]) - blocks * BLOCK)
        weights = counts * inside if inside.any() else counts
        states = self.arrays[f"layer.{layer}"][blocks].astype(np.float64)
        mean: Floats = weights @ states / weights.sum()
        return mean
