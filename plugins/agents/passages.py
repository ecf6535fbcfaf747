"""The parts of a text that fit in a prompt."""

from typing import NamedTuple

import regex

from textjury.core.context import Context
from textjury.core.text import Text

_COUNT = 4
_BROKEN_START = regex.compile(r"\S{0,40}\s+")
_BROKEN_END = regex.compile(r"(?r)\s+\S{0,40}")


class Passage(NamedTuple):
    """Characters of the text as read, from `start` on."""

    start: int
    value: str


def passages(text: Text, max_characters: int, context: Context) -> list[Passage]:
    """All of the text if it fits. Else evenly spread parts, with its opening and its end."""
    whole = text.original
    offset = 0 if len(whole) in (0, len(text.source)) else text.source_range(0, 1)[0]
    if len(whole) <= max_characters:
        return [Passage(offset, whole)]
    size = max_characters // _COUNT
    chosen = []
    for index in range(_COUNT):
        start = index * (len(whole) - size) // (_COUNT - 1)
        end = start + size
        if start and (broken := _BROKEN_START.match(whole, start, end)):
            start = broken.end()
        if end < len(whole) and (broken := _BROKEN_END.match(whole, start, end)):
            end = broken.start()
        chosen.append(Passage(offset + start, whole[start:end]))
    read = sum(len(passage.value) for passage in chosen)
    context.warn(
        f"the text is longer than max_characters, so agents read {_COUNT} evenly spread passages: "
        f"{read:,} of its {len(whole):,} characters ({100 * read / len(whole):.3g}%)"
    )
    return chosen
