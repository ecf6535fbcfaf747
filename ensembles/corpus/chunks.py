"""The unit of work that goes to a worker, and what comes back."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from textjury.core.document import Document
from textjury.core.errors import SetupError, TextjuryError
from textjury.core.result import Result
from textjury.ensembles.detector import Detector

AHEAD = 3
"""Chunks under way for each worker. It bounds memory, and the work that a stop can waste."""

_TEXTS = 32
_CHARACTERS = 200_000

Build = Callable[[], Detector]
"""It is pickled, and called once in each worker."""


def chunked(documents: Iterable[Document], workers: int) -> Iterator[list[Document]]:
    """Small at first, so that a few texts reach every worker; then large enough to batch."""
    chunk: list[Document] = []
    sent = characters = 0
    for document in documents:
        chunk.append(document)
        characters += len(document.text)
        if len(chunk) >= min(_TEXTS, 1 + sent // (AHEAD * workers)) or characters >= _CHARACTERS:
            yield chunk
            chunk, sent, characters = [], sent + len(chunk), 0
    if chunk:
        yield chunk


class Reply(NamedTuple):
    """A fault travels as a value, so that it keeps its one line and the results before it."""

    results: list[Result]
    fault: TextjuryError | None = None

    def unwrap(self) -> Iterator[Result]:
        yield from self.results
        if self.fault:
            raise self.fault


class Worker:
    def __init__(self, build: Build) -> None:
        self._build = build

    @cached_property
    def _detector(self) -> Detector:
        return self._build()

    def judge(self, chunk: list[Document]) -> Reply:
        results: list[Result] = []
        try:
            for result in self._detector.stream(chunk):
                results.append(result)
        except TextjuryError as error:
            return Reply(results, error)
        except OSError as error:
            return Reply(results, SetupError(str(error)))
        return Reply(results)
