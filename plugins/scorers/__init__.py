"""The built-in scorers."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Scorer
from textjury.plugins.scorers.statistics import STATISTICS


@hookimpl
def textjury_scorers() -> Iterable[type[Scorer]]:
    return STATISTICS
