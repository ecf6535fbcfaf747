"""Fusion: add up the evidence of members whose errors differ."""

from collections.abc import Mapping, Sequence

import numpy as np

from textjury.core.context import Context, Weights
from textjury.core.errors import SetupError
from textjury.core.findings import Finding
from textjury.core.learning import Example, LearningAggregator
from textjury.core.plugin import Aggregator
from textjury.core.reading import Floats
from textjury.core.text import Text


def evidence(deviations: Floats) -> Floats:
    """Softplus. A member that a generator fools says little, and cannot cancel the others."""
    return np.logaddexp(0, deviations)


class Fusion(Aggregator, LearningAggregator):
    """A weighted sum of how far above human texts each member's score stands."""

    use = "fusion"

    supervised: bool = True
    """Weigh the members by logistic regression. Otherwise equally, which needs no AI text."""

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        if not context.weights:
            # With neither score nor label, the engine names the command that fits it.
            return Finding()
        total, children = 0.0, []
        for finding in findings:
            if not finding.ok or finding.score is None:
                # The thresholds hold for the whole sum only.
                return Finding(
                    status="failed" if finding.status == "failed" else "abstained",
                    reason=f"{finding.name!r} gave no score: {finding.reason or 'it has none'}",
                )
            mean, spread, weight = context.weights[finding.name]
            deviations = (finding.score - mean) / spread
            share = float(weight * evidence(deviations))
            total += share
            side = "above" if deviations > 0 else "below"
            usual = f"{abs(deviations):.1f} standard deviations {side} the usual human score."
            children.append(
                finding.with_(
                    rationale=finding.rationale or usual,
                    details=finding.details | {"deviations": float(deviations), "adds": share},
                )
            )
        return Finding(score=total, children=tuple(children))

    def fit(self, scores: Mapping[str, Floats], examples: Sequence[Example]) -> Weights:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        is_ai = np.array([example.is_ai for example in examples])
        if is_ai.all() or (self.supervised and not is_ai.any()):
            raise SetupError("fusion needs human texts, and AI texts too unless supervised = false")
        table = np.column_stack(list(scores.values()))
        human = StandardScaler().fit(table[~is_ai])
        weights = np.ones(len(scores))
        if self.supervised:
            model = LogisticRegression(C=0.1, class_weight="balanced")
            # A negative weight would let a text look more human by looking more like AI.
            weights = model.fit(evidence(human.transform(table)), is_ai).coef_[0].clip(min=0)
        rows = np.column_stack([human.mean_, human.scale_, weights])
        return dict(zip(scores, rows, strict=True))
