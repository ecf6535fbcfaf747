"""Fitting the weights of an ensemble's learning members and aggregator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from textjury.core.batching import together
from textjury.core.calibration import Band, Calibration
from textjury.core.context import Weights
from textjury.core.document import Document
from textjury.core.errors import SetupError, unknown
from textjury.core.learning import Example, Learned, LearningAggregator, LearningMember
from textjury.core.plugin import Member
from textjury.core.reading import Floats
from textjury.core.text import WORD, Text
from textjury.ensembles.admission import admit
from textjury.ensembles.columns import cell, find_column, folded
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble, contained
from textjury.ensembles.labels import Example as Row
from textjury.ensembles.sampling import BANDS, lot

OPENING_WORDS = 320
"""Weights are learned from this much of each text, which bounds the cost of a long one."""
AGGREGATOR_TEXTS = 600
"""An aggregator has few weights, and every member must score each text that it learns from."""
_FOLDS = 5
_MOST_CORPORA = 20
"""More values of `source` than this are names of documents, not of corpora."""
_FEWEST = 20


class Trained(NamedTuple):
    """Detectors that can score, and whose thresholds are yet to be fitted."""

    detector: Detector
    without: Mapping[str, Detector] = {}
    """For each corpus, a detector whose members never saw it."""

    def stranger_to(self, document: Document) -> Detector:
        """Users' texts come from corpora that the weights never saw; so must the thresholds'."""
        return self.without.get(_source(document), self.detector)


def learns(ensemble: Ensemble) -> bool:
    parts = [*ensemble.members.values(), ensemble.aggregator]
    return any(isinstance(part, LearningMember | LearningAggregator) for part in parts)


def regrouped(rows: Sequence[Row], column: str, alike: Sequence[str]) -> list[Row]:
    """The rows with `column` as their corpus. Each of `alike` lists values that count as one."""
    column = find_column(column, (row.document for row in rows))
    merged = {folded(value.strip()): names for names in alike for value in names.split(",")}
    values = [folded(cell(row.document, column)) for row in rows]
    for value in merged.keys() - values:
        raise SetupError(unknown(f"{column} in --alike", value, set(values)))
    return [
        Row(replace(document, fields={**document.fields, "source": merged.get(value, value)}), ai)
        for (document, ai), value in zip(rows, values, strict=True)
    ]


def train(detector: Detector, rows: Sequence[Row], progress: Callable[[], None]) -> Trained:
    ensemble = detector.ensemble
    examples = _examples(detector, sorted(rows, key=lambda row: lot(row.document)))
    if len(examples) < _FEWEST:
        raise SetupError(f"{len(examples)} texts are too few to learn weights from; add text")
    first = examples[:AGGREGATOR_TEXTS]
    scores: dict[str, Floats] = {}
    if isinstance(ensemble.aggregator, LearningAggregator):
        fixed = {n: m for n, m in ensemble.members.items() if not isinstance(m, LearningMember)}
        scores = _scores(detector, fixed, first, progress)
    members: dict[str, Learned] = {
        name: detector.session.run(member.fit(examples, detector.context()))
        for name, member in ensemble.members.items()
        if isinstance(member, LearningMember)
    }
    aggregator: Weights = {}
    if isinstance(ensemble.aggregator, LearningAggregator):
        scores |= {name: learned.held_out[: len(first)] for name, learned in members.items()}
        whole = np.isfinite(list(scores.values())).all(axis=0)
        if not whole.any():
            raise SetupError("no text got a score from every member, so nothing can be learned")
        aggregator = ensemble.aggregator.fit(
            {name: values[whole] for name, values in scores.items()},
            [first[index] for index in np.flatnonzero(whole)],
        )

    def without(fold: str | None) -> Detector:
        owners = {
            f"members.{name}": learned.weights if fold is None else learned.without[fold]
            for name, learned in members.items()
        }
        return _with_weights(detector, owners | {"aggregator": aggregator})

    corpora = {example.fold for example in examples} & {_source(row.document) for row in rows}
    return Trained(without(None), {corpus: without(corpus) for corpus in corpora})


def _with_weights(detector: Detector, owners: Mapping[str, Weights]) -> Detector:
    arrays = {
        f"{owner}/{name}": np.ascontiguousarray(array)
        for owner, weights in owners.items()
        for name, array in weights.items()
    }
    bands = (Band(min_words=BANDS[0], scores=(0,)),)
    bare = Calibration(ensemble=detector.name, fingerprint=detector.fingerprint, bands=bands)
    return detector.calibrated(bare.with_weights(arrays))


def _examples(detector: Detector, rows: Sequence[Row]) -> list[Example]:
    examples = []
    for (document, is_ai), fold in zip(rows, _folds(rows), strict=True):
        text, refusal = admit(document, detector.context(), detector.needs_text)
        if not refusal:
            examples.append(Example(_opening(text), is_ai, fold))
    return examples


def _opening(text: Text) -> Text:
    """Unlike a part, it costs no forward pass over the rest."""
    ends = [word.end() for word in islice(WORD.finditer(text.value), OPENING_WORDS)]
    return replace(text, whole=text.whole[: ends[-1]]) if ends else text


def _folds(rows: Sequence[Row]) -> list[str]:
    """Whole corpora, by `source`, if both labels are left when any one is taken out."""
    sources = [_source(document) for document, _ in rows]
    kinds = set(zip(sources, (is_ai for _, is_ai in rows), strict=True))
    if len(corpora := set(sources)) <= _MOST_CORPORA and all(
        len({ai for source, ai in kinds if source != out}) == 2 for out in corpora
    ):
        return sources
    return [f"fold {int(lot(document) * 1e6) % _FOLDS}" for document, _ in rows]


def _source(document: Document) -> str:
    return str(document.fields.get("source") or "")


def _scores(
    detector: Detector,
    members: Mapping[str, Member],
    examples: Sequence[Example],
    progress: Callable[[], None],
) -> dict[str, Floats]:
    """Each member's score of each example, or NaN."""

    async def examine(example: Example) -> list[float | None]:
        context = detector.context()
        findings = await together(
            contained(member.examine(example.text, context)) for member in members.values()
        )
        return [finding.score if finding.ok else None for finding in findings]

    rows = []
    for scores in detector.session.stream(map(examine, examples)):
        rows.append(scores)
        progress()
    return dict(zip(members, np.array(rows, dtype=float).T, strict=True))
