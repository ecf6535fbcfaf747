"""Voting: a text is AI when at least k members say so."""

from collections.abc import Sequence

from pydantic import Field

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Aggregator
from textjury.core.text import Text


class KOfN(Aggregator):
    """AI when at least k members vote AI, unless a missing vote could change that.

    Members that give only a score share the ensemble's one threshold. At least k of them pass
    it exactly when the k-th largest does, so that is the ensemble's score. Where members give
    labels of their own, their scales may differ, and the score is the share that vote AI.
    """

    use = "k-of-n"

    k: int = Field(ge=1)

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        asked, threshold = len(findings), context.threshold
        if self.k > asked:
            return Finding.abstained(f"k-of-n asks for {self.k} votes of only {asked} members")
        if any(finding.label for finding in findings):
            # A calibrated share of the votes stands in for k.
            k = (
                self.k
                if threshold is None
                else sum(n / asked < threshold for n in range(asked + 1))
            )
            return _count(findings, k, sum(f.label == "ai" for f in findings) / asked)
        scores = sorted((f.score for f in findings if f.ok and f.score is not None), reverse=True)
        score = scores[min(self.k, len(scores)) - 1] if scores else None
        if threshold is None and len(scores) == asked:
            return Finding(score=score)
        return _count([_vote(finding, threshold) for finding in findings], self.k, score)


def _count(votes: Sequence[Finding], k: int, score: float | None) -> Finding:
    ayes = sum(vote.label == "ai" for vote in votes)
    missing = [vote for vote in votes if vote.label is None]
    if ayes < k <= ayes + len(missing):
        worst = max(missing, key=lambda vote: (vote.status == "failed", not vote.ok))
        why = worst.reason or "it gives a score but has no threshold"
        return Finding(
            status="failed" if all(v.status == "failed" for v in votes) else "abstained",
            reason=f"the vote of {worst.name!r} could change the outcome and is missing: {why}",
            children=tuple(votes),
        )
    return Finding(
        score=score,
        label="ai" if ayes >= k else "human",
        rationale=f"{ayes} of {len(votes)} members voted AI; it takes {k}.",
        children=tuple(votes),
    )


def _vote(finding: Finding, threshold: float | None) -> Finding:
    if not finding.ok or finding.score is None or threshold is None:
        return finding
    return finding.with_(label="ai" if finding.score >= threshold else "human")
