"""From a row of any format to a document."""

import json
from typing import Any

from textjury.core.document import Document
from textjury.ensembles.admission import Textless


def document(row: Any, name: str, number: int, unit: str = "line") -> Document:
    """Row `number` of the file `name`. Its place is its id, unless it has one of its own."""
    if not isinstance(row, dict):
        return unreadable(name, number, f"{unit} {number} is not a JSON object")
    own = row.get("id")
    if own is None or own == "":
        own = f"{name}:{number}"
    id_ = own if type(own) in (str, int) else json.dumps(own)
    row.setdefault("file", name)
    if not isinstance(text := row.pop("text", None), str):
        return Textless("", id_, row, f'{unit} {number} has no string under the key "text"')
    return Document(text, id_, row)


def unreadable(name: str, number: int | None, error: str) -> Document:
    """A row that could not be read, or with no `number`, a whole file."""
    return Document("", name if number is None else f"{name}:{number}", {"file": name}, error)
