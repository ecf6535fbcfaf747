"""A row's columns as plain text, for choosing and grouping rows."""

import unicodedata
from collections.abc import Iterable

from textjury.core.document import Document
from textjury.core.errors import SetupError, unknown
from textjury.core.text import Text
from textjury.ensembles.sampling import BANDS

INPUT_FILE = "input file"
"""The column that names a row's file, where the row has a `file` of its own."""
_LENGTH = "length"
_LENGTHS = (0, *BANDS)


def find_column(name: str, documents: Iterable[Document]) -> str:
    """The data's own spelling of a column that a user names."""
    known = {_LENGTH, *(column for document in documents for column in document.fields)}
    for column in sorted(known, key=lambda column: (column != name, column)):
        if column.casefold() == name.strip().casefold():
            return column
    raise SetupError(unknown("column", name, known))


def folded(value: str) -> str:
    """Values that differ only in case or Unicode form are the same value."""
    return unicodedata.normalize("NFKC", value).casefold()


def cell(document: Document, column: str) -> str:
    """Empty where the row has no value. `length` is the text's band, unless the row has one."""
    value = document.fields.get(column)
    if value is None and column == _LENGTH and document.text:
        words = Text.raw(document.text).words
        low = max(edge for edge in _LENGTHS if edge <= words)
        return next((f"{low}-{edge - 1}" for edge in _LENGTHS if edge > words), f"{low}+")
    return "" if value is None else str(value).strip()


def input_file(document: Document) -> str:
    return cell(document, INPUT_FILE) or cell(document, "file")
