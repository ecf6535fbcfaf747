"""An output file, and the hidden folder beside it that lets its run be resumed."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import JsonValue

from textjury.core.document import Document
from textjury.core.errors import SetupError, first_line
from textjury.core.result import Result
from textjury.core.store import digest
from textjury.ensembles.corpus.formats import Csv, Format, JsonLines
from textjury.ensembles.corpus.identity import row_key
from textjury.ensembles.corpus.journal import AlteredError, Journal, Row
from textjury.ensembles.corpus.outcome import Outcome

START_AGAIN = "name another output, or pass --overwrite to start again"

_FORMAT = 1


def state_folder(output: Path) -> Path:
    """Hidden, so that readers of a folder of shards pass it over."""
    return output.with_name(f".{output.name}.textjury")


class Output:
    """Locked while it is entered. Nothing is replaced before there is a result to write.

    With `whole`, every result can be read back in full, whatever the format.
    """

    def __init__(
        self,
        path: Path,
        configuration: Mapping[str, JsonValue],
        members: Iterable[str],
        overwrite: bool = False,
        whole: bool = False,
    ) -> None:
        self.name, self._path = str(path), path.resolve()
        self._configuration, self._overwrite = dict(configuration), overwrite
        self._format = _choose_format(path, members)
        self._packed = path.suffix.lower() == ".parquet"
        self._whole = whole and isinstance(self._format, Csv)
        self.folder = state_folder(self._path)
        self._header = self.folder / "run.json"
        records = self.folder / "journal" if self._packed else self._path
        self._journal = Journal(records, self.folder / "index", self._format)
        self._draft = Journal(self.folder / "retry", self.folder / "retry-index", self._format)
        self._exits = ExitStack()
        self._in_step = False
        """Whether the Parquet file holds all that the journal does."""
        self.started = False

    def __enter__(self) -> Self:
        if self._path.exists() and not self._path.is_file():
            raise SetupError(f"cannot create {self.name}: it is a folder or a device")
        with ExitStack() as exits:
            try:
                self.folder.mkdir(exist_ok=True)
                exits.enter_context(FileLock(self.folder / "lock", blocking=False))
            except Timeout as error:
                raise SetupError(
                    f"another process is writing {self.name}; give each run its own output"
                ) from error
            except OSError as error:
                raise SetupError(f"cannot create {self.name}: {error.strerror}") from error
            exits.callback(self._close)
            if not self._overwrite:
                with self._writing():
                    self._resume()
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _close(self) -> None:
        with self._writing():
            self._draft.close()
            self._journal.close()
            if self._in_step:
                self._journal.records.unlink()
            (self.folder / "partial").unlink(missing_ok=True)
        if not self._header.exists():
            shutil.rmtree(self.folder, ignore_errors=True)

    def _resume(self) -> None:
        if self._draft.index.exists() and not self._draft.records.exists():
            self._draft.index.replace(self._journal.index)  # the second half of `adopt`
        if not (self._path.exists() or self._journal.records.exists()):
            return
        if not (self._header.exists() and self._journal.index.exists()):
            raise SetupError(f"{self.name} exists, and is no run that can go on; {START_AGAIN}")
        self._compare()
        if self._packed and self._path.exists():
            self._unpack()
        self.started = True

    def _compare(self) -> None:
        try:
            header = json.loads(self._header.read_bytes())
            earlier = dict(header["configuration"]) if header["format"] == _FORMAT else None
        except (ValueError, TypeError, KeyError):
            earlier = None
        if earlier is None:
            raise SetupError(f"this version cannot read {self._header}; {START_AGAIN}")
        for name, now in self._configuration.items():
            if (then := earlier.get(name)) != now:
                was, is_ = ("not given" if value is None else value for value in (then, now))
                change = f"{name} was {was}, and is now {is_}"
                raise SetupError(
                    f"{self.name} is from another configuration: "
                    f"{change if name.startswith('--') else f'its {name} differed'}; {START_AGAIN}"
                )

    def _unpack(self) -> None:
        from textjury.ensembles.corpus import parquet

        if not parquet.is_from(self._path, digest(self._configuration)):
            raise self._altered()
        if not self._journal.records.exists():
            try:
                with self._replacing(self._journal.records) as partial, partial.open("wb") as file:
                    file.writelines(parquet.unpack(self._path))
            except AlteredError as error:
                raise self._altered() from error
            self._in_step = True

    def _start(self) -> None:
        if self.started:
            return
        self._path.unlink(missing_ok=True)
        for file in self.folder.iterdir():
            if file.name != "lock":
                file.unlink()
        self._journal.index.touch()
        with self._replacing(self._header) as partial:
            header = {"format": _FORMAT, "configuration": self._configuration}
            partial.write_text(json.dumps(header, indent=2), encoding="utf-8")
        self.started = True

    def rows(self) -> Iterator[Row]:
        """What earlier runs wrote. Read them all before `append`."""
        try:
            if self.started:
                yield from self._journal.rows()
        except AlteredError as error:
            raise self._altered() from error

    def row(self, document: Document, result: Result) -> Row:
        whole = result.model_dump(mode="json") if self._whole else None
        return Row(row_key(document), Outcome.of(result), self._format.encode(result), whole)

    def result(self, row: Row) -> Result | None:
        """None for a CSV row that was written without `whole`."""
        return Result.model_validate(row.whole) if row.whole else self._format.decode(row.record)

    def append(self, row: Row) -> None:
        with self._writing():
            self._start()
            self._in_step = False
            self._journal.append(row)

    def finish(self) -> None:
        with self._writing():
            self._start()
            self._journal.open()
            self._journal.close()
            if self._packed and not self._in_step:
                from textjury.ensembles.corpus import parquet

                with self._replacing(self._path) as partial:
                    parquet.pack(self._journal.records, partial, digest(self._configuration))
                self._in_step = True

    def drafted(self) -> Iterator[Row]:
        """The rows of a new version that was begun. `redraft` goes on after those passed over."""
        if self._draft.records.exists() and self._draft.index.exists():
            with suppress(AlteredError):
                yield from self._draft.rows()

    def redraft(self, row: Row) -> None:
        with self._writing():
            self._draft.append(row)

    def adopt(self) -> None:
        """Put the new version in the old one's place."""
        with self._writing():
            self._draft.open()
            self._draft.close()
            self._in_step = False
            self._draft.records.replace(self._journal.records)
            self._draft.index.replace(self._journal.index)

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[Path]:
        yield self.folder / "partial"
        (self.folder / "partial").replace(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SetupError(
                f"cannot write {self.name}: {error.strerror or first_line(error)}; "
                "mend that, and the same command goes on where this one stopped"
            ) from error

    def _altered(self) -> SetupError:
        return SetupError(f"{self.name} was changed after it was written; {START_AGAIN}")


def _choose_format(path: Path, members: Iterable[str]) -> Format:
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return JsonLines()
        case ".csv":
            return Csv(members)
        case ".parquet":
            from textjury.ensembles.corpus.parquet import ParquetRows

            return ParquetRows()
    raise SetupError(f"-o writes .jsonl, .csv or .parquet; give {path} one of these endings")
