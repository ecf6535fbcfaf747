"""The limit on a session's chat calls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from textjury.core.errors import SetupError


class Budget:
    """Counts the requests sent to chat models, of whatever outcome, and refuses any past `most`."""

    def __init__(self, most: int | None, cached: bool) -> None:
        self._most, self._cached = most, cached
        self.asked = 0
        """Replies that agents wanted, including those that the cache had."""
        self._sent = self._under_way = 0
        self._quiet = asyncio.Event()
        self._quiet.set()

    @asynccontextmanager
    async def call(self) -> AsyncIterator[None]:
        """Hold this around one request."""
        if self._most is not None and self._sent >= self._most:
            # The error cancels every other call, and those under way are paid for already.
            await self._quiet.wait()
            raise SetupError(
                f"stopped at --max-calls {self._most}; "
                + (
                    "the replies so far are cached, and the same command goes on from them"
                    if self._cached
                    else "the cache is off, so unfinished work is lost"
                )
            )
        self._sent += 1
        self._under_way += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._under_way -= 1
            if not self._under_way:
                self._quiet.set()

    def affordable(self, wanted: int, finished: int, asked: int) -> int:
        """How many of `wanted` texts to have under way, when `finished` ones took `asked` calls.

        Were all begun, the calls would run out with each half judged and none done.
        """
        if self._most is None:
            return wanted
        payable = (self._most - self._sent) * finished // asked if asked else wanted
        return max(1, min(wanted, payable, 2 * finished))
