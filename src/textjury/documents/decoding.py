"""From a file's bytes to text."""

import charset_normalizer

NOT_TEXT = "this is not plain text in UTF-8, UTF-16 or Windows-1252"

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes) -> str | None:
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    return None if text is None or "\0" in str(text) else str(text)
