"""Text preparation: remove the formatting that says how a text was typed, not who wrote it."""

import unicodedata
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import regex
from anyascii import anyascii

from textjury.core.text import Text

VERSION = 1
"""Part of every calibration's fingerprint. Raise it when any rule here changes."""

_Replacement = str | Callable[[regex.Match[str]], str]

_INVISIBLE = regex.compile(r"(?V1)[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cs}]--\s]")
# Zero-width characters between letters. Soft hyphens and the joiners in emoji are ordinary.
_HIDDEN = regex.compile(r"(?V1)(?<=\p{Latin})[\p{Default_Ignorable_Code_Point}--\xad]")
_NOT_ASCII = regex.compile(r"\P{M}\p{M}+|\P{ASCII}")
_PUNCTUATION = regex.compile(r"(?V1)[[\p{P}\u2212\u02bc]--\p{ASCII}]")
_FOREIGN = r"[\p{L}--[\p{Latin}\p{Common}]]"
_FOREIGN_LETTER = regex.compile(f"(?V1){_FOREIGN}")
_MIXED_SCRIPTS = regex.compile(rf"(?V1)(?<=\p{{Latin}}){_FOREIGN}|{_FOREIGN}(?=\p{{Latin}})")
_WORD = regex.compile(r"\p{L}+")
# Alpha, gamma, iota, nu, rho and sigma resemble Latin letters, but science mixes them in.
_SCIENTIFIC = frozenset("\u03b1\u03b3\u03b9\u03bd\u03c1\u03c3")

_LAYOUT: list[tuple[regex.Pattern[str], str]] = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?:\\r)?\\n(?![a-z])|<newline>|<br ?/?>", "\n"),  # escaped line breaks
        (r"(?<=\w-)[^\S\n]*+\n\s*+(?=\w)", ""),  # a line wrapped after a hyphen
        (r"\s{2,}|[^\S ]", " "),
        (r"\*+|(?<!\S)#+(?= )", ""),  # Markdown's emphasis, bullets and headings
        (r"[`']{2}", '"'),
        (r"`", "'"),
        (r"-{2,}+|(?<= )-(?= )", " - "),
        (r" {2,}", " "),
        (r" (?=[,.;:!?%)\]](?!\w)|(?:n't|'(?:s|m|d|t|re|ve|ll))\b)|(?<=[(\[$]) |^ | $", ""),
        (r"(?<=[a-z]{2}[.!?])(?=[A-Z][a-z])", " "),  # paragraphs run together
    ]
]


@dataclass(frozen=True)
class Prepared:
    """A prepared text, and how many disguising characters were undone in it."""

    text: Text
    zero_width: int = 0
    look_alikes: int = 0


def prepare(source: str) -> Prepared:
    """Normalise `source` so that rewrapping, requoting or disguising it changes nothing."""
    draft = _Draft(source)
    draft.replace(_INVISIBLE, "")
    draft.replace(_PUNCTUATION, _plain_punctuation)
    draft.replace(_NOT_ASCII, lambda match: unicodedata.normalize("NFKC", match[0]))
    look_alikes = sum(
        letter not in _SCIENTIFIC and _latin_twin(letter) != letter
        for letter in _MIXED_SCRIPTS.findall(draft.value)
    )
    if look_alikes:
        draft.replace(_WORD, _unmask)
    for pattern, replacement in _LAYOUT:
        draft.replace(pattern, replacement)
    text = Text(draft.value, source, draft.origins)
    return Prepared(text, len(_HIDDEN.findall(source)), look_alikes)


class _Draft:
    """A string under edit that remembers where each of its characters came from."""

    def __init__(self, source: str) -> None:
        self.value = source
        self.origins = array("I", range(len(source)))

    def replace(self, pattern: regex.Pattern[str], replacement: _Replacement) -> None:
        pieces: list[str] = []
        origins = array("I")
        done = 0
        for match in pattern.finditer(self.value):
            new = replacement if isinstance(replacement, str) else replacement(match)
            start, end = match.span()
            pieces += self.value[done:start], new
            origins += self.origins[done:start]
            if len(new) == end - start:
                origins += self.origins[start:end]
            else:
                origins += self.origins[start : start + 1] * len(new)
            done = end
        if pieces:
            self.value = "".join(pieces) + self.value[done:]
            self.origins = origins + self.origins[done:]


def _plain_punctuation(match: regex.Match[str]) -> str:
    mark = match[0]
    if mark in "\u2014\u2015":  # long dashes part words even where no space is typed
        return " - "
    if mark in "\u00ab\u00bb\u201e":
        return '"'
    return anyascii(mark)


def _unmask(match: regex.Match[str]) -> str:
    """A word in Latin letters, unless it really is a word of another script."""
    word = _FOREIGN_LETTER.sub(lambda letter: _latin_twin(letter[0]), match[0])
    return word if word.isascii() or _MIXED_SCRIPTS.search(match[0]) else match[0]


@cache
def _latin_twin(letter: str) -> str:
    """The ASCII letter that Unicode's confusables table pairs with `letter`, else `letter`."""
    from confusable_homoglyphs.confusables import confusables_data

    for twin in (entry["c"] for entry in confusables_data.get(letter, ())):
        if len(twin) == 1 and twin.isascii() and twin.isalpha():
            # The table files every upright stroke under a small L.
            return "I" if twin == "l" and letter.isupper() else str(twin)
    return letter
