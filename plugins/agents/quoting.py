"""Checking an agent's quotes against what it was given to read."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from textjury.core.findings import Quote
from textjury.core.preparation import prepare
from textjury.core.text import Text
from textjury.plugins.agents.passages import Passage

# A quote starts where a word does: "legal" is not in "illegal". It may end inside one,
# because a schema's length limit cuts it wherever it falls.
_WORD_START = r"(?!(?<=\p{Latin})\p{Latin})"
_EDGES = " \"'.,;:"


def check_quotes(quotes: Iterable[str], passages: Sequence[Passage]) -> tuple[Quote, ...]:
    """Each distinct quote, with the offsets of its first occurrence in the text as read."""
    distinct = dict.fromkeys(quote.strip() for quote in quotes)
    return tuple(_locate(quote, passages) for quote in distinct if quote)


def _locate(quote: str, passages: Sequence[Passage]) -> Quote:
    for find in (_exactly, _loosely):
        for offset, value in passages:
            if span := find(quote, value):
                return Quote(text=quote, found=True, start=offset + span[0], end=offset + span[1])
    return Quote(text=quote, found=False)


def _exactly(quote: str, passage: str) -> tuple[int, int] | None:
    match = regex.search(_WORD_START + regex.escape(quote), passage)
    return match.span() if match else None


def _loosely(quote: str, passage: str) -> tuple[int, int] | None:
    """The same words, whatever their spacing, case, quotation marks and outer punctuation."""
    words = prepare(quote).text.value.strip(_EDGES)
    if not words:
        return None
    pattern = "['\"]".join(map(regex.escape, regex.split("['\"]", words)))
    prepared = _prepared(passage)
    match = regex.search(_WORD_START + pattern, prepared.value, regex.IGNORECASE)
    return prepared.source_range(*match.span()) if match else None


@lru_cache
def _prepared(passage: str) -> Text:
    return prepare(passage).text
