"""How close a rewrite is to its original. A language model changes its own kind of text less."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from textjury.core.batching import together
from textjury.core.context import Context
from textjury.core.errors import MemberError
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.text import Text
from textjury.plugins.backends.seq2seq import Seq2SeqModel


class Pair(NamedTuple):
    original: str
    rewrite: str


class Similarity(Scorer):
    """Sits inside a rewrite agent. As a member itself, it reads the row's `rewrite` column."""

    @abstractmethod
    async def compare(self, pairs: Sequence[Pair], context: Context) -> Finding:
        """One score for a text's aligned pieces, which is higher the more alike they are."""

    async def examine(self, text: Text, context: Context) -> Finding:
        rewrite = text.fields.get("rewrite")
        if not (isinstance(rewrite, str) and rewrite.strip()):
            raise MemberError(f"{self.use} as a member needs text in the row's `rewrite` column")
        return await self.compare([Pair(text.original, rewrite)], context)


class BartScore(Similarity):
    """Log-probability of a text given its rewrite, under an encoder-decoder model."""

    use = "bartscore"

    model: Alias = "similarity"
    reduction: Literal["mean", "sum"] = "mean"
    """The paper takes the sum, which mostly measures length."""

    async def compare(self, pairs: Sequence[Pair], context: Context) -> Finding:
        model = context.backend(self.model, Seq2SeqModel)
        pieces = await together(model.likelihood(*pair, context.ledger) for pair in pairs)
        logp = [value for piece in pieces for value in piece]
        score = bartscore(logp, self.reduction)
        return Finding(score=score, details={"sigmoid": sigmoid(score), "tokens": len(logp)})


def bartscore(logp: Sequence[float], reduction: str) -> float:
    """CMA-ZSD's equation 4, or that for each token."""
    return math.fsum(logp) / (len(logp) if reduction == "mean" else 1)


def sigmoid(score: float) -> float:
    """CMA-ZSD's equation 5, in the form that cannot overflow on a log-probability."""
    return math.exp(score) / (1 + math.exp(score))
