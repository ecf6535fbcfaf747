"""Chat replies are kept, so that a rerun or an ablation pays only for new calls."""

import asyncio
from weakref import WeakValueDictionary

from textjury.core.chat import ChatModel, ChatReply, ChatRequest
from textjury.core.context import Ledger
from textjury.core.store import Store, digest


class CachedChat:
    """Wraps a chat model. `identity` is all but the request that could change a reply."""

    def __init__(self, model: ChatModel, identity: object, store: Store) -> None:
        self._model, self._identity, self._store = model, identity, store
        self._under_way: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        key = digest("chat", self._identity, request.model_dump(mode="json"))
        if not self._store.enabled:
            reply = await self._model.complete(request, ledger)
        else:
            # A second asker waits for the first one's reply instead of paying for its own.
            async with self._under_way.setdefault(key, asyncio.Lock()):
                if (stored := self._store.get(key)) is None:
                    reply = await self._model.complete(request, ledger)
                    self._store.put(key, reply.model_dump_json().encode())
                else:
                    reply = ChatReply.model_validate_json(stored)
                    ledger.usage.cached += 1
        ledger.models |= reply.models
        return reply
