"""A supervised detector's opinion."""

from statistics import fmean

from pydantic import Field

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.text import Text
from textjury.plugins.backends.classifier import ClassifierModel


class Classifier(Scorer):
    """A trained classifier's probability that the text is AI."""

    use = "classifier"

    model: Alias
    cutoff: float = Field(default=0.5, ge=0, le=1)
    """The least probability that it labels AI. A calibration overrules that label."""

    async def examine(self, text: Text, context: Context) -> Finding:
        model = context.backend(self.model, ClassifierModel)
        tokens, shares = zip(*await model.classify(text.value, context.ledger), strict=True)
        score = fmean(shares, weights=tokens)
        return Finding(
            score=score,
            label="ai" if score >= self.cutoff else "human",
            details={"tokens": sum(tokens), "windows": list(shares)},
        )
