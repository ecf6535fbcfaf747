"""Running one plugin outside an ensemble, where none of its faults is hidden."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from textjury.api import load
from textjury.core.context import Context, Weights
from textjury.core.document import Document
from textjury.core.errors import MemberError, SetupError, first_line
from textjury.core.findings import Finding
from textjury.core.learning import Example, LearningAggregator, LearningMember
from textjury.core.plugin import Aggregator, Member, Plugin, Route, Router, Scorer
from textjury.core.text import Text
from textjury.ensembles.admission import admit
from textjury.ensembles.ensemble import Ensemble


class Case(NamedTuple):
    name: str
    document: Document
    findings: Sequence[Finding] = ()
    """For an aggregator."""


class _Silent(Scorer):
    use = "silent"

    async def examine(self, text: Text, context: Context) -> Finding:
        return Finding.abstained("it only fills a seat")


class Trial:
    def __init__(self, plugin: Plugin, options: Mapping[str, Any]) -> None:
        self.plugin = plugin
        self._members: dict[str, Member] = {"member": _Silent()}
        if isinstance(plugin, Member):
            ensemble = Ensemble(members={"member": plugin})
        elif isinstance(plugin, Aggregator):
            ensemble = Ensemble(members=self._members, aggregator=plugin)
        elif isinstance(plugin, Router):
            ensemble = Ensemble(members=self._members, router=plugin)
        else:
            raise TypeError(f"expected a scorer, agent, router or aggregator object: {plugin!r}")
        # The cache would answer a second run, and rounding would pass for a fault.
        exact: dict[str, Any] = {} if "session" in options else {"cache": False, "dtype": "float32"}
        self._detector = load(ensemble, **{**exact, **options})
        self._weights: Weights = {}

    def require(self, condition: object, fault: str) -> None:
        if not condition:
            raise AssertionError(f"{type(self.plugin).__name__} {fault}")

    def fit(self, lower: Sequence[Case], higher: Sequence[Case]) -> None:
        """Give a plugin that learns the weights without which it would only abstain."""
        context = self._detector.context()
        examples = [
            Example(admit(case.document, context, True)[0], is_ai, fold)
            for is_ai, cases in [(False, lower), (True, higher)]
            for case in cases
            for fold in "ab"
        ]
        if isinstance(self.plugin, LearningMember):
            self._weights = self._detector.session.run(self.plugin.fit(examples, context)).weights
        elif isinstance(self.plugin, LearningAggregator):
            column = np.array([0.9 * e.is_ai + n / 100 for n, e in enumerate(examples)])
            scores = {finding.name: column for finding in higher[0].findings}
            self._weights = self.plugin.fit(scores, examples)

    def run(self, cases: Sequence[Case]) -> list[Finding]:
        """The findings of cases that are all under way at once, each checked for its form."""

        async def together() -> list[Any]:
            return await asyncio.gather(*map(self._ask, cases), return_exceptions=True)

        outcomes = self._detector.session.run(together())
        return [self._checked(o, case.name) for o, case in zip(outcomes, cases, strict=True)]

    async def _ask(self, case: Case) -> object:
        context = replace(self._detector.context(), weights=self._weights)
        text, _ = admit(case.document, context, True)
        if isinstance(self.plugin, Member):
            return await self.plugin.examine(text, context)
        if isinstance(self.plugin, Aggregator):
            return await self.plugin.aggregate(case.findings, text, context)
        assert isinstance(self.plugin, Router)
        route = await self.plugin.route(self._members, text, context)
        self.require(isinstance(route, Route), f"returned {route!r}, not a Route")
        strangers = sorted(set(route.active) - self._members.keys())
        self.require(not strangers, f"activated {strangers}, which are not among the members")
        return route.finding

    def _checked(self, outcome: Any, case: str) -> Finding:
        if isinstance(outcome, SetupError | AssertionError):
            raise outcome
        if isinstance(outcome, MemberError):
            outcome = Finding.failed(str(outcome))
        if isinstance(outcome, BaseException):
            raise AssertionError(
                f"{type(self.plugin).__name__} {_raised(outcome, case)}"
            ) from outcome
        self.require(isinstance(outcome, Finding), f"returned {outcome!r}, not a Finding")
        finding: Finding = outcome
        try:
            json.dumps(finding.model_dump(warnings=False), allow_nan=False)
        except (TypeError, ValueError) as error:
            self.require(False, f"gave a finding that is not finite JSON for {case}: {error}")
        if not finding.ok:
            self.require(finding.reason, f"{finding.status} on {case} and gave no reason")
            scored = finding.score is not None and not isinstance(self.plugin, Ensemble)
            self.require(
                not (finding.label or scored),
                f"{finding.status} on {case}, yet gave a label or a score",
            )
        return finding


def _raised(error: BaseException, case: str) -> str:
    if isinstance(error, ValidationError) and error.title == Finding.__name__:
        fault = error.errors()[0]
        return f"made an invalid Finding for {case}: {fault['loc'][0]}: {fault['msg']}"
    return (
        f"raised {type(error).__name__} on {case}: {first_line(error)}; "
        "return Finding.abstained(reason), or raise MemberError"
    )
