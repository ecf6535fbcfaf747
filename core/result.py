"""The verdict on one text, as `detect --json` prints it."""

from pydantic import BaseModel, JsonValue

from textjury.core.findings import Finding, Frozen, Label, Span, Status


class Usage(BaseModel):
    """The work done for one text. Work found in the cache counts only under `cached`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    scored_tokens: int = 0
    cached: int = 0


class Result(Frozen):
    """`label` is None unless `status` is `ok`; `reason` then says why."""

    schema_version: int = 1
    id: str | int | None = None
    ensemble: str
    status: Status
    reason: str | None = None
    label: Label | None = None
    score: float | None = None
    p_value: float | None = None
    confidence: float | None = None
    rationale: str | None = None
    words: int = 0
    spans: tuple[Span, ...] = ()
    ai_share: float | None = None
    """The share of the characters in `spans` that are in AI spans. None without spans."""
    findings: tuple[Finding, ...] = ()
    details: dict[str, JsonValue] = {}
    warnings: tuple[str, ...] = ()
    usage: Usage = Usage()
    provenance: dict[str, JsonValue] = {}

    @property
    def verdict(self) -> str:
        """The label in the words shown to people."""
        return verdict_words(self.status, self.label)


def verdict_words(status: Status, label: Label | None) -> str:
    if status == "failed":
        return "failed"
    return {"ai": "likely AI", "human": "no sign of AI", None: "cannot tell"}[label]
