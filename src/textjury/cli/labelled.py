"""What `calibrate` and `eval` share: labelled rows, and ensembles named by a column."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.api import load
from textjury.cli.options import parse_assignments
from textjury.cli.sources import read_inputs
from textjury.core.errors import SetupError
from textjury.core.session import Session
from textjury.documents.selection import matching
from textjury.ensembles.admission import MIN_WORDS
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.labels import Example, Truth, labelled
from textjury.plugins.scorers.column import Column

ROWS = "Rows"
_COLUMN = "column:"

Where = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=VALUE",
        help="Use only these rows. Takes != and *, and may be repeated.",
        rich_help_panel=ROWS,
    ),
]
Sample = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        help="Use the first N human and N AI rows of each file.",
        rich_help_panel=ROWS,
    ),
]
MaxWords = Annotated[
    int | None,
    Option(
        metavar="N",
        min=MIN_WORDS,
        help="Use the first N words of each text; for slow methods.",
        rich_help_panel=ROWS,
    ),
]


def read_examples(
    data: Sequence[str],
    text_column: str | None,
    id_column: str | None,
    where: list[str] | None,
    default: Truth | None = None,
) -> tuple[list[Example], list[str]]:
    """The chosen rows, and notes on them. Every label is checked here, before any scoring."""
    documents = list(read_inputs(data, text_column, id_column))
    return labelled(matching(documents, where or ()), default)


def load_named(
    name: str | None, registry: list[Path] | None, assignments: list[str] | None, session: Session
) -> Detector:
    """An ensemble of the registry; or `column:NAME`, or `column:-NAME` where lower means AI."""
    if name is None or not name.startswith(_COLUMN):
        overrides = parse_assignments(assignments)
        return load(name, registry=registry or (), overrides=overrides, session=session)
    signed = name.removeprefix(_COLUMN)
    if not (column := signed.removeprefix("-")):
        raise SetupError(f"name the column, as in -e {_COLUMN}gptzero")
    scorer = Column(column=column, ai="higher" if column == signed else "lower")
    return Detector(name, Ensemble(members={"column": scorer}), {}, session)
