"""Asking a chat model for a reply of a given shape, and accepting nothing else."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from textjury.core.chat import ChatReply, ChatRequest
from textjury.core.context import Context
from textjury.core.errors import MemberError


class Reply(BaseModel):
    """A flat object of strings, integers and lists. Describe each field for the model."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


_R = TypeVar("_R", bound=Reply)

_DECODER = json.JSONDecoder(strict=False)  # models put bare line breaks in strings
_UNFINISHED = {"length": "was cut off at max_tokens", "refusal": "was a refusal"}


def bounded(**keywords: int) -> Any:
    """Schema keywords that end constrained decoding in good time.

    Some providers are never sent them, so a reply that exceeds them is still valid.
    """
    return Field(json_schema_extra=dict(keywords))


async def ask(
    context: Context, model: str, request: ChatRequest, shape: type[_R], closing: str = ""
) -> _R:
    """The reply as a `shape`, in at most two tries. `closing` is the end of the prompt."""
    prompt = "\n\n".join(filter(None, [request.prompt, describe(shape), closing]))
    request = request.model_copy(update={"prompt": prompt, "json_schema": schema(shape)})
    reply = await context.chat(model, request)
    try:
        return parse(reply, shape)
    except MemberError:
        again = request.model_copy(update={"repeat": request.repeat + 1})
        return parse(await context.chat(model, again), shape)


@lru_cache
def schema(shape: type[Reply]) -> dict[str, Any]:
    """The JSON schema in the subset that providers' strict modes accept."""
    full = shape.model_json_schema()
    if "$defs" in full:
        raise TypeError(f"{shape.__name__} is not flat, and not every server follows a $ref")
    return {
        "type": "object",
        "properties": {name: _portable(field) for name, field in full["properties"].items()},
        "required": list(full["properties"]),
        "additionalProperties": False,
    }


def _portable(field: dict[str, Any]) -> dict[str, Any]:
    kept = {k: v for k, v in field.items() if k not in ("title", "description", "default")}
    if "const" in kept:
        kept["enum"] = [kept.pop("const")]
    if "items" in kept:
        kept["items"] = _portable(kept["items"])
    return kept


def describe(shape: type[Reply]) -> str:
    """The shape in words, for the servers that drop the schema."""
    keys = (f'"{name}": {field.description}' for name, field in shape.model_fields.items())
    return "\n".join(["Reply with one JSON object and nothing else. Its keys:", *keys])


def parse(reply: ChatReply, shape: type[_R]) -> _R:
    """Lenient about what surrounds the object, strict about what is in it."""
    if reply.finish != "stop":
        raise MemberError(f"the model's reply {_UNFINISHED[reply.finish]}")
    valid: list[_R] = []
    fault = "held no JSON object"
    for found in _objects(_after_thinking(reply.text)):
        try:
            valid.append(shape.model_validate_json(json.dumps(found)))
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"was not valid ({'.'.join(map(str, first['loc'][:1]))}: {first['msg']})"
    if not valid:
        raise MemberError(f"the model's reply {fault}")
    if any(other != valid[0] for other in valid):
        raise MemberError("the model's reply held several answers that differ")
    return valid[0]


def _after_thinking(text: str) -> str:
    text = text.lstrip()
    if text.startswith(("{", "```")):  # any tag in it is a quotation
        return text
    # Some chat templates open the block themselves, so only its end is in the reply.
    _, closed, answer = text.partition("</think>")
    return answer if closed or text.startswith("<think>") else text


def _objects(text: str) -> Iterator[Any]:
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            found, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            yield found
