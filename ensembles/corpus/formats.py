"""A result as one record of an output file."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Protocol

import regex

from textjury.core.result import Result

_FORMULA = "=+\\-@\uff1d\uff0b\uff0d\uff20"
# An apostrophe is marked too, so that taking one off always gives the value back.
_NEEDS_MARK = regex.compile(rf"['\t\r\n]|[\s\p{{C}}]*[{_FORMULA}]")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
_AFTER_SEMICOLON = regex.compile(rf';(?=[ "]*[{_FORMULA}])')
_CELL_CHARACTERS = 32_000


class Format(Protocol):
    header: bytes
    opening: bytes
    """What every record starts with, by which a torn one is told from other content."""

    def encode(self, result: Result) -> bytes: ...

    def decode(self, record: bytes) -> Result | None:
        """None if the record holds only a part of the result."""


def json_line(result: Result) -> str:
    return json.dumps(result.model_dump(mode="json"))


class JsonLines:
    header = b""
    opening = b'{"schema_version": '

    def encode(self, result: Result) -> bytes:
        return f"{json_line(result)}\n".encode()

    def decode(self, record: bytes) -> Result:
        return Result.model_validate(json.loads(record))


class Csv:
    """Flat rows for a spreadsheet, with a column for the score of each of `members`."""

    opening = b""
    _FIGURES = ("score", "p_value", "confidence", "ai_share", "words")
    _USAGE = ("calls", "input_tokens", "output_tokens")

    def __init__(self, members: Iterable[str]) -> None:
        self._members = list(members)
        scores = (_sentence(f"score.{name}") for name in self._members)
        columns = ["id", "status", "label", *self._FIGURES, "reason", "rationale", "warnings"]
        columns += ["ai_spans", *scores, *self._USAGE, "ensemble", "schema_version"]
        # Without a byte-order mark, Excel does not read the file as UTF-8.
        self.header = "\ufeff".encode() + _line(columns)

    def encode(self, result: Result) -> bytes:
        scores = {finding.name: finding.score for finding in result.findings}
        spans = (f"[{span.start},{span.end})" for span in result.spans if span.label == "ai")
        return _line(
            [
                _marked(result.id) if isinstance(result.id, str) else result.id,
                result.status,
                result.label,
                *(getattr(result, name) for name in self._FIGURES),
                _sentence(result.reason),
                _sentence(result.rationale),
                _sentence(" | ".join(result.warnings)),
                _sentence(" ".join(spans)),
                *map(scores.get, self._members),
                *(getattr(result.usage, name) for name in self._USAGE),
                _sentence(result.ensemble),
                result.schema_version,
            ]
        )

    def decode(self, record: bytes) -> None:
        return None


def _line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue().encode(errors="backslashreplace")


def _marked(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _NEEDS_MARK.match(cell) else cell


def _sentence(value: str | None) -> str:
    """On one line, and no longer than a spreadsheet's cell."""
    line = _AFTER_SEMICOLON.sub(";'", " ".join((value or "").split()))
    return _marked(line if len(line) <= _CELL_CHARACTERS else f"{line[:_CELL_CHARACTERS]}...")
