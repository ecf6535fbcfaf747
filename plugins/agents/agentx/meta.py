"""The agents that give the final label. They are prompts, and apply no threshold."""

import json
from collections.abc import Sequence

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Aggregator
from textjury.core.text import Text
from textjury.plugins.agents.agentx.steering import SteeredJudge
from textjury.plugins.agents.delimiting import delimit
from textjury.plugins.agents.prompt_files import Prompt
from textjury.plugins.aggregators.quorum import THREE_IN_FIVE, Quorum, shortfall

_META = Prompt(__file__, "meta.txt")
_COMPREHENSIVE = Prompt(__file__, "comprehensive.txt")


class MetaAgent(SteeredJudge, Aggregator):
    """A steered agent that weighs the members' reports by their number and confidence."""

    use = "meta-agent"

    quorum: Quorum = THREE_IN_FIVE

    def prompts(self) -> Sequence[str]:
        return [*super().prompts(), _META.wording]

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        missing = [finding for finding in findings if not finding.ok]
        if stop := shortfall(missing, len(findings), self.quorum, "agents' reports", context):
            return stop
        if not any(finding.label for finding in findings):
            return Finding.abstained("no active member gave a label for the meta agent to weigh")
        verdict = await self.judge(_META.fill(reports=_reports(findings)), text, context)
        return _with_workings(verdict, "meta", findings)


class ComprehensiveAgent(SteeredJudge, Aggregator):
    """One steered agent that judges by every active criterion at once."""

    use = "comprehensive-agent"

    def prompts(self) -> Sequence[str]:
        return [*super().prompts(), _COMPREHENSIVE.wording]

    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        parts = [str(f.details["contrast"]) for f in findings if "contrast" in f.details]
        others = [finding for finding in findings if "contrast" not in finding.details]
        if any(finding.ok for finding in others):
            parts.append(_reports(others))
        if not parts:
            return Finding.abstained("no active member gave a criterion or a report to judge by")
        verdict = await self.judge(
            _COMPREHENSIVE.fill(guidelines="\n\n".join(parts)), text, context
        )
        return _with_workings(verdict, "comprehensive", findings)


def _reports(findings: Sequence[Finding]) -> str:
    # JSON, so that a rationale which repeats the text cannot pose as another report.
    lines = (json.dumps(_report(f), ensure_ascii=False) for f in findings if f.ok)
    return delimit("reports", "\n".join(lines))


def _report(finding: Finding) -> dict[str, object]:
    stated = finding.confidence
    report = {
        "agent": finding.name,
        "label": finding.label,
        "confidence": None if stated is None else round(100 * stated),
        "score": _brief(finding.score) if stated is None else None,
        "p_value": _brief(finding.p_value),
        "rationale": finding.rationale,
        "unverified_quotes": sum(not quote.found for quote in finding.quotes) or None,
    }
    return {key: value for key, value in report.items() if value is not None}


def _brief(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.3g}")


def _with_workings(verdict: Finding, name: str, findings: Sequence[Finding]) -> Finding:
    """The agent's own quotes and steered answers follow the members' findings."""
    own = verdict.with_(name=name, rationale=None)
    details = {key: value for key, value in verdict.details.items() if key != "collapsed"}
    return verdict.with_(children=(*findings, own), details=details, quotes=())
