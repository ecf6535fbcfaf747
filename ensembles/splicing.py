"""Fitting the rule for passages, on human texts and on human and AI texts spliced together."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textjury.core.calibration import Band, Calibration, PassageRule, texts_needed
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.reading import Floats
from textjury.core.text import Text
from textjury.ensembles.admission import admit
from textjury.ensembles.authorship import infer
from textjury.ensembles.detector import Detector
from textjury.ensembles.passages import unit_deviations, unit_ranges
from textjury.ensembles.sampling import group_of, lot

_SPLICES = 240
_FEWEST_SPLICES = 20
_WORDS = 160
"""Taken from each of a splice's two texts, to the end of a sentence."""
_ORDERS = ("HA", "AH", "HAH", "AHA", "HAHA", "AHAH")
_HUMAN_TEXTS = 400
_HUMAN_WORDS = 200
_LEAST_SPREAD = 0.3
"""Units that all reach a bound on their scores would otherwise leave none."""


class Splice(NamedTuple):
    text: str
    is_ai: NDArray[np.bool_]
    """For each character."""


def fit_passages(
    detector: Detector,
    human: Sequence[Document],
    ai: Sequence[Document],
    progress: Callable[[], None] = lambda: None,
) -> Calibration:
    """The detector's calibration, with a rule for passages."""
    if (calibration := detector.calibration) is None:
        raise SetupError(f"{detector.name!r} has no thresholds yet; calibrate it first")
    made = list(splices(detector, human, ai))
    long = [d for d in sorted(human, key=lot)[::-1] if len(d.text.split()) > _HUMAN_WORDS]
    admitted = (admit(d, detector.context(), needs_text=True) for d in long[:_HUMAN_TEXTS])
    whole = [text for text, refusal in admitted if not refusal]
    if len(made) < _FEWEST_SPLICES or len(whole) < texts_needed(calibration.fpr):
        raise SetupError(
            f"passages need {_FEWEST_SPLICES} pairs of a human and an AI text of several sentences "
            f"and {texts_needed(calibration.fpr):,} human texts of over {_HUMAN_WORDS} words; "
            f"there are {len(made)} and {len(whole)}"
        )
    scored = []
    for deviations in detector.session.stream(
        unit_deviations(detector.ensemble, text, detector.context(), calibration)
        for text in [*(Text.raw(splice.text) for splice in made), *whole]
    ):
        scored.append(deviations)
        progress()
    truths = [
        np.array([is_ai[(start + end) // 2] for start, end in unit_ranges(text)])
        for text, is_ai in made
    ]
    rule = _estimate(list(zip(scored, truths, strict=False)), scored[len(made) :])
    facts = {"passages": {"splices": len(made), "human_texts": len(whole)}}
    return calibration.model_copy(
        update={"passages": rule, "provenance": calibration.provenance | facts}
    )


def _estimate(
    spliced: Sequence[tuple[Floats, NDArray[np.bool_]]], human: Sequence[Floats]
) -> PassageRule:
    """By moments."""
    both = [(units[ai], units[~ai]) for units, ai in spliced if 0 < ai.sum() < len(ai)]
    within = _spread_within(human)
    noise = np.mean([within**2 / len(units) for units in human])
    rule = PassageRule(
        offset_spread=max(0, np.var([units.mean() for units in human]) - noise) ** 0.5,
        human_spread=within,
        ai_shift=np.mean([ai.mean() - other.mean() for ai, other in both]),
        ai_spread=_spread_within([ai for ai, _ in both]),
        human_evidence=Band(min_words=_HUMAN_WORDS, scores=(0,)),
    )
    # Weights that have seen a corpus score its human texts lower than a stranger's.
    familiarity = min(0, np.concatenate(human).mean())
    evidence = tuple(round(infer(units - familiarity, rule).evidence, 4) for units in human)
    return rule.model_copy(update={"human_evidence": Band(min_words=_HUMAN_WORDS, scores=evidence)})


def _spread_within(texts: Sequence[Floats]) -> float:
    squares = sum(units.var() * len(units) for units in texts)
    return max(_LEAST_SPREAD, float(squares / max(1, sum(len(u) - 1 for u in texts))) ** 0.5)


def splices(
    detector: Detector, human: Sequence[Document], ai: Sequence[Document]
) -> Iterator[Splice]:
    """A human text is paired with the AI text of its `group`, else with one that has no pair."""
    groups = set(map(group_of, human)) - {""}
    partners = {group_of(document): document for document in ai if group_of(document)}
    spare = cycle(sorted((d for d in ai if group_of(d) not in groups), key=lot) or ai)
    made = 0
    for document in sorted(human, key=lot) if ai else ():
        partner = partners.get(group_of(document)) or next(spare)
        order = _ORDERS[made % len(_ORDERS)]
        sides = {"H": _units(detector, document), "A": _units(detector, partner)}
        if min(map(len, sides.values())) < 4:
            continue
        shares = {
            side: iter(np.array_split(np.array(units), order.count(side)))
            for side, units in sides.items()
        }
        pieces = [" ".join(next(shares[side])) + " " for side in order]
        is_ai = np.repeat([side == "A" for side in order], list(map(len, pieces)))
        yield Splice("".join(pieces)[:-1], is_ai[:-1])
        if (made := made + 1) == _SPLICES:
            return


def _units(detector: Detector, document: Document) -> list[str]:
    text, refusal = admit(document, detector.context(), needs_text=True)
    ranges = takewhile(lambda unit: text.part(0, unit[0]).words < _WORDS, unit_ranges(text.value))
    return [] if refusal else [text.value[start:end].strip() for start, end in ranges]
