"""The built-in hook providers, the shipped registry and its calibrations."""

from collections.abc import Iterable
from pathlib import Path

from textjury.core.hooks import hookimpl
from textjury.plugins import agents, aggregators, backends, scorers

_HERE = Path(__file__).parent


class _Files:
    @hookimpl
    def textjury_ensembles(self) -> Iterable[Path]:
        return [_HERE.parent / "registry.toml"]

    @hookimpl
    def textjury_calibrations(self) -> Iterable[Path]:
        return sorted((_HERE / "calibrations").glob("*.json"))


PROVIDERS = (scorers, agents, aggregators, backends, _Files())
