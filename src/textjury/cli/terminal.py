"""The two consoles. Whatever came from a user or a model is shown as inert text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import regex
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")


def inert(value: object, style: str = "") -> Text:
    """One line that cannot move the cursor, recolour the terminal or reorder what follows."""
    line = " ".join(str(value).split())
    return Text(_CONTROL.sub(lambda mark: ascii(mark[0])[1:-1], line), style)


def say(kind: str, message: object) -> None:
    """One line on standard error."""
    style = "bold red" if kind == "error" else "yellow"
    err.print(Text.assemble((f"{kind}: ", style), inert(message)), soft_wrap=True)


@contextmanager
def progress(label: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[], None]]:
    """A bar on standard error, if that is a terminal. Call the result after each text."""
    with Progress(
        *Progress.get_default_columns()[:2],
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=err,
        transient=True,
        redirect_stdout=out.is_terminal,
        disable=not err.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda: bar.advance(task)
