"""The true labels of rows, however their makers spell them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import regex

from textjury.core.document import Document
from textjury.core.errors import SetupError

Truth = Literal["ai", "human", "mixed"]

_SPELLINGS: dict[Truth, str] = {
    "ai": "ai machine llm generated aigenerated aiwritten machinegenerated llmgenerated "
    "synthetic fake sampled 1 1.0 true",
    "human": "human humanwritten humangenerated real original 0 0.0 false",
    "mixed": "mixed",
}
_MEANINGS = {word: truth for truth, words in _SPELLINGS.items() for word in words.split()}
_JOINS = regex.compile(r"(?<=\p{L})[ _-](?=\p{L})")


class Example(NamedTuple):
    document: Document
    ai: bool


def meaning(label: object) -> Truth | None:
    return _MEANINGS.get(_JOINS.sub("", str(label).strip().casefold()))


def labelled(
    documents: Iterable[Document], default: Truth | None = None
) -> tuple[list[Example], list[str]]:
    """The human and AI rows, and a note on any others. `default` is for rows with no label."""
    truths = [(document, _truth(document, default)) for document in documents]
    examples = [Example(document, truth == "ai") for document, truth in truths if truth != "mixed"]
    mixed = len(truths) - len(examples)
    return examples, [f"left out {mixed:,} of {len(truths):,} rows, labelled mixed"] * bool(mixed)


def _truth(document: Document, default: Truth | None) -> Truth:
    label = document.fields.get("label", default)
    if truth := meaning(label):
        return truth
    file, row = str(document.fields.get("file", "")), str(document.id)
    place = row if row.startswith(file) else f"{file}, row {row}"
    if "label" in document.fields:
        raise SetupError(f"{place}: unknown label {label!r}; use ai or human, or 1 or 0")
    if document.error and not document.fields.keys() - {"file"}:
        raise SetupError(f"{place}: {document.error}")
    raise SetupError(f'{place}: there is no "label" column to say whether the text is ai or human')
