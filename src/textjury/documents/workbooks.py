"""The sheets of an xlsx, a row at a time."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import regex

from textjury.core.document import Document
from textjury.documents import limits
from textjury.documents.cells import plain
from textjury.documents.headers import column_names, find_header, named_header
from textjury.documents.limits import UnreadableError
from textjury.documents.office import damage_reported, open_package
from textjury.documents.rows import SAMPLE_ROWS, Columns, Row, documents, fold, is_prose
from textjury.documents.streams import Stream

_ESCAPED_CONTROL = regex.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_workbook(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    import openpyxl

    file = open_package(stream, "xlsx", limits.WORKBOOK_BYTES, limits.WORKBOOK_BYTES)
    # Its warnings are of features that would be lost on saving.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    with damage_reported("xlsx"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        ranks = {sheet: _rank(top, named) for sheet in visible if (top := _top(sheet))}
        best = max(ranks.values(), default=0)
        sheets = [sheet for sheet, rank in ranks.items() if rank == best]
        if not sheets:
            raise UnreadableError("there are no rows in the file")
        for sheet in sheets:
            place = f"{name}:{sheet.title}" if len(sheets) > 1 else name
            try:
                yield from documents(_rows(sheet, named), name, named, "row", place)
            except UnreadableError as error:
                if len(sheets) == 1:
                    raise
                yield Document("", place, {"file": name}, str(error))


def _rank(top: list[list[str]], named: Columns) -> int:
    """Highest if a sheet names the text column, then if it holds prose, then if it has labels."""
    index = named_header(top, named)
    if index is not None and fold(named.text or "text") in map(fold, top[index]):
        return 3
    # Prose in the first row is a note, since it has no header.
    if any(is_prose(cell) for cells in top[1:] for cell in cells):
        return 2
    return int(index is not None)


def _rows(sheet: Any, named: Columns) -> Iterator[Row]:
    top = _top(sheet)
    index = find_header(top, named)
    header = column_names(top[index])
    text = fold(named.text or "text")
    for number, values in islice(_filled_rows(sheet), index + 1, None):
        if values[0] == top[index][0] and values == top[index]:
            continue
        padded = values + [""] * (len(header) - len(values))
        row = {column: value for column, value in zip(header, padded, strict=False) if column}
        if text in row:
            row[text] = str(row[text])
        yield Row(number, row)


def _top(sheet: Any) -> list[list[str]]:
    return [list(map(str, values)) for _, values in islice(_filled_rows(sheet), SAMPLE_ROWS)]


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # some programs state too small a size, which would hide rows
    with damage_reported("xlsx"):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            limits.check(number, limits.SHEET_ROWS, "the sheet", "rows")
            values = [_value(cell) for cell in cells]
            if any(str(value).strip() for value in values):
                yield number, values


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and cell.has_style and regex.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # 7, shown as 007
    return "" if value is None else plain(value)
