"""What every plugin must do. A check that fails raises `AssertionError` and says why."""

import json
import math
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from textjury.api import documents, open_registry
from textjury.core.document import Document
from textjury.core.errors import first_line
from textjury.core.findings import Finding
from textjury.core.plugin import Aggregator, Member, Plugin
from textjury.plugins.scorers.function import TextFunction
from textjury.testing.samples import ODD, PROSE, votes
from textjury.testing.trial import Case, Trial

Texts = Iterable[str | Document]


def check_plugin(
    plugin: Plugin,
    *,
    texts: Texts = PROSE,
    members: int = 5,
    tolerance: float = 1e-3,
    **options: Any,
) -> None:
    """Check a scorer, agent, router or aggregator, on `texts` and on some odd ones.

    An aggregator is given the findings of so many `members`. A score may move with the batch
    by `tolerance`, absolute or relative. `options` are keywords of `textjury.load`.
    """
    if not (given := documents(texts)):
        raise ValueError("`texts` is empty")
    if isinstance(plugin, Plugin):
        _check_declaration(plugin)
    trial = Trial(plugin, options)
    if isinstance(plugin, Aggregator):
        cases = _check_aggregator(trial, given[0], members)
    else:
        cases = [Case(f"text {n}", document) for n, document in enumerate(given)]
        trial.fit(cases[:1], cases[1:])
    alone = [finding for case in cases for finding in trial.run([case])]
    trial.require(
        any(finding.ok for finding in alone),
        f"judged none of the texts ({alone[0].reason}); pass `texts` that it can judge",
    )
    odd = [
        Case(name, replace(given[0], text=text), cases[0].findings) for name, text in ODD.items()
    ]
    batched = trial.run([*odd, *reversed(cases)])[len(odd) :]
    for case, first, second in zip(cases, alone, reversed(batched), strict=True):
        trial.require(
            _alike(first, second, tolerance),
            f"gave {_brief(first)} for {case.name} alone, but {_brief(second)} among others; "
            "it must keep no state between texts, and seed any chance from the text",
        )


def check_direction(member: Member, *, human: Texts, ai: Texts, **options: Any) -> None:
    """Check that an AI text outscores a human one in most pairs of your texts."""
    trial = Trial(member, options)
    lower, higher = (
        [Case(f"{kind} text {n}", document) for n, document in enumerate(documents(texts))]
        for kind, texts in [("human", human), ("AI", ai)]
    )
    trial.fit(lower, higher)
    low, high = (
        [finding.score for finding in trial.run(cases) if finding.score is not None]
        for cases in (lower, higher)
    )
    trial.require(low and high, f"scored {len(low)} human and {len(high)} AI texts; it takes both")
    share = fmean((a > h) + (a == h) / 2 for a in high for h in low)
    trial.require(
        share > 0.5,
        f"scores the AI text higher in only {share:.0%} of pairs; higher must mean more like AI",
    )


def _check_declaration(plugin: Plugin) -> None:
    kind = type(plugin)

    def refuse(fault: str) -> AssertionError:
        return AssertionError(f"{kind.__name__} {fault}")

    if not (isinstance(use := getattr(plugin, "use", None), str) and use):
        raise refuse("has no `use`, the name by which TOML asks for it")
    catalog = open_registry().catalog
    if use not in catalog.packages and catalog.plugins.get(use, kind) is not kind:
        raise refuse(f"has the name {use!r}, which is a built-in's")
    if isinstance(plugin, TextFunction):
        return
    try:
        declared = json.loads(json.dumps(plugin.declaration(), allow_nan=False))
        # An inner plugin is rebuilt by the registry, from a table of its own.
        inner = {name: value for name, value in plugin if _holds_plugins(value)}
        del declared["use"]
        same = kind(**declared | inner).identity() == plugin.identity()
        pickle.dumps(plugin.__pydantic_private__)
    except (TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
        raise refuse(
            f"cannot be written down and rebuilt, as TOML and workers need: {first_line(error)}"
        ) from error
    if not same:
        raise refuse("differs when rebuilt from its declaration, so no calibration would match it")


def _holds_plugins(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else [value]
    return any(isinstance(item, Plugin) for item in items)


def _check_aggregator(trial: Trial, document: Document, size: int) -> Sequence[Case]:
    cases = [
        Case("members that all say AI", document, votes(ai=size)),
        Case("members that all say human", document, votes(human=size)),
        Case("members that disagree", document, votes(ai=size // 2, human=size - size // 2)),
        Case("members that all abstained", document, votes(abstained=size)),
        Case("members that all failed", document, votes(failed=size)),
        Case("one vote for AI among failures", document, votes(ai=1, failed=size - 1)),
    ]
    trial.fit([cases[1]], [cases[0]])
    ai, human, _, abstained, failed, lone = trial.run(cases)
    for case, finding in [(cases[3], abstained), (cases[4], failed)]:
        trial.require(not finding.ok, f"gave {_brief(finding)} for {case.name}; it must abstain")
    trial.require(lone.label != "human", "counts members that failed as votes for human")
    falls = ai.score is not None and human.score is not None and ai.score <= human.score
    trial.require(
        not (falls or ai.label == "human" or human.label == "ai"),
        f"gave {_brief(ai)} for {cases[0].name}, and {_brief(human)} for {cases[1].name}; "
        "higher must mean more like AI",
    )
    return cases


def _alike(first: Finding, second: Finding, tolerance: float) -> bool:
    if (first.status, first.label) != (second.status, second.label):
        return False
    if first.score is None or second.score is None:
        return first.score == second.score
    return math.isclose(first.score, second.score, rel_tol=tolerance, abs_tol=tolerance)


def _brief(finding: Finding) -> str:
    if not finding.ok:
        return f"no answer ({finding.reason})"
    return f"score {finding.score} and label {finding.label}"
