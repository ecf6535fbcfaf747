"""The hooks. textjury imports this module on every run, so it imports nothing heavy."""

from collections.abc import Iterable
from pathlib import Path

from textjury import Agent, Aggregator, Scorer, hookimpl
from textjury_editor.editor import Editor
from textjury_editor.evenness import Evenness
from textjury_editor.median import Median


@hookimpl
def textjury_scorers() -> Iterable[type[Scorer]]:
    return [Evenness]


@hookimpl
def textjury_agents() -> Iterable[type[Agent]]:
    return [Editor]


@hookimpl
def textjury_aggregators() -> Iterable[type[Aggregator]]:
    return [Median]


@hookimpl
def textjury_ensembles() -> Iterable[Path]:
    return [Path(__file__).with_name("ensembles.toml")]
