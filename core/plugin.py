"""The kinds of plugin. Each is a frozen class whose fields are its TOML parameters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from textjury.core.context import Context
from textjury.core.findings import Finding, Frozen
from textjury.core.session import Session
from textjury.core.text import Text

_ALIAS = object()

Alias = Annotated[str, _ALIAS]
"""The type of a field that names a model in the registry's `[models]` table."""


class Plugin(Frozen, ABC):
    """Building a plugin does no I/O. The first line of its docstring is its description."""

    use: ClassVar[str]
    """The name by which the registry asks for it."""
    incidental: ClassVar[frozenset[str]] = frozenset()
    """Fields that cannot change a score, and so do not invalidate a calibration."""

    def prompts(self) -> Sequence[str]:
        """Wording that shapes the scores but is in no field. A calibration is tied to it."""
        return ()

    def declaration(self) -> dict[str, JsonValue]:
        """The table that declares this plugin, with every default filled in."""
        return {"use": self.use} | {name: _declare(value) for name, value in self}

    def identity(self) -> dict[str, JsonValue]:
        """All that decides this plugin's scores, apart from the models behind its aliases."""
        fields = {name: _declare(v, True) for name, v in self if name not in self.incidental}
        return {"use": self.use, "prompts": list(self.prompts()), **fields}

    def walk(self) -> Iterator[Plugin]:
        """This plugin, and every plugin inside it."""
        yield self
        for _, value in self:
            many = value.values() if isinstance(value, dict) else value
            for item in many if isinstance(value, dict | tuple | list) else [value]:
                if isinstance(item, Plugin):
                    yield from item.walk()

    def aliases(self) -> set[str]:
        """The model aliases that this plugin and those inside it use."""
        return {
            getattr(plugin, name)
            for plugin in self.walk()
            for name, field in type(plugin).model_fields.items()
            if _ALIAS in field.metadata
        }


class Member(Plugin):
    """Whatever can sit in an ensemble: a scorer, an agent or another ensemble."""

    reads_text: ClassVar[bool] = True
    """False if it uses only `text.fields`. An ensemble of such members takes rows with no text."""

    @abstractmethod
    async def examine(self, text: Text, context: Context) -> Finding:
        """Raise `MemberError` if this text cannot be judged, `SetupError` if none can."""


class Scorer(Member):
    """Measures a text."""


class Agent(Member):
    """Judges or rewrites a text with a chat model."""


class Aggregator(Plugin):
    """Turns findings into one."""

    @abstractmethod
    async def aggregate(self, findings: Sequence[Finding], text: Text, context: Context) -> Finding:
        """`findings` includes those that abstained or failed, which are never votes.

        They become the result's children, unless it comes with children of its own.
        """


class Route(Frozen):
    """The members to ask, and why. With none, the router's finding is the verdict."""

    active: tuple[str, ...]
    finding: Finding


class Router(Plugin):
    """Chooses which members examine a text. It is registered among the agents."""

    @abstractmethod
    async def route(self, members: Mapping[str, Member], text: Text, context: Context) -> Route: ...


class Backend(Plugin):
    """Declares a model. What `open` returns owns its loading, batching, caching and retries."""

    @abstractmethod
    def open(self, session: Session) -> Any:
        """Called once a session, on its event loop. Leave slow loading to `session.compute`."""


def _declare(value: Any, identity: bool = False) -> JsonValue:
    if isinstance(value, Plugin):
        return value.identity() if identity else value.declaration()
    if isinstance(value, dict | BaseModel):
        return {str(name): _declare(item, identity) for name, item in dict(value).items()}
    if isinstance(value, tuple | list):
        return [_declare(item, identity) for item in value]
    plain: JsonValue = to_jsonable_python(sorted(value) if isinstance(value, frozenset) else value)
    return plain
