"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import Any

from textjury.core.document import Document
from textjury.core.errors import first_line
from textjury.documents.cells import plain
from textjury.documents.limits import UnreadableError
from textjury.documents.rows import Columns, Row, documents
from textjury.documents.streams import Stream

_BATCH_ROWS = 256
_BUFFER_BYTES = 1 << 20


def read_parquet(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    return documents(_rows(stream), name, named, "row")


def _rows(stream: Stream) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if stream.head.startswith(b"PARE"):
        raise UnreadableError("the Parquet file is encrypted; write a copy that is not")
    faults = (pa.ArrowException, OSError, ValueError, OverflowError)
    try:
        # Without a buffer size, Arrow reads a whole row group, which may be the whole file.
        file = pq.ParquetFile(stream.rewound(), buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except faults as error:
        raise UnreadableError(f"the Parquet file is damaged: {first_line(error)}") from error
    done = 0
    for group in range(file.num_row_groups):
        end = done + file.metadata.row_group(group).num_rows
        try:
            for batch in file.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                for cells in _cells(batch):
                    done += 1
                    yield Row(done, cells or f"row {done} holds a value that is not valid")
        except faults as error:
            yield Row(done + 1, f"rows {done + 1} to {end} are damaged: {first_line(error)}")
        done = end


def _cells(batch: Any) -> list[dict[str, Any] | None]:
    try:
        return [{key: plain(value) for key, value in row.items()} for row in batch.to_pylist()]
    except (ValueError, OverflowError):  # a string that is not UTF-8, a date out of range
        if len(batch) == 1:
            return [None]
        return [cells for index in range(len(batch)) for cells in _cells(batch.slice(index, 1))]
