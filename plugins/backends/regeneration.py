"""What a causal back end adds for scorers that have it write the rest of a text."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from textjury.core.context import Ledger
from textjury.core.session import Session
from textjury.plugins.backends.jobs import Jobs, Work

if TYPE_CHECKING:
    from textjury.plugins.backends.local_model import LocalModel


class Endings(NamedTuple):
    """Summed log-probabilities after one opening. Every ending has `tokens` tokens."""

    tokens: int
    real: float
    sampled: list[float]


@runtime_checkable
class WritingModel(Protocol):
    async def regenerate(
        self, text: str, kept: float, copies: int, seed: str, ledger: Ledger
    ) -> Endings:
        """Continue the first `kept` of the tokens `copies` times. `seed` is hexadecimal."""


class Regenerator:
    def __init__(self, model: str, session: Session) -> None:
        self._endings = Jobs(partial(_open, model, session), session, alone=True)

    async def regenerate(
        self, text: str, kept: float, copies: int, seed: str, ledger: Ledger
    ) -> Endings:
        return Endings(*await self._endings([text, kept, copies, seed], ledger))


def _open(model: str, session: Session) -> tuple[LocalModel, Work]:
    from textjury.plugins.backends.continuing import continuations, writer

    return writer(model, session.settings), continuations
