"""The two entry points. A user's mistake is one line and exit status 2."""

import gc
import os
import sys
from collections.abc import Iterable
from pkgutil import resolve_name

import typer

from textjury.cli import terminal
from textjury.core.errors import TextjuryError

_INTERRUPTED = 130
_COMMANDS = {
    "detect": "textjury.cli.detect:detect",
    "list": "textjury.cli.browse:list_",
    "show": "textjury.cli.browse:show",
    "eval": "textjury.cli.evaluate:evaluate",
    "calibrate": "textjury.cli.calibrate:calibrate",
}


def detect() -> None:
    _run(_app(["detect"]), detects=True)


def textjury() -> None:
    named = [name for name in sys.argv[1:2] if name in _COMMANDS]
    app = _app(named or _COMMANDS)
    app.callback()(lambda: None)  # Without one, Typer takes a lone command for the whole program.
    _run(app, detects=named == ["detect"])


def _app(commands: Iterable[str]) -> typer.Typer:
    """Imports these commands alone, for a quick start."""
    app = typer.Typer(
        help="Tell whether a text was written by a language model, and why.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        app.command(name)(resolve_name(_COMMANDS[name]))
    return app


def _run(app: typer.Typer, detects: bool) -> None:
    if detects:
        from textjury.cli.spreading import with_ray_address

        # In place: on Windows, Typer expands `*` only in arguments that it reads itself.
        sys.argv[1:] = with_ray_address(sys.argv[1:])
    gc.freeze()  # What is imported stays until the end, and sweeping it slows the exit.
    try:
        app()
    except (TextjuryError, OSError) as error:
        terminal.say("error", error)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            # A normal exit would wait for the model's thread to finish its batch.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
