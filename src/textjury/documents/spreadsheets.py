"""CSV and TSV, as spreadsheets save them."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import regex

from textjury.core.document import Document
from textjury.documents.decoding import NOT_TEXT, decode
from textjury.documents.rows import document, unreadable

_DELIMITERS = ",;\t|"
_KNOWN_COLUMNS = {"text", "label"}
_TITLE_LINES = 20
_DECIMAL_COMMA = regex.compile(r"\s*[-+\u2212]?\d+,\d+(?:[eE][-+]?\d+| ?%)?\s*")


def read_spreadsheet(name: str) -> Iterator[Document]:
    if (content := decode(Path(name).read_bytes())) is None:
        yield unreadable(name, None, NOT_TEXT)
        return
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    lines = io.StringIO(content, newline="").readlines()
    if (found := _header(lines)) is None:
        yield unreadable(name, None, 'there is no header with a "text" or "label" column')
        return
    top, delimiter, header = found
    if repeated := [column for column, count in Counter(header).items() if column and count > 1]:
        yield unreadable(name, top, f"the header has the column {repeated[0]!r} more than once")
        return
    reader = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while (number := top + reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            yield unreadable(name, number, f"line {number} has a stray or unclosed quote: {error}")
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            fault = f"line {number} has more cells than the header; quote any with {delimiter!r}"
            yield unreadable(name, number, fault)
        elif any(cell.strip() for cell in cells) and _names(cells) != header:
            pairs = zip_longest(header, cells, fillvalue="")
            row = {column: _value(column, cell, delimiter) for column, cell in pairs if column}
            yield document(row, name, number)


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The header's line number, delimiter and columns. A title may stand above it."""
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            header = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if _KNOWN_COLUMNS.intersection(header):
                # A file of one column has no delimiter, so a comma in it belongs to the text.
                return number, delimiter if len(header) > 1 else "\0", header
    return None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _value(column: str, cell: str, delimiter: str) -> str:
    if column == "text":
        return cell
    # Spreadsheets part cells with semicolons just where the comma is the decimal mark.
    if delimiter == ";" and column != "id" and _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    return cell.strip()
