"""The options that several commands share."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from textjury.core.errors import SetupError
from textjury.core.session import Session
from textjury.core.settings import Dtype, Settings

_MODELS = "Models"
_CONFIGURATION = "Configuration"
_PAID = "Paid runs"

EnsembleName = Annotated[
    str | None, Option("--ensemble", "-e", metavar="NAME", help="See `textjury list`.")
]
Fpr = Annotated[
    float | None,
    Option(metavar="RATE", help="The share of human texts that may be flagged; 0.01 if not given."),
]
Llm = Annotated[
    str | None,
    Option(
        metavar="PROVIDER:MODEL",
        help="The agents' chat model: local, ollama, openai, anthropic, openrouter, deepseek or "
        "gemini. Text leaves this machine only if you name a remote one.",
        rich_help_panel=_MODELS,
    ),
]
BaseUrl = Annotated[
    str | None,
    Option(metavar="URL", help="Another address for the provider.", rich_help_panel=_MODELS),
]
Device = Annotated[
    str | None,
    Option(
        "--device", metavar="D", help="auto, cpu, cuda, cuda:1 or mps.", rich_help_panel=_MODELS
    ),
]
Precision = Annotated[
    Dtype | None,
    Option("--dtype", help="Precision of local models.", rich_help_panel=_MODELS),
]
RegistryFiles = Annotated[
    list[Path] | None,
    Option(
        "--registry",
        metavar="FILE",
        help="A TOML file of ensembles and models. Later files win.",
        rich_help_panel=_CONFIGURATION,
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one registry key, such as aggregator.k=3 or models.scoring.model=gpt2.",
        rich_help_panel=_CONFIGURATION,
    ),
]
CalibrationFile = Annotated[
    Path | None,
    Option(
        "--calibration",
        metavar="FILE",
        help="A file made by `textjury calibrate`.",
        rich_help_panel=_CONFIGURATION,
    ),
]
NoCache = Annotated[
    bool,
    Option("--no-cache", help="Neither read nor write the cache.", rich_help_panel=_CONFIGURATION),
]
Raw = Annotated[
    bool,
    Option("--raw", help="Score the text exactly as given.", rich_help_panel=_CONFIGURATION),
]
DryRun = Annotated[
    bool,
    Option(
        "--dry-run",
        help="Estimate the chat calls, tokens and cost. Send and write nothing.",
        rich_help_panel=_PAID,
    ),
]
MaxCalls = Annotated[
    int | None,
    Option(
        metavar="N",
        min=0,
        help="Stop after N chat calls. The same command goes on from the cache.",
        rich_help_panel=_PAID,
    ),
]
Offline = Annotated[
    bool,
    Option(
        "--offline",
        help="Replay chat replies from the cache, and make no call.",
        rich_help_panel=_PAID,
    ),
]
TextColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column that holds a row's text.")
]
IdColumn = Annotated[str | None, Option(metavar="NAME", help="The column that names a row.")]


def open_session(
    *, no_cache: bool = False, raw: bool = False, offline: bool = False, **options: Any
) -> Session:
    """A flag that is not given leaves its setting to the environment."""
    flags = {"cache": False if no_cache else None, "raw": raw or None, "offline": offline or None}
    return Session(Settings.read(**flags, **options))


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """Each value is read as TOML, or else taken as a plain string."""
    values = {}
    for assignment in assignments or ():
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise SetupError(f"--set takes KEY=VALUE, not {assignment!r}")
        try:
            values[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = value
    return values
