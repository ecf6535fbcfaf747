"""From files and standard input to documents."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.ensembles.admission import MAX_CHARACTERS

STDIN = "-"

_ROWS = (".jsonl", ".ndjson")
_MAX_BYTES = 4 * MAX_CHARACTERS
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_documents(inputs: Sequence[str]) -> Iterator[Document]:
    """Every text in `inputs`, lazily. A missing file is refused before any text is read."""
    for name in inputs:
        if name != STDIN and Path(name).is_dir():
            raise SetupError(f"{name} is a folder; name the files in it")
        if name != STDIN and not Path(name).exists():
            raise SetupError(f"no such file: {name}")
    return (document for name in inputs for document in _read(name))


def _read(name: str) -> Iterator[Document]:
    try:
        if name == STDIN:
            yield _whole(sys.stdin.buffer.read(_MAX_BYTES + 1), "stdin")
        elif name.lower().endswith(_ROWS):
            yield from _json_lines(name)
        else:
            with Path(name).open("rb") as file:
                yield _whole(file.read(_MAX_BYTES + 1), name)
    except OSError as error:
        yield Document("", name, error=f"cannot read the file: {error.strerror}")


def _whole(data: bytes, name: str) -> Document:
    if len(data) > _MAX_BYTES:
        return Document("", name, error=f"the file is over the limit of {_MAX_BYTES:,} bytes")
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None or "\0" in str(text):
        return Document("", name, error="this is not plain text in UTF-8, UTF-16 or Windows-1252")
    return Document(str(text), name)


def _json_lines(name: str) -> Iterator[Document]:
    with Path(name).open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield _row(line, name, number)


def _row(line: bytes, name: str, number: int) -> Document:
    place = f"{name}:{number}"
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError) as error:
        return Document("", place, error=f"line {number} is not JSON in UTF-8: {error}")
    if not isinstance(row, dict):
        return Document("", place, error=f"line {number} is not a JSON object")
    own = row.get("id")
    id_ = place if own is None else own if type(own) in (str, int) else json.dumps(own)
    if not isinstance(text := row.pop("text", None), str):
        return Document("", id_, row, error=f'line {number} has no string under the key "text"')
    return Document(text, id_, row)
