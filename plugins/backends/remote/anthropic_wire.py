"""The messages format, through the anthropic SDK."""

import json
from typing import Any

import anthropic
import httpx2
from pydantic import BaseModel

from textjury.core.chat import ChatRequest
from textjury.plugins.backends.remote.faults import FaultError
from textjury.plugins.backends.remote.manner import Manner
from textjury.plugins.backends.remote.schemas import strict
from textjury.plugins.backends.remote.wire import Answer, Body, Wire, inert, user_message


class _Block(BaseModel):
    type: str
    text: str = ""
    input: Any = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class AnthropicWire(Wire):
    status_error = anthropic.APIStatusError
    connection_error = anthropic.APIConnectionError

    def _connect(self, **options: Any) -> None:
        # Its tracing can be told, from the environment, to export the judged text.
        client = anthropic.AsyncAnthropic(**options, open_telemetry=False)
        self._messages = client.messages.with_raw_response

    def _body(self, request: ChatRequest, manner: Manner) -> Body:
        body: Body = {"messages": [user_message(request, manner)]}
        if request.system:
            body["system"] = inert(request.system)
        schema = strict(request.json_schema, manner.unsent)
        if schema and manner.mode == "schema":
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        elif schema and manner.mode == "tool":
            tool = {"name": "reply", "description": "Give your reply.", "input_schema": schema}
            body |= {"tools": [tool], "tool_choice": {"type": "tool", "name": "reply"}}
        return body

    async def _post(self, body: Body) -> httpx2.Response:
        raw = await self._messages.create(
            model=body.pop("model"),
            messages=body.pop("messages"),
            max_tokens=body.pop("max_tokens", anthropic.omit),
            extra_body=body,
        )
        return raw.http_response

    def _answer(self, body: Any) -> Answer:
        message = _Message.model_validate(body)
        blocks, reason, usage = message.content, message.stop_reason, message.usage or _Usage()
        if reason == "schema_enforcement_failed":
            raise FaultError("transient", f"the reply ended with {reason}")
        calls = [json.dumps(b.input, ensure_ascii=False) for b in blocks if b.type == "tool_use"]
        cut = reason in ("max_tokens", "model_context_window_exceeded")
        # `input_tokens` leaves out what the prompt cache wrote or read.
        read = usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens
        return Answer(
            text=calls[0] if calls else "".join(b.text for b in blocks if b.type == "text"),
            finish="refusal" if reason == "refusal" else "length" if cut else "stop",
            thought=any(block.type.endswith("thinking") for block in blocks),
            model=message.model,
            input_tokens=sum(filter(None, read)),
            output_tokens=usage.output_tokens or 0,
        )
