"""Scores computed elsewhere, so that any detector can join an ensemble or a table."""

import math
from typing import Literal

from pydantic import Field

from textjury.core.context import Context
from textjury.core.errors import unknown
from textjury.core.findings import Finding
from textjury.core.plugin import Scorer
from textjury.core.text import Text

_EMPTY = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})


class Column(Scorer):
    """A score computed elsewhere, read from a column of the text's row."""

    use = "column"
    reads_text = False

    column: str = Field(min_length=1)
    """Its name, in any case."""
    ai: Literal["higher", "lower"] = "higher"
    """Which way the column points. If AI is lower, the score is the number negated."""

    async def examine(self, text: Text, context: Context) -> Finding:
        row = {name.casefold(): value for name, value in text.fields.items()}
        if self.column.casefold() not in row:
            return Finding.abstained(unknown("column", self.column, text.fields))
        cell = str(row[self.column.casefold()]).strip()
        if cell.casefold() in _EMPTY:
            return Finding.abstained(f"the column {self.column!r} is empty")
        if not math.isfinite(score := _number(cell)):
            return Finding.failed(
                f"the column {self.column!r} holds {cell[:40]!r}, not a number such as -0.25"
            )
        return Finding(score=score if self.ai == "higher" else -score)


def _number(cell: str) -> float:
    try:
        number = float(cell.replace("\N{MINUS SIGN}", "-").removesuffix("%"))
    except ValueError:
        return math.nan
    return number / 100 if cell.endswith("%") else number
