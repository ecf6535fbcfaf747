"""TOML tables that remember which file each key came from, and the rules that merge them."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from textjury.core.errors import SetupError, unknown


class Table(dict[str, Any]):
    """`where[key]` is the file and the full key, for error messages."""

    def __init__(self, place: str = "") -> None:
        super().__init__()
        self.place = place
        self.where: dict[str, str] = {}

    @classmethod
    def of(cls, values: dict[str, Any], place: str) -> Table:
        """`place` ends with a colon for a whole file, else with the table's key."""
        table = cls(place)
        for key, value in values.items():
            inner = f"{place} {key}" if place.endswith(":") else f"{place}.{key}"
            table[key] = cls.of(value, inner) if isinstance(value, dict) else value
            table.where[key] = inner
        return table

    def without(self, *keys: str) -> Table:
        table = Table(self.place)
        table.update({key: value for key, value in self.items() if key not in keys})
        table.where = dict(self.where)
        return table

    def table(self, key: str) -> Table:
        """The table at `key`; an empty one if there is none."""
        value = self.get(key, Table(self.place))
        if not isinstance(value, Table):
            raise self.fault(key, "must be a table")
        return value

    def fault(self, key: str | None, message: str) -> SetupError:
        return SetupError(f"{self.where.get(key or '', self.place)}: {message}")


def read_table(path: Path, preface: str = "") -> Table:
    """`preface` goes before the file's name wherever one of its keys is at fault."""
    try:
        return Table.of(tomllib.loads(path.read_text(encoding="utf-8-sig")), f"{preface}{path}:")
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8, as TOML must be; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from error


def nested(key: str, value: Any) -> dict[str, Any]:
    """`a.b` and 1 give `{"a": {"b": 1}}`."""
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def merge(base: Table, over: Table) -> Table:
    """Tables merge and the rest is replaced. A different `use` inherits nothing."""
    if "use" in over and over["use"] != base.get("use", over["use"]):
        return over
    if "extends" in over and ("use" in base or "extends" in base):
        return over
    merged = base.without()
    merged.place = over.place
    for key, value in over.items():
        both = isinstance(value, Table) and isinstance(base.get(key), Table)
        merged[key] = merge(base[key], value) if both else value
        merged.where[key] = over.where[key]
    return merged


def inherit(parent: Table, child: Table) -> Table:
    """`child` on top of what is left of `parent` after the child's `drop`."""
    dropped = child.get("drop", [])
    dropped = [dropped] if isinstance(dropped, str) else dropped
    if not (isinstance(dropped, list) and all(isinstance(key, str) for key in dropped)):
        raise child.fault("drop", "must be a list of keys")
    for key in dropped:
        try:
            parent = _drop(parent, key)
        except KeyError as error:
            raise child.fault("drop", error.args[0]) from None
    return merge(parent, child.without("extends", "drop"))


def _drop(table: Table, key: str) -> Table:
    first, _, rest = key.partition(".")
    if first not in table or (rest and not isinstance(table[first], Table)):
        raise KeyError(unknown("inherited key", first, table))
    if not rest:
        return table.without(first)
    smaller = table.without()
    smaller[first] = _drop(table[first], rest)
    return smaller
