"""The resolver: from `registry.toml` and the files after it to ensembles and models."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from pydantic import ValidationError

from textjury.core.catalog import Catalog
from textjury.core.errors import SetupError, unknown
from textjury.core.plugin import Aggregator, Backend, Member, Plugin, Router
from textjury.ensembles.ensemble import Ensemble
from textjury.ensembles.tables import Table, inherit, merge, nested, read_table

_P = TypeVar("_P", bound=Plugin)

_VERSION = 1
_SECTIONS = ("version", "models", "ensembles")
_SLOTS = {Member: "member", Aggregator: "aggregator", Router: "router", Backend: "back end"}


class Registry:
    """The declarations of the built-in file, plugins' files and `files`. Later ones win."""

    def __init__(self, catalog: Catalog, files: Iterable[str | Path] = ()) -> None:
        self.catalog = catalog
        self._models = Table()
        self._ensembles: dict[str, list[Table]] = {}
        for path in [*catalog.ensemble_files, *files]:
            self._add(read_table(Path(path)))

    def _add(self, file: Table) -> None:
        for key in file.keys() - _SECTIONS:
            raise file.fault(key, unknown("key", key, _SECTIONS))
        if file.get("version", _VERSION) != _VERSION:
            raise file.fault("version", f"this release reads version {_VERSION}")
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
                raise SetupError(unknown("ensemble", name, self._ensembles))
            for name, table in change.table("models").items():
                if name not in self._models and not (isinstance(table, Table) and "use" in table):
                    raise change.fault(None, unknown("model alias", name, self._models))
            self._add(change)

    def descriptions(self) -> dict[str, str]:
        """Every ensemble's name and own description, without building any."""
        return {
            name: next((str(t["description"]) for t in reversed(layers) if "description" in t), "")
            for name, layers in self._ensembles.items()
        }

    def ensemble(self, name: str) -> Ensemble:
        if name not in self._ensembles:
            raise SetupError(f"{unknown('ensemble', name, self._ensembles)} (see `textjury list`)")
        return self._build_ensemble(self._resolve(name, ()), (name,))

    def models(self, plugin: Plugin, given: Mapping[str, Backend] = {}) -> dict[str, Backend]:
        """The back ends behind the aliases that `plugin` uses, unless they are `given`."""
        declared = sorted(plugin.aliases() - given.keys())
        for alias in set(declared) - self._models.keys():
            raise SetupError(unknown("model alias", alias, self._models))
        built = {a: self._build(self._models.table(a), Backend, ()) for a in declared}  # type: ignore[type-abstract]
        return {**built, **given}

    def _resolve(self, name: str, trail: tuple[str, ...]) -> Table:
        """The named ensemble's table, with what it extends and later files' changes merged."""
        resolved = Table()
        for layer in self._ensembles[name]:
            fresh = layer.get("extends", name) != name
            resolved = self._extend(layer, (*trail, name)) if fresh else inherit(resolved, layer)
        return resolved

    def _extend(self, table: Table, trail: tuple[str, ...]) -> Table:
        parent = table["extends"]
        if not isinstance(parent, str) or parent not in self._ensembles:
            raise table.fault("extends", unknown("ensemble", str(parent), self._ensembles))
        if parent in trail:
            raise table.fault("extends", f"a cycle: {' -> '.join([*trail, parent])}")
        return inherit(self._resolve(parent, trail), table)

    def _build_ensemble(self, table: Table, trail: tuple[str, ...]) -> Ensemble:
        if "extends" in table:
            table, trail = self._extend(table, trail), (*trail, table["extends"])
        members, defaults = table.table("members").without(), table.table("defaults")
        for name in members:
            if not _is_ensemble(members.table(name)):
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
        if use not in fitting:
            wrong = f"{use!r} is another kind of plugin: " if use in self.catalog.plugins else ""
            raise table.fault("use", wrong + unknown(kind, use, fitting))
        return self._construct(fitting[use], table.without("use"), trail)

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
                values[key] = {n: self._build(inner.table(n), slot, trail) for n in inner}
            else:
                values[key] = self._build(table.table(key), slot, trail)
        try:
            return plugin(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            at = str(fault["loc"][0]) if fault["loc"] else None
            message = fault["msg"].removeprefix("Value error, ")
            raise table.fault(
                at, message if at in table.where or not at else f"{at}: {message}"
            ) from error


def _is_ensemble(table: Table) -> bool:
    return table.get("use") == Ensemble.use or "extends" in table or "members" in table


def _plugin_types(annotation: Any) -> Iterator[type[Plugin]]:
    if isinstance(annotation, type) and issubclass(annotation, Plugin):
        yield annotation
    for argument in get_args(annotation):
        yield from _plugin_types(argument)
