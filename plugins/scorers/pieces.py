"""Cutting a long text into pieces that a model can take, at sentence ends where there are any."""

import math

import regex
from pydantic import Field

from textjury.core.context import Context
from textjury.core.plugin import Plugin
from textjury.core.text import Text

_BREAKS = [regex.compile(r"""(?<=[.!?]["')\]]*)\s|\n"""), regex.compile(r"\s")]
"""In order of preference."""


class Piecewise(Plugin):
    """Works on a text one piece at a time."""

    piece_characters: int = Field(default=1500, ge=100)
    max_pieces: int = Field(default=32, ge=2)
    """Of a longer text, this many evenly spread pieces are used, with a warning."""

    def pieces(self, text: Text, context: Context) -> list[str]:
        every = split(text.value, self.piece_characters)
        if len(every) <= self.max_pieces:
            return every
        last = self.max_pieces - 1
        chosen = [every[index * (len(every) - 1) // last] for index in range(self.max_pieces)]
        context.warn(
            f"the text is longer than max_pieces, so {self.use} used {len(chosen)} evenly spread "
            f"pieces: {sum(map(len, chosen)):,} of its {len(text.value):,} characters"
        )
        return chosen


def split(value: str, most: int) -> list[str]:
    """Pieces of like length and at most `most` characters, which joined are `value`."""
    pieces, start = [], 0
    while (left := len(value) - start) > most:
        share = left // math.ceil(left / most)
        end = _nearest_break(value, start + share // 2, start + share, start + most)
        pieces.append(value[start:end])
        start = end
    return [*pieces, value[start:]]


def _nearest_break(value: str, earliest: int, ideal: int, latest: int) -> int:
    latest = min(latest, 2 * ideal - earliest)
    for pattern in _BREAKS:
        if found := [match.start() for match in pattern.finditer(value, earliest, latest)]:
            return min(found, key=lambda position: abs(position - ideal))
    return ideal
