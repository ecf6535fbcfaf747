"""The running count behind a batch's closing summary."""

from collections import Counter
from collections.abc import Iterator

from textjury.core.result import Result
from textjury.ensembles.corpus.outcome import Outcome
from textjury.ensembles.wording import share_summary


class Tally:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.flagged = 0
        self.expected: float | None = 0
        """False flags, if people wrote every text. None where a verdict promised no rate."""
        self._sent_on: Counter[bool] = Counter()

    def add(self, result: Result) -> None:
        self.count(Outcome.of(result))

    def count(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.flagged += outcome.label == "ai"
        if outcome.sent_on is not None:
            self._sent_on[outcome.sent_on] += 1
        if outcome.status == "ok" and self.expected is not None:
            self.expected = None if outcome.rate is None else self.expected + outcome.rate

    def lines(self) -> Iterator[str]:
        """Nothing for a single text."""
        if self.statuses.total() < 2:
            return
        if self.statuses["ok"]:
            yield share_summary(self.statuses["ok"], self.flagged, self.expected)
        if self.statuses["ok"] < self.statuses.total():
            abstained, failed = self.statuses["abstained"], self.statuses["failed"]
            yield f"Cannot tell: {abstained:,}. Failed: {failed:,}."
        if total := self._sent_on.total():
            sent = self._sent_on[True]
            yield f"Sent on to the second stage: {sent:,} of {total:,} ({sent / total:.1%})."
