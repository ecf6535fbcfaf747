"""Any ensemble as a scikit-learn classifier."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from textjury.api import Options, load
from textjury.core.calibration import DEFAULT_FPR
from textjury.core.document import Document
from textjury.core.errors import MemberError
from textjury.core.reading import Floats
from textjury.core.result import Result
from textjury.core.session import Session
from textjury.core.store import digest
from textjury.ensembles import calibrating
from textjury.ensembles.cutoffs import Rule
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.labels import meaning
from textjury.ensembles.sampling import band_of

Texts = Iterable[str | Document]
Undecided = Literal["raise", "ai", "human"]

_LEAST = sys.float_info.min


class EnsembleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a threshold to an ensemble's scores, by `rule`.

    `options` are keywords of `textjury.load`. A text that gets no score is left out of `fit`,
    which says so in `notes_`. In `predict` it raises `MemberError`, unless `undecided` names
    the class to give it. Clones share loaded models and scores, so a text is scored once.
    """

    def __init__(
        self,
        ensemble: str | Ensemble | None = None,
        *,
        rule: Rule = "accuracy",
        fpr: float = DEFAULT_FPR,
        undecided: Undecided = "raise",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.ensemble, self.options = ensemble, options
        self.rule, self.fpr, self.undecided = rule, fpr, undecided
        self._memory = _Memory()

    def __sklearn_clone__(self) -> Self:
        # The default copies parameters deeply, which a session in `options` would not survive.
        twin = type(self)(**self.get_params(deep=False))
        twin._memory = self._memory
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Texts, y: ArrayLike) -> Self:  # noqa: N803 - scikit-learn's name
        """`y` has one spelling of each label: `ai` and `human`, 1 and 0, or the like."""
        for name, choices in [("rule", get_args(Rule)), ("undecided", get_args(Undecided))]:
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        if not 0 < self.fpr < 1:
            raise ValueError(f"fpr must lie between 0 and 1, not {self.fpr!r}")
        documents, labels = _documents(X), column_or_1d(y)
        check_consistent_length(documents, labels)
        classes = np.unique(labels)
        meanings = [meaning(label) for label in classes]
        if meanings not in (["ai", "human"], ["human", "ai"]):
            raise ValueError(f"y needs one label for AI and one for human, not {classes.tolist()}")
        ai_index = meanings.index("ai")
        detector = self._memory.detector(self.ensemble, self.options or {})
        human, ai = calibrating.Scores(), calibrating.Scores()
        for result, label in zip(self._memory.results(detector, documents), labels, strict=True):
            score = _score(result)
            by_band = {} if score is None else {band_of(result.words): score}
            (ai if label == classes[ai_index] else human).add(by_band, result.reason)
        fit = calibrating.fit_scores(detector, human, ai, self.rule, self.fpr)
        self.classes_, self.ai_index_ = classes, ai_index
        self.calibration_, self.notes_ = fit.calibration, fit.notes
        return self

    def decision_function(self, X: Texts) -> Floats:  # noqa: N803
        """The distance from the threshold; positive for `classes_[1]`, as scikit-learn requires.

        So it rises with AI for labels 0 and 1, but falls for `ai` and `human`, which sort so.
        """
        check_is_fitted(self)
        detector = self._memory.detector(self.ensemble, self.options or {})
        results = self._memory.results(detector, _documents(X))
        margins = np.array([self._margin(row, result) for row, result in enumerate(results)])
        return margins if self.ai_index_ else -margins

    def predict(self, X: Texts) -> NDArray[Any]:  # noqa: N803
        positive = self.decision_function(X) > 0
        labels: NDArray[Any] = self.classes_[positive.astype(int)]
        return labels

    def _margin(self, row: int, result: Result) -> float:
        """Above zero for AI, and never zero, so that either sign convention gives one verdict."""
        score, threshold = _score(result), self.calibration_.threshold(result.words, None)
        if score is not None and threshold is not None:
            return (score - threshold) or _LEAST
        if self.undecided == "raise":
            raise MemberError(
                f"text {row} got no score: {result.reason}; leave such texts out, "
                "or set `undecided` to the class that they should get"
            )
        return _LEAST if self.undecided == "ai" else -_LEAST


class _Memory:
    """What clones share. A copy in another process starts empty, and falls back on the cache."""

    def __init__(self) -> None:
        self._sessions: list[tuple[dict[str, Any], Session]] = []
        self._detectors: list[tuple[object, Detector]] = []
        self._results: dict[tuple[int, str], Result] = {}

    def __reduce__(self) -> tuple[type[_Memory], tuple[()]]:
        return _Memory, ()

    def detector(self, ensemble: str | Ensemble | None, options: Mapping[str, Any]) -> Detector:
        key = ensemble, dict(options)
        if known := next((found for own, found in self._detectors if own == key), None):
            return known
        settings = {name: v for name, v in options.items() if name in Options.__annotations__}
        session = next((found for own, found in self._sessions if own == settings), None)
        if session and "session" not in options:
            options = {n: v for n, v in options.items() if n not in settings} | {"session": session}
        detector = load(ensemble, **options)
        if "session" not in options:
            self._sessions.append((settings, detector.session))
        self._detectors.append((key, detector))
        return detector

    def results(self, detector: Detector, documents: Sequence[Document]) -> list[Result]:
        keys = [(id(detector), digest(repr((d.text, d.fields, d.error)))) for d in documents]
        # A failure may have been a passing one, so it is tried again.
        missing = {
            key: document
            for key, document in zip(keys, documents, strict=True)
            if key not in self._results or self._results[key].status == "failed"
        }
        for key, result in zip(missing, detector.stream(missing.values()), strict=True):
            self._results[key] = result.model_copy(update={"findings": ()})
        return [self._results[key] for key in keys]


def _documents(texts: Texts) -> list[Document]:
    if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
        raise ValueError("X must be a flat sequence of strings or Documents")
    return [text if isinstance(text, Document) else Document(text) for text in texts]


def _score(result: Result) -> float | None:
    """An ensemble that gives only labels scores 1 for AI and 0 for human."""
    if result.score is None and result.label:
        return float(result.label == "ai")
    return result.score
