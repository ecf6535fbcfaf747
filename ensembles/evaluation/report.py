"""The outcome of an evaluation, as `textjury eval --json` prints it."""

from typing import Literal

from pydantic import JsonValue

from textjury.core.findings import Frozen
from textjury.core.result import Usage
from textjury.ensembles.evaluation.bootstrap import LEVEL, Estimate


class Figures(Frozen):
    """One ensemble on one section's rows. A metric that is undefined there is None."""

    metrics: dict[str, Estimate | None]
    abstained: int
    failed: int
    unscored: int


class Section(Frozen):
    """All rows, one split, or the unweighted mean of the splits that have the values in `key`."""

    kind: Literal["all", "split", "mean"]
    key: dict[str, str]
    splits: int
    human: int
    ai: int
    ensembles: dict[str, Figures]


class Work(Frozen):
    """What one ensemble cost, and what it ran with."""

    usage: Usage
    seconds: float
    fingerprint: str
    calibrated: bool
    fpr: float | None
    models: dict[str, JsonValue]


class Report(Frozen):
    schema_version: int = 1
    version: str
    data: dict[str, JsonValue] = {}
    """The files, and how rows were chosen from them."""
    level: float = LEVEL
    resamples: int
    seed: int
    seconds: float
    ensembles: dict[str, Work]
    sections: tuple[Section, ...]
    notes: tuple[str, ...]
