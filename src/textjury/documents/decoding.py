"""From a file's bytes to text."""

import charset_normalizer

from textjury.documents.limits import UnreadableError

NOT_TEXT = "this is not plain text in UTF-8, UTF-16 or Windows-1252"

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes) -> str | None:
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    return None if text is None or "\0" in str(text) else str(text)


def text_of(data: bytes) -> str:
    if (text := decode(data)) is None:
        raise UnreadableError(NOT_TEXT)
    return text
