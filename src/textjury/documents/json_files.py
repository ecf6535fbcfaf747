"""JSON Lines, a JSON array of rows, and Fast-DetectGPT's `raw_data.json`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textjury.core.document import Document
from textjury.documents.rows import document, unreadable

_SIDES = {"original": "human", "sampled": "ai"}


def read_json_lines(name: str) -> Iterator[Document]:
    with Path(name).open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                yield unreadable(name, number, f"line {number} is not JSON in UTF-8: {error}")
            else:
                yield document(row, name, number)


def read_json(name: str) -> Iterator[Document]:
    try:
        content = json.loads(Path(name).read_bytes())
    except (ValueError, RecursionError) as error:
        yield unreadable(name, None, f"this is not JSON ({error}); JSON Lines must end in .jsonl")
        return
    paired = isinstance(content, dict) and all(isinstance(content.get(s), list) for s in _SIDES)
    if paired:
        rows = list(_paired_rows(content, name))
    else:
        rows = content if isinstance(content, list) else [content]
    for number, row in enumerate(rows, 1):
        yield document(row, name, number, "row")


def _paired_rows(content: dict[str, list[Any]], name: str) -> Iterator[dict[str, Any]]:
    """Such files are named `DOMAIN_GENERATOR.raw_data.json`, and pair their texts by position."""
    dataset = Path(name).stem.removesuffix(".raw_data")
    domain, _, generator = dataset.partition("_")
    shared = {"dataset": dataset, "domain": domain, "generator": generator}
    for side, label in _SIDES.items():
        for index, text in enumerate(content[side]):
            place = {"id": f"{name}:{side}:{index}", "index": index, "group": f"{dataset}:{index}"}
            yield {"text": text, "label": label, **place, **shared}
