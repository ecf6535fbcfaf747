"""Bytes and lines as they come, from a file, a pipe or gzip, with flat memory."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from charset_normalizer.utils import identify_sig_or_bom

from textjury.documents import limits
from textjury.documents.decoding import NOT_TEXT, decode
from textjury.documents.limits import UnreadableError

_HEAD_BYTES = 512


class Stream(io.RawIOBase):
    """A source whose first bytes can be looked at before it is read, even in a pipe."""

    def __init__(self, source: io.BufferedIOBase) -> None:
        self.source = source
        self.head = self._ahead = source.read(_HEAD_BYTES)
        self.taken = 0
        marked, _ = identify_sig_or_bom(self.head)
        self.encoding = marked if marked in ("utf_16", "utf_32") else "utf-8-sig"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._ahead[: len(buffer)] or self.source.read1(len(buffer))
        self._ahead = self._ahead[len(data) :]
        self.taken += len(data)
        buffer[: len(data)] = data
        return len(data)

    @property
    def opening(self) -> str:
        """Enough of the start to tell a format by."""
        return self.head.decode(self.encoding, "replace")

    def whole(self, limit: int) -> bytes:
        content = io.BytesIO()
        while chunk := self.read(1 << 20):
            content.write(chunk)
            limits.check(content.tell(), limit)
        return content.getvalue()

    def rewound(self) -> io.BufferedIOBase:
        """For formats that keep their index at the end."""
        if not self.source.seekable():
            return io.BytesIO(self.whole(limits.DOCUMENT_BYTES))
        self.source.seek(0)
        return self.source


class Unpacked(io.BufferedIOBase):
    """The content of a gzip stream, up to any damage in it."""

    def __init__(self, packed: Stream) -> None:
        self._packed = packed
        self._file = gzip.GzipFile(fileobj=packed, mode="rb")
        self._size = 0

    def read(self, size: int | None = -1) -> bytes:
        return self.read1(-1 if size is None else size)

    def read1(self, size: int = -1) -> bytes:
        try:
            data = self._file.read1(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UnreadableError(f"the gzip file is cut short or damaged ({error})") from error
        self._size += len(data)
        if self._size > max(limits.GZIP_FREE_BYTES, limits.GZIP_RATIO * self._packed.taken):
            raise UnreadableError(
                f"the gzip file unpacks to over the limit of {limits.GZIP_RATIO} times its size; "
                "unpack it first"
            )
        return data


class Line(NamedTuple):
    number: int
    text: str
    fault: str | None = None


def read_lines(stream: Stream, limit: int | None = None, newline: str = "") -> Iterator[Line]:
    """Each line with its ending. One that is too long or is not text comes with a fault."""
    if "\0" in stream.opening[:16]:
        raise UnreadableError(NOT_TEXT)
    limit = limit or limits.ROW_CHARACTERS
    errors = "surrogateescape" if stream.encoding == "utf-8-sig" else "replace"
    file = io.TextIOWrapper(io.BufferedReader(stream), stream.encoding, errors, newline)
    number = 1
    try:
        while text := file.readline(limit + 1):
            if len(text) > limit:
                while text and not text.endswith(("\n", "\r")):
                    text = file.readline(1 << 20)
                yield Line(number, "", f"line {number} is over the limit of {limit:,} characters")
            else:
                yield Line(number, text) if text.isascii() else _decoded(number, text)
            number += 1
    except UnreadableError as error:
        raise UnreadableError(f"{error}; nothing from line {number} on was read") from error


def _decoded(number: int, text: str) -> Line:
    # Line by line, since a Windows-1252 file may not show itself until its millionth row.
    try:
        text.encode()
    except UnicodeEncodeError:
        if (other := decode(text.encode(errors="surrogateescape"))) is None:
            return Line(number, "", f"line {number}: {NOT_TEXT}")
        text = other
    # Files joined end to end keep their byte-order marks.
    return Line(number, text.removeprefix("\ufeff"))
