"""A scorer that needs no model."""

import re
from statistics import fmean, pstdev

from pydantic import Field

from textjury import Context, Finding, Scorer, Text

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


class Evenness(Scorer):
    """How alike the lengths of the sentences are. People vary theirs more."""

    use = "evenness"

    min_sentences: int = Field(default=3, ge=2)

    async def examine(self, text: Text, context: Context) -> Finding:
        lengths = [len(sentence.split()) for sentence in _SENTENCE_END.split(text.value.strip())]
        if len(lengths) < self.min_sentences:
            return Finding.abstained(f"the text has fewer than {self.min_sentences} sentences")
        variation = pstdev(lengths) / fmean(lengths)
        return Finding(
            score=-variation,  # higher must mean more like AI
            rationale=f"Sentence lengths vary by {variation:.0%} of their mean.",
            details={"sentences": len(lengths)},
        )
