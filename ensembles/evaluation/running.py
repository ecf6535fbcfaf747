"""Judging the same rows with several ensembles, side by side."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from textjury.core.batching import together
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.reading import Floats
from textjury.core.result import Result
from textjury.ensembles.admission import require_text
from textjury.ensembles.detector import Detector
from textjury.ensembles.evaluation.metrics import Outcomes
from textjury.ensembles.labels import Example


class Run:
    """One ensemble's results. Their explanations are dropped, to bound memory."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.results: list[Result] = []
        self.usage: Counter[str] = Counter()
        self.seconds = 0.0
        """Time with a text under way, which includes waiting for work that others share."""
        self._under_way = 0

    async def judge(self, document: Document) -> Result:
        if not self._under_way:
            self.seconds -= time.perf_counter()
        self._under_way += 1
        result = await self.detector.judge(document)
        self._under_way -= 1
        if not self._under_way:
            self.seconds += time.perf_counter()
        return result

    def keep(self, result: Result) -> None:
        self.usage.update(dict(result.usage))
        self.results.append(result.model_copy(update={"findings": (), "details": {}, "spans": ()}))

    def outcomes(self, examples: Sequence[Example]) -> Outcomes:
        def numbers(name: str) -> Floats:
            return np.array([getattr(result, name) for result in self.results], dtype=float)

        return Outcomes(
            ai=np.array([example.ai for example in examples]),
            said_ai=np.array([result.label == "ai" for result in self.results]),
            said_human=np.array([result.label == "human" for result in self.results]),
            score=numbers("score"),
            confidence=numbers("confidence"),
            p_value=numbers("p_value"),
        )


def run_together(
    detectors: Sequence[Detector], documents: Sequence[Document], progress: Callable[[], None]
) -> list[Run]:
    """Every ensemble gets a text at the same moment, so that a model reads it once for all."""
    session = detectors[0].session
    for detector in detectors:
        if detector.session is not session:
            raise SetupError("ensembles that are evaluated together must share one session")
        detector.check_rate()
        require_text(documents, detector.ensemble, detector.name)
    runs = [Run(detector) for detector in detectors]

    async def judge(document: Document) -> list[Result]:
        return await together(run.judge(document) for run in runs)

    for results in session.stream(map(judge, documents)):
        for run, result in zip(runs, results, strict=True):
            run.keep(result)
        progress()
    return runs
