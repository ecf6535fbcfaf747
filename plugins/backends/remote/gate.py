"""One limit on calls under way for each server, however many models of a session use it."""

from __future__ import annotations

import asyncio
from typing import ClassVar
from urllib.parse import urlsplit

from textjury.core.plugin import Backend
from textjury.core.session import Session


class Gate:
    def __init__(self) -> None:
        self._limit = self._surplus = 0
        self._places = asyncio.Semaphore(0)

    @staticmethod
    def to(address: str, limit: int, session: Session) -> Gate:
        """The session's gate to this server. Of the limits asked for, the lowest holds."""
        gate: Gate = session.open(_Server(host=urlsplit(address).netloc))
        if not gate._limit:
            gate._limit, gate._places = limit, asyncio.Semaphore(limit)
        elif limit < gate._limit:
            gate._limit, gate._surplus = limit, gate._surplus + gate._limit - limit
        return gate

    async def __aenter__(self) -> None:
        await self._places.acquire()
        while self._surplus:  # a semaphore shrinks only by places that are never given back
            self._surplus -= 1
            await self._places.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._places.release()


class _Server(Backend):
    """Declared only so that the session shares one gate among equal declarations."""

    use: ClassVar[str] = "server"

    host: str

    def open(self, session: Session) -> Gate:
        return Gate()
