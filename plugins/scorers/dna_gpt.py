"""DNA-GPT, white-box: a text's second half against what the model would have written there."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from textjury.core.batching import together
from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.store import digest
from textjury.core.text import Text
from textjury.plugins.backends.regeneration import Endings, WritingModel
from textjury.plugins.scorers.pieces import Piecewise


class DnaGPT(Piecewise, Scorer):
    """How much likelier the text's second half is than the model's own continuations."""

    use = "dna-gpt"

    model: Alias = "scoring"
    copies: int = Field(default=10, ge=1)
    kept: float = Field(default=0.5, gt=0, lt=1)
    """The share of a piece's tokens that the model continues from."""
    seed: int = 0

    async def examine(self, text: Text, context: Context) -> Finding:
        model = context.backend(self.model, WritingModel)
        pieces = await together(
            model.regenerate(p, self.kept, self.copies, digest(self.seed, p), context.ledger)
            for p in self.pieces(text, context)
        )
        if not (tokens := sum(piece.tokens for piece in pieces)):
            return Finding.abstained("the text has too few tokens to score")
        return Finding(score=divergence(pieces), details={"tokens": tokens, "copies": self.copies})


def divergence(pieces: Sequence[Endings]) -> float:
    """The real endings' log-probability less the mean of the sampled ones', for each token."""
    excess = sum(piece.real - fmean(piece.sampled) for piece in pieces)
    return excess / sum(piece.tokens for piece in pieces)
