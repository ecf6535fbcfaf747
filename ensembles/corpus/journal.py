"""A file of records and its index, which together survive being cut off at any byte."""

import json
import os
import time
import zlib
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple

from textjury.ensembles.corpus.formats import Format
from textjury.ensembles.corpus.outcome import Outcome

_SYNC_SECONDS = 10
_TAIL_BYTES = 2**24


class AlteredError(Exception):
    """The records are not the ones that were written."""


class Row(NamedTuple):
    key: str
    """Of the input row."""
    outcome: Outcome
    record: bytes
    whole: dict[str, Any] | None = None
    """The result, where a report needs it and the record holds only a part."""


class Journal:
    """A row's line in the index is written before its record, so no complete record is lost.

    A marker file stands while writes may be in memory only. If it outlives its process, the
    machine may have lost power, and either file may be ahead of the other.
    """

    def __init__(self, records: Path, index: Path, format_: Format) -> None:
        self.records, self.index, self._format = records, index, format_
        self._marker = index.with_suffix(".open")
        self._ends = (0, 0)
        self._files: tuple[FileIO, FileIO] | None = None
        self._synced = time.monotonic()

    def rows(self) -> Iterator[Row]:
        """The complete rows. `append` goes on after the last that was read and passed over."""
        self._ends = (0, 0)
        crashed = self._marker.exists()
        with self.records.open("rb") as records, self.index.open("rb") as index:
            header = records.read(len(self._format.header))
            if not self._format.header.startswith(header):
                raise AlteredError
            if header != self._format.header:
                return
            self._ends = (len(header), 0)
            for line in index:
                if not line.endswith(b"\n") or b"\0" in line:
                    break
                try:
                    key, size, checksum, whole, *outcome = json.loads(line)
                    row = Row(key, Outcome(*outcome), records.read(size), whole)
                except (ValueError, TypeError) as error:
                    raise AlteredError from error
                if len(row.record) < size or zlib.crc32(row.record) != checksum:
                    if len(row.record) == size and not (crashed and b"\0" in row.record):
                        raise AlteredError
                    self._check_torn(row.record)
                    return
                yield row
                self._ends = (self._ends[0] + size, self._ends[1] + len(line))
            tail = records.read(_TAIL_BYTES)
            if b"\n" in tail and not crashed:
                raise AlteredError
            self._check_torn(tail)

    def _check_torn(self, tail: bytes) -> None:
        opening = self._format.opening
        if not opening.startswith(tail[: len(opening)].partition(b"\0")[0]):
            raise AlteredError

    def open(self) -> tuple[FileIO, FileIO]:
        """Cut off what is torn, and leave a whole file as it is."""
        if self._files is None:
            self._marker.touch()
            self._files = FileIO(self.records, "a"), FileIO(self.index, "a")
            for file, end in zip(self._files, self._ends, strict=True):
                if file.tell() != end:
                    file.truncate(end)
            if not self._ends[0]:
                _write(self._files[0], self._format.header)
        return self._files

    def append(self, row: Row) -> None:
        records, index = self.open()
        line = [row.key, len(row.record), zlib.crc32(row.record), row.whole, *row.outcome]
        _write(index, f"{json.dumps(line, separators=(',', ':'))}\n".encode())
        _write(records, row.record)
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(index.fileno())
            os.fsync(records.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        if self._files is not None:
            (records, index), self._files = self._files, None
            with records, index:
                os.fsync(index.fileno())
                os.fsync(records.fileno())
            self._marker.unlink()


def _write(file: FileIO, data: bytes) -> None:
    """A disk that is filling up takes a part of the data before it refuses the rest."""
    while data:
        data = data[file.write(data) :]
