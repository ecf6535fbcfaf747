"""The running count behind a batch's closing summary."""

from collections import Counter
from collections.abc import Iterator

from textjury.core.result import Result
from textjury.ensembles.wording import batch_summary


class Tally:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self._flagged = 0
        self._expected: float | None = 0
        self._sent_on: Counter[bool] = Counter()

    def add(self, result: Result) -> None:
        self.statuses[result.status] += 1
        self._flagged += result.label == "ai"
        for finding in result.findings:
            if isinstance(sent_on := finding.details.get("sent_on"), bool):
                self._sent_on[sent_on] += 1
        if result.status == "ok" and self._expected is not None:
            calibration = result.provenance.get("calibration")
            rate = calibration.get("fpr") if isinstance(calibration, dict) else None
            self._expected = self._expected + rate if isinstance(rate, float) else None

    def lines(self) -> Iterator[str]:
        """Nothing for a single text."""
        if self.statuses.total() < 2:
            return
        if self.statuses["ok"]:
            yield batch_summary(self.statuses["ok"], self._flagged, self._expected)
        if self.statuses["ok"] < self.statuses.total():
            abstained, failed = self.statuses["abstained"], self.statuses["failed"]
            yield f"Cannot tell: {abstained:,}. Failed: {failed:,}."
        if total := self._sent_on.total():
            sent = self._sent_on[True]
            yield f"Sent on to the second stage: {sent:,} of {total:,} ({sent / total:.1%})."
