"""Replies of a likely size that no model wrote, so that a dry run can reach the later calls."""

import json
from typing import Any

from textjury.core.chat import BYTES_PER_TOKEN, ChatReply, ChatRequest

_FILLER = "and so on "
_LONGEST = 120
_MOST_ITEMS = 4
"""For strings and lists on which the schema sets no bound."""


def placeholder(request: ChatRequest, mark: str) -> ChatReply:
    """The middle of what the schema allows; with none, the prompt again, as a rewrite would be.

    `mark` is worked in, so that prompts built on different replies differ, as real ones do.
    """
    if request.json_schema:
        return ChatReply(text=json.dumps(_value(request.json_schema, mark)))
    room = request.max_tokens * BYTES_PER_TOKEN
    return ChatReply(text=request.prompt.encode(errors="replace")[:room].decode(errors="ignore"))


def _value(schema: Any, mark: str = "", index: int = 0) -> Any:
    if choices := schema.get("enum"):
        return choices[index % len(choices)]
    if options := schema.get("anyOf"):
        return _value(options[0], mark, index)
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            return {name: _value(field, mark) for name, field in fields.items()}
        case "array":
            least = schema.get("minItems", 0)
            count = (least + schema.get("maxItems", least + _MOST_ITEMS) + 1) // 2
            return [_value(schema.get("items", {}), index=place) for place in range(count)]
        case "integer" | "number" as kind:
            low = schema.get("minimum", min(0, schema.get("maximum", 0)))
            span = low + schema.get("maximum", low + 1)
            return span // 2 if kind == "integer" else span / 2
        case "boolean":
            return True
    least = schema.get("minLength", 0)
    length = (least + schema.get("maxLength", least + _LONGEST) + 1) // 2
    return (mark + _FILLER * length)[:length]
