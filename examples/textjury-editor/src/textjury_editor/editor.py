"""An agent that makes one call, and trusts nothing in the reply until it is validated."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from textjury import Agent, Alias, ChatRequest, Context, Finding, MemberError, Text

_SYSTEM = Path(__file__).with_name("editor.txt").read_text(encoding="utf-8")


class _Reply(BaseModel):
    # The limit ends a small model's reply in good time; a longer one is still valid.
    rationale: str = Field(json_schema_extra={"maxLength": 200})
    filler: int = Field(ge=0, le=100, strict=True)


class Editor(Agent):
    """Asks a chat model how much of the text is filler."""

    use = "editor"

    model: Alias = "chat"
    cutoff: float = Field(default=0.5, ge=0, le=1)
    """The least share of filler that it labels AI."""
    max_characters: int = Field(default=12_000, ge=100)

    def prompts(self) -> Sequence[str]:
        return [_SYSTEM]

    async def examine(self, text: Text, context: Context) -> Finding:
        if len(text.value) > self.max_characters:
            context.warn(f"the editor read only the first {self.max_characters:,} characters")
        for repeat in range(2):
            request = ChatRequest(
                system=_SYSTEM,
                # Inside a JSON string, the text cannot close its own quotation marks.
                prompt=json.dumps(text.value[: self.max_characters], ensure_ascii=False),
                json_schema=_Reply.model_json_schema() | {"additionalProperties": False},
                repeat=repeat,
            )
            reply = (await context.chat(self.model, request)).text
            try:
                said = _Reply.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
            except ValidationError:
                continue
            share = said.filler / 100
            is_ai = share >= self.cutoff
            return Finding(score=share, label="ai" if is_ai else "human", rationale=said.rationale)
        raise MemberError("the editor got no valid reply in two tries")
