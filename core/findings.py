"""What a member says about a text."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Status = Literal["ok", "abstained", "failed"]
Label = Literal["ai", "human"]


class Frozen(BaseModel):
    """An immutable value that takes no unknown field and no NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Span(Frozen):
    """Characters `start` to `end` of the text as read."""

    start: int
    end: int
    label: Label
    score: float | None = None


class Quote(Frozen):
    """Words that an agent cites. The offsets are None if they are not in the text."""

    text: str
    found: bool
    start: int | None = None
    end: int | None = None


class Finding(Frozen):
    """One member's opinion. A higher score is more like AI; the children are the explanation."""

    name: str = ""
    status: Status = "ok"
    reason: str | None = None
    score: float | None = None
    label: Label | None = None
    p_value: float | None = Field(default=None, ge=0, le=1)
    confidence: float | None = Field(default=None, ge=0, le=1)
    rationale: str | None = None
    quotes: tuple[Quote, ...] = ()
    details: dict[str, JsonValue] = {}
    children: tuple[Finding, ...] = ()

    @classmethod
    def abstained(cls, reason: str, **fields: Any) -> Finding:
        return cls(status="abstained", reason=reason, **fields)

    @classmethod
    def failed(cls, reason: str, **fields: Any) -> Finding:
        return cls(status="failed", reason=reason, **fields)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def with_(self, **changes: Any) -> Finding:
        """A validated copy with these fields changed."""
        return Finding(**{**dict(self), **changes})
