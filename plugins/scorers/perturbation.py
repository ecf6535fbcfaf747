"""DetectGPT and NPR: a model's text loses more than a person's when a few words are changed."""

from abc import abstractmethod
from collections.abc import Sequence
from random import Random

import numpy as np
import regex
from pydantic import Field

from textjury.core.batching import together
from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.reading import Needs, Reading
from textjury.core.store import digest
from textjury.core.text import Text
from textjury.plugins.backends.seq2seq import Seq2SeqModel
from textjury.plugins.scorers.pieces import Piecewise

_WORD = regex.compile(r"\S+")
_TINY = 1e-6


class PerturbationScorer(Piecewise, Scorer):
    """Scorers with equal parameters ask for the same copies, which are made and read once."""

    model: Alias = "scoring"
    filler: Alias = "infilling"
    copies: int = Field(default=10, ge=2)
    masked: float = Field(default=0.15, gt=0, le=0.5)
    """The share of words that each copy replaces."""
    span_words: int = Field(default=2, ge=1)
    retries: int = Field(default=2, ge=0)
    """How often a copy that came back unchanged is made again."""
    seed: int = 0

    @abstractmethod
    def statistic(self, text: Reading, copies: Sequence[Reading]) -> float: ...

    async def examine(self, text: Text, context: Context) -> Finding:
        pieces = self.pieces(text, context)
        perturbed = await together(self._perturb(piece, context) for piece in pieces)
        whole = "".join(pieces)
        copies = [copy for copy in map("".join, zip(*perturbed, strict=True)) if copy != whole]
        if len(set(copies)) < 2:
            return Finding.abstained("the text could not be perturbed in two different ways")
        if len(copies) < self.copies:
            context.warn(
                f"only {len(copies)} of {self.copies} perturbed copies differ from the text"
            )
        readings = await together(
            context.read(self.model, Text.raw(value), Needs()) for value in [whole, *copies]
        )
        if not all(map(len, readings)):
            return Finding.abstained("the text has too few tokens to score")
        if not all(np.isfinite(reading["logp"]).all() for reading in readings):
            return Finding.failed("the model's output was not finite; try --dtype float32")
        score = self.statistic(readings[0], readings[1:])
        return Finding(score=score, details={"tokens": len(readings[0]), "copies": len(copies)})

    async def _perturb(self, piece: str, context: Context) -> list[str]:
        """`copies` versions of the piece. Those that would not change are the piece itself."""
        filler = context.backend(self.filler, Seq2SeqModel)
        changed: list[str] = []
        for attempt in range(1 + self.retries):
            seed = digest(self.seed, attempt, piece)
            random = Random(seed)
            wanted = range(self.copies - len(changed))
            drafts = [mask(piece, self.masked, self.span_words, random) for _ in wanted]
            if not drafts or len(drafts[0]) == 1:
                break
            fills = await filler.fill(drafts, seed, context.ledger)
            changed += (c for c in map(_weave, drafts, fills) if c.split() != piece.split())
        return changed + [piece] * (self.copies - len(changed))


def mask(piece: str, share: float, span: int, random: Random) -> list[str]:
    """What is left around gaps of `span` words. At least one word parts any two gaps."""
    words = list(_WORD.finditer(piece))
    count = min(max(1, round(share * len(words) / span)), (len(words) + 1) // (span + 1))
    slots = sorted(random.sample(range(len(words) - count * span + 1), count))
    firsts = [slot + index * span for index, slot in enumerate(slots)]
    starts = [0, *(words[first + span - 1].end() for first in firsts)]
    ends = [*(words[first].start() for first in firsts), len(piece)]
    return [piece[start:end] for start, end in zip(starts, ends, strict=True)]


def _weave(parts: Sequence[str], fills: Sequence[str]) -> str:
    copy = parts[0]
    for fill, part in zip(fills, parts[1:], strict=True):
        # A doubled blank would make a copy unlikely for no reason of wording.
        copy = (copy + fill if fill else copy.rstrip()) + part
    return copy


class DetectGPT(PerturbationScorer):
    """How many deviations likelier the text is than copies with a few words replaced."""

    use = "detectgpt"

    def statistic(self, text: Reading, copies: Sequence[Reading]) -> float:
        perturbed = np.array([copy["logp"].mean() for copy in copies])
        return float((text["logp"].mean() - perturbed.mean()) / max(perturbed.std(), _TINY))


class PerturbedLogRank(PerturbationScorer):
    """Mean log rank of perturbed copies over that of the text (DetectLLM's NPR)."""

    use = "npr"

    def statistic(self, text: Reading, copies: Sequence[Reading]) -> float:
        perturbed = np.mean([np.log(copy["rank"]).mean() for copy in copies])
        return float(perturbed / max(np.log(text["rank"]).mean(), _TINY))
