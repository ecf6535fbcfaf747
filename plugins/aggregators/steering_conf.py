"""SteeringConf: one label and one calibrated confidence from several steered answers."""

from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Literal

from textjury.core.context import Context
from textjury.core.findings import Finding, Label
from textjury.core.plugin import Aggregator
from textjury.core.text import Text
from textjury.plugins.aggregators.quorum import THREE_IN_FIVE, Quorum, shortfall


def calibrated_confidence(confidences: Sequence[float], majority_share: float) -> float:
    """AGENT-X section 4.2: the mean, shrunk by disagreement and by spread."""
    mean = fmean(confidences)
    return mean * majority_share / (1 + pstdev(confidences) / mean) if mean else 0.0


def signed_score(label: Label | None, confidence: float) -> float:
    return 0.5 + confidence / 2 if label == "ai" else 0.5 - confidence / 2


class SteeringConf(Aggregator):
    """The answer nearest to a confidence that is shrunk by disagreement and spread."""

    use = "steering-conf"

    rule: Literal["nearest", "majority"] = "nearest"
    """`nearest` is the paper's, and can pick a minority's answer. `majority` never does."""
    quorum: Quorum = THREE_IN_FIVE

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        answers = [(f, f.confidence) for f in findings if f.label and f.confidence is not None]
        missing = [f for f in findings if not f.label or f.confidence is None]
        if stop := shortfall(missing, len(findings), self.quorum, "steered answers", context):
            return stop
        labels = [answer.label for answer, _ in answers]
        most = max(map(labels.count, labels))
        confidence = calibrated_confidence([stated for _, stated in answers], most / len(labels))
        if self.rule == "majority":
            answers = [pair for pair in answers if labels.count(pair[0].label) == most]
        # Rounded, so that a tie goes to the earlier answer and not to floating-point noise.
        chosen, _ = min(answers, key=lambda pair: round(abs(pair[1] - confidence), 12))
        rationale = chosen.rationale
        if outvoted := labels.count(chosen.label) < most:
            rationale = f"(Against {most} of {len(labels)} answers.) {rationale or ''}".strip()
            context.warn(
                "a label goes against most of its steered answers, as SteeringConf allows; "
                'its rationale says so, and rule = "majority" prevents it'
            )
        return Finding(
            label=chosen.label,
            confidence=confidence,
            score=signed_score(chosen.label, confidence),
            rationale=rationale,
            quotes=chosen.quotes,
            details={
                "chosen": chosen.name,
                "majority_share": most / len(labels),
                "against_majority": outvoted,
            },
        )
