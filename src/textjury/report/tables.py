"""A report's figures as titled tables, whatever they are then drawn with."""

from collections.abc import Iterator
from typing import NamedTuple

from textjury.ensembles.evaluation.bootstrap import Estimate
from textjury.ensembles.evaluation.report import Report, Section

Cell = Estimate | int | float | None

METRICS = {
    "auroc": "AUROC",
    "accuracy": "Accuracy",
    "f1": "F1",
    "tpr_at_1": "@1%",
    "tpr_at_5": "@5%",
    "tpr": "TPR",
    "fpr": "FPR",
}
_ERRORS = {"confidence_error": "ECE", "p_value_error": "KS"}


class Table(NamedTuple):
    """A row for each ensemble. The title and the ensembles' names may come from anyone."""

    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]


def tables(report: Report) -> Iterator[Table]:
    for section in report.sections:
        rows: dict[str, list[Cell]] = {
            name: [*(figures.metrics[m] for m in METRICS), figures.abstained + figures.failed]
            for name, figures in section.ensembles.items()
        }
        yield Table(_title(section), [*METRICS.values(), "None"], rows)
    rows = {}
    for name, work in report.ensembles.items():
        figures, usage = report.sections[-1].ensembles[name], work.usage
        tokens = usage.input_tokens + usage.output_tokens + usage.scored_tokens
        rows[name] = [figures.metrics[metric] for metric in _ERRORS]
        rows[name] += [figures.abstained, figures.failed, usage.calls, tokens, usage.cached]
        rows[name] += [work.seconds]
    columns = [*_ERRORS.values(), "Abstained", "Failed", "Calls", "Tokens", "Cached", "Seconds"]
    yield Table(f"Calibration error and cost: {report.seconds:,.1f} seconds in all", columns, rows)


def legend(report: Report) -> list[str]:
    """Sentences that let the tables stand alone."""
    lines = [
        "@1%, @5%: the true-positive rate at that false-positive rate. TPR, FPR: the rates at "
        "the ensemble's own threshold. None: rows with no verdict, which are wrong in accuracy. "
        "ECE: how far confidence is from accuracy. KS: how far human texts' p-values are from "
        "uniform."
    ]
    if report.resamples:
        lines.append(
            f"Ranges are {report.level:.0%} intervals from {report.resamples:,} bootstrap "
            f"resamples, seed {report.seed}."
        )
    if len(report.ensembles) > 1:
        lines.append(
            "The ensembles ran side by side: their seconds overlap and include waiting, and "
            "shared work counts for the first that asked."
        )
    if isinstance(where := report.data.get("where"), list) and where:
        lines.append(f"Rows: only {', '.join(map(str, where))}.")
    if sample := report.data.get("sample"):
        lines.append(f"Sample: the first {sample} human and {sample} AI rows of each file.")
    if words := report.data.get("max_words"):
        lines.append(f"Only the first {words} words of each text were judged.")
    return lines


def plain(number: float | None) -> str:
    """A count, or seconds."""
    return "-" if number is None else f"{number:,.{1 if isinstance(number, float) else 0}f}"


def printable(name: str) -> str:
    """One line, with control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(name.split()))


def _title(section: Section) -> str:
    values = [f"{column} {value or '(none)'}" for column, value in section.key.items()]
    opening = {"all": ["All rows"], "split": [], "mean": [f"Mean of {section.splits} splits"]}
    name = ", ".join(opening[section.kind] + values)
    return f"{name}: {section.human:,} human, {section.ai:,} AI"
