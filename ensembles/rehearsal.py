"""A dry run: ensembles run as usual, but each chat call is counted and answered here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from json import dumps
from typing import Any

from textjury.core.chat import (
    BYTES_PER_TOKEN,
    ChatModel,
    ChatReply,
    ChatRequest,
    MeteredChat,
    Price,
)
from textjury.core.context import Ledger
from textjury.core.errors import MemberError
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.core.store import digest
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.placeholders import placeholder


@dataclass
class Estimate:
    """The new calls to one chat model. Replies that would come from the cache are `cached`."""

    alias: str
    model: str
    price: Price | None
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def cost(self) -> float | None:
        if self.price is None:
            return None
        return (self.input_tokens * self.price.input + self.output_tokens * self.price.output) / 1e6


class Rehearsal(Session):
    """A session that calls no chat model and writes no cache. Run its `detectors`.

    Other models run only where their findings lead to calls, or all of them with `every_model`.
    """

    def __init__(self, detectors: Sequence[Detector], every_model: bool = False) -> None:
        settings = detectors[0].session.settings
        super().__init__(settings.model_copy(update={"offline": False, "max_calls": None}))
        self.store = self.store.read_only()
        self.estimates: list[Estimate] = []
        self.detectors = [copy(detector) for detector in detectors]
        self._declared = [pair for detector in detectors for pair in detector.models.items()]
        self._deciding = [
            detector.models[alias]
            for detector in detectors
            for alias in (detector.models if every_model else _deciding(detector.ensemble))
        ]
        for detector in self.detectors:
            detector.session = self

    async def has_chat(self) -> bool:
        """Without a chat model there is nothing to count, and so no need to run any other."""
        for _, backend in self._declared:
            with suppress(MemberError):
                self.open(backend)
        return bool(self.estimates)

    def _open(self, backend: Backend) -> Any:
        opened = super()._open(backend)
        alias = next((alias for alias, model in self._declared if model == backend), None)
        if isinstance(opened, ChatModel):
            metered = opened if isinstance(opened, MeteredChat) else None
            name = ":".join(filter(None, [backend.use, str(getattr(backend, "model", ""))]))
            price = metered.price if metered else None
            self.estimates.append(Estimate(alias or backend.use, name, price))
            return _Understudy(metered, self.estimates[-1], self.store.enabled)
        if alias and backend not in self._deciding:
            raise MemberError(f"the model {alias!r} is not run in a dry run")
        return opened


class _Understudy:
    def __init__(self, model: MeteredChat | None, estimate: Estimate, cached: bool) -> None:
        self._model, self._estimate = model, estimate
        self._cached = cached and model is not None
        self._asked: set[str] = set()

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        estimate, mark = self._estimate, digest(request.model_dump(mode="json"))[:16]
        stored = self._model.recall(request) if self._model else None
        reply = stored or placeholder(request, mark)
        if stored or mark in self._asked:
            estimate.cached += 1
            return reply
        if self._cached:
            self._asked.add(mark)
        schema = dumps(request.json_schema) if request.json_schema else ""
        estimate.calls += 1
        estimate.input_tokens += _tokens(request.system + request.user + schema)
        estimate.output_tokens += _tokens(reply.text)
        return reply


def _tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def _deciding(outer: Ensemble) -> Iterator[str]:
    """The aliases that routers use, and all those beneath an aggregator that asks a model."""
    for ensemble in outer.walk():
        if isinstance(ensemble, Ensemble):
            if ensemble.aggregator and ensemble.aggregator.aliases():
                yield from ensemble.aliases()
            elif ensemble.router:
                yield from ensemble.router.aliases()
