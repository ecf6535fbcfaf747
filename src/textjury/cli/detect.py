"""`detect`: judge texts."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from textjury.api import load
from textjury.cli import options, spreading
from textjury.core.errors import SetupError


def detect(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT]...",
            help="Documents, folders, or files of rows. - is standard input.",
        ),
    ] = None,
    ensemble: options.EnsembleName = None,
    fpr: options.Fpr = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .jsonl, .csv or .parquet. The same command resumes a run that stopped.",
        ),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a report to read and print.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the output and the report; do not resume.")
    ] = False,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    retry_failed: Annotated[
        bool,
        typer.Option(
            "--retry-failed",
            help="Judge the output's failed rows again.",
            rich_help_panel=spreading.PANEL,
        ),
    ] = False,
    jobs: spreading.Jobs = None,
    shard: spreading.Shard = None,
    ray: spreading.RayAddress = None,
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    dry: options.DryRun = False,
    max_calls: options.MaxCalls = None,
    offline: options.Offline = False,
    device: options.Device = None,
    dtype: options.Precision = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
    calibration: options.CalibrationFile = None,
    no_cache: options.NoCache = False,
    raw: options.Raw = False,
) -> None:
    """Tell whether texts were written by a language model, and why."""
    # Imported here, so that --help does not wait for the readers and writers.
    from textjury.cli import dry_run
    from textjury.cli.delivery import Delivery
    from textjury.cli.sources import Source
    from textjury.ensembles.corpus.identity import configuration
    from textjury.ensembles.corpus.output import Output
    from textjury.report.page import Page

    source = Source(inputs, text_column, id_column, spreading.parse_shard(shard), output, html)
    if retry_failed and not (output and source.rereadable):
        raise SetupError("--retry-failed needs -o FILE, and input from files, not from a pipe")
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
            offline=offline,
            max_calls=max_calls,
        ),
    )
    if dry:
        dry_run.estimate([detector], source.read(), as_json)
        return
    judge = spreading.Spread(detector, jobs, ray)
    page = file = None
    if html:
        page = Page(html, detector.calibration, overwrite=overwrite)
    if output:
        fixed = configuration(detector) | source.configuration()
        file = Output(output, fixed, detector.ensemble.members, overwrite, whole=bool(html))
    with file or nullcontext():
        status = Delivery(file, page, as_json).run(source.read, judge, retry_failed)
    raise typer.Exit(status)
