"""The chat completions format, through the openai SDK."""

from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field

from textjury.core.chat import ChatRequest
from textjury.plugins.backends.remote.faults import FaultError, reported
from textjury.plugins.backends.remote.manner import Manner
from textjury.plugins.backends.remote.schemas import strict
from textjury.plugins.backends.remote.wire import Answer, Body, Wire, inert, user_message


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    error: Any = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


class OpenAIWire(Wire):
    status_error = openai.APIStatusError
    connection_error = openai.APIConnectionError

    def _connect(self, **options: Any) -> None:
        self._completions = openai.AsyncOpenAI(**options).chat.completions.with_raw_response

    def _body(self, request: ChatRequest, manner: Manner) -> Body:
        system = [{"role": "system", "content": inert(request.system)}] if request.system else []
        body: Body = {"messages": [*system, user_message(request, manner)]}
        if request.json_schema and manner.mode == "schema":
            schema = strict(request.json_schema, manner.unsent)
            named = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        elif request.json_schema and manner.mode == "json":
            body["response_format"] = {"type": "json_object"}
        return body

    async def _post(self, body: Body) -> httpx2.Response:
        raw = await self._completions.create(
            model=body.pop("model"), messages=body.pop("messages"), extra_body=body
        )
        return raw.http_response

    def _answer(self, body: Any) -> Answer:
        completion = _Completion.model_validate(body)
        choice, usage = completion.choices[0], completion.usage or _Usage()
        message, reason = choice.message, choice.finish_reason or ""
        if choice.error:
            raise reported(choice.error)
        if reason in ("error", "insufficient_system_resource"):
            raise FaultError("transient", f"the reply ended with {reason}")
        refused = message.refusal or reason.startswith("content_filter")
        text, read = message.refusal or message.content or "", usage.prompt_tokens or 0
        written = usage.completion_tokens or 0
        # Gemini counts its thinking in the total only.
        unlisted = max(0, (usage.total_tokens or 0) - read - written)
        listed = (usage.completion_tokens_details or _Details()).reasoning_tokens
        shown = message.reasoning or message.reasoning_content or "<think>" in text
        return Answer(
            text=text,
            finish="refusal" if refused else "length" if reason == "length" else "stop",
            thought=bool(listed or unlisted or shown),
            model=completion.model,
            input_tokens=read,
            output_tokens=written + unlisted,
        )
