"""Where each result of `detect` goes: a file, the terminal, a page and the summary."""

from collections.abc import Callable, Iterator
from contextlib import closing

from textjury.cli import terminal
from textjury.cli.verdicts import render
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.result import Result
from textjury.ensembles.corpus import resuming
from textjury.ensembles.corpus.formats import json_line
from textjury.ensembles.corpus.output import Output
from textjury.ensembles.corpus.tally import Tally
from textjury.report.page import Page

_NOTICES = 10


class Delivery:
    def __init__(self, output: Output | None, page: Page | None, as_json: bool) -> None:
        self._output, self._page, self._as_json = output, page, as_json
        self._kept = bool(output or as_json)
        """Whether the results hold their warnings. A verdict in the terminal does not."""
        self._tally = Tally()
        self._warned: set[str] = set()
        self._notices = 0

    def run(
        self, read: Callable[[], Iterator[Document]], judge: resuming.Judge, retry: bool
    ) -> int:
        """Deliver every result that is still missing. Gives the exit status."""
        output = self._output
        try:
            if output and retry:
                with terminal.progress("Retrying") as advance:
                    resuming.retry_failed(output, read, judge, advance)
            documents = read()
            if output:
                self._recall(output, documents)
            with (
                closing(resuming.judged(documents, judge)) as results,
                terminal.progress("Judging", done=self._tally.statuses.total()) as advance,
            ):
                for document, result in results:
                    self._add(document, result)
                    advance()
            if output:
                output.finish()
        except KeyboardInterrupt:
            if output and output.started:
                terminal.say("stopped", f"the same command goes on with {output.name}")
            raise
        self._summarise()
        if self._page:
            self._page.write()
        return 1 if self._tally.statuses["failed"] else 0

    def _recall(self, output: Output, documents: Iterator[Document]) -> None:
        with terminal.progress("Checking") as advance:
            for document, row in resuming.earlier(output, documents):
                self._tally.count(row.outcome)
                if self._page:
                    if (result := output.result(row)) is None:
                        raise SetupError(
                            f"{output.name} was begun without --html, and CSV holds too little for "
                            "a report; leave out --html, or pass --overwrite to start again"
                        )
                    self._page.add(document, result)
                advance()
        if done := self._tally.statuses.total():
            terminal.say("resuming", f"rows already in {output.name}: {done:,}")

    def _add(self, document: Document, result: Result) -> None:
        if self._output:
            self._output.append(self._output.row(document, result))
        if self._as_json:
            print(json_line(result), flush=True)
        elif not self._output:
            terminal.out.print(render(result))
        if self._page:
            self._page.add(document, result)
        self._tally.add(result)
        for warning in result.warnings:
            if not (self._kept and warning in self._warned):
                self._notice("warning", f"{result.id}: {warning}")
        self._warned = set(result.warnings) or self._warned
        if self._output and result.status == "failed":
            self._notice("failed", f"{result.id}: {result.reason}")

    def _notice(self, kind: str, message: str) -> None:
        """Only the first few, where the results themselves keep them all."""
        self._notices += 1
        if self._notices <= _NOTICES or not self._kept:
            terminal.say(kind, message)
        elif self._notices == _NOTICES + 1:
            terminal.say("warning", "further warnings and failures are in the results only")

    def _summarise(self) -> None:
        lines = list(self._tally.lines())
        if self._output and self._tally.statuses["failed"]:
            lines.append("To try the failed rows again, add --retry-failed.")
        for line in lines:
            terminal.err.print(line, soft_wrap=True)
