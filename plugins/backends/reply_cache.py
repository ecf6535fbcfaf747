"""Chat replies are kept, so that a rerun pays only for new calls and a study can be replayed."""

import asyncio
import json
from weakref import WeakValueDictionary

from pydantic import JsonValue

from textjury.core.chat import ChatModel, ChatReply, ChatRequest, Price
from textjury.core.context import Ledger
from textjury.core.errors import MemberError, SetupError
from textjury.core.session import Session
from textjury.core.store import digest


class CachedChat:
    """Wraps a chat model. `identity` is all but the request that could change a reply."""

    def __init__(
        self, model: ChatModel, identity: object, session: Session, price: Price | None = None
    ) -> None:
        self.price = price
        self._model, self._identity = model, identity
        self._store, self._budget, self._settings = session.store, session.budget, session.settings
        self._under_way: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        self._budget.asked += 1
        if not self._store.enabled:
            reply = await self._model.complete(request, ledger)
        else:
            key = self._key(request)
            # A second asker waits for the first one's reply instead of paying for its own.
            async with self._under_way.setdefault(key, asyncio.Lock()):
                if stored := self._stored(key):
                    reply = stored
                    ledger.usage.cached += 1
                elif self._settings.offline:
                    raise self._missing(key)
                else:
                    reply = await self._fetch(key, request, ledger)
        for name, facts in reply.models.items():
            ledger.models[name] = max(facts, ledger.models.get(name, facts), key=_fullness)
        return reply

    def recall(self, request: ChatRequest) -> ChatReply | None:
        return self._stored(self._key(request))

    def _key(self, request: ChatRequest) -> str:
        return digest("chat", self._identity, request.model_dump(mode="json"))

    def _stored(self, key: str) -> ChatReply | None:
        stored = self._store.get(key)
        return None if stored is None else ChatReply.model_validate_json(stored)

    async def _fetch(self, key: str, request: ChatRequest, ledger: Ledger) -> ChatReply:
        try:
            reply = await self._model.complete(request, ledger)
        except MemberError as error:
            # Only a replay reads this. Later prompts of the run were built around the gap.
            self._store.put(_failure_key(key), str(error).encode(errors="replace"))
            raise
        self._store.put(key, reply.model_dump_json().encode())
        return reply

    def _missing(self, key: str) -> MemberError | SetupError:
        if (reason := self._store.get(_failure_key(key))) is not None:
            return MemberError(reason.decode())
        # Not a failed call: a quorum would pass over it, and give a verdict that was never given.
        return SetupError(
            f"--offline needs a reply that is not in the cache in {self._settings.cache_dir}; "
            "give the texts, model and options of the first run, or leave out --offline"
        )


def _failure_key(key: str) -> str:
    return digest("failed chat", key)


def _fullness(facts: JsonValue) -> tuple[int, str]:
    """Of two accounts of a model, the longer lists more adaptations, whichever came last."""
    written = json.dumps(facts, sort_keys=True)
    return len(written), written
