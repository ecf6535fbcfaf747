"""Running requests side by side, and gathering them into batches for a local model."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

_Request = TypeVar("_Request")
_Reply = TypeVar("_Reply")

_SETTLE_SECONDS = 0.002


async def together(jobs: Iterable[Coroutine[Any, Any, _Reply]]) -> list[_Reply]:
    """Every job's result. The first error cancels the other jobs and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    return [task.result() for task in tasks]


class Batcher(Generic[_Request, _Reply]):
    """Turns concurrent single requests into calls of a blocking batch function.

    `work` returns a reply, or an exception to raise, for each request. `take` says how many
    of the waiting requests make the next batch.
    """

    def __init__(
        self,
        work: Callable[[Sequence[_Request]], Sequence[_Reply | Exception]],
        compute: Callable[[Callable[[], Any]], Awaitable[Any]],
        take: Callable[[Sequence[_Request]], int] = len,
    ) -> None:
        self._work, self._compute, self._take = work, compute, take
        self._waiting: list[tuple[_Request, asyncio.Future[_Reply]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def __call__(self, request: _Request) -> _Reply:
        future: asyncio.Future[_Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while await self._settle():
            count = max(1, self._take([request for request, _ in self._waiting]))
            batch, self._waiting = self._waiting[:count], self._waiting[count:]
            try:
                replies = await self._compute(partial(self._work, [item for item, _ in batch]))
            except Exception as error:  # noqa: BLE001 - handed to every caller
                replies = [error] * len(batch)
            for (_, future), reply in zip(batch, replies, strict=True):
                if future.cancelled():
                    continue
                if isinstance(reply, Exception):
                    future.set_exception(reply)
                else:
                    future.set_result(reply)

    async def _settle(self) -> bool:
        """Wait until requests stop arriving. True if any is still wanted."""
        seen = -1
        while seen != len(self._waiting):
            seen = len(self._waiting)
            await asyncio.sleep(_SETTLE_SECONDS)
        self._waiting = [entry for entry in self._waiting if not entry[1].cancelled()]
        return bool(self._waiting)
