"""Telling ordinary prose from what a calibration on prose says nothing about."""

from collections.abc import Callable, Collection, Sequence

import regex

_SAMPLE = 1500
"""Characters read at each of the start, middle and end of a long text."""
_LANGUAGE_MARGIN = 10
"""In nats. Jargon and names make another language a little likelier, but not by this much."""
_CODE_SHARE = 0.12
_NUMBER_SHARE = 0.45
_REPEATED_SHARE = 0.4
_PHRASE = 5

_MATHEMATICS = regex.compile(r"\$[^$]{1,200}\$|(?<= )\([^(){}]{1,60}[=<>] ?-?\.?\d[^(){}]{0,80}\)")
_CODE = regex.compile(r"[={}]|</?[a-z]|->|_\w|[a-z]\(\D|\w\[\D|\);|//|::|&&|\|\||^[\[\]();]+$")
_CELL = regex.compile(r"[^\s,;|]+")
_NUMBER = regex.compile(r"[^\p{L}]*\d[^\p{L}]*\p{L}{0,2}")
_LINK = regex.compile(r"https?://\S+|URL_\d+")


def language(text: str, expected: Collection[str] = ()) -> str:
    """The text's ISO 639 code. An `expected` language gets the benefit of the doubt."""
    import py3langid

    ranking: list[tuple[str, float]] = py3langid.rank(_sample(text))
    best, highest = ranking[0]
    close = (code for code, score in ranking if highest - score < _LANGUAGE_MARGIN)
    return next((code for code in close if code in expected), best)


def not_prose(text: str) -> str | None:
    """What the text is instead, if it is not prose."""
    sample = _LINK.sub("link", _sample(text))
    if _share(_CELL.findall(sample), _NUMBER.fullmatch) >= _NUMBER_SHARE:
        return "a table or list of numbers"
    if _share(_MATHEMATICS.sub("formula", sample).split(), _CODE.search) >= _CODE_SHARE:
        return "source code or markup"
    return None


def is_repetitive(text: str) -> bool:
    """Whether much of the text repeats earlier phrases word for word."""
    words = text.casefold().split()
    phrases = [hash(tuple(words[i : i + _PHRASE])) for i in range(len(words) - _PHRASE + 1)]
    return len(set(phrases)) < (1 - _REPEATED_SHARE) * len(phrases)


def _share(items: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(item)) for item in items) / max(1, len(items))


def _sample(text: str) -> str:
    if len(text) <= 3 * _SAMPLE:
        return text
    middle = (len(text) - _SAMPLE) // 2
    return " ".join([text[:_SAMPLE], text[middle : middle + _SAMPLE], text[-_SAMPLE:]])
