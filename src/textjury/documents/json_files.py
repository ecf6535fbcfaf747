"""JSON Lines, a JSON array of rows, and Fast-DetectGPT's `raw_data.json`."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from textjury.core.document import Document
from textjury.documents import limits
from textjury.documents.limits import UnreadableError
from textjury.documents.rows import Columns, Row, documents, fold, is_prose
from textjury.documents.streams import Line, Stream, read_lines

_SIDES = {"original": "human", "sampled": "ai"}
_ONE_OF_MANY = ("{", "}")


def read_json_lines(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    if stream.opening.lstrip().splitlines()[:1] in (["{"], ["["]):  # indented, so not by lines
        return read_json(stream, name, named)
    return documents(_line_rows(read_lines(stream), named), name, named)


def read_json(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    """One value, or JSON Lines: many corpora give those the ending `.json`."""
    lines = read_lines(stream, limits.JSON_CHARACTERS)
    filled = (line for line in lines if line.fault or not line.text.isspace())
    first = list(islice(filled, 2))
    ends = [(text[:1], text[-1:]) for line in first for text in [line.text.strip()]]
    if len(ends) == 2 and ends[0][0] == "{" and _ONE_OF_MANY in ends and _any_parses(first):
        return documents(_line_rows(chain(first, lines), named), name, named)
    rows = _rows(_parse_whole(chain(first, lines), named), name, named)
    numbered = (_row(row, number, "row") for number, row in enumerate(rows, 1))
    return documents(numbered, name, named, "row")


def _any_parses(lines: Iterable[Line]) -> bool:
    return any(isinstance(row.cells, dict) for row in _line_rows(lines, Columns()))


def _line_rows(lines: Iterable[Line], named: Columns) -> Iterator[Row]:
    for number, text, fault in lines:
        if fault:
            yield Row(number, fault)
        elif text and not text.isspace():
            try:
                row = _parse(text, named)
            except (ValueError, RecursionError) as error:
                yield Row(number, f"line {number} is not JSON: {getattr(error, 'msg', error)}")
            else:
                yield _row(row, number, "line")


def _row(row: Any, number: int, unit: str) -> Row:
    return Row(number, row if isinstance(row, dict) else f"{unit} {number} is not a JSON object")


def _parse(text: str, named: Columns) -> Any:
    content = json.loads(text)
    key = named.id or "id"
    rows = content if isinstance(content, list) else [content]
    if any(isinstance(row, dict) and type(row.get(key)) is float for row in rows):
        # As numbers, the ids 1.1 and 1.10 would be one.
        written = json.loads(text, parse_float=str)
        for row, twin in zip(rows, written if rows is content else [written], strict=True):
            if isinstance(row, dict) and key in row:
                row[key] = twin[key]
    return content


def _parse_whole(lines: Iterable[Line], named: Columns) -> Any:
    content, last = io.StringIO(), 0
    for number, text, fault in lines:
        if fault:
            raise UnreadableError(f"{fault}; JSON Lines can be any size")
        content.write("\n" * (number - last - 1) + text)  # an error keeps its line number
        last = number
        limits.check(content.tell(), limits.JSON_CHARACTERS, unit="characters; use JSON Lines")
    try:
        return _parse(content.getvalue(), named) if last else []
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"this is not JSON: {error}") from error


def _rows(content: Any, name: str, named: Columns) -> Iterable[Any]:
    key = named.text or "text"
    if isinstance(content, list):
        return ({key: row} if isinstance(row, str) else row for row in content)
    if not isinstance(content, dict) or fold(key) in map(fold, content):
        return [content]
    if all(isinstance(content.get(side), list) for side in _SIDES):
        return _paired_rows(content, name)
    if not named.text and any(map(is_prose, content.values())):  # a post with its comments
        return [content]
    # An export often wraps its rows, as in {"count": 2, "data": [...]}.
    lists = [v for v in content.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
    return lists[0] if len(lists) == 1 else [content]


def _paired_rows(content: dict[str, list[Any]], name: str) -> Iterator[dict[str, Any]]:
    """Such files are named `DOMAIN_GENERATOR.raw_data.json`, and pair their texts by position."""
    dataset = Path(name.removesuffix(".gz")).stem.removesuffix(".raw_data")
    domain, _, generator = dataset.partition("_")
    shared = {"dataset": dataset, "domain": domain, "generator": generator}
    for side, label in _SIDES.items():
        for index, text in enumerate(content[side]):
            place = {"id": f"{name}:{side}:{index}", "index": index, "group": f"{dataset}:{index}"}
            yield {"text": text, "label": label, **place, **shared}
