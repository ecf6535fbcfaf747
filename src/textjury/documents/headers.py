"""The header of a table that may have a title above it."""

from collections import Counter
from collections.abc import Sequence
from statistics import multimode

import regex

from textjury.documents.limits import UnreadableError
from textjury.documents.rows import Columns, fold, is_prose

_TITLE_ROWS = 20
_NUMBER = regex.compile(r"\s*[-+]?\d[\d.,:/ -]*")


def named_header(rows: Sequence[Sequence[str]], named: Columns) -> int | None:
    """The index of the first row that names the text or the label."""
    text = fold(named.text or "text")
    widest = _first_full(rows)
    for index, cells in enumerate(rows[:_TITLE_ROWS]):
        known = {text, "label"}.intersection(map(fold, cells))
        if known and (index <= widest or not _is_among_data(rows, index, text)):
            return index
    return None


def find_header(rows: Sequence[Sequence[str]], named: Columns) -> int:
    """The index of the header among a table's first rows."""
    if (index := named_header(rows, named)) is not None:
        return index
    if not any(map(_filled, rows)):
        raise UnreadableError("there are no rows in the file")
    index = _first_full(rows)
    if _is_data(rows[index]) and not named.text:
        raise UnreadableError(
            'there seems to be no header; add one with a "text" column, or use --text-column'
        )
    return index


def column_names(cells: Sequence[str]) -> list[str]:
    """A header's names in lower case. Those that repeat are numbered, unless they matter."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(fold, cells):
        seen[name] += 1
        if seen[name] > 1 and name in ("text", "label", "id"):
            raise UnreadableError(f"the header has the column {name!r} more than once")
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def _is_among_data(rows: Sequence[Sequence[str]], index: int, text: str) -> bool:
    """Below the first full row, "text" may be a value, as in a column of kinds."""
    if _is_data(rows[index]) or any(is_prose(cell) for cells in rows[:index] for cell in cells):
        return True
    names = list(map(fold, rows[index]))
    prose = {place for cells in rows[index:] for place, cell in enumerate(cells) if is_prose(cell)}
    return bool(prose) and text in names and names.index(text) not in prose


def _first_full(rows: Sequence[Sequence[str]]) -> int:
    """The first row as full as most. An index column has no name, as pandas and R write it."""
    usual = max(multimode(filter(None, map(_filled, rows))), default=0)
    for index, cells in enumerate(rows):
        if (filled := _filled(cells)) and filled + (not cells[0].strip()) >= usual:
            return index
    return 0


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_data(cells: Sequence[str]) -> bool:
    return any(is_prose(cell) or _NUMBER.fullmatch(cell) for cell in cells)
