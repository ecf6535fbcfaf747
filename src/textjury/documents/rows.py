"""From the rows of any format to documents: which column is the text, and which the id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median
from typing import Any, NamedTuple

import regex

from textjury.core.document import Document
from textjury.documents.limits import UnreadableError
from textjury.ensembles.admission import MIN_WORDS, Textless
from textjury.ensembles.columns import INPUT_FILE

SAMPLE_ROWS = 100

_SENTENCE_WORDS = 5
_COLUMNS_SHOWN = 30
_FRACTION = regex.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


class NoSuchColumnError(UnreadableError):
    """The user named a column that the file lacks."""


class Row(NamedTuple):
    """A row's cells by column, or why it could not be read. `number` is its place in the file."""

    number: int
    cells: dict[str, Any] | str


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, or those chosen for one file."""

    text: str | None = None
    id: str | None = None


def documents(
    rows: Iterable[Row], name: str, named: Columns, unit: str = "line", place: str | None = None
) -> Iterator[Document]:
    """A row's id is its place in the file `name`, unless it has one of its own."""
    place = place or name
    rows = iter(rows)
    ahead, damage = _look_ahead(rows, named)
    sample = [row.cells for row in ahead if not isinstance(row.cells, str)]
    chosen = _choose(sample, named) if sample else named
    lack = f'no string under the key "{chosen.text}"' if chosen.text else _no_text(sample)
    for number, cells in chain(ahead, rows):
        if isinstance(cells, str):
            yield Document("", f"{place}:{number}", {"file": name}, cells)
            continue
        own = cells.get(_key(cells, chosen.id or "id"))
        if own is None or own == "":
            own = f"{place}:{number}"
        id_ = own if type(own) in (str, int) else json.dumps(own)
        text = cells.pop(_key(cells, chosen.text or "text"), None)
        if (label := _key(cells, "label")) != "label":
            cells["label"] = cells.pop(label)
        cells[INPUT_FILE if "file" in cells else "file"] = name
        if isinstance(text, str):
            yield Document(text, id_, cells)
        else:
            yield Textless("", id_, cells, f"{unit} {number} has {lack}")
    if damage:
        raise damage
    if not ahead:
        raise UnreadableError("there are no rows in the file")


def unreadable(name: str, error: str) -> Document:
    """A file, or the rest of one, that could not be read."""
    return Document("", name, {"file": name}, error)


def fold(column: str) -> str:
    return " ".join(column.split()).casefold()


def words(cell: str) -> int:
    """Counted only as far as tells prose from the rest."""
    return len(cell.split(maxsplit=MIN_WORDS))


def is_prose(cell: object) -> bool:
    """Whether it is long enough to judge."""
    return isinstance(cell, str) and words(cell) >= MIN_WORDS


def _look_ahead(rows: Iterator[Row], named: Columns) -> tuple[list[Row], UnreadableError | None]:
    """The first rows, as many as it takes to know the columns, and any damage met among them."""
    wanted = [named.text or "text", *filter(None, [named.id])]
    ahead = []
    try:
        for row in islice(rows, SAMPLE_ROWS):
            ahead.append(row)
            cells = row.cells
            if not isinstance(cells, str) and all(_key(cells, name) in cells for name in wanted):
                break
    except UnreadableError as error:
        return ahead, error
    return ahead, None


def _key(cells: dict[str, Any], column: str) -> str:
    """The row's own spelling of `column`."""
    if column in cells:
        return column
    folded = fold(column)
    return next((key for key in cells if key.strip().casefold() == folded), column)


def _choose(sample: Sequence[dict[str, Any]], named: Columns) -> Columns:
    names = _names(sample)
    spelled = {fold(name): name for name in reversed(names)}

    def find(column: str | None, option: str) -> str | None:
        if column is None or column in names:
            return column
        if fold(column) in spelled:
            return spelled[fold(column)]
        raise NoSuchColumnError(f"there is no column {column!r} for {option}; {_listed(names)}")

    text = find(named.text, "--text-column") or spelled.get("text")
    id_ = find(named.id, "--id-column") or spelled.get("id")
    if text is None:
        prose = _prose_columns(sample, [name for name in names if name != id_])
        if len(prose) == 1:
            return Columns(prose[0], id_)
        # A table of scores needs no text: `column` members read it. Any two signs mark one.
        scores = any(_is_fraction(cell) for cells in sample for cell in cells.values())
        if ("label" in spelled) + scores + (not prose) < 2:
            raise UnreadableError(f"the file has {_no_text(sample)}")
    return Columns(text, id_)


def _prose_columns(sample: Sequence[dict[str, Any]], names: Sequence[str]) -> list[str]:
    """Those that hold texts long enough to judge, or failing that, sentences."""
    lengths: dict[str, list[int]] = {name: [] for name in names}
    for cells in sample:
        for name, cell in cells.items():
            if name in lengths and isinstance(cell, str) and (count := words(cell)):
                lengths[name].append(count)
    typical = {name: median(counts) for name, counts in lengths.items() if counts}
    least = MIN_WORDS if max(typical.values(), default=0) >= MIN_WORDS else _SENTENCE_WORDS
    return [name for name, count in typical.items() if count >= least]


def _is_fraction(cell: Any) -> bool:
    return isinstance(cell, float) or (isinstance(cell, str) and bool(_FRACTION.fullmatch(cell)))


def _names(sample: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for cells in sample for name in cells))


def _no_text(sample: Sequence[dict[str, Any]]) -> str:
    return f"no obvious text column; name one with --text-column; {_listed(_names(sample))}"


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:80]) for name in names[:_COLUMNS_SHOWN])
    more = len(names) - _COLUMNS_SHOWN
    return f"the columns are {shown or 'none'}" + (f" and {more:,} more" if more > 0 else "")
