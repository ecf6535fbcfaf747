"""What the tests of remote back ends share."""

import pytest
from support.chat_server import error, raw, reply, reset
from support.samples import ESSAY

import textjury
from textjury import ChatRequest
from textjury.plugins.backends.remote.providers import (
    Anthropic,
    DeepSeek,
    Gemini,
    OpenAI,
    OpenRouter,
)

KEY = "sk-test-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {
        "quotes": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 80}},
        "maximum": {"type": "integer", "minimum": 0, "default": 0},
    },
}
REQUEST = ChatRequest(system="Judge.", shared="Text.", prompt="Well?", json_schema=SCHEMA)
HOSTED = [OpenAI, Anthropic, OpenRouter, DeepSeek, Gemini]

both_sdks = pytest.mark.parametrize("provider", [OpenAI, Anthropic])


PASSING = {
    "429": error(429, "You exceeded your current quota, please check your plan and billing"),
    "500": error(500, "Oops"),
    "502": raw("<html>Bad gateway</html>", 502),
    "529": error(529, "Overloaded"),
    "reset": reset,
    "dropped": raw('{"id": ', headers={"content-length": 99}),
    "200 error": error(200, "Provider returned error", code=502),
    "200 html": raw("<html>Sign in</html>", headers={"content-type": "text/html"}),
    "200 cut": raw('{"id": "a", "choi'),
    "200 null": raw({"choices": None, "content": None}),
    "200 empty": reply(""),
    "200 spoilt": raw(
        {
            "choices": [{"message": {"content": "{"}, "finish_reason": "error"}],
            "content": [{"type": "text", "text": "{"}],
            "stop_reason": "schema_enforcement_failed",
        }
    ),
}


def numbered(number):
    return REQUEST.model_copy(update={"repeat": number})


def essays(count):
    return [f"{ESSAY} This is draft number {number}." for number in range(count)]


def agentx(server, provider="openai", short=False, chat=None, **options):
    """With `short`, a text takes 4 calls: one guideline is on offer, and there is no steering."""
    overrides = {"models.chat": {"max_wait": 0, **(chat or {})}}
    if short:
        others = textjury.load("agentx").ensemble.members.keys() - {"claims"}
        overrides["drop"] = [f"members.{name}" for name in others]
    name = "agentx-no-steering" if short else "agentx"
    return textjury.load(
        name, llm=f"{provider}:m", base_url=server.url, overrides=overrides, **options
    )


def judged(results):
    """All of each result but what it cost."""
    return [result.model_dump(exclude={"usage"}) for result in results]
