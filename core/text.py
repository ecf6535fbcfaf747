"""The text that members judge, with the way back to the text as it was read."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[^\s{_UNSPACED}]+|[{_UNSPACED}]{{1,2}}")
"""In a script written without spaces, two characters count as a word."""


@dataclass(frozen=True, eq=False)
class Text:
    """A prepared text, or a part of one. Members read `value`."""

    whole: str
    """The whole prepared text."""
    source: str
    """The text as it was read."""
    origins: Sequence[int]
    """For each character of `whole`, its offset in `source`."""
    start: int = 0
    end: int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The other columns of the row that the text came from."""

    @classmethod
    def raw(cls, source: str) -> Text:
        """The text exactly as given."""
        return cls(source, source, range(len(source)))

    @cached_property
    def value(self) -> str:
        return self.whole[self.start : self.end]

    @cached_property
    def words(self) -> int:
        return sum(1 for _ in WORD.finditer(self.value))

    @cached_property
    def original(self) -> str:
        """`value` as it was read, paragraphs and all, for members that judge layout."""
        if not self.value or (self.start, self.end) == (0, None):
            return self.source if self.value else ""
        return self.source[slice(*self.source_range(0, len(self.value)))]

    def part(self, start: int, end: int) -> Text:
        """Characters `start` to `end` of `value`. A part reuses the whole's forward pass."""
        return replace(self, start=self.start + start, end=self.start + min(end, len(self.value)))

    def source_range(self, start: int, end: int) -> tuple[int, int]:
        """Where the non-empty range `start` to `end` of `value` stands in `source`."""
        first, last = self.origins[self.start + start], self.origins[self.start + end - 1]
        following = bisect_left(self.origins, last + 1)
        stop = self.origins[following] if following < len(self.origins) else len(self.source)
        # The last character may stand for several, but not for blanks dropped after it.
        return first, last + max(1, len(self.source[last:stop].rstrip()))
