"""CSV and TSV, as spreadsheets save them."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

import regex

from textjury.core.document import Document
from textjury.documents import limits
from textjury.documents.headers import column_names, find_header, named_header
from textjury.documents.limits import UnreadableError
from textjury.documents.rows import SAMPLE_ROWS, Columns, Row, documents, fold, words
from textjury.documents.streams import Line, Stream, read_lines

_DELIMITERS = ",;\t|"
# A file of one column has no delimiter, so a comma in it belongs to the text.
_NO_DELIMITER = "\0"
_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 200_000
_DECIMAL_COMMA = regex.compile(r"\s*[-+\u2212]?\d+,\d+(?:[eE][-+]?\d+| ?%)?\s*")


def read_spreadsheet(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    return documents(_rows(read_lines(stream), named), name, named)


def _rows(lines: Iterator[Line], named: Columns) -> Iterator[Row]:
    sample, rest = _sample(lines)
    delimiter = _delimiter(sample, named)
    first = _first_rows(sample, delimiter)
    top, titles = first[find_header([cells for _, cells in first], named)]
    header = column_names(titles)
    # A delimiter at the header's end makes no column.
    width = max((place for place, column in enumerate(header, 1) if column), default=0)
    folded = list(map(fold, titles))
    text, id_ = fold(named.text or "text"), fold(named.id or "id")
    feed = _Feed(chain(sample[top:], rest))
    reader = csv.reader(feed, delimiter=delimiter, skipinitialspace=True, strict=True)
    astray = False
    while True:
        feed.begin_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            line = feed.row[0]
            fault = line.fault or f"line {line.number} has a stray or unclosed quote: {error}"
            if not feed.keep_later_lines():
                fault += f"; lines up to {feed.row[-1].number} went with it"
            # Many programs write TSV with no quoting, so that a quote mark is only text.
            cells = line.text.rstrip("\r\n").split("\t")
            if line.fault or delimiter != "\t" or len(cells) != len(header):
                astray = True
                yield Row(line.number, fault)
                continue
        else:
            if delimiter == "\t" and _may_be_rows(feed.row, range(width, len(header) + 1)):
                start, end = feed.row[0].number, feed.row[-1].number
                fault = (
                    f"lines {start} to {end} may be one row or several; "
                    "quote each text that holds a quote mark, or save the table as CSV"
                )
                yield Row(start, fault)
                continue
        number = feed.row[0].number
        # A table copied from a chat ends in a code fence.
        if not any(map(str.strip, cells)) or cells == ["```"] or _is_header(cells, folded):
            continue
        if any(map(str.strip, cells[width:])):
            yield Row(
                number,
                f"line {number} has more cells than the header; quote any with {delimiter!r}",
            )
        elif astray and len(cells) < width:
            yield Row(number, f"line {number} seems to be part of the damaged row above it")
        else:
            astray = False
            row = {
                column: cell if column == text else _value(cell, delimiter == ";" and column != id_)
                for column, cell in zip_longest(header, cells, fillvalue="")
                if column
            }
            yield Row(number, row)


class _Feed:
    """Lines for the CSV reader, which can take back those that an unclosed quote swallowed."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._again: deque[Line] = deque()
        self._credit = 0
        self.begin_row()

    def begin_row(self) -> None:
        self.row: list[Line] = []
        self._size = 0

    def keep_later_lines(self) -> bool:
        """Read again from the row's second line, unless that has been done too often."""
        if len(later := self.row[1:]) > self._credit:
            return False
        self._credit -= len(later)
        self._again.extendleft(reversed(later))
        return True

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self._again:
            line = self._again.popleft()
        else:
            line = next(self._lines)
            self._credit += 3  # so that time stays linear in a file full of stray quotes
        self.row.append(line)
        self._size += len(line.text)
        if line.fault or self._size > limits.ROW_CHARACTERS:
            raise csv.Error(line.fault or f"the row is over {limits.ROW_CHARACTERS:,} characters")
        return line.text


def _sample(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """The first lines and the rest. Damage met among the first is raised again after them."""
    sample, size = [], 0
    try:
        for line in islice(lines, _SAMPLE_LINES):
            sample.append(line)
            if (size := size + len(line.text)) > _SAMPLE_CHARACTERS:
                break
    except UnreadableError as error:
        if not sample:
            raise
        return sample, _raising(error)
    return sample, lines


def _raising(error: Exception) -> Iterator[Line]:
    yield from ()
    raise error


def _first_rows(sample: Sequence[Line], delimiter: str) -> list[tuple[int, list[str]]]:
    """Each with the number of its last line."""
    reader = csv.reader((line.text for line in sample), delimiter=delimiter, skipinitialspace=True)
    rows: list[tuple[int, list[str]]] = []
    with suppress(csv.Error):  # the row is reported when it is read in earnest
        rows.extend((reader.line_num, cells) for cells in islice(reader, SAMPLE_ROWS))
    return rows


def _delimiter(sample: Sequence[Line], named: Columns) -> str:
    """The one that gives a known header, or else rows of even width under a row of names."""
    headers, evenness = {}, {_NO_DELIMITER: 0.5}
    for delimiter in _DELIMITERS:
        numbered = _first_rows(sample, delimiter)
        rows = [cells for _, cells in numbered]
        if (index := named_header(rows, named)) is not None:
            headers[delimiter if len(rows[index]) > 1 else _NO_DELIMITER] = numbered[index][0]
        widths = Counter(len(cells) for cells in rows if cells)
        for width, count in widths.most_common(1):
            top = next(cells for cells in rows if len(cells) == width)
            if width > 1 and min(map(words, top)) < 4:
                evenness[delimiter] = count / widths.total()
    if headers:
        return min(headers, key=headers.__getitem__)
    return max(evenness, key=evenness.__getitem__)


def _may_be_rows(lines: Sequence[Line], widths: range) -> bool:
    """In a TSV with no quoting, two quote marks may enclose whole rows by chance."""
    return len(lines) > 1 and all(
        line.text.count("\t") + 1 in widths for line in lines if line.text.strip()
    )


def _is_header(cells: Sequence[str], folded: Sequence[str]) -> bool:
    """Files joined end to end repeat their header."""
    return len(cells) == len(folded) and all(
        len(cell) < 200 and fold(cell) == name for cell, name in zip(cells, folded, strict=True)
    )


def _value(cell: str, decimal_comma: bool) -> str:
    # Spreadsheets part cells with semicolons just where the comma is the decimal mark.
    if decimal_comma and _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    return cell.strip()
