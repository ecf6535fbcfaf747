"""The `local` chat back end. Requests that arrive together are decoded as one batch."""

from __future__ import annotations

import asyncio
from threading import Event
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from textjury.core.batching import Batcher
from textjury.core.chat import ChatReply, ChatRequest, Price
from textjury.core.context import Ledger
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.plugins.backends.reply_cache import CachedChat

if TYPE_CHECKING:
    from textjury.plugins.backends.decoding.responder import Responder

_BATCH_REQUESTS = 64
_FEW_PARAMETERS = 10**9


class LocalChat(Backend):
    """A chat model on transformers, run on this machine."""

    use: ClassVar[str] = "local"
    incidental: ClassVar[frozenset[str]] = frozenset({"memory_gb"})

    model: str
    """A folder, a Hugging Face id, or `id@revision`."""
    memory_gb: float = Field(default=2, gt=0)
    """The room for a batch's keys and values. A wave that needs more is decoded in parts."""

    def open(self, session: Session) -> OpenLocalChat:
        return OpenLocalChat(self, session)


class OpenLocalChat:
    """Answers from the cache where it can. Weights are loaded for the first reply not there."""

    price: Price | None = Price(0, 0)

    def __init__(self, declared: LocalChat, session: Session) -> None:
        self._declared, self._session = declared, session
        self._chat: CachedChat | None = None
        self._opening = asyncio.Lock()

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        async with self._opening:
            self._chat = self._chat or await self._session.compute(self._open)
        reply = await self._chat.complete(request, ledger)
        _warn_if_small(reply, ledger)
        return reply

    def recall(self, request: ChatRequest) -> ChatReply | None:
        """Never: the key holds the model's revision, and finding that may download the model."""
        return None

    def _open(self) -> CachedChat:
        from textjury.plugins.backends.decoding.responder import Responder

        session, declared = self._session, self._declared
        responder = Responder(declared.model, session.settings, int(declared.memory_gb * 2**30))
        return CachedChat(_BatchedChat(responder, session), responder.identity, session)


class _BatchedChat:
    def __init__(self, responder: Responder, session: Session) -> None:
        self._batcher = Batcher(responder.answer, session.compute, lambda _: _BATCH_REQUESTS)
        self._budget = session.budget

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        # A batch can take minutes, and its thread cannot be interrupted from outside.
        abandoned = Event()
        try:
            async with self._budget.call():
                answer = await self._batcher((request, abandoned))
        finally:
            abandoned.set()
        ledger.usage.calls += 1
        ledger.usage.input_tokens += answer.input_tokens
        ledger.usage.output_tokens += answer.output_tokens
        return answer.reply


def _warn_if_small(reply: ChatReply, ledger: Ledger) -> None:
    """The size travels with the reply, so that one from the cache warns too."""
    for name, facts in reply.models.items():
        parameters = facts.get("parameters") if isinstance(facts, dict) else None
        if isinstance(parameters, int) and parameters < _FEW_PARAMETERS:
            ledger.warn(
                f"the chat model {name} has only {parameters / 1e6:.0f}M parameters, and a model "
                "this small judges at about chance; choose a better one with "
                "--llm PROVIDER:MODEL, such as --llm ollama:llama3.1 or --llm local:FOLDER"
            )
