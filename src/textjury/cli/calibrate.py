"""`textjury calibrate`: fit thresholds to the user's own texts and models."""

from pathlib import Path
from typing import Annotated

import typer

from textjury.cli import labelled, options, terminal
from textjury.core.calibration import Calibration
from textjury.core.errors import SetupError
from textjury.documents.selection import first_of_each
from textjury.ensembles import calibrating, splicing
from textjury.ensembles.cutoffs import Rule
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
    passages: Annotated[
        bool,
        typer.Option("--passages", help="Keep the thresholds; fit the rule that marks passages."),
    ] = False,
    no_openings: Annotated[
        bool, typer.Option("--no-openings", help="Do not score openings for the shorter bands.")
    ] = False,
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
) -> None:
    """Fit an ensemble's thresholds to human texts, or to labelled ones."""
    if passages and learn:
        raise SetupError("fit with --learn first, then pass that --calibration with --passages")
    _check_output(output)
    examples, notes = labelled.read_examples(data, where, "human" if rule == "fpr" else None)
    examples = first_of_each((e for e in examples if lot(e.document) < share), sample)
    human = [example.document for example in examples if not example.ai]
    ai = [example.document for example in examples if example.ai]
    session = options.open_session(
        fpr=fpr, llm=llm, base_url=base_url, device=device, dtype=dtype, no_cache=no_cache, raw=raw
    )
    detector = labelled.load_named(ensemble, registry, assignments, session)
    if calibration:
        detector = detector.calibrated(Calibration.load(calibration))
    total = None if learn or passages else len(human) + (0 if rule == "fpr" else len(ai))
    with terminal.progress("Scoring", total) as advance:
        if passages:
            fit = calibrating.Fit(splicing.fit_passages(detector, human, ai, advance))
        else:
            fit = calibrating.calibrate(
                detector,
                human,
                ai,
                rule=rule,
                openings=not no_openings,
                max_words=max_words,
                learn=learn,
                progress=advance,
            )
    fit.calibration.save(output)
    for note in [*notes, *fit.notes]:
        terminal.say("warning", note)
    terminal.out.print(_summary(fit.calibration))
    terminal.out.print(terminal.inert(f"Wrote {output}; pass it on with --calibration."))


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
            f"Passages fitted to {spliced['splices']} spliced texts. On those same texts, the "
            f"share of characters labelled rightly is {spliced['in_sample_accuracy']}."
        )
    if not isinstance(measured := facts.get("in_sample"), dict):
        return f"Fitted to {facts['human_texts']:,} texts, taken as human."
    return (
        f"Cut-off {calibration.cutoff:.6g}, fitted to {facts['human_texts']:,} human and "
        f"{facts['ai_texts']:,} AI texts. On those same texts: accuracy {measured['accuracy']}, "
        f"F1 {measured['f1']}, false-positive rate {measured['fpr']}."
    )
