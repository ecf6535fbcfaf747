"""`textjury calibrate`: fit thresholds to the user's own texts and models."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from textjury.cli import dry_run, labelled, options, terminal
from textjury.core.calibration import Calibration
from textjury.core.errors import SetupError
from textjury.documents.selection import first_of_each
from textjury.ensembles import calibrating, splicing, training
from textjury.ensembles.cutoffs import Rule
from textjury.ensembles.detector import Detector
from textjury.ensembles.rehearsal import Rehearsal
from textjury.ensembles.sampling import lot


def calibrate(
    data: Annotated[
        list[str], typer.Argument(help="Texts written by people, or rows with a label column.")
    ],
    ensemble: options.EnsembleName = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path(
        "calibration.json"
    ),
    rule: Annotated[
        Rule,
        typer.Option(
            help="fpr promises a false-positive rate, from human texts alone. f1 and accuracy "
            "take the cut-off that does best on human and AI texts."
        ),
    ] = "fpr",
    fpr: options.Fpr = None,
    learn: Annotated[
        bool,
        typer.Option("--learn", help="Refit the ensemble's weights too, on half of the texts."),
    ] = False,
    leave_out: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="In learning, leave out each value of this column in turn; source if not given.",
        ),
    ] = None,
    alike: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Values to leave out together. May be repeated."),
    ] = None,
    passages: Annotated[
        bool,
        typer.Option("--passages", help="Keep the thresholds; fit the rule that marks passages."),
    ] = False,
    no_openings: Annotated[
        bool, typer.Option("--no-openings", help="Do not score openings for the shorter bands.")
    ] = False,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    where: labelled.Where = None,
    share: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="Use this share of the texts.", rich_help_panel=labelled.ROWS
        ),
    ] = 1,
    sample: labelled.Sample = None,
    max_words: labelled.MaxWords = None,
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    device: options.Device = None,
    dtype: options.Precision = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
    no_cache: options.NoCache = False,
    calibration: options.CalibrationFile = None,
    raw: options.Raw = False,
    dry: options.DryRun = False,
    max_calls: options.MaxCalls = None,
    offline: options.Offline = False,
) -> None:
    """Fit an ensemble's thresholds to human texts, or to labelled ones."""
    if passages and learn:
        raise SetupError("fit with --learn first, then pass that --calibration with --passages")
    _check_output(output)
    examples, notes = labelled.read_examples(
        data, text_column, id_column, where, "human" if rule == "fpr" else None
    )
    examples = first_of_each((e for e in examples if lot(e.document) < share), sample)
    if leave_out or alike:
        examples = training.regrouped(examples, leave_out or "source", alike or ())
    human = [example.document for example in examples if not example.ai]
    ai = [example.document for example in examples if example.ai]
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
    detector = labelled.load_named(ensemble, registry, assignments, session)
    if calibration:
        detector = detector.calibrated(Calibration.load(calibration))
    total = None if learn or passages else len(human) + (0 if rule == "fpr" else len(ai))

    def fitted(detector: Detector, advance: Callable[[], None]) -> calibrating.Fit:
        if passages:
            return calibrating.Fit(splicing.fit_passages(detector, human, ai, advance))
        return calibrating.calibrate(
            detector,
            human,
            ai,
            rule=rule,
            openings=not no_openings,
            max_words=max_words,
            learn=learn,
            progress=advance,
        )

    if dry:
        _estimate(detector, fitted, total, len(examples))
        return
    with terminal.progress("Scoring", total) as advance:
        fit = fitted(detector, advance)
    fit.calibration.save(output)
    for note in [*notes, *fit.notes]:
        terminal.say("warning", note)
    terminal.out.print(_summary(fit.calibration))
    terminal.out.print(terminal.inert(f"Wrote {output}; pass it on with --calibration."))


def _estimate(
    detector: Detector,
    fitted: Callable[[Detector, Callable[[], None]], object],
    total: int | None,
    texts: int,
) -> None:
    """`total` texts are scored in one pass, or if it is None, in stages that need real scores."""
    learns = training.learns(detector.ensemble) and not detector.calibration
    rehearsal, scored = Rehearsal([detector], every_model=learns or total is None), 0
    with terminal.progress("Estimating", total) as advance:

        def count() -> None:
            nonlocal scored
            scored += 1
            advance()

        try:
            if rehearsal.run(rehearsal.has_chat()):
                fitted(rehearsal.detectors[0], count)
        except SetupError:
            # Every call is counted by then. The fit itself lacks the scores of models not run.
            if scored != total:
                raise
    dry_run.show(rehearsal.estimates, total or texts)


def _check_output(path: Path) -> None:
    if not path.parent.is_dir():
        raise SetupError(f"no such folder: {path.parent}")
    if path.exists():
        try:
            Calibration.load(path)
        except SetupError as error:
            raise SetupError(
                f"{path} exists and is not a calibration; choose a new name"
            ) from error


def _summary(calibration: Calibration) -> str:
    facts = calibration.provenance
    if isinstance(spliced := facts.get("passages"), dict):
        return (
            f"Passages fitted to {spliced['splices']} splices "
            f"and {spliced['human_texts']} human texts."
        )
    if not isinstance(measured := facts.get("in_sample"), dict):
        return f"Fitted to {facts['human_texts']:,} texts, taken as human."
    return (
        f"Cut-off {calibration.cutoff:.6g}, fitted to {facts['human_texts']:,} human and "
        f"{facts['ai_texts']:,} AI texts. On those same texts: accuracy {measured['accuracy']}, "
        f"F1 {measured['f1']}, false-positive rate {measured['fpr']}."
    )
