"""`textjury calibrate`: fit thresholds to the user's own texts and models."""

from pathlib import Path
from typing import Annotated

import typer

from textjury.api import load
from textjury.cli import options, terminal
from textjury.core.errors import SetupError
from textjury.documents.reading import read_documents
from textjury.ensembles import calibrating


def calibrate(
    data: Annotated[list[str], typer.Argument(help="Texts known to be written by people.")],
    ensemble: options.EnsembleName = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path(
        "calibration.json"
    ),
    fpr: options.Fpr = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="Use this share of the texts.")] = 1,
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    device: options.Device = None,
    dtype: options.Precision = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
    no_cache: options.NoCache = False,
    raw: options.Raw = False,
) -> None:
    """Fit an ensemble's thresholds to human texts."""
    human = [
        document
        for document in read_documents(data)
        if document.fields.get("label", "human") == "human" and calibrating.lot(document) < share
    ]
    if not output.parent.is_dir():
        raise SetupError(f"no such folder: {output.parent}")
    detector = load(
        ensemble,
        registry=registry or (),
        overrides=options.parse_assignments(assignments),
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
    with terminal.progress("Scoring", len(human)) as advance:
        fit = calibrating.calibrate(detector, human, progress=advance)
    fit.calibration.save(output)
    for note in fit.notes:
        terminal.say("warning", note)
    terminal.out.print(f"Wrote {output}; pass it to detect with --calibration.")
