"""How a request is put to a server, and what to change when the server refuses it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from textjury.plugins.backends.remote.schemas import BOUNDS

SchemaMode = Literal["schema", "tool", "json", "prompt"]

_THINKING_TOKENS = 8192
_UNSUPPORTED = re.compile(r"unsupported|not (supported|permitted)|unknown|unrecognized", re.I)
_MODE_FIELDS = {
    "schema": ("response_format", "output_config", "json_schema", "schema", "structured outputs"),
    "tool": ("tools", "tool_choice", "input_schema"),
    "json": ("response_format", "json_object", "json mode"),
    "prompt": (),
}


@dataclass(frozen=True)
class Manner:
    """The defaults suit a compatible server. Each change only takes away, so adapting ends."""

    modes: tuple[SchemaMode, ...] = ("schema", "json", "prompt")
    """The way a schema is sent, then those to fall back on."""
    unsent: frozenset[str] = frozenset()
    """Schema keywords that the server refuses."""
    limit_field: str = "max_tokens"
    optional: Mapping[str, Any] = field(default_factory=dict)
    mark_prefix: bool = False
    """Whether the prompt cache needs `cache_control` on the shared prefix."""
    thinking_tokens: int = 0
    changes: tuple[str, ...] = ()
    """What was adapted, for the result's provenance."""

    @property
    def mode(self) -> SchemaMode:
        return self.modes[0]

    def after_refusal(self, complaint: str, has_schema: bool) -> Manner | None:
        """A manner without the thing that `complaint` names, if it names one."""
        for name in self.optional:
            if _names(complaint, [name]):
                kept = {other: value for other, value in self.optional.items() if other != name}
                return self._change(f"dropped {name}", optional=kept)
        if self.mark_prefix and _names(complaint, ["cache_control"]):
            return self._change("dropped cache_control", mark_prefix=False)
        if (
            self.limit_field == "max_tokens"
            and _names(complaint, ["max_completion_tokens"])
            and _UNSUPPORTED.search(complaint)
        ):
            return self._change("sent max_completion_tokens", limit_field="max_completion_tokens")
        if not (has_schema and _names(complaint, _MODE_FIELDS[self.mode])):
            return None
        if self.mode != "json" and _names(complaint, BOUNDS - self.unsent):
            return self._change("dropped the schema's bounds", unsent=BOUNDS)
        return self._change(f"schema mode {self.mode} -> {self.modes[1]}", modes=self.modes[1:])

    def with_room_to_think(self) -> Manner | None:
        if self.thinking_tokens:
            return None
        note = f"allowed {_THINKING_TOKENS} tokens for thinking"
        return self._change(note, thinking_tokens=_THINKING_TOKENS)

    def _change(self, note: str, **fields: Any) -> Manner:
        return replace(self, changes=(*self.changes, note), **fields)


def _names(complaint: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"\b{name}\b", complaint, re.I) for name in names)
