"""The classifier back end: any sequence classifier, with the label that means AI named."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, runtime_checkable

from pydantic import Field, StrictInt

from textjury.core.context import Ledger
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.plugins.backends.jobs import Jobs, Work

if TYPE_CHECKING:
    from textjury.plugins.backends.local_model import LocalModel


class Window(NamedTuple):
    tokens: int
    probability: float


@runtime_checkable
class ClassifierModel(Protocol):
    async def classify(self, text: str, ledger: Ledger) -> list[Window]:
        """The probability of AI in each of the windows that together cover `text`."""


class SequenceClassifier(Backend):
    """A sequence classifier on transformers, such as a RoBERTa detector."""

    use: ClassVar[str] = "sequence-classifier"

    model: str
    """A folder, a Hugging Face id, or `id@revision`."""
    ai_label: str | StrictInt
    """The class that means AI: its name in the model's `id2label`, or its index."""
    window: int = Field(default=512, ge=16)
    """The most tokens read at once. A model with a shorter context uses that."""

    def open(self, session: Session) -> OpenClassifier:
        return OpenClassifier(self, session)


class OpenClassifier:
    def __init__(self, declared: SequenceClassifier, session: Session) -> None:
        self._declared, self._session = declared, session
        self._jobs = Jobs(self._open, session)

    async def classify(self, text: str, ledger: Ledger) -> list[Window]:
        request = [text, self._declared.ai_label, self._declared.window]
        return [Window(*window) for window in await self._jobs(request, ledger)]

    def _open(self) -> tuple[LocalModel, Work]:
        from textjury.plugins.backends.classifying import probabilities
        from textjury.plugins.backends.local_model import LocalModel

        kind = "AutoModelForSequenceClassification"
        return LocalModel(self._declared.model, kind, self._session.settings), probabilities
