"""One text to judge, as it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Document:
    """A text with its id and its row's other columns. With `error`, a row that was unreadable."""

    text: str
    id: str | int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    warnings: tuple[str, ...] = ()
    """What its reader could not read. They are repeated in the result."""
