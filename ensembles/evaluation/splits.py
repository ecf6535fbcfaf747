"""Dividing the rows by the values of columns."""

from collections import defaultdict
from collections.abc import Sequence

import regex

from textjury.ensembles.columns import cell, folded, input_file
from textjury.ensembles.labels import Example

Key = tuple[str, ...]


def split(examples: Sequence[Example], columns: Sequence[str]) -> dict[Key, list[int]]:
    """The rows of each combination of values.

    Human texts seldom have a generator or an attack. So a split of AI rows alone borrows the
    human rows that differ from it only by empty cells: those of its own files, if there are any.
    """
    human: dict[Key, list[int]] = defaultdict(list)
    ai: dict[Key, list[int]] = defaultdict(list)
    spellings: dict[tuple[str, str], str] = {}
    for row, example in enumerate(examples):
        cells = ((column, cell(example.document, column)) for column in columns)
        key = tuple(spellings.setdefault((column, folded(v)), v) for column, v in cells)
        (ai if example.ai else human)[key].append(row)
    files = [input_file(example.document) for example in examples]
    splits: dict[Key, list[int]] = {}
    for key, rows in ai.items():
        if not (others := human.get(key)):
            fitting = [row for own, found in human.items() if _fits(own, key) for row in found]
            sources = {files[row] for row in rows}
            others = [row for row in fitting if files[row] in sources] or fitting
        splits[key] = sorted(rows + others)
    placed = {row for rows in splits.values() for row in rows}
    for key, rows in human.items():
        if left := [row for row in rows if row not in placed]:
            splits[key] = left
    return {key: splits[key] for key in sorted(splits, key=_natural)}


def _fits(human: Key, ai: Key) -> bool:
    return all(own in ("", wanted) for own, wanted in zip(human, ai, strict=True))


def _natural(key: Key) -> list[str]:
    """An order in which 80 comes before 160."""
    return [regex.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(12), v) for v in key]
