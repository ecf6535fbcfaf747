"""The `--html` report: one page that needs no other file and no network."""

import secrets
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from textjury.core.calibration import Calibration
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.result import Result
from textjury.ensembles.corpus.outcome import Outcome
from textjury.ensembles.corpus.tally import Tally
from textjury.ensembles.wording import batch_summary
from textjury.report import explaining, rendering
from textjury.report.histogram import histogram
from textjury.report.marking import mark

MAX_ROWS = 2000
"""Texts in the overview. The counts above it cover every text."""
MAX_SECTIONS = 500
"""Texts shown in full."""
MAX_CHARACTERS = 200_000
"""Shown of one text."""
MAX_BYTES = 20_000_000
"""Of all the sections together."""

_SIGNATURE = b'<meta name="generator" content="textjury report '
_NAME_LENGTH = 200


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(256)


@dataclass(frozen=True)
class Row:
    """One line of the overview."""

    number: int
    name: str
    verdict: explaining.Verdict
    ai_share: float | None
    p_value: float | None
    score: float | None
    words: int
    warned: bool


class Page:
    """Collects results in input order, and writes the report in one step."""

    def __init__(
        self, path: str | Path, calibration: Calibration | None, *, overwrite: bool = False
    ) -> None:
        self._path, self._calibration, self._overwrite = Path(path), calibration, overwrite
        self._check_path()
        self._rows: list[Row] = []
        self._sections: list[str] = []
        self._bytes = 0
        self._counts: Counter[explaining.Verdict] = Counter()
        self._tally = Tally()

    def add(self, document: Document, result: Result) -> None:
        verdict = explaining.verdict(result)
        self._counts[verdict] += 1
        self._tally.add(result)
        number = self._counts.total()
        if number > MAX_ROWS:
            return
        row = Row(
            number=number,
            name=_name(result.id, number),
            verdict=verdict,
            ai_share=result.ai_share,
            p_value=result.p_value,
            score=result.score,
            words=result.words,
            warned=bool(result.warnings),
        )
        self._rows.append(row)
        if number <= MAX_SECTIONS and self._bytes < MAX_BYTES:
            self._sections.append(self._section(row, document, result))
            self._bytes += len(self._sections[-1].encode())

    def write(self) -> None:
        """An earlier report stays whole until this one has taken its place."""
        # Again, because a run is long and the file may have appeared since.
        self._check_path()
        target = self._path.resolve()
        draft = target.with_name(f".textjury-{secrets.token_hex(4)}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="\n") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(self._whole())
            draft.replace(target)
        except OSError as error:
            raise SetupError(f"cannot write {self._path}: {error.strerror}") from error
        finally:
            draft.unlink(missing_ok=True)

    def _check_path(self) -> None:
        path = self._path
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
            if not path.exists():
                return
            if not path.is_file():
                raise SetupError(f"cannot write {path}: it is not a file; name one, as report.html")
            ours = is_report(path)
        except FileNotFoundError as error:
            raise SetupError(f"cannot write {path}: there is no folder {path.parent}") from error
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from error
        if not (ours or self._overwrite):
            raise SetupError(
                f"{path} exists and is not a textjury report; name another file, "
                "or pass --overwrite"
            )

    def _section(self, row: Row, document: Document, result: Result) -> str:
        text = document.text if isinstance(document.text, str) else ""
        chart = None
        if self._calibration and result.score is not None and result.p_value is not None:
            scores = self._calibration.band(result.words).scores
            chart = histogram(scores, result.score, explaining.threshold(result))
        quotes = explaining.quotes(result.findings)
        return rendering.render(
            "section.html",
            row=row,
            result=result,
            rate=Outcome.of(result).rate,
            passages=explaining.passages(result),
            chart=chart,
            marked=mark(text[:MAX_CHARACTERS], result.spans, quotes),
            length=len(text),
            max_characters=MAX_CHARACTERS,
        )

    def _whole(self) -> str:
        counts, tally = self._counts, self._tally
        judged = tally.statuses["ok"]
        unlisted = counts - Counter(row.verdict for row in self._rows)
        return rendering.render(
            "page.html",
            total=counts.total(),
            counts=sorted(counts.items()),
            summary=batch_summary(judged, tally.flagged, tally.expected) if judged else None,
            promised=tally.expected is not None,
            partly=counts[explaining.PARTLY],
            unlisted=sorted(unlisted.items()),
            rows=self._rows,
            sections=self._sections,
            today=date.today().isoformat(),
        )


def _name(identifier: str | int | None, number: int) -> str:
    name = ("" if identifier is None else str(identifier).strip()) or f"Text {number}"
    half = _NAME_LENGTH // 2
    # Paths differ at the end and other ids often at the start, so the middle goes.
    return name if len(name) <= _NAME_LENGTH else f"{name[:half]}…{name[-half:]}"
