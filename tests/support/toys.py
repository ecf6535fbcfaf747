"""Plugins that need no model, for tests of the engine's logic."""

from textjury import Ensemble, Finding, MemberError, Scorer, hookimpl
from textjury.plugins.aggregators.k_of_n import KOfN


class Fixed(Scorer):
    """Says what it is told to."""

    use = "fixed"

    score: float | None = None
    label: str | None = None
    fault: str | None = None

    async def examine(self, text, context):
        if self.fault == "abstain":
            return Finding.abstained("no opinion")
        if self.fault == "nan":
            return Finding(score=float("nan"))
        if self.fault:
            raise MemberError(self.fault)
        return Finding(score=self.score, label=self.label)


class FirstWord(Scorer):
    """The number that a text starts with."""

    use = "first-word"

    async def examine(self, text, context):
        return Finding(score=float(text.value.split()[0]))


class Hooks:
    @hookimpl
    def textjury_scorers(self):
        return [Fixed, FirstWord]


def numbered(score, words=30):
    return f"{score} " + "and so on " * (words // 3)


def panel(k, *members):
    return Ensemble(members={f"m{i}": m for i, m in enumerate(members)}, aggregator=KOfN(k=k))
