"""A router that asks the costly members only when a cheap one is unsure."""

from collections.abc import Mapping

from pydantic import Field

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Member, Route, Router
from textjury.core.text import Text


class Triage(Router):
    """Lets a calibrated ensemble decide the clear cases, and sends the rest on to the members.

    A clear case's score is put above 1 or below 0, around agents' scores of 0 to 1.
    """

    use = "triage"

    first: Member
    unsure_below: float = Field(default=0.05, gt=0, le=1)
    """A text that `first` does not flag is sent on if its p-value is at most this."""

    async def route(self, members: Mapping[str, Member], text: Text, context: Context) -> Route:
        first = (await self.first.examine(text, context)).with_(name="first")
        if not first.ok or first.p_value is None:
            reason = first.reason or "the first ensemble has no calibration for these settings"
            status = "failed" if first.status == "failed" else "abstained"
            return Route(active=(), finding=Finding(status=status, reason=reason))
        sent_on = first.label != "ai" and first.p_value <= self.unsure_below
        finding = Finding(p_value=first.p_value, details={"sent_on": sent_on}, children=(first,))
        if sent_on:
            context.warn(
                "uncertain texts are decided by the second stage, which --fpr does not govern: "
                f"up to {self.unsure_below:.0%} of human texts reach it"
            )
            return Route(active=tuple(members), finding=finding)
        score = 2 - first.p_value if first.label == "ai" else -first.p_value
        return Route(active=(), finding=finding.with_(score=score, label=first.label))
