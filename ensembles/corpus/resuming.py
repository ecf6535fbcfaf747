"""Matching an output's rows with the input, and trying its failed rows again."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, tee

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.result import Result
from textjury.ensembles.corpus.identity import row_key, same_but_for_id
from textjury.ensembles.corpus.journal import Row
from textjury.ensembles.corpus.output import START_AGAIN, Output

Judge = Callable[[Iterable[Document]], Generator[Result, None, None]]
"""Gives results in input order, and reads only a bounded number of rows ahead."""


def judged(
    documents: Iterator[Document], judge: Judge
) -> Generator[tuple[Document, Result], None, None]:
    """Each document with its result. With no document, no worker is started."""
    for first in islice(documents, 1):
        ahead, behind = tee(chain([first], documents))
        with closing(judge(ahead)) as results:
            yield from zip(behind, results, strict=True)


def earlier(
    output: Output, documents: Iterator[Document], mended: bool = False
) -> Iterator[tuple[Document, Row]]:
    """Take from `documents` those that `output` holds already.

    Rows are matched by position, since ids may repeat. With `mended`, failed ones may differ.
    """
    for number, row in enumerate(output.rows(), 1):
        if (document := next(documents, None)) is None:
            raise SetupError(
                f"{output.name} has more rows than the input's {number - 1:,}; {START_AGAIN}"
            )
        failed = row.outcome.status == "failed"
        if row.key != (key := row_key(document)) and not (failed and mended):
            if same_but_for_id(row.key, key):
                raise SetupError(
                    f"row {number:,} is the same as when {output.name} was written, but its id is "
                    f"now {document.id!r}; an id may hold the path, so to go on, name the input "
                    "just as you did then"
                )
            remedy = "if you mended this failed row, pass --retry-failed" if failed else START_AGAIN
            raise SetupError(
                f"the input has changed since {output.name} was written, at its row "
                f"{number:,} (now {document.id!r}); {remedy}"
            )
        yield document, row


def retry_failed(
    output: Output,
    read: Callable[[], Iterator[Document]],
    judge: Judge,
    advance: Callable[[], None],
) -> None:
    """Write a new version of `output` beside it, which is itself resumable, then swap the two."""
    if not sum(row.outcome.status == "failed" for _, row in earlier(output, read(), mended=True)):
        return
    done = 0
    for row, (document, _) in zip(output.drafted(), earlier(output, read(), True), strict=False):
        if row.key != row_key(document):
            break
        done += 1
    rest = islice(earlier(output, read(), mended=True), done, None)
    failed = (document for document, row in rest if row.outcome.status == "failed")
    with closing(judged(failed, judge)) as again:
        for row in islice(output.rows(), done, None):
            if row.outcome.status == "failed":
                row = output.row(*next(again))
                advance()
            output.redraft(row)
    output.adopt()
