"""Work for a local model, asked and answered in JSON: batched, cached, and charged to its text."""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from textjury.core.batching import Batcher
from textjury.core.context import Ledger
from textjury.core.errors import MemberError, SetupError
from textjury.core.session import Session
from textjury.core.store import digest

if TYPE_CHECKING:
    from textjury.plugins.backends.local_model import LocalModel

_ANSWERS_VERSION = 1
"""Part of every cache key. Raise it when a stored answer would change."""
_BATCH_CHARACTERS = {"cpu": 8_000}
"""Small on a CPU, so that results flow and an interruption loses little."""
_ACCELERATOR_CHARACTERS = 200_000
_RECENT_ANSWERS = 2048


class Done(NamedTuple):
    answer: Any
    scored_tokens: int = 0
    output_tokens: int = 0


Work = Callable[["LocalModel", Sequence[Any]], Sequence[Done]]


class _Job(NamedTuple):
    request: str
    ledger: Ledger


class Jobs:
    """One kind of work. `opened` gives the model and the work, on the model thread.

    With `alone`, a request is a batch in itself, so no other text can move its rounding.
    """

    def __init__(
        self, opened: Callable[[], tuple[LocalModel, Work]], session: Session, alone: bool = False
    ) -> None:
        self._open, self._store = opened, session.store
        self._batcher = Batcher(self._answer, session.compute, self._batch_size)
        self._alone, self._batch_characters = alone, _BATCH_CHARACTERS["cpu"]
        # Kept even with the disk cache off, for a member that comes later to the same request.
        self._recent: OrderedDict[str, bytes] = OrderedDict()

    async def __call__(self, request: Sequence[object], ledger: Ledger) -> Any:
        return json.loads(await self._batcher(_Job(json.dumps(request), ledger)))

    @cached_property
    def _opened(self) -> tuple[LocalModel, Work]:
        model, work = self._open()
        self._batch_characters = _BATCH_CHARACTERS.get(model.device.type, _ACCELERATOR_CHARACTERS)
        return model, work

    def _batch_size(self, waiting: Sequence[_Job]) -> int:
        totals = accumulate(len(job.request) for job in waiting)
        return 1 if self._alone else sum(total <= self._batch_characters for total in totals)

    def _answer(self, jobs: Sequence[_Job]) -> list[bytes | Exception]:
        model, work = self._opened
        base = digest(_ANSWERS_VERSION, work.__name__, model.checkpoint.revision, model.precision)
        keys = [digest(base, job.request) for job in jobs]
        answers: dict[str, bytes | Exception] = {}
        missing: dict[str, _Job] = {}
        for key, job in zip(keys, jobs, strict=True):
            job.ledger.models |= model.provenance()
            if known := self._recent.get(key) or self._store.get(key):
                answers[key] = known
                job.ledger.usage.cached += 1
            else:
                missing.setdefault(key, job)
        outcomes = self._attempt([json.loads(job.request) for job in missing.values()])
        for (key, job), done in zip(missing.items(), outcomes, strict=True):
            answers[key] = done if isinstance(done, Exception) else self._keep(key, done, job)
        return [answers[key] for key in keys]

    def _attempt(self, requests: Sequence[Any]) -> Sequence[Done | Exception]:
        """A batch that fails is halved, until it fits the memory or the text at fault is alone."""
        model, work = self._opened
        try:
            return work(model, requests) if requests else []
        except SetupError:
            raise
        except Exception as error:  # noqa: BLE001 - handed to that text's caller
            if len(requests) == 1:
                return [error]
        half = len(requests) // 2
        return [*self._attempt(requests[:half]), *self._attempt(requests[half:])]

    def _keep(self, key: str, done: Done, job: _Job) -> bytes | MemberError:
        job.ledger.usage.scored_tokens += done.scored_tokens
        job.ledger.usage.output_tokens += done.output_tokens
        try:
            answer = json.dumps(done.answer, allow_nan=False).encode()
        except ValueError:
            return MemberError("the model's output was not finite; try --dtype float32")
        self._store.put(key, answer)
        self._recent[key] = answer
        if len(self._recent) > _RECENT_ANSWERS:
            self._recent.popitem(last=False)
        return answer
