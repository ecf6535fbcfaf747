"""The hooks. They only register; built-in and third-party plugins use the same ones."""

from collections.abc import Iterable
from pathlib import Path

import pluggy

from textjury.core.plugin import Agent, Aggregator, Backend, Router, Scorer

hookspec = pluggy.HookspecMarker("textjury")
hookimpl = pluggy.HookimplMarker("textjury")


@hookspec
def textjury_scorers() -> Iterable[type[Scorer]]:
    """Scorer classes."""
    return ()


@hookspec
def textjury_agents() -> Iterable[type[Agent | Router]]:
    """Agent and router classes."""
    return ()


@hookspec
def textjury_aggregators() -> Iterable[type[Aggregator]]:
    """Aggregator classes."""
    return ()


@hookspec
def textjury_backends() -> Iterable[type[Backend]]:
    """Back-end classes."""
    return ()


@hookspec
def textjury_ensembles() -> Iterable[Path]:
    """TOML files of ensembles and model aliases."""
    return ()


@hookspec
def textjury_calibrations() -> Iterable[Path]:
    """Calibration files. Each is used wherever its fingerprint matches."""
    return ()
