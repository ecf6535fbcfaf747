"""From files and standard input to documents."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.documents.decoding import NOT_TEXT, decode
from textjury.documents.json_files import read_json, read_json_lines
from textjury.documents.rows import unreadable
from textjury.documents.spreadsheets import read_spreadsheet
from textjury.ensembles.admission import MAX_CHARACTERS

STDIN = "-"

_READERS = {
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".csv": read_spreadsheet,
    ".tsv": read_spreadsheet,
}
_MAX_BYTES = 4 * MAX_CHARACTERS


def read_documents(
    inputs: Sequence[str], text_column: str | None = None, id_column: str | None = None
) -> Iterator[Document]:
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
        elif reader := _READERS.get(Path(name).suffix.lower()):
            yield from reader(name)
        else:
            with Path(name).open("rb") as file:
                yield _whole(file.read(_MAX_BYTES + 1), name)
    except OSError as error:
        yield unreadable(name, None, f"cannot read the file: {error.strerror}")


def _whole(data: bytes, name: str) -> Document:
    if len(data) > _MAX_BYTES:
        return unreadable(name, None, f"the file is over the limit of {_MAX_BYTES:,} bytes")
    if (text := decode(data)) is None:
        return unreadable(name, None, NOT_TEXT)
    return Document(text, name, {"file": name})
