"""`detect`: judge texts."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from textjury.api import load
from textjury.cli import options, terminal
from textjury.cli.tally import Tally
from textjury.cli.verdicts import render
from textjury.core.errors import SetupError
from textjury.documents.reading import STDIN, read_documents


def detect(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT]...",
            help='Text files, or JSON Lines or CSV rows with a "text". - is standard input.',
        ),
    ] = None,
    ensemble: options.EnsembleName = None,
    fpr: options.Fpr = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write JSON Lines to a new file."),
    ] = None,
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    device: options.Device = None,
    dtype: options.Precision = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
    calibration: options.CalibrationFile = None,
    no_cache: options.NoCache = False,
    raw: options.Raw = False,
) -> None:
    """Tell whether texts were written by a language model, and why."""
    if not inputs and sys.stdin.isatty():
        raise SetupError("name a file or pipe text in, as in `detect essay.txt`; see --help")
    documents = read_documents(inputs or [STDIN])
    detector = load(
        ensemble,
        registry=registry or (),
        overrides=options.parse_assignments(assignments),
        calibration=calibration,
        session=options.open_session(
            fpr=fpr,
            llm=llm,
            base_url=base_url,
            device=device,
            dtype=dtype,
            no_cache=no_cache,
            raw=raw,
        ),
    )
    results = detector.stream(documents)
    tally = Tally()
    warned: set[str] = set()
    with _created(output) as file, terminal.progress("Judging") as advance:
        for result in results:
            tally.add(result)
            line = json.dumps(result.model_dump(mode="json"))
            if file:
                print(line, file=file, flush=True)
            if as_json:
                print(line, flush=True)
            elif not file:
                terminal.out.print(render(result))
            for warning in (w for w in result.warnings if w not in warned):
                terminal.say("warning", f"{result.id}: {warning}")
            warned = set(result.warnings) or warned
            advance()
    for line in tally.lines():
        terminal.err.print(line, soft_wrap=True)
    raise typer.Exit(1 if tally.statuses["failed"] else 0)


@contextmanager
def _created(path: Path | None) -> Iterator[TextIO | None]:
    """A file that did not exist. It is removed again if nothing is written to it."""
    if path is None:
        yield None
        return
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise SetupError(f"-o writes JSON Lines; give {path} the ending .jsonl")
    try:
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        raise SetupError(f"cannot create {path}: {error.strerror}") from error
    try:
        with file:
            yield file
    finally:
        if not path.stat().st_size:
            path.unlink()
