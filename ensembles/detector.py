"""The engine: an ensemble, its models and its calibration, ready to judge texts."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from pydantic import JsonValue

from textjury.core import preparation
from textjury.core.calibration import Calibration, texts_needed
from textjury.core.context import Context, Ledger
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.findings import Finding, Span
from textjury.core.plugin import Backend, Plugin
from textjury.core.result import Result
from textjury.core.session import Session
from textjury.core.store import digest
from textjury.core.text import Text
from textjury.ensembles.admission import admit, needs_text, screen
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.passages import ai_share, find_spans
from textjury.ensembles.wording import rarity


class Detector:
    """Made by `textjury.load`. Models are loaded when the first text needs them."""

    def __init__(
        self,
        name: str,
        ensemble: Ensemble,
        models: Mapping[str, Backend],
        session: Session,
        shipped: Sequence[Path] = (),
        calibration: Calibration | None = None,
    ) -> None:
        self.name, self.ensemble, self.models, self.session = name, ensemble, models, session
        self.fingerprint = self._fingerprint(ensemble)
        self.needs_text = needs_text(ensemble)
        self._shipped = shipped
        self._version = version("textjury")
        if calibration is not None and calibration.fingerprint != self.fingerprint:
            raise SetupError(
                f"the calibration was fitted for {calibration.ensemble!r} with other members, "
                f"prompts, models or text preparation than {name!r} has now; pass the options "
                "it was made with, or run `textjury calibrate` again"
            )
        known = [*map(Calibration.load, shipped), *filter(None, [calibration])]
        by_fingerprint = {found.fingerprint: found for found in known}
        self._calibrations = {
            id(inner): by_fingerprint.get(self._fingerprint(inner))
            for inner in ensemble.walk()
            if isinstance(inner, Ensemble)
        }
        self.calibration = self._calibrations[id(ensemble)]
        self._covered = sorted({c.languages for c in self._calibrations.values() if c} - {()})

    def detect(self, text: str | Document) -> Result:
        """Judge one text."""
        [result] = self.stream([text])
        return result

    def detect_many(self, texts: Iterable[str | Document]) -> list[Result]:
        """Judge many texts at once, which is faster than one by one."""
        return list(self.stream(texts))

    def stream(self, texts: Iterable[str | Document]) -> Iterator[Result]:
        """Results in input order as they arrive. Memory does not grow with the input."""
        if isinstance(texts, str):
            raise TypeError("expected many texts; for one, call detect()")
        self.check_rate()
        return self.session.stream(self.judge(text) for text in texts)

    async def adetect(self, text: str | Document) -> Result:
        """Judge one text from any event loop. Concurrent calls share batches."""
        self.check_rate()
        return await asyncio.wrap_future(self.session.submit(self.judge(text)))

    def calibrated(self, calibration: Calibration) -> Detector:
        """The same detector with another calibration."""
        return Detector(
            self.name, self.ensemble, self.models, self.session, self._shipped, calibration
        )

    def check_rate(self) -> None:
        """Refuse a false-positive rate that the calibration supports for no length of text."""
        rate = self.calibration and self.calibration.rate(self.session.settings.fpr)
        if (
            self.calibration
            and rate
            and all(band.threshold(rate) is None for band in self.calibration.bands)
        ):
            most = max(len(band.scores) for band in self.calibration.bands)
            raise SetupError(
                f"a false-positive rate of {rate:g} needs {texts_needed(rate):,} human texts, and "
                f"the calibration of {self.name!r} has {most:,}; ask for a higher --fpr, or run "
                "`textjury calibrate` on more text"
            )

    def context(self) -> Context:
        """A fresh context for one text."""
        return Context(
            self.session, self.models, calibration_for=lambda e: self._calibrations.get(id(e))
        )

    async def judge(self, item: str | Document) -> Result:
        """One text's result. It must run on the session's loop, as the methods above see to."""
        document = item if isinstance(item, Document) else Document(item)
        context = self.context()
        text, refusal = admit(document, context, self.needs_text)
        if not refusal and self.needs_text and not self.session.settings.raw:
            refusal = screen(text, self._covered, context)
        finding = refusal or await self.ensemble.examine(text, context)
        finding = self._conclude(finding)
        spans: tuple[Span, ...] = ()
        if self.calibration and finding.ok:
            flagged = finding.label == "ai"
            spans = await find_spans(self.ensemble, text, context, self.calibration, flagged)
        return self._result(document, text, finding, spans, context.ledger)

    def _conclude(self, finding: Finding) -> Finding:
        """A score with no threshold is no verdict."""
        if not finding.ok:
            return finding
        if finding.label is None:
            return finding.with_(
                status="abstained",
                reason=f"{self.name!r} has no calibration for these models and settings; run "
                f"`textjury calibrate DATA -e {self.name} -o calibration.json` with the "
                "same options, then pass --calibration calibration.json",
            )
        if finding.rationale is None and finding.p_value is not None:
            return finding.with_(rationale=rarity(finding.p_value))
        return finding

    def _result(
        self,
        document: Document,
        text: Text,
        finding: Finding,
        spans: tuple[Span, ...],
        ledger: Ledger,
    ) -> Result:
        fpr = self.session.settings.fpr
        calibration: JsonValue = None
        if self.calibration:
            calibration = {
                "fingerprint": self.fingerprint,
                "fpr": self.calibration.rate(fpr),
                "threshold": self.calibration.threshold(text.words, fpr),
            }
        if fpr and not self.calibration and finding.ok and finding.p_value is None:
            ledger.warn(f"{self.name!r} has no calibration, so --fpr has no effect on its verdict")
        longest = self.calibration.provenance.get("max_words") if self.calibration else None
        if finding.ok and isinstance(longest, int) and text.words > 2 * longest:
            ledger.warn(
                f"{self.name!r} was calibrated on texts of at most {longest} words, so its "
                "threshold and p-value may not hold for a text this long"
            )
        shared = dict(finding).keys() & Result.model_fields.keys()
        return Result(
            id=document.id,
            ensemble=self.name,
            words=text.words,
            spans=spans,
            ai_share=ai_share(spans),
            findings=finding.children,
            warnings=tuple(sorted(ledger.warnings)),
            usage=ledger.usage,
            provenance={
                "version": self._version,
                "models": dict(sorted(ledger.models.items())),
                "calibration": calibration,
                "raw": self.session.settings.raw,
            },
            **{key: getattr(finding, key) for key in shared},
        )

    def _fingerprint(self, plugin: Plugin) -> str:
        models = {alias: self.models[alias].identity() for alias in plugin.aliases()}
        prepared = None if self.session.settings.raw else preparation.VERSION
        return digest(plugin.identity(), models, prepared)[:32]
