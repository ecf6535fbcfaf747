"""One limit on calls under way for each server, however many models of a session use it."""

from __future__ import annotations

import asyncio
from heapq import heappop, heappush
from itertools import count
from typing import ClassVar
from urllib.parse import urlsplit

from textjury.core.plugin import Backend
from textjury.core.session import TURN, Session

_TEXTS_A_PLACE = 4
"""Results leave in order, so texts must wait in numbers for one slow text to idle no place."""


class Gate:
    """The earliest text's calls go first.

    So results flow from the start, and a text's waves follow closely enough for prefix caches.
    """

    def __init__(self) -> None:
        self._limit = self._taken = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = count()
        self._admitting = False

    @staticmethod
    def to(address: str, limit: int, session: Session) -> Gate:
        """The session's gate to this server. Of the limits asked for, the lowest holds."""
        gate: Gate = session.open(_Server(host=urlsplit(address).netloc))
        gate._limit = min(limit, gate._limit or limit)
        session.in_flight = max(session.in_flight, _TEXTS_A_PLACE * gate._limit)
        return gate

    async def __aenter__(self) -> None:
        place = asyncio.get_running_loop().create_future()
        heappush(self._waiting, (TURN.get(), next(self._arrivals), place))
        self._admit()
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():  # it was given a place at the same moment
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._taken -= 1
        self._admit()

    def _admit(self) -> None:
        """One call a turn of the loop. Let in together, none is sent until all are built."""
        if not self._admitting:
            self._admitting = True
            asyncio.get_running_loop().call_soon(self._admit_one)

    def _admit_one(self) -> None:
        self._admitting = False
        while self._waiting and self._taken < self._limit:
            *_, place = heappop(self._waiting)
            if not place.cancelled():
                self._taken += 1
                place.set_result(None)
                self._admit()
                return


class _Server(Backend):
    """Declared only so that the session shares one gate among equal declarations."""

    use: ClassVar[str] = "server"

    host: str

    def open(self, session: Session) -> Gate:
        return Gate()
