"""What a plugin is handed while it works on one text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

from numpy.typing import NDArray
from pydantic import JsonValue

from textjury.core.chat import ChatModel, ChatReply, ChatRequest
from textjury.core.errors import SetupError, unknown
from textjury.core.reading import Needs, Reading
from textjury.core.result import Usage
from textjury.core.session import Session
from textjury.core.text import Text

if TYPE_CHECKING:
    from collections.abc import Callable

    from textjury.core.calibration import Calibration
    from textjury.core.plugin import Backend, Plugin

_Kind = TypeVar("_Kind")

Weights = Mapping[str, NDArray[Any]]


@dataclass
class Ledger:
    """The record of one text's run, which ends up in its result."""

    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)
    models: dict[str, JsonValue] = field(default_factory=dict)
    """For each model used, by its name: its revision, dtype and the like."""

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


@runtime_checkable
class CausalModel(Protocol):
    async def read(self, text: str, needs: Needs, ledger: Ledger) -> Reading:
        """Per-token statistics for the whole of `text`."""


@dataclass(frozen=True)
class Context:
    """The way to the models, by their aliases in the registry, and to fitted state."""

    session: Session
    models: Mapping[str, Backend]
    ledger: Ledger = field(default_factory=Ledger)
    calibration_for: Callable[[Plugin], Calibration | None] = lambda _: None
    threshold: float | None = None
    """For an aggregator: the lowest score that its ensemble calls AI, if it is calibrated."""
    weights: Weights = field(default_factory=dict)
    """What this plugin's `fit` returned, if its ensemble is calibrated."""
    _readings: dict[tuple[str, str, Needs], Reading] = field(default_factory=dict, repr=False)

    def backend(self, alias: str, kind: Callable[..., _Kind]) -> _Kind:
        """The open back end behind `alias`, which must follow the protocol `kind`."""
        if alias not in self.models:
            raise SetupError(unknown("model alias", alias, self.models))
        backend = self.session.open(self.models[alias])
        if not isinstance(backend, kind):  # type: ignore[arg-type]
            raise SetupError(
                f"the model {alias!r} uses {self.models[alias].use!r}, "
                f"which cannot serve as a {kind.__name__}"
            )
        return backend  # type: ignore[no-any-return]

    async def chat(self, alias: str, request: ChatRequest) -> ChatReply:
        return await self.backend(alias, ChatModel).complete(request, self.ledger)

    async def read(self, alias: str, text: Text, needs: Needs) -> Reading:
        """Statistics of the tokens of `text`, from the pass that all scorers share."""
        # Parts of a text would otherwise queue behind other texts' batches.
        if (key := (alias, text.whole, needs)) not in self._readings:
            model = self.backend(alias, CausalModel)
            self._readings[key] = await model.read(text.whole, needs, self.ledger)
        return self._readings[key].between(text.start, text.end)

    def warn(self, message: str) -> None:
        """Add a warning to this text's result, once."""
        self.ledger.warn(message)
