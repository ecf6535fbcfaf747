"""What the texts of a run share: settings, the cache, open back ends and an event loop."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from textjury.core.settings import Settings
from textjury.core.store import Store, digest

if TYPE_CHECKING:
    from textjury.core.plugin import Backend

_T = TypeVar("_T")

_IN_FLIGHT = 64


class Session:
    """All async work runs on the session's own loop, so callers may have a loop or none."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        folder = settings.cache_dir.expanduser() if settings.cache else None
        self.store = Store(folder, int(settings.cache_gb * 2**30))
        self._backends: dict[str, Any] = {}
        # One thread: a model already uses every core.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="textjury-models")
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(self._loop,), name="textjury", daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def open(self, backend: Backend) -> Any:
        """Equal declarations share one open back end."""
        key = digest(backend.use, backend.model_dump(mode="json"))
        if key not in self._backends:
            self._backends[key] = backend.open(self)
        return self._backends[key]

    async def compute(self, work: Callable[[], _T]) -> _T:
        """Run a local model's blocking work off the event loop, one piece at a time."""
        return await self._loop.run_in_executor(self._worker, work)

    def submit(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def stream(self, jobs: Iterable[Coroutine[Any, Any, _T]]) -> Iterator[_T]:
        """Results in order, with a bounded number of jobs under way at once."""
        running: deque[Future[_T]] = deque()
        try:
            for job in jobs:
                running.append(self.submit(job))
                while running and (len(running) >= _IN_FLIGHT or running[0].done()):
                    yield running[0].result()
                    running.popleft()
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
