"""A report as Markdown, to four places as the papers print theirs."""

import regex

from textjury.ensembles.evaluation.bootstrap import Estimate
from textjury.ensembles.evaluation.report import Report
from textjury.report.tables import Cell, legend, plain, printable, tables

# Markup, and the marks by which bare addresses become links.
_ACTIVE = regex.compile(r"[\\`*_\[\]<>|&~#$!]|(?<=\w)@|:(?=//)|(?<=www)\.", regex.IGNORECASE)


def markdown(report: Report) -> str:
    lines = []
    for table in tables(report):
        rows = [["Ensemble", *table.columns], ["---", *["---:"] * len(table.columns)]]
        rows += [[_inert(name), *map(_cell, cells)] for name, cells in table.rows.items()]
        lines += [f"### {_inert(table.title)}", "", *(f"| {' | '.join(r)} |" for r in rows), ""]
    lines += [f"- {_inert(sentence)}" for sentence in [*legend(report), *report.notes]]
    return "\n".join(lines) + "\n"


def _inert(words: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", printable(words))


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Estimate):
        return plain(cell)
    interval = "" if cell.low is None else f" ({cell.low:.3f}-{cell.high:.3f})"
    return f"{cell.value:.4f}{interval}"
