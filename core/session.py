"""What the texts of a run share: settings, the cache, open back ends and an event loop."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from textjury.core.budget import Budget
from textjury.core.chat import ChatModel, MeteredChat
from textjury.core.errors import SetupError
from textjury.core.heap import Heap
from textjury.core.settings import Settings
from textjury.core.store import Store, digest

if TYPE_CHECKING:
    from textjury.core.plugin import Backend

_T = TypeVar("_T")

TURN = ContextVar("turn", default=0)
"""The running job's place in the order of submission."""


class Session:
    """All async work runs on the session's own loop, so callers may have a loop or none."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        folder = settings.cache_dir.expanduser() if settings.cache else None
        self.store = Store(folder, int(settings.cache_gb * 2**30))
        self.budget = Budget(settings.max_calls, settings.cache)
        self.in_flight = 64
        """The most jobs of a stream under way. A back end that needs more may raise it."""
        self._turns = count()
        self._backends: dict[str, Any] = {}
        # One thread: a model already uses every core.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="textjury-models")
        self._heap = Heap()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(self._loop,), name="textjury", daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def open(self, backend: Backend) -> Any:
        """Equal declarations share one open back end."""
        key = digest(backend.use, backend.model_dump(mode="json"))
        if key not in self._backends:
            self._backends[key] = self._open(backend)
        return self._backends[key]

    def _open(self, backend: Backend) -> Any:
        opened = backend.open(self)
        limited = self.settings.offline or self.settings.max_calls is not None
        if limited and isinstance(opened, ChatModel) and not isinstance(opened, MeteredChat):
            raise SetupError(f"the back end {backend.use!r} cannot obey --offline or --max-calls")
        return opened

    async def compute(self, work: Callable[[], _T]) -> _T:
        """Run a local model's blocking work off the event loop, one piece at a time."""
        self._worker.submit(self._heap.give_back)
        return await self._loop.run_in_executor(self._worker, work)

    def submit(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        context = copy_context()
        context.run(TURN.set, next(self._turns))
        return context.run(asyncio.run_coroutine_threadsafe, work, self._loop)

    def stream(self, jobs: Iterable[Coroutine[Any, Any, _T]]) -> Iterator[_T]:
        """Results in order, with a bounded number of jobs under way at once."""
        running: deque[Future[_T]] = deque()
        finished, before = 0, self.budget.asked

        def room() -> int:
            return self.budget.affordable(self.in_flight, finished, self.budget.asked - before)

        try:
            for job in jobs:
                running.append(self.submit(job))
                while running and (len(running) >= room() or running[0].done()):
                    yield running[0].result()
                    running.popleft()
                    finished += 1
            while running:
                yield running[0].result()
                running.popleft()
        finally:
            for future in running:
                future.cancel()

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        [result] = self.stream([work])
        return result


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # On the way out, a runner cancels what is still pending and closes the loop.
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
