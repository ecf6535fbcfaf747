"""The two entry points. A user's mistake is one line and exit status 2."""

import os
import sys
from collections.abc import Callable

import typer

from textjury.cli import browse, calibrate, evaluate, spreading, terminal
from textjury.cli import detect as detecting
from textjury.core.errors import TextjuryError

_INTERRUPTED = 130


def detect() -> None:
    _run({"detect": detecting.detect})


def textjury() -> None:
    _run(
        {
            "detect": detecting.detect,
            "list": browse.list_,
            "show": browse.show,
            "eval": evaluate.evaluate,
            "calibrate": calibrate.calibrate,
        }
    )


def _detects(commands: dict[str, Callable[..., None]]) -> bool:
    return len(commands) == 1 or sys.argv[1:2] == ["detect"]


def _run(commands: dict[str, Callable[..., None]]) -> None:
    app = typer.Typer(
        help="Tell whether a text was written by a language model, and why.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, command in commands.items():
        app.command(name)(command)
    try:
        app(spreading.with_ray_address(sys.argv[1:]) if _detects(commands) else None)
    except (TextjuryError, OSError) as error:
        terminal.say("error", error)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            # A normal exit would wait for the model's thread to finish its batch.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
