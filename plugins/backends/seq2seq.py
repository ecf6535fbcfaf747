"""The encoder-decoder back end: how likely one text is given another, and filling gaps."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol, runtime_checkable

from textjury.core.context import Ledger
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.plugins.backends.jobs import Jobs, Work

if TYPE_CHECKING:
    from textjury.plugins.backends.local_model import LocalModel


@runtime_checkable
class Seq2SeqModel(Protocol):
    async def likelihood(self, target: str, source: str, ledger: Ledger) -> list[float]:
        """The log-probability of each token of `target`, given `source`."""

    async def fill(
        self, drafts: Sequence[Sequence[str]], seed: str, ledger: Ledger
    ) -> list[list[str]]:
        """For each draft, words for the gaps between its parts. `seed` is hexadecimal."""


class Seq2Seq(Backend):
    """An encoder-decoder model on transformers, such as BART or T5."""

    use: ClassVar[str] = "seq2seq"

    model: str
    """A folder, a Hugging Face id, or `id@revision`."""

    def open(self, session: Session) -> OpenSeq2Seq:
        return OpenSeq2Seq(self, session)


class OpenSeq2Seq:
    def __init__(self, declared: Seq2Seq, session: Session) -> None:
        self._declared, self._session = declared, session
        self._likelihoods = Jobs(self._scoring, session)
        self._fills = Jobs(self._filling, session, alone=True)

    async def likelihood(self, target: str, source: str, ledger: Ledger) -> list[float]:
        logp: list[float] = await self._likelihoods([target, source], ledger)
        return logp

    async def fill(
        self, drafts: Sequence[Sequence[str]], seed: str, ledger: Ledger
    ) -> list[list[str]]:
        fills: list[list[str]] = await self._fills([drafts, seed], ledger)
        return fills

    @cached_property
    def _model(self) -> LocalModel:
        from textjury.plugins.backends.local_model import LocalModel

        return LocalModel(self._declared.model, "AutoModelForSeq2SeqLM", self._session.settings)

    def _scoring(self) -> tuple[LocalModel, Work]:
        from textjury.plugins.backends.conditional import likelihoods

        return self._model, likelihoods

    def _filling(self) -> tuple[LocalModel, Work]:
        from textjury.plugins.backends.infilling import fills

        return self._model, fills
