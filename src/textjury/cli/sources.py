"""The rows that a command reads: the inputs, or a shard of them, less what textjury wrote."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pydantic import JsonValue

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.documents.reading import STDIN, input_files, read_documents
from textjury.ensembles.corpus.output import state_folder
from textjury.report.page import is_report


def read_inputs(
    inputs: Sequence[str], text_column: str | None, id_column: str | None
) -> Iterator[Document]:
    """Reports and outputs that lie in an input folder are passed over."""
    own = {f.path for f in input_files(inputs) if f.in_folder and _is_written(Path(f.path))}
    return read_documents(inputs, text_column, id_column, skip=own)


class Source:
    def __init__(
        self,
        inputs: Sequence[str] | None,
        text_column: str | None,
        id_column: str | None,
        shard: tuple[int, int],
        output: Path | None,
        report: Path | None,
    ) -> None:
        if not inputs and sys.stdin.isatty():
            raise SetupError("name a file or pipe text in, as in `detect essay.txt`; see --help")
        self._columns, self._shard = (text_column, id_column), shard
        self._targets = [path.resolve() for path in (output, report) if path]
        if len(set(self._targets)) < len(self._targets):
            raise SetupError("-o and --html name the same file")
        self._inputs = [name for name in inputs or [STDIN] if not self._is_own(name)]
        if not self._inputs:
            raise SetupError("the only input is this run's own output")
        files = input_files(self._inputs)
        for file in files:
            if file.in_folder:
                self._is_own(file.path)  # refuses to write over a user's file
        self.rereadable = all(f.in_folder or Path(f.path).is_file() for f in files)

    def _is_own(self, name: str) -> bool:
        """When a command is run again, the shell's `*` takes in what it wrote the first time."""
        if name == STDIN or not os.path.isfile(name) or Path(name).resolve() not in self._targets:  # noqa: PTH113
            return False
        if not _is_written(Path(name)):
            raise SetupError(f"{name} is an input; write to another file")
        return True

    def read(self) -> Iterator[Document]:
        documents = read_inputs(self._inputs, *self._columns)
        return islice(documents, self._shard[0], None, self._shard[1])

    def configuration(self) -> dict[str, JsonValue]:
        return {
            "--text-column": self._columns[0],
            "--id-column": self._columns[1],
            "--shard": "{}/{}".format(*self._shard),
        }


def _is_written(path: Path) -> bool:
    """Whether this is a report, or the output of any run, such as another shard's."""
    try:
        if path.suffix.lower() not in (".html", ".htm"):
            return state_folder(path.resolve()).is_dir()
        return is_report(path)
    except OSError:
        return False
