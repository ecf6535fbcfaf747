"""From ensembles and labelled rows to a report."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Literal, NamedTuple

import numpy as np
from pydantic import JsonValue

from textjury.core.errors import SetupError
from textjury.core.result import Usage
from textjury.ensembles.columns import find_column
from textjury.ensembles.detector import Detector
from textjury.ensembles.evaluation.bootstrap import Draws, estimate, resample
from textjury.ensembles.evaluation.metrics import NEEDS_AI, NEEDS_HUMAN, Outcomes, Rows
from textjury.ensembles.evaluation.report import Figures, Report, Section, Work
from textjury.ensembles.evaluation.running import Run, run_together
from textjury.ensembles.evaluation.splits import split
from textjury.ensembles.labels import Example

RESAMPLES = 1000


class Evaluation(NamedTuple):
    report: Report
    outcomes: dict[str, Outcomes]
    """Row by row, for plots."""


class _Part(NamedTuple):
    """Some rows, and each ensemble's draws on them."""

    key: dict[str, str]
    rows: Rows
    draws: list[Draws]


def evaluate(
    detectors: Sequence[Detector],
    examples: Sequence[Example],
    *,
    by: Sequence[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
    progress: Callable[[], None] = lambda: None,
) -> Evaluation:
    """The detectors must share a session. `by` names the columns that divide the rows."""
    if not examples:
        raise SetupError("there is no row labelled ai or human to evaluate")
    if len({detector.name for detector in detectors}) < len(detectors):
        raise SetupError("ensembles that are evaluated together need different names")
    documents = [example.document for example in examples]
    columns = list(dict.fromkeys(find_column(name, documents) for name in by))
    splits = split(examples, columns) if columns else {}
    started = time.perf_counter()
    runs = run_together(detectors, documents, progress)
    seconds = time.perf_counter() - started
    outcomes = {run.detector.name: run.outcomes(examples) for run in runs}

    keys = [{}, *(dict(zip(columns, key, strict=True)) for key in splits)]
    rows = [np.arange(len(examples)), *map(np.array, splits.values())]
    draws = resample(list(outcomes.values()), rows, resamples, seed)
    whole, *parts = map(_Part, keys, rows, draws)
    sections = [_section("split", part.key, [part], examples, runs) for part in parts]
    sections += [_section("mean", key, alike, examples, runs) for key, alike in _means(parts)]
    sections.append(_section("all", {}, [whole], examples, runs))
    report = Report(
        version=version("textjury"),
        resamples=resamples,
        seed=seed,
        seconds=round(seconds, 2),
        ensembles={run.detector.name: _work(run) for run in runs},
        sections=tuple(sections),
        notes=tuple(note for run in runs for note in _notes(run)),
    )
    return Evaluation(report, outcomes)


def _means(parts: list[_Part]) -> Iterator[tuple[dict[str, str], list[_Part]]]:
    """The splits that share a value, for each value of each column; then all the splits."""
    if len(parts) < 2:
        return
    for column in parts[0].key:
        for value in dict.fromkeys(part.key[column] for part in parts):
            alike = [part for part in parts if part.key[column] == value]
            if 1 < len(alike) < len(parts):
                yield {column: value}, alike
    yield {}, parts


def _section(
    kind: Literal["all", "split", "mean"],
    key: dict[str, str],
    parts: list[_Part],
    examples: Sequence[Example],
    runs: list[Run],
) -> Section:
    rows = {row for part in parts for row in part.rows.tolist()}
    classes = [{examples[row].ai for row in part.rows} for part in parts]
    figures = {}
    for index, run in enumerate(runs):
        metrics = {}
        for name in parts[0].draws[index]:
            # A split without the classes for a metric is passed over. Any other gap spoils the
            # mean, since means of different splits would look comparable and not be.
            needed = {ai for ai, names in [(True, NEEDS_AI), (False, NEEDS_HUMAN)] if name in names}
            pairs = zip(parts, classes, strict=True)
            draws = [part.draws[index][name] for part, held in pairs if needed <= held]
            metrics[name] = estimate(np.mean(draws, axis=0)) if draws else None
        statuses = Counter(run.results[row].status for row in rows)
        figures[run.detector.name] = Figures(
            metrics=metrics,
            abstained=statuses["abstained"],
            failed=statuses["failed"],
            unscored=sum(run.results[row].score is None for row in rows),
        )
    ai = sum(examples[row].ai for row in rows)
    return Section(
        kind=kind, key=key, splits=len(parts), human=len(rows) - ai, ai=ai, ensembles=figures
    )


def _work(run: Run) -> Work:
    detector = run.detector
    models: dict[str, JsonValue] = {}
    for result in run.results:
        if isinstance(used := result.provenance["models"], dict):
            models |= used
    calibration = detector.calibration
    return Work(
        usage=Usage(**run.usage),
        seconds=round(run.seconds, 2),
        fingerprint=detector.fingerprint,
        calibrated=calibration is not None,
        fpr=calibration.rate(detector.session.settings.fpr) if calibration else None,
        models=models,
    )


def _notes(run: Run) -> Iterator[str]:
    name, total = run.detector.name, len(run.results)
    failed = [result for result in run.results if result.status == "failed"]
    abstained = [result for result in run.results if result.status == "abstained"]
    for results, what in [
        (failed, "failed, and count as wrong"),
        ([r for r in abstained if r.score is None], "got no score: wrong, and left out of AUROC"),
        ([r for r in abstained if r.score is not None], "got no verdict: wrong, but kept in AUROC"),
    ]:
        if results:
            yield (
                f"{name}: {len(results):,} of {total:,} rows {what} "
                f"(the first, {results[0].id}: {results[0].reason})"
            )
    if warned := [result for result in run.results if result.warnings]:
        yield (
            f"{name}: {len(warned):,} of {total:,} rows raised warnings "
            f"(the first, {warned[0].id}: {warned[0].warnings[0]})"
        )
