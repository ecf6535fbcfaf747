"""`textjury list` and `textjury show`: what the registry holds."""

from typing import Annotated, Any

import tomli_w
import typer
from rich.table import Table

from textjury.api import load, open_registry
from textjury.cli import options
from textjury.cli.terminal import inert, out, say
from textjury.core.plugin import Agent, Aggregator, Backend, Router, Scorer

_KINDS = {
    "Scorers": Scorer,
    "Agents": Agent,
    "Routers": Router,
    "Aggregators": Aggregator,
    "Back ends": Backend,
}


def list_(registry: options.RegistryFiles = None) -> None:
    """List the ensembles, and the plugins that they are built from."""
    declared = open_registry(registry or ())
    catalog = declared.catalog
    sections = {
        "Ensembles": {
            name: _credited(description, *declared.packages(name))
            for name, description in declared.descriptions().items()
        }
    }
    for title, kind in _KINDS.items():
        sections[title] = {
            use: _credited(plugin.__doc__ or "", catalog.packages.get(use))
            for use, plugin in catalog.plugins.items()
            if issubclass(plugin, kind)
        }
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    for title, entries in sections.items():
        table.add_row(inert(title, "bold"))
        for name, description in entries.items():
            table.add_row("  " + inert(name).plain, inert(description, "dim"))
    out.print(table)
    for fault in declared.faults():
        say("warning", fault)


def _credited(description: str, *packages: str | None) -> str:
    summary = description.strip().partition("\n")[0]
    return " ".join([summary, *(f"[{package}]" for package in packages if package)])


def show(
    name: Annotated[str, typer.Argument(help="An ensemble from `textjury list`.")],
    llm: options.Llm = None,
    base_url: options.BaseUrl = None,
    registry: options.RegistryFiles = None,
    assignments: options.Assignments = None,
) -> None:
    """Print an ensemble fully resolved, as TOML that --registry accepts."""
    detector = load(
        name,
        registry=registry or (),
        overrides=options.parse_assignments(assignments),
        llm=llm,
        base_url=base_url,
    )
    tree = {
        "models": {alias: model.declaration() for alias, model in detector.models.items()},
        "ensembles": {name: detector.ensemble.declaration()},
    }
    print(f"# calibration: {'shipped' if detector.calibration else 'none'}")
    print(tomli_w.dumps(_without_none(tree)), end="")


def _without_none(value: Any) -> Any:
    """TOML has no null; a key that is left out means the same."""
    if not isinstance(value, dict):
        return value
    return {key: _without_none(item) for key, item in value.items() if item is not None}
