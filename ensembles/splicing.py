"""Fitting the rule for passages, on human and AI texts spliced together."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, cycle, product
from typing import NamedTuple

import numpy as np

from textjury.core.calibration import Calibration, PassageRule
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.text import WORD, Text
from textjury.ensembles.admission import admit
from textjury.ensembles.detector import Detector
from textjury.ensembles.passages import Run, Unit, score_units, segment, unit_ranges
from textjury.ensembles.sampling import lot

_SPLICES = 240
_FEWEST = 20
_WORDS = 160
"""Taken from each of a splice's two texts, to the end of a sentence."""
_ORDERS = ("HA", "AH", "HAH", "AHA", "HAHA", "AHAH")
_LEVELS = np.arange(0, 2.55, 0.1).round(1)
_PENALTIES = np.arange(0, 4.1, 0.25)


class Splice(NamedTuple):
    text: str
    truth: list[Run]


def fit_passages(
    detector: Detector,
    human: Sequence[Document],
    ai: Sequence[Document],
    progress: Callable[[], None] = lambda: None,
) -> Calibration:
    """The detector's calibration, with the rule that labels most characters of splices rightly."""
    if (calibration := detector.calibration) is None:
        raise SetupError(f"{detector.name!r} has no thresholds yet; calibrate it first")
    made = list(splices(detector, human, ai))
    if len(made) < _FEWEST:
        raise SetupError(
            f"passages are fitted on {_FEWEST} or more pairs of a human and an AI text, each of "
            f"several sentences, and there are {len(made)}"
        )
    scored: list[list[Unit]] = []
    for units in detector.session.stream(
        score_units(detector.ensemble, Text.raw(splice.text), detector.context(), calibration)
        for splice in made
    ):
        scored.append(units)
        progress()

    def accuracy(rule: PassageRule) -> float:
        pairs = zip(scored, made, strict=True)
        right = sum(_agreement(segment(units, rule), splice.truth) for units, splice in pairs)
        return right / sum(len(splice.text) for splice in made)

    rules = (PassageRule(level=a, penalty=b) for a, b in product(_LEVELS, _PENALTIES))
    best = max(rules, key=accuracy)
    facts = {"passages": {"splices": len(made), "in_sample_accuracy": round(accuracy(best), 4)}}
    return calibration.model_copy(
        update={"passages": best, "provenance": calibration.provenance | facts}
    )


def splices(
    detector: Detector, human: Sequence[Document], ai: Sequence[Document]
) -> Iterator[Splice]:
    """A human text is paired with the AI text of its `group`, else with one that has no pair."""
    groups = {document.fields.get("group") for document in human} - {None}
    partners = {document.fields.get("group"): document for document in ai}
    spare = cycle(sorted((d for d in ai if d.fields.get("group") not in groups), key=lot) or ai)
    made = 0
    for document in sorted(human, key=lot) if ai else ():
        group = document.fields.get("group")
        partner = partners[group] if group and group in partners else next(spare)
        order = _ORDERS[made % len(_ORDERS)]
        sides = {"H": _units(detector, document), "A": _units(detector, partner)}
        if min(map(len, sides.values())) < 4:
            continue
        shares = {
            side: iter(np.array_split(np.array(units), order.count(side)))
            for side, units in sides.items()
        }
        pieces = [" ".join(next(shares[side])) + " " for side in order]
        ends = accumulate(map(len, pieces))
        truth = [Run(e - len(p), e, s == "A") for s, p, e in zip(order, pieces, ends, strict=True)]
        yield Splice("".join(pieces).rstrip(), truth)
        if (made := made + 1) == _SPLICES:
            return


def _units(detector: Detector, document: Document) -> list[str]:
    text, refusal = admit(document, detector.context(), needs_text=True)
    return [
        text.value[start:end].strip()
        for start, end in ([] if refusal else unit_ranges(text.value))
        if len(WORD.findall(text.value, 0, start)) < _WORDS
    ]


def _agreement(found: Sequence[Run], truth: Sequence[Run]) -> int:
    return sum(
        max(0, min(a.end, b.end) - max(a.start, b.start))
        for a, b in product(found, truth)
        if a.is_ai == b.is_ai
    )
