"""An ensemble: members, an aggregator and an optional router. It knows no method by name."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import Field, model_validator

from textjury.core.batching import together
from textjury.core.calibration import Calibration
from textjury.core.context import Context
from textjury.core.errors import MemberError, SetupError, first_line
from textjury.core.findings import Finding
from textjury.core.plugin import Aggregator, Member, Route, Router
from textjury.core.text import Text

_log = logging.getLogger("textjury")


class Ensemble(Member):
    """A panel of members. It can itself be a member of another."""

    use: ClassVar[str] = "ensemble"
    incidental: ClassVar[frozenset[str]] = frozenset({"description"})

    description: str = ""
    router: Router | None = None
    members: dict[str, Member] = Field(min_length=1)
    aggregator: Aggregator | None = None
    """May be left out when there is one member, whose finding is then the ensemble's."""

    @model_validator(mode="after")
    def _needs_an_aggregator(self) -> Self:
        if self.aggregator is None and len(self.members) > 1:
            raise ValueError("an ensemble of several members needs an aggregator")
        return self

    async def examine(self, text: Text, context: Context) -> Finding:
        calibration = context.calibration_for(self)
        if self.router is None:
            return await self._decide(list(self.members), text, context, calibration)
        try:
            route = await self.router.route(self.members, text, context)
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            route = Route(active=(), finding=_failure(error, "router"))
        routing = route.finding.with_(name="router")
        if not route.active:
            return routing.with_(children=(routing,), details={})
        verdict = await self._decide(route.active, text, context, calibration)
        return verdict.with_(children=(routing, *verdict.children))

    async def _decide(
        self, active: Sequence[str], text: Text, context: Context, calibration: Calibration | None
    ) -> Finding:
        fpr = context.session.settings.fpr
        threshold = calibration.threshold(text.words, fpr) if calibration else None

        def scope(owner: str) -> Context:
            weights = calibration.weights(owner) if calibration else {}
            return replace(context, weights=weights, threshold=threshold)

        findings = await together(
            contained(self.members[name].examine(text, scope(f"members.{name}")), name)
            for name in active
        )
        if self.aggregator is None:
            verdict = findings[0].with_(children=findings, details={})
        else:
            verdict = await contained(
                self.aggregator.aggregate(findings, text, scope("aggregator"))
            )
            verdict = verdict.with_(children=verdict.children or findings)
        if calibration is None or not verdict.ok or verdict.score is None:
            return verdict
        score = verdict.score
        verdict = verdict.with_(p_value=calibration.band(text.words).p_value(score))
        if threshold is None:
            return verdict.with_(
                status="abstained",
                label=None,
                reason="too few human texts of this length were calibrated "
                f"to promise a false-positive rate of {calibration.rate(fpr):g}",
            )
        label = "ai" if score >= threshold else "human"
        if verdict.label not in (None, label):  # they argue for the label that was overruled
            verdict = verdict.with_(confidence=None, rationale=None)
        return verdict.with_(label=label)


async def contained(work: Awaitable[Finding], name: str = "") -> Finding:
    """A plugin's fault becomes a failed finding, and only a finding that is ok has a label."""
    try:
        finding = await work
        return finding.with_(name=name, label=finding.label if finding.ok else None)
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything
        return _failure(error, name)


def _failure(error: Exception, name: str) -> Finding:
    if isinstance(error, SetupError):
        raise error
    if isinstance(error, MemberError):
        return Finding.failed(str(error), name=name)
    _log.debug("%s failed", name or "the aggregator", exc_info=error)
    return Finding.failed(f"{type(error).__name__}: {first_line(error)}", name=name)
