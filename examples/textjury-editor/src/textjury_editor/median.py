"""An aggregator that gives only a score, and leaves the label to a calibration."""

from collections.abc import Sequence
from statistics import median

from textjury import Aggregator, Context, Finding, Text


class Median(Aggregator):
    """The median score of members that share a scale, if most of them gave one."""

    use = "median"

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        scores = [f.score for f in findings if f.ok and f.score is not None]
        count = f"only {len(scores)} of {len(findings)} members gave a score"
        if 2 * len(scores) <= len(findings):
            failures = [f.reason for f in findings if f.status == "failed"]
            if failures:
                return Finding.failed(f"{count}: {failures[0]}")
            return Finding.abstained(count)
        if len(scores) < len(findings):
            context.warn(count)
        return Finding(score=median(scores))
