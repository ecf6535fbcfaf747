"""Words that a line's end cut in two."""

from collections.abc import Container
from functools import cache

import regex

_BROKEN = regex.compile(r"(?<![\p{L}-])((?:\p{L}++-)*?)(\p{L}++)-\n(?=(\p{L}++))")
_WORD = regex.compile(r"\p{L}+")
_COMPOUND = regex.compile(r"(?<!\p{L})\p{L}++-\p{L}+")


def rejoined(text: str) -> str:
    """A hyphen stays where it belongs to the word: "long-term", but not "com-munity"."""
    unbroken = _BROKEN.sub(" ", text).lower()
    used = {*_WORD.findall(unbroken), *_COMPOUND.findall(unbroken, overlapped=True)}

    def mend(found: regex.Match[str]) -> str:
        before, head, tail = found.groups()
        return f"{before}{head}" + "-" * _is_compound(head, tail, used)

    text = _BROKEN.sub(mend, text)
    # Lines also break, with no space, after a soft hyphen, a closed dash, or the hyphen in "3-D".
    return regex.sub(r"\xad\n(?!\n)|(?<=\S\p{Pd})\n(?!\n)", "", text)


def _is_compound(head: str, tail: str, used: Container[str]) -> bool:
    if tail[0].isupper() and not (head + tail).isupper():
        return True
    head, tail = head.lower(), tail.lower()
    if f"{head}-{tail}" in used:
        return True
    if head + tail in used or head + tail in _english():
        return False
    return head in _english() and tail in _english()


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker().word_frequency.dictionary)
