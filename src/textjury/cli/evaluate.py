"""`textjury eval`: measure ensembles on labelled texts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from textjury.cli import dry_run, labelled, options, scoreboard, terminal
from textjury.core.calibration import Calibration
from textjury.core.errors import SetupError
from textjury.documents.reading import input_files
from textjury.documents.selection import first_of_each
from textjury.ensembles.admission import shortened
from textjury.ensembles.detector import Detector
from textjury.ensembles.evaluation import evaluating
from textjury.ensembles.evaluation.report import Report
from textjury.ensembles.labels import Example
from textjury.report.markdown import markdown

_OUTPUT = "Output"
_PLOTS = (".png", ".svg", ".pdf")
_WRITERS: dict[str, Callable[[Report], str]] = {
    ".json": lambda report: report.model_dump_json(ensure_ascii=True) + "\n",
    ".md": markdown,
}


def evaluate(
    data: Annotated[list[str], typer.Argument(help="Files of rows, with text and a label.")],
    ensembles: Annotated[
        list[str] | None,
        typer.Option(
            "--ensemble",
            "-e",
            metavar="NAME",
            help="See `textjury list`; column:NAME takes scores from the data. May be repeated.",
        ),
    ] = None,
    calibrations: Annotated[
        list[Path] | None,
        typer.Option(
            "--calibration",
            metavar="FILE",
            help="Serves the ensemble that it was fitted for. May be repeated.",
        ),
    ] = None,
    fpr: options.Fpr = None,
    resamples: Annotated[
        int, typer.Option(metavar="N", min=0, help="For the intervals; 0 gives none.")
    ] = evaluating.RESAMPLES,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the resamples.")] = 0,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN,...",
            help="Split by these columns, such as domain,generator. Also file and length.",
            rich_help_panel=labelled.ROWS,
        ),
    ] = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    where: labelled.Where = None,
    sample: labelled.Sample = None,
    max_words: labelled.MaxWords = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, not tables.", rich_help_panel=_OUTPUT)
    ] = False,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Also write a .json or .md file. May be repeated.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    roc: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Plot ROC curves: .png, .svg or .pdf.", rich_help_panel=_OUTPUT
        ),
    ] = None,
    distributions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Plot human and AI scores.", rich_help_panel=_OUTPUT),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that exist.", rich_help_panel=_OUTPUT)
    ] = False,
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    device: options.Device = None,
    dtype: options.Precision = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
    no_cache: options.NoCache = False,
    raw: options.Raw = False,
    dry: options.DryRun = False,
    max_calls: options.MaxCalls = None,
    offline: options.Offline = False,
) -> None:
    """Measure ensembles on labelled texts."""
    targets = [(path, tuple(_WRITERS)) for path in outputs or ()]
    targets += [(path, _PLOTS) for path in (roc, distributions) if path]
    _check_targets(targets, data, overwrite)
    examples, notes = labelled.read_examples(data, text_column, id_column, where)
    examples = first_of_each(examples, sample)
    examples = [Example(shortened(document, max_words), ai) for document, ai in examples]
    session = options.open_session(
        fpr=fpr,
        llm=llm,
        base_url=base_url,
        device=device,
        dtype=dtype,
        no_cache=no_cache,
        raw=raw,
        offline=offline,
        max_calls=max_calls,
    )
    detectors = [
        labelled.load_named(name, registry, assignments, session)
        for name in dict.fromkeys(ensembles or [session.settings.ensemble])
    ]
    detectors = _calibrated(detectors, calibrations or [])
    if dry:
        dry_run.estimate(detectors, [example.document for example in examples], as_json)
        return
    with terminal.progress("Judging", len(examples)) as advance:
        report, outcomes = evaluating.evaluate(
            detectors,
            examples,
            by=[column for columns in by or () for column in columns.split(",")],
            resamples=resamples,
            seed=seed,
            progress=advance,
        )
    chosen = {"files": data, "where": where or [], "sample": sample, "max_words": max_words}
    report = report.model_copy(
        update={"data": chosen | {"raw": session.settings.raw}, "notes": (*notes, *report.notes)}
    )

    for path in outputs or ():
        path.write_text(_WRITERS[path.suffix.lower()](report), encoding="utf-8")
    if as_json:
        print(_WRITERS[".json"](report), end="")
    else:
        for part in scoreboard.render(report, terminal.out.width):
            terminal.out.print(part)
    for note in report.notes:
        terminal.say("warning", note)
    if roc or distributions:
        from textjury.report import plots

        for target, draw in [(roc, plots.roc), (distributions, plots.distributions)]:
            if target:
                draw(outcomes).savefig(target, dpi=130)
    failed = any(figures.failed for figures in report.sections[-1].ensembles.values())
    raise typer.Exit(1 if failed else 0)


def _check_targets(
    targets: list[tuple[Path, tuple[str, ...]]], data: list[str], overwrite: bool
) -> None:
    """Before the run, which may be long."""
    taken = {Path(file.path).resolve() for file in input_files(data)}
    for path, endings in targets:
        if path.suffix.lower() not in endings:
            raise SetupError(f"give {path} one of the endings {', '.join(endings)}")
        if not path.parent.is_dir():
            raise SetupError(f"no such folder: {path.parent}")
        if path.resolve() in taken or path.is_dir():
            raise SetupError(f"{path} is a folder, an input or another output; choose a new name")
        if path.exists() and not overwrite:
            raise SetupError(f"{path} exists; pass --overwrite to replace it")
        taken.add(path.resolve())


def _calibrated(detectors: list[Detector], files: list[Path]) -> list[Detector]:
    given: dict[str, Calibration] = {}
    for path in files:
        calibration = Calibration.load(path)
        if calibration.fingerprint not in {detector.fingerprint for detector in detectors}:
            raise SetupError(
                f"{path} fits none of these ensembles: it was made for {calibration.ensemble!r}; "
                "pass the options it was made with, or run `textjury calibrate` again"
            )
        if given.setdefault(calibration.fingerprint, calibration) is not calibration:
            raise SetupError(f"{path} is a second calibration for {calibration.ensemble!r}")
    return [d.calibrated(given[d.fingerprint]) if d.fingerprint in given else d for d in detectors]
