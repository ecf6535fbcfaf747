"""What a run's summary needs to know of one result."""

from typing import NamedTuple, Self

from textjury.core.findings import Label, Status
from textjury.core.result import Result


class Outcome(NamedTuple):
    status: Status
    label: Label | None
    rate: float | None
    """The false-positive rate that the verdict promised."""
    sent_on: bool | None
    """Whether a cascade passed the text to its second stage."""

    @classmethod
    def of(cls, result: Result) -> Self:
        calibration = result.provenance.get("calibration")
        rate = calibration.get("fpr") if isinstance(calibration, dict) else None
        routes = (finding.details.get("sent_on") for finding in result.findings)
        sent_on = next((route for route in routes if isinstance(route, bool)), None)
        return cls(result.status, result.label, rate if isinstance(rate, float) else None, sent_on)
