"""From printed lines back to paragraphs, without what the page added to them."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import regex

from textjury.documents.hyphens import rejoined

_EDGE_LINES = 3
_PAGE_NUMBER = regex.compile(
    r"(?i)[\p{Pd}\[( ]*(?:p(?:age|\.) ?)?(?:\d{1,4}|(?-i:[ivx]{1,5}))(?: ?(?:of|/) ?\d+)?"
    r"[\p{Pd}\]) ]*"
)
_LINE_NUMBER = regex.compile(r"^(\d{1,5})(?: +|$)"), regex.compile(r"(?:^| +)(\d{1,5})$")
_SENTENCE_END = regex.compile(r"[.!?:][\p{Pf}\"')\]]*$")
_LIGATURE = regex.compile(r"[\ufb00-\ufb06]")


class PrintedLine(NamedTuple):
    """Lengths are in points, and `bottom` grows up the page."""

    text: str
    left: float
    right: float
    bottom: float
    height: float
    furniture: bool = False


def running_text(pages: Sequence[Sequence[PrintedLine]]) -> str:
    body = [_unnumbered(page) for page in _without_furniture(pages)]
    steps = [a.bottom - b.bottom for page in body for a, b in pairwise(page)]
    steps = sorted(step for step in steps if step > 1)
    # A low quantile, since in a text of short paragraphs most steps are between paragraphs.
    pitch = steps[len(steps) // 4] if steps else 0
    pieces: list[str] = []
    before = None
    for page in body:
        for index, line in enumerate(page):
            if before:
                pieces.append("\n\n" if _parted(*before, line, pitch, index == 0) else "\n")
            pieces.append(line.text)
            before = line, _margin(page, index)
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), "".join(pieces))
    return regex.sub(r"(?<!\n)\n(?!\n)", " ", rejoined(text))


def _margin(page: Sequence[PrintedLine], index: int) -> float:
    """The right edge of the column that a line is in."""
    line = page[index]
    near = page[max(0, index - 5) : index + 6]
    return max(other.right for other in near if other is line or other.left < line.right)


def _parted(last: PrintedLine, margin: float, line: PrintedLine, pitch: float, turn: bool) -> bool:
    """Whether `line` starts a paragraph. `turn`: it is the first on its page."""
    if last.text.endswith(("-", "\xad")):
        return False
    step = last.bottom - line.bottom
    if not turn and step > 1.3 * pitch > 0:
        return True
    ended = bool(_SENTENCE_END.search(last.text))
    if ended and not turn and step > 0 and line.left - last.left > line.height:
        return True
    # The line was ended on purpose if the next word would have fitted on it with room to spare.
    word = (len(line.text.partition(" ")[0]) + 3) * (line.right - line.left) / len(line.text)
    return margin - last.right > word and (ended or not line.text[0].islower())


def _without_furniture(pages: Sequence[Sequence[PrintedLine]]) -> Iterator[list[PrintedLine]]:
    """Without page numbers, and lines that recur at one height at the head or foot of pages."""
    marked = sum(len(line.text) * (1 if line.furniture else -1) for p in pages for line in p)
    if marked < 0:  # else the marks are on the text itself, and mean nothing
        pages = [[line for line in page if not line.furniture] for page in pages]
    edges = [_edges(page) for page in pages]
    seen = Counter(key for ends in edges for key in {_key(line) for end in ends for line in end})
    for page, ends in zip(pages, edges, strict=True):
        dropped = set()
        for end in ends:
            for line in end:
                recurs = seen[_key(line)] >= (2 if len(pages) < 6 else 3)
                if not (recurs or _PAGE_NUMBER.fullmatch(line.text)):
                    break
                dropped.add(line)
        yield [line for line in page if line not in dropped]


def _edges(page: Sequence[PrintedLine]) -> list[list[PrintedLine]]:
    """The lines at the foot and at the head, outermost first, that stand apart from the rest."""
    rising = sorted(page, key=lambda line: line.bottom)
    steps = [b.bottom - a.bottom for a, b in pairwise(rising) if b.bottom - a.bottom > 1]
    pitch = median_low(steps) if steps else 0
    edges = []
    for lines in (rising, rising[::-1]):
        gaps = [abs(a.bottom - b.bottom) for a, b in pairwise(lines[: _EDGE_LINES + 1])]
        apart = [count for count, gap in enumerate(gaps, 1) if gap > 1.2 * pitch]
        edges.append(lines[: max(apart, default=1)])
    return edges


def _key(line: PrintedLine) -> tuple[str, int]:
    return regex.sub(r"\d+", "0", line.text), round(line.bottom / 4)


def _unnumbered(page: list[PrintedLine]) -> list[PrintedLine]:
    """Without the line numbers of a manuscript."""
    for pattern in _LINE_NUMBER:
        numbers = [int(found[1]) for line in page if (found := pattern.search(line.text))]
        if sum(b == a + 1 for a, b in pairwise(numbers)) > max(4, 0.4 * len(page)):
            bare = (line._replace(text=pattern.sub("", line.text)) for line in page)
            return [line for line in bare if line.text.strip()]
    return page
