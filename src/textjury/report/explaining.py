"""A result in words for people who know no statistics. It knows no method by name."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from textjury.core.findings import Finding, Quote, Span
from textjury.core.result import Result


class Verdict(NamedTuple):
    rank: int
    """What most needs a person's attention sorts first."""
    kind: str
    words: str


FLAGGED = Verdict(0, "ai", "Likely AI")
PARTLY = Verdict(1, "partly", "No sign of AI overall, but part stands out")
FAILED = Verdict(2, "failed", "Not checked")
UNSURE = Verdict(3, "unsure", "Cannot tell")
CLEAR = Verdict(4, "human", "No sign of AI")

_STANDINGS = (
    (4, "Far above the usual range of human texts."),
    (2, "Above the usual range of human texts."),
    (-2, "Within the usual range of human texts."),
    (-math.inf, "Less like AI than most human texts."),
)


def verdict(result: Result) -> Verdict:
    if result.status == "failed":
        return FAILED
    if result.label == "human":
        return PARTLY if passages(result) else CLEAR
    return FLAGGED if result.label == "ai" else UNSURE


def passages(result: Result) -> list[Span]:
    return [span for span in result.spans if span.label == "ai"]


def threshold(result: Result) -> float | None:
    """The one that this text was judged by."""
    calibration = result.provenance.get("calibration")
    value = calibration.get("threshold") if isinstance(calibration, dict) else None
    return value if isinstance(value, int | float) else None


def shown_children(finding: Finding) -> tuple[Finding, ...]:
    return () if finding.details.get("collapsed") else finding.children


def quotes(findings: Iterable[Finding]) -> Iterator[Quote]:
    """Those of every finding that the page shows."""
    for finding in findings:
        yield from finding.quotes
        yield from quotes(shown_children(finding))


def standing(finding: Finding) -> str | None:
    """Where a member's score stands among human texts, if its aggregator has measured that."""
    deviations = finding.details.get("deviations")
    if not isinstance(deviations, int | float):
        return None
    return next(words for least, words in _STANDINGS if deviations >= least)


def agreement(finding: Finding) -> str | None:
    """One line for the repeated answers that the page leaves out."""
    if not (finding.label and finding.children) or shown_children(finding):
        return None
    same = sum(child.label == finding.label for child in finding.children)
    return f"{same} of {len(finding.children)} answers agree" if len(finding.children) > 1 else None


def rewrites(finding: Finding) -> list[tuple[str, str]]:
    """Each piece of the text with the member's rewrite of it."""
    pieces = finding.details.get("pieces")
    return [
        (str(piece["original"]), str(piece["rewrite"]))
        for piece in (pieces if isinstance(pieces, list) else ())
        if isinstance(piece, dict) and piece.keys() >= {"original", "rewrite"}
    ]


def odds(rate: float) -> str:
    """A rate as "1 in 100" or "3 in 100", whichever is exact."""
    if math.isclose(1 / rate, round(1 / rate)):
        return f"1 in {round(1 / rate):,}"
    among = max(100, 10 ** math.ceil(-math.log10(rate)))
    return f"{rate * among:.3g} in {among:,}"


def frequency(p_value: float) -> str:
    """A count of texts. As a percentage, it would be read as the chance that a text is human."""
    if 0 < p_value <= 0.05:
        return f"1 in {math.floor(round(1 / p_value, 6)):,}"
    return f"{round(100 * p_value)} in 100"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.095:
        return f"{100 * share:.2g}%" if share >= 0.001 else "under 0.1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def sentence(message: str) -> str:
    """The engine's messages are clauses. One that starts with a file's name keeps its case."""
    if message.partition(" ")[0].isalpha():
        message = message[0].upper() + message[1:]
    return message if message.endswith((".", "?", "!")) else f"{message}."
