"""The causal-LM back end. Requests that arrive together share one forward pass per model."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from pydantic import Field, JsonValue

from textjury.core.batching import Batcher
from textjury.core.context import Ledger
from textjury.core.plugin import Backend
from textjury.core.reading import Needs, Reading
from textjury.core.session import Session
from textjury.plugins.backends.regeneration import Regenerator

if TYPE_CHECKING:
    from textjury.plugins.backends.model_pair import ModelPair

_BATCH_CHARACTERS = {"cpu": 20_000}
"""Small on a CPU, so that results flow; elsewhere a batch is all that waits."""
_RECENT_CHARACTERS = 1_000_000


class CausalLM(Backend):
    """A causal language model on transformers, and the reference model that some scorers add."""

    use: ClassVar[str] = "causal-lm"

    model: str
    """A folder, a Hugging Face id, or `id@revision`."""
    reference: str | None = None
    window: int = Field(default=1024, ge=16)
    """The most tokens read at once. A model with a shorter context uses that."""

    def open(self, session: Session) -> SharedPass:
        return SharedPass(self, session)


class _Request(NamedTuple):
    text: str
    needs: Needs
    ledger: Ledger


class SharedPass(Regenerator):
    def __init__(self, declared: CausalLM, session: Session) -> None:
        super().__init__(declared.model, session)
        self._declared, self._session = declared, session
        self._batcher = Batcher(self._read_batch, session.compute, self._batch_size)
        self._batch_characters = _BATCH_CHARACTERS["cpu"]
        # Kept even with the disk cache off, for a scorer that comes later to the same text.
        self._recent: OrderedDict[str, tuple[Needs, Reading]] = OrderedDict()

    async def read(self, text: str, needs: Needs, ledger: Ledger) -> Reading:
        return await self._batcher(_Request(text, needs, ledger))

    @cached_property
    def _pair(self) -> ModelPair:
        from textjury.plugins.backends import loading
        from textjury.plugins.backends.model_pair import ModelPair

        settings = self._session.settings
        device = loading.choose_device(settings.device)
        self._batch_characters = _BATCH_CHARACTERS.get(device.type, _RECENT_CHARACTERS)
        dtype = loading.dtype_name(loading.choose_float(settings.dtype, device))
        return ModelPair(
            self._declared.model,
            self._declared.reference,
            window=self._declared.window,
            device=device,
            dtype="int8" if settings.dtype == "int8" else dtype,
            store=self._session.store,
        )

    def _batch_size(self, waiting: Sequence[_Request]) -> int:
        """Enough requests to fill a batch. It never ends before a text's last request."""
        last = {request.text: index for index, request in enumerate(waiting)}
        count = characters = 0
        for text, index in last.items():
            if characters >= self._batch_characters:
                break
            count, characters = max(count, index + 1), characters + len(text)
        return count

    def _read_batch(self, requests: Sequence[_Request]) -> list[Reading]:
        wanted: dict[str, Needs] = {}
        ledgers: dict[str, Ledger] = {}
        for text, needs, ledger in requests:
            wanted[text] = needs | wanted.get(text, needs)
            ledgers.setdefault(text, ledger)
            ledger.models |= self._provenance(needs)
        readings: dict[str, Reading] = {}
        missing: dict[Needs, list[str]] = defaultdict(list)
        for text, needs in wanted.items():
            if (known := self._recall(text, needs)) is None:
                missing[needs].append(text)
            else:
                readings[text] = known
                ledgers[text].usage.cached += 1
        for needs, texts in missing.items():
            for text, reading in zip(texts, self._pair.read(texts, needs), strict=True):
                readings[text] = reading
                ledgers[text].usage.scored_tokens += len(reading)
                self._recent[text] = needs, reading
        while sum(map(len, self._recent)) > _RECENT_CHARACTERS:
            self._recent.popitem(last=False)
        return [readings[request.text] for request in requests]

    def _recall(self, text: str, needs: Needs) -> Reading | None:
        if text in self._recent:
            had, reading = self._recent[text]
            if had | needs == had:
                return reading
        return self._pair.cached(text, needs)

    def _provenance(self, needs: Needs) -> dict[str, JsonValue]:
        pair = self._pair
        return {
            used.name: {"revision": used.revision, "dtype": pair.dtype, "device": pair.device.type}
            for used in [pair.scoring, *([pair.reference] if needs.reference else [])]
        }
