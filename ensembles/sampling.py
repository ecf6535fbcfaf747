"""Fixed choices that look random: which texts go where, and how long an opening is."""

from textjury.core.document import Document
from textjury.core.store import digest
from textjury.core.text import WORD, Text
from textjury.ensembles.admission import MIN_WORDS

BANDS = (MIN_WORDS, 40, 80, 160, 320)
"""The fewest words of each length band."""


def lot(document: Document) -> float:
    """A text's fixed place between 0 and 1, for samples and splits. A `group` shares one."""
    return _fraction(group_of(document) or document.text or document.id)


def group_of(document: Document) -> str:
    """What texts made from one prompt share. Empty for a text on its own."""
    group = document.fields.get("group")
    return "" if group is None else str(group)


def band_of(words: int) -> int:
    return max((band for band in BANDS if band <= words), default=BANDS[0])


def by_band(text: Text, openings: bool) -> dict[int, Text]:
    """The text in its own band, and an opening of it in each shorter one."""
    *shorter, own = (band for band in BANDS if band <= band_of(text.words))
    parts = {}
    if openings:
        ends = [word.end() for word in WORD.finditer(text.value)]
        for band in shorter:
            words = int(band * 2 ** _fraction(text.value, band))
            parts[band] = text.part(0, ends[words - 1])
    return parts | {own: text}


def _fraction(*parts: object) -> float:
    return int(digest(*parts)[:8], 16) / 16**8
