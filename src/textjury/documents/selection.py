"""Choosing rows by their columns, and samples of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.ensembles.columns import cell, find_column, folded, input_file
from textjury.ensembles.labels import Example, meaning


def matching(documents: Sequence[Document], conditions: Sequence[str]) -> list[Document]:
    """Rows that match one `COLUMN=VALUE` for each column named, and no `COLUMN!=VALUE`."""
    tests: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not (name and equals):
            raise SetupError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}")
        column = find_column(name.removesuffix("!"), documents)
        tests[column, not name.endswith("!")].append(folded(value.strip()))

    def passes(document: Document) -> bool:
        return all(
            any(_matches(document, column, pattern) for pattern in patterns) == wanted
            for (column, wanted), patterns in tests.items()
        )

    # A row that could not be read has no columns to test, and must not vanish for that.
    chosen = [d for d in documents if (d.error and d.fields.keys() <= {"file"}) or passes(d)]
    if conditions and not chosen:
        raise SetupError(f"no row matches --where {' --where '.join(conditions)}")
    return chosen


def _matches(document: Document, column: str, pattern: str) -> bool:
    value = folded(cell(document, column))
    if column == "label" and meaning(pattern):
        return meaning(pattern) == meaning(value)
    return value == pattern or fnmatchcase(value, pattern)


def first_of_each(examples: Iterable[Example], count: int | None) -> list[Example]:
    """The first `count` rows of each label in each file, so a sample holds every smaller one."""
    seen: Counter[tuple[str, bool]] = Counter()
    sample = []
    for example in examples:
        kind = input_file(example.document), example.ai
        seen[kind] += 1
        if count is None or seen[kind] <= count:
            sample.append(example)
    return sample
