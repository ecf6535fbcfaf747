"""From files, folders and standard input to documents."""

import io
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from textjury.core.document import Document
from textjury.core.errors import SetupError, first_line
from textjury.documents.folders import files_in
from textjury.documents.formats import ROWS, TEXTS, UNSUPPORTED, ending, read_stream
from textjury.documents.limits import UnreadableError
from textjury.documents.rows import Columns, NoSuchColumnError, unreadable
from textjury.documents.streams import Stream

STDIN = "-"


class InputFile(NamedTuple):
    path: str
    in_folder: bool = False


def read_documents(
    inputs: Sequence[str],
    text_column: str | None = None,
    id_column: str | None = None,
    skip: Collection[str] = (),
) -> Iterator[Document]:
    """Every text in `inputs`, lazily. A missing file or column is refused before any is read."""
    files = [file for file in input_files(inputs) if file.path not in skip]
    named = Columns(text_column, id_column)
    if named != Columns():
        _require_columns(files, named)
    return (document for file in files for document in _read(file, named))


def input_files(inputs: Sequence[str]) -> list[InputFile]:
    """The files that `inputs` stand for, in the order they are read."""
    files = []
    for name in inputs:
        try:
            if name == STDIN:
                files.append(InputFile(name))
            elif not (name and Path(name).exists()):
                raise SetupError(f"no such file: {name}")
            elif not Path(name).is_dir() or ending(name) in UNSUPPORTED:  # Pages saves folders
                files.append(InputFile(name))
            elif found := [InputFile(str(path), True) for path in files_in(Path(name))]:
                files += found
            else:
                raise SetupError(f"there are no files to read in the folder {name}")
        except OSError as error:
            raise SetupError(f"cannot read {name}: {error.strerror}") from error
    return files


def _require_columns(files: Sequence[InputFile], named: Columns) -> None:
    """Refuse a run in which no table has the columns. A pipe cannot be tried beforehand."""
    faults = []
    for file in files:
        if ending(file.path) in ROWS and os.path.isfile(file.path):  # noqa: PTH113
            try:
                next(_documents(file, named), None)
            except NoSuchColumnError as error:
                faults.append(f"{file.path}: {error}")
            except (UnreadableError, OSError):
                continue  # it gets its failed result in its turn
            else:
                return
    if faults:
        raise SetupError(faults[0])


def _read(file: InputFile, named: Columns) -> Iterator[Document]:
    try:
        yield from _documents(file, named)
    except UnreadableError as error:
        yield unreadable(_shown(file), str(error))
    except OSError as error:
        cause = error.strerror or first_line(error)
        yield unreadable(_shown(file), f"cannot read the file: {cause}")
    except RecursionError:
        yield unreadable(_shown(file), "the file is nested too deeply to read")


def _documents(file: InputFile, named: Columns) -> Iterator[Document]:
    name, kind = _shown(file), ending(file.path)
    if file.path == STDIN:
        yield from read_stream(Stream(cast(io.BufferedIOBase, sys.stdin.buffer)), name, named)
    elif kind in UNSUPPORTED:
        raise UnreadableError(f"textjury does not read {kind} files; {UNSUPPORTED[kind]}")
    elif file.in_folder and kind and kind not in TEXTS and kind not in ROWS:
        raise UnreadableError(f"{kind} is not a known ending; name the file to read it as text")
    else:
        with Path(file.path).open("rb") as opened:
            yield from read_stream(Stream(opened), name, named)


def _shown(file: InputFile) -> str:
    """A file's name need not be valid Unicode, but an id must."""
    if file.path == STDIN:
        return "stdin"
    return os.fsencode(file.path).decode(errors="backslashreplace")
