"""An evaluation on the terminal, in 80 columns."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from textjury.cli.terminal import inert
from textjury.ensembles.evaluation.bootstrap import Estimate
from textjury.ensembles.evaluation.report import Report
from textjury.report.tables import METRICS, Cell, legend, plain, tables

_WITH_INTERVALS = {METRICS["auroc"], METRICS["accuracy"]}
"""There is room for no more. Markdown and JSON give them all."""


def render(report: Report, width: int) -> Iterator[RenderableType]:
    gap = 2 if width >= 90 else 1
    for figures in tables(report):
        table = Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="dim")
        table.add_column("Ensemble", overflow="fold")
        for column in figures.columns:
            wide = column in _WITH_INTERVALS
            table.add_column(column, justify="left" if wide else "right", no_wrap=True)
        for name, cells in figures.rows.items():
            table.add_row(inert(name), *map(_cell, cells, figures.columns))
        yield from (inert(figures.title, "bold"), table, "")
    yield inert(" ".join(legend(report)), "dim")


def _cell(cell: Cell, column: str) -> Text:
    if not isinstance(cell, Estimate):
        return Text(plain(cell))
    shown = Text(_share(cell.value))
    if column in _WITH_INTERVALS and cell.low is not None and cell.high is not None:
        shown.append(f" {_share(cell.low)}-{_share(cell.high)}", "dim")
    return shown


def _share(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")[:4]
