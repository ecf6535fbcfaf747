"""The resolver: from `registry.toml` and the files after it to ensembles and models."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from pydantic import ValidationError

from textjury.core.catalog import Catalog, Fault
from textjury.core.errors import SetupError, unknown
from textjury.core.plugin import Aggregator, Backend, Member, Plugin, Router
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.tables import Table, inherit, merge, nested, read_table

_log = logging.getLogger("textjury")

_P = TypeVar("_P", bound=Plugin)

_VERSION = 1
_NAMED = {"models": "model alias", "ensembles": "ensemble"}
_SECTIONS = ("version", *_NAMED)
_SLOTS = {Member: "member", Aggregator: "aggregator", Router: "router", Backend: "back end"}


class Registry:
    """The declarations of the built-in file, plugins' files and `files`. Later ones win."""

    def __init__(self, catalog: Catalog, files: Iterable[str | Path] = ()) -> None:
        self.catalog = catalog
        self._models = Table()
        self._ensembles: dict[str, list[Table]] = {}
        self._declarers: dict[tuple[str, str], list[str | None]] = {}
        """By section and name, the packages that declare it. None stands for the built-in file."""
        self._warned: set[str] = set()
        for path, package in catalog.ensemble_files:
            with catalog.blaming(package, str(path)):
                self._add_offered(path, package)
        for file in files:
            self._add(read_table(Path(file)))

    def _add_offered(self, path: Path, package: str | None) -> None:
        file = read_table(path, _preface(package) if package else "")
        try:
            self._add(file)
        except SetupError as error:
            raise SetupError(str(error).removeprefix(_preface(package))) from error
        for section in _NAMED:
            for name in file.table(section):
                declarers = self._declarers.setdefault((section, name), [])
                if package not in declarers:
                    declarers.append(package)

    def _add(self, file: Table) -> None:
        """All of the file is added, or none of it."""
        for key in file.keys() - _SECTIONS:
            raise file.fault(key, unknown("key", key, _SECTIONS))
        if file.get("version", _VERSION) != _VERSION:
            raise file.fault("version", f"this release reads version {_VERSION}")
        for section in map(file.table, _NAMED):
            for name in section:
                section.table(name)
        self._models = merge(self._models, file.table("models"))
        ensembles = file.table("ensembles")
        for name in ensembles:
            self._ensembles.setdefault(name, []).append(ensembles.table(name))

    def override(self, values: Mapping[str, Any], ensemble: str, place: str = "--set") -> None:
        """Set dotted keys. One that is not under `models` or `ensembles` is `ensemble`'s."""
        for key, value in values.items():
            full = key if key.split(".")[0] in _SECTIONS else f"ensembles.{ensemble}.{key}"
            change = Table.of(nested(full, value), f"{place}:")
            for name in change.table("ensembles").keys() - self._ensembles.keys():
                raise SetupError(self._unknown("ensemble", name, self._ensembles))
            for name, table in change.table("models").items():
                if name not in self._models and not (isinstance(table, Table) and "use" in table):
                    raise change.fault(None, self._unknown("model alias", name, self._models))
            self._add(change)

    def descriptions(self) -> dict[str, str]:
        """Every ensemble's name and own description, without building any."""
        return {
            name: next((str(t["description"]) for t in reversed(layers) if "description" in t), "")
            for name, layers in self._ensembles.items()
        }

    def packages(self, name: str, section: str = "ensembles") -> list[str]:
        """The installed packages that declare or change this ensemble or model."""
        return [package for package in self._declarers.get((section, name), []) if package]

    def faults(self) -> list[str]:
        """All that is wrong with installed packages, found by building what they declare."""
        found = list(map(str, self.catalog.faults))
        for section, name in self._declarers:
            if not (packages := self.packages(name, section)):
                continue
            try:
                if section == "models":
                    self._model(name)
                else:
                    self.models(self.ensemble(name))
            except SetupError as error:
                if str(error) not in found:
                    found.append(f"{name!r} of {' and '.join(packages)}: {error}")
        return found

    def ensemble(self, name: str) -> Ensemble:
        if name not in self._ensembles:
            missing = self._unknown("ensemble", name, self._ensembles)
            raise SetupError(f"{missing} (see `textjury list`)")
        return self._build_ensemble(self._resolve(name, ()), (name,))

    def plugin(self, values: dict[str, Any], place: str) -> Plugin:
        """What a table of any kind declares. Plugin objects may stand for inner tables."""
        return self._build(Table.of(values, f"{place}:"), Plugin, ())

    def models(self, plugin: Plugin, given: Mapping[str, Backend] = {}) -> dict[str, Backend]:
        """The back ends behind the aliases that `plugin` uses, unless they are `given`."""
        declared = sorted(plugin.aliases() - given.keys())
        return {**{alias: self._model(alias) for alias in declared}, **given}

    def _model(self, alias: str) -> Backend:
        if alias not in self._models:
            raise SetupError(self._unknown("model alias", alias, self._models))
        self._check_declarers("models", alias)
        return self._build(self._models.table(alias), Backend, ())  # type: ignore[type-abstract]

    def _unknown(self, kind: str, name: str, valid: Iterable[str]) -> str:
        """What a broken package would have offered is not known, so it may be this name."""
        faults = "; ".join(map(str, self.catalog.faults))
        return unknown(kind, name, valid) + (faults and f". It may be missing because of {faults}")

    def _check_declarers(self, section: str, name: str) -> None:
        packages, what = self.packages(name, section), f"the {_NAMED[section]} {name!r}"
        if len(packages) > 1:
            raise SetupError(f"packages {' and '.join(packages)} both declare {what}")
        for package in packages:
            if None in self._declarers[section, name]:
                self._warn(Fault(package, f"it changes {what}, which is a built-in"))
            if section == "ensembles" and package in self.catalog.uncalibrated:
                raise SetupError(str(self.catalog.uncalibrated[package]))

    def _check_clashes(self, table: Table, use: str) -> None:
        """A built-in keeps its name, but the rival package's own files mean another plugin."""
        clashes = self.catalog.clashes.get(use, [])
        for fault in clashes:
            own = table.where["use"].startswith(_preface(fault.package))
            if own or use not in self.catalog.plugins:
                raise table.fault("use", "; ".join(map(str, clashes)))
            self._warn(fault)

    def _warn(self, fault: Fault) -> None:
        if str(fault) not in self._warned:
            self._warned.add(str(fault))
            _log.warning("warning: %s", fault)

    def _resolve(self, name: str, trail: tuple[str, ...]) -> Table:
        """The named ensemble's table, with what it extends and later files' changes merged."""
        self._check_declarers("ensembles", name)
        resolved = Table()
        for layer in self._ensembles[name]:
            fresh = layer.get("extends", name) != name
            resolved = self._extend(layer, (*trail, name)) if fresh else inherit(resolved, layer)
        return resolved

    def _extend(self, table: Table, trail: tuple[str, ...]) -> Table:
        parent = table["extends"]
        if not isinstance(parent, str) or parent not in self._ensembles:
            raise table.fault("extends", self._unknown("ensemble", str(parent), self._ensembles))
        if parent in trail:
            raise table.fault("extends", f"a cycle: {' -> '.join([*trail, parent])}")
        return inherit(self._resolve(parent, trail), table)

    def _build_ensemble(self, table: Table, trail: tuple[str, ...]) -> Ensemble:
        if "extends" in table:
            table, trail = self._extend(table, trail), (*trail, table["extends"])
        members, defaults = table.table("members").without(), table.table("defaults")
        for name in members:
            if not (isinstance(members[name], Plugin) or _is_ensemble(members.table(name))):
                members[name] = merge(defaults, members[name])
        table = table.without("defaults", "use")
        table["members"] = members
        return self._construct(Ensemble, table, trail)

    def _build(self, table: Table, slot: type[_P], trail: tuple[str, ...]) -> _P:
        if _is_ensemble(table) and issubclass(Ensemble, slot):
            return cast(_P, self._build_ensemble(table, trail))
        kind = next((word for base, word in _SLOTS.items() if issubclass(slot, base)), "plugin")
        fitting = {use: c for use, c in self.catalog.plugins.items() if issubclass(c, slot)}
        use = table.get("use")
        if not isinstance(use, str):
            raise table.fault("use", f"needs `use`, the name of the {kind}")
        self._check_clashes(table, use)
        if use not in fitting:
            wrong = f"{use!r} is another kind of plugin: " if use in self.catalog.plugins else ""
            raise table.fault("use", wrong + self._unknown(kind, use, fitting))
        return self._construct(fitting[use], table.without("use"), trail)

    def _fill(self, table: Table, key: str, slot: type[Plugin], trail: tuple[str, ...]) -> Plugin:
        given = table[key]
        return given if isinstance(given, Plugin) else self._build(table.table(key), slot, trail)

    def _construct(self, plugin: type[_P], table: Table, trail: tuple[str, ...]) -> _P:
        values = {}
        for key, value in table.items():
            if key not in plugin.model_fields:
                extra = ("extends", "drop", "defaults") if plugin is Ensemble else ("use",)
                raise table.fault(key, unknown("key", key, [*plugin.model_fields, *extra]))
            annotation = plugin.model_fields[key].annotation
            slot = next(_plugin_types(annotation), None)
            if slot is None:
                values[key] = value
            elif getattr(annotation, "__origin__", None) is dict:
                inner = table.table(key)
                values[key] = {name: self._fill(inner, name, slot, trail) for name in inner}
            else:
                values[key] = self._fill(table, key, slot, trail)
        try:
            return plugin(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            at = str(fault["loc"][0]) if fault["loc"] else None
            message = fault["msg"].removeprefix("Value error, ")
            raise table.fault(
                at, message if at in table.where or not at else f"{at}: {message}"
            ) from error


def _preface(package: str | None) -> str:
    return f"package {package}: "


def _is_ensemble(table: Table) -> bool:
    return table.get("use") == Ensemble.use or "extends" in table or "members" in table


def _plugin_types(annotation: Any) -> Iterator[type[Plugin]]:
    if isinstance(annotation, type) and issubclass(annotation, Plugin):
        yield annotation
    for argument in get_args(annotation):
        yield from _plugin_types(argument)
