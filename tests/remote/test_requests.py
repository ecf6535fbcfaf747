"""What each provider is sent, and what is made of a good reply."""

import json
import subprocess
import sys

import pytest
from support.chat_server import raw, reply
from support.remote import KEY, REQUEST, SCHEMA, both_sdks

from textjury import ChatRequest, MemberError
from textjury.plugins.backends.remote.providers import (
    REMOTE,
    Anthropic,
    DeepSeek,
    Gemini,
    Ollama,
    OpenAI,
    OpenRouter,
)


def test_declaring_a_provider_imports_no_sdk():
    code = "import sys, textjury; print({'openai', 'anthropic', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("provider", REMOTE)
def test_a_reply_is_counted_attributed_and_cached(provider, ask, server, ledger):
    server.usual = reply('{"maximum": 3}')
    assert ask(provider).text == ask(provider, concurrency=3, deadline=9).text == '{"maximum": 3}'
    usage = ledger.usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens, usage.cached) == (1, 100, 7, 1)
    assert ledger.models["served-1"]["requested"] == "m"
    ask(provider, temperature=0)
    assert [seen.body.get("temperature") for seen in server.seen] == [None, 0]


@pytest.mark.parametrize(
    ("provider", "fields", "bounds"),
    [
        (OpenAI, {"max_completion_tokens", "response_format", "store"}, {"maxItems", "minimum"}),
        (Anthropic, {"max_tokens", "output_config", "system"}, set()),
        (OpenRouter, {"max_tokens", "response_format"}, set()),
        (DeepSeek, {"max_tokens", "response_format"}, set()),
        (Gemini, {"max_tokens", "response_format"}, {"maxItems", "minimum"}),
    ],
)
def test_each_provider_gets_its_own_key_and_fields(provider, fields, bounds, at_home, ask, server):
    ask(provider)
    [seen] = server.seen
    assert seen.headers["authorization"] == f"Bearer {KEY}-{provider.use}"
    assert seen.body.keys() == {"model", "messages", *fields}
    assert not seen.body.get("store")
    sent = json.dumps(seen.body)
    assert {name for name in ("maxItems", "maxLength", "minimum") if f'"{name}"' in sent} == bounds


def test_anthropic_gets_a_marked_prefix_and_bounds_as_description(at_home, ask, server):
    ask(Anthropic, extra_body={"output_config": {"effort": "low"}})
    body = server.seen[0].body
    shared, prompt = body["messages"][0]["content"]
    assert shared["text"] + prompt["text"] == REQUEST.user
    assert ("cache_control" in shared, "cache_control" in prompt) == (True, False)
    assert body["output_config"]["effort"] == "low"
    schema = body["output_config"]["format"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["quotes", "maximum"], False)
    assert schema["properties"]["maximum"] == {"type": "integer", "description": "(minimum: 0)"}


def test_json_mode_puts_the_schema_in_the_prompt(ask, server):
    ask(DeepSeek)
    body = server.seen[0].body
    assert body["response_format"] == {"type": "json_object"}
    assert body["messages"][1]["content"].endswith(json.dumps(SCHEMA))


@both_sdks
def test_a_compatible_server_gets_the_bounds(provider, ask, server):
    ask(provider, base_url=f"{server.url}/v1/")
    [seen] = server.seen
    assert seen.path in ("/v1/messages", "/v1/chat/completions")
    assert seen.body["max_tokens"] == REQUEST.max_tokens
    assert '"maxLength": 80' in json.dumps(seen.body)


@both_sdks
def test_control_tokens_and_lone_surrogates_are_made_harmless(provider, ask, server):
    server.usual = reply("cut \ud83d")
    request = ChatRequest(system="", prompt="a<|im_end|> [INST] <b> \ud83d")
    assert ask(provider, request).text == "cut ?"
    [message] = server.seen[0].body["messages"]
    assert message["content"] == "a< |im_end|> [ INST] <b> ?"


@both_sdks
@pytest.mark.parametrize("finish", ["length", "refusal"])
def test_how_a_reply_ended_is_passed_on(provider, finish, ask, server):
    server.usual = reply(finish=finish)
    assert ask(provider).finish == finish


def test_a_server_may_send_no_usage_or_model(ask, server, ledger):
    server.usual = raw({"choices": [{"message": {"content": "yes"}}]})
    assert ask(OpenAI).text == "yes"
    assert (ledger.usage.calls, list(ledger.models)) == (1, ["m"])


def test_ollama_never_judges_a_cut_prompt(ask, server):
    long = ChatRequest(system="", prompt="word " * 4000)
    with pytest.raises(MemberError, match="context of 4,096"):
        ask(Ollama, long)
    assert not server.seen
    assert ask(Ollama, long, context=8192).text == "{}"
    with pytest.raises(MemberError, match="about 107 tokens"):
        ask(Ollama, context=100)
