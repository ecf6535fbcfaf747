"""Parquet has no footer until it is complete, so its rows wait in a journal of JSON lines."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from textjury.core.result import Result
from textjury.ensembles.corpus.journal import AlteredError

_SPAN = pa.struct(
    [("start", pa.int64()), ("end", pa.int64()), ("label", pa.string()), ("score", pa.float64())]
)
_USAGE = ("calls", "input_tokens", "output_tokens", "scored_tokens", "cached")
_AS_JSON = ("findings", "details", "provenance")
_SCHEMA = pa.schema(
    [
        ("schema_version", pa.int32()),
        *((name, pa.string()) for name in ("id", "ensemble", "status", "reason", "label")),
        *((name, pa.float64()) for name in ("score", "p_value", "confidence", "ai_share")),
        ("rationale", pa.string()),
        ("words", pa.int64()),
        ("spans", pa.list_(_SPAN)),
        ("warnings", pa.list_(pa.string())),
        ("usage", pa.struct([(name, pa.int64()) for name in _USAGE])),
        *((name, pa.string()) for name in _AS_JSON),
    ]
)
_RUN = b"textjury.run"
_FILTERS = ["status", "label", "score", "p_value"]
_PIECE_BYTES = 2**18
_PIECES = 32
"""In a row group."""


class ParquetRows:
    """A record is the very row that Parquet gives back, so the journal can be made again."""

    header = b""
    opening = b'{"schema_version": '

    def encode(self, result: Result) -> bytes:
        row = result.model_dump(mode="json")
        row |= {name: json.dumps(row[name]) for name in _AS_JSON}
        row |= {name: _string(row[name]) for name in ("id", "ensemble", "reason", "rationale")}
        row["warnings"] = [_string(warning) for warning in result.warnings]
        row["usage"] = {name: row["usage"][name] for name in _USAGE}
        row["spans"] = [{field.name: span[field.name] for field in _SPAN} for span in row["spans"]]
        return _record({name: row[name] for name in _SCHEMA.names})

    def decode(self, record: bytes) -> Result:
        row = json.loads(record)
        return Result.model_validate(row | {name: json.loads(row[name]) for name in _AS_JSON})


def pack(journal: Path, path: Path, run: str) -> None:
    schema = _SCHEMA.with_metadata({_RUN: run})
    with journal.open("rb") as records, path.open("wb") as file:
        # A row takes several times the memory in Python that it does in Arrow.
        pieces = (
            pa.RecordBatch.from_pylist(list(map(json.loads, lines)), schema)
            for lines in iter(lambda: records.readlines(_PIECE_BYTES), [])
        )
        # Statistics stay in memory until the footer is written, so only the short ones are kept.
        with pq.ParquetWriter(
            file, schema, compression="zstd", write_statistics=_FILTERS
        ) as writer:
            while group := list(islice(pieces, _PIECES)):
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        file.flush()
        os.fsync(file.fileno())


def unpack(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        table = pq.ParquetFile(file)
        for group in range(table.num_row_groups):
            try:
                rows = table.read_row_group(group).to_pylist()
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise AlteredError from error
            yield from map(_record, rows)


def is_from(path: Path, run: str) -> bool:
    """Whether `pack` wrote this file for `run`."""
    try:
        with path.open("rb") as file:
            schema = pq.read_schema(file)
    except pa.ArrowException:
        return False
    return bool(schema.equals(_SCHEMA) and (schema.metadata or {}).get(_RUN) == run.encode())


def _record(row: dict[str, Any]) -> bytes:
    return f"{json.dumps(row)}\n".encode()


def _string(value: object) -> str | None:
    """Parquet cannot hold half of a surrogate pair."""
    return None if value is None else str(value).encode(errors="backslashreplace").decode()
