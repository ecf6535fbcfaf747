"""Nine zero-shot statistics of one shared forward pass, each turned so that higher means AI."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.reading import Needs, Reading
from textjury.core.text import Text

_PAIR = Needs(reference=True)
_TINY = 1e-6
"""The least a divisor may be. A text of nothing but likeliest tokens would make one zero."""


class TokenScorer(Scorer):
    """A scorer that is a function of a causal model's per-token statistics."""

    needs: ClassVar[Needs] = Needs()

    model: Alias = "scoring"

    @abstractmethod
    def statistic(self, tokens: Reading) -> float: ...

    async def examine(self, text: Text, context: Context) -> Finding:
        tokens = await context.read(self.model, text, self.needs)
        if not len(tokens):
            return Finding.abstained("the text has too few tokens to score")
        score = self.statistic(tokens)
        if not math.isfinite(score):
            return Finding.failed("the model's output was not finite; try --dtype float32")
        return Finding(score=score, details={"tokens": len(tokens)})


class Likelihood(TokenScorer):
    """Mean log-probability of the tokens."""

    use = "likelihood"

    def statistic(self, tokens: Reading) -> float:
        return float(tokens["logp"].mean())


class Rank(TokenScorer):
    """Mean rank of the tokens among the model's guesses, negated."""

    use = "rank"

    def statistic(self, tokens: Reading) -> float:
        return float(-tokens["rank"].mean())


class LogRank(TokenScorer):
    """Mean log rank, negated."""

    use = "log-rank"

    def statistic(self, tokens: Reading) -> float:
        return float(-np.log(tokens["rank"]).mean())


class Entropy(TokenScorer):
    """Mean entropy of the model's predictions, negated."""

    use = "entropy"

    def statistic(self, tokens: Reading) -> float:
        return float(-tokens["entropy"].mean())


class LogRankRatio(TokenScorer):
    """Mean surprise over mean log rank (DetectLLM's LRR)."""

    use = "lrr"

    def statistic(self, tokens: Reading) -> float:
        return float(-tokens["logp"].mean() / max(np.log(tokens["rank"]).mean(), _TINY))


class FastDetectGPT(TokenScorer):
    """How many deviations likelier the text is than the reference model's own picks."""

    use = "fast-detectgpt"
    needs = _PAIR

    def statistic(self, tokens: Reading) -> float:
        excess = tokens["logp"].sum() - tokens["cross_mean"].sum()
        return float(excess / max(math.sqrt(tokens["cross_variance"].sum()), _TINY))


class Binoculars(TokenScorer):
    """Log-perplexity over cross log-perplexity, negated."""

    use = "binoculars"
    needs = _PAIR

    def statistic(self, tokens: Reading) -> float:
        return float(tokens["logp"].mean() / max(-tokens["cross_mean"].mean(), _TINY))


class Telescope(TokenScorer):
    """Mean surprise at each token being repeated straight after it is read."""

    use = "telescope"

    def statistic(self, tokens: Reading) -> float:
        return float(-tokens["echo_logp"].mean())


class ImplicitReward(TokenScorer):
    """How much likelier instruction tuning has made the text (IRM)."""

    use = "irm"
    needs = _PAIR

    centred: bool = False
    """Subtract the reward that the reference model's own picks would get, and take the mean."""

    def statistic(self, tokens: Reading) -> float:
        reward = tokens["logp"] - tokens["reference_logp"]
        if not self.centred:
            return float(reward.sum())
        return float((reward - tokens["cross_mean"] - tokens["reference_entropy"]).mean())


STATISTICS = (
    Likelihood, Rank, LogRank, Entropy, LogRankRatio,
    FastDetectGPT, Binoculars, Telescope, ImplicitReward,
)  # fmt: skip
