"""Remote back ends, through both real SDKs. Every request goes to a loopback server."""

import itertools
import json
import logging
import socket
import subprocess
import sys
import threading
import time
import traceback
from email.utils import formatdate
from pathlib import Path

import pytest
from pydantic import ValidationError
from support.chat_server import ChatServer, drip, error, hang, raw, reply, reset
from support.samples import ESSAY

import textjury
from textjury import ChatRequest, Ledger, MemberError, Session, SetupError
from textjury.core.batching import together
from textjury.core.settings import Settings
from textjury.plugins.backends.remote import chat
from textjury.plugins.backends.remote.providers import (
    REMOTE,
    Anthropic,
    DeepSeek,
    Gemini,
    Ollama,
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


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def session():
    return Session(Settings.read())


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def call(server, session, ledger):
    async def call(provider, request=REQUEST, **fields):
        usual = {"model": "m", "base_url": server.url, "max_wait": 0, "retries": 2}
        return await session.open(provider(**usual | fields)).complete(request, ledger)

    return call


@pytest.fixture
def ask(call, session):
    return lambda *arguments, **fields: session.run(call(*arguments, **fields))


@pytest.fixture
def at_home(server, monkeypatch):
    """The loopback server stands in for each provider's own host."""
    for provider in HOSTED:
        monkeypatch.setattr(provider, "home", server.url)
        monkeypatch.setenv(provider.home_key, f"{KEY}-{provider.use}")


def numbered(number):
    return REQUEST.model_copy(update={"repeat": number})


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


# Keys


@pytest.mark.parametrize("provider", REMOTE)
def test_nothing_from_the_environment_reaches_another_host(provider, ask, server, monkeypatch):
    for name in ("ADMIN_KEY", "ORG_ID", "PROJECT_ID", "AUTH_TOKEN"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
        monkeypatch.setenv(f"ANTHROPIC_{name}", KEY)
    with ChatServer() as other:
        monkeypatch.setenv("http_proxy", other.url)
        for hosted in HOSTED:
            prefix = hosted.use.upper()
            monkeypatch.setenv(hosted.home_key, KEY)
            monkeypatch.setenv(f"{prefix}_BASE_URL", other.url)
            monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Team: {KEY}")
        monkeypatch.setenv("MY_KEY", "mine")
        ask(provider)
        ask(provider, numbered(1), key_variable="MY_KEY")
    assert not other.seen
    assert KEY not in repr(server.seen)
    assert [seen.headers.get("authorization") for seen in server.seen] == [None, "Bearer mine"]


@pytest.mark.parametrize(
    ("url", "gets_key"),
    [
        ("https://api.openai.com/v1/", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
    ],
)
def test_only_the_providers_own_host_is_due_its_key(url, gets_key):
    assert (OpenAI(model="m", base_url=url).key_source == "OPENAI_API_KEY") is gets_key


@pytest.mark.parametrize("provider", HOSTED)
def test_a_key_is_required_and_may_be_in_dotenv(provider, at_home, ask, server, monkeypatch):
    monkeypatch.delenv(provider.home_key)
    with pytest.raises(SetupError, match=f"set {provider.home_key}"):
        ask(provider)
    Path(".env").write_text(f'{provider.home_key}="two\\nlines"\n')
    with pytest.raises(SetupError, match="copy the key again"):
        ask(provider)
    Path(".env").write_text(f"{provider.home_key}={KEY}\n")
    ask(provider)
    assert [seen.headers["authorization"] for seen in server.seen] == [f"Bearer {KEY}"]


@both_sdks
def test_no_key_in_errors_logs_results_or_cache(provider, at_home, ask, server, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    server.script.append(error(401, f"Wrong key {KEY}-{provider.use},\nor sk-te****6789"))
    with pytest.raises(SetupError, match=provider.home_key) as caught:
        ask(provider)
    assert str(caught.value).endswith("Wrong key [key], or [key])")
    written = [repr(ask(provider)), caplog.text, *traceback.format_exception(caught.value)]
    written += [repr(path.read_bytes()) for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in "".join(written)


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "127.0.0.1:8080"},
        {"base_url": f"http://me:{KEY}@127.0.0.1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
        {"key_variable": KEY},
        {"extra_body": {"stream": True}},
        {"schema_mode": "tool"},
    ],
)
def test_bad_parameters_are_refused_without_being_quoted(fields):
    with pytest.raises(ValidationError) as caught:
        OpenAI(model="m", **fields)
    assert KEY not in str(caught.value)


# Faults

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


@both_sdks
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_then_fails_uncached(provider, fault, ask, server):
    server.script += [PASSING[fault]] * 5
    with pytest.raises(MemberError):
        ask(provider, schema_mode="prompt")
    assert len(server.seen) == 3
    assert ask(provider, schema_mode="prompt").text == "{}"
    assert len(server.seen) == 6


@both_sdks
@pytest.mark.parametrize("stall", [hang, drip])
def test_a_stalled_reply_meets_the_deadline(provider, stall, ask, server):
    server.usual = stall
    with pytest.raises(MemberError, match=r"no whole reply within 0\.2 s"):
        ask(provider, deadline=0.2, retries=0)


@both_sdks
def test_a_cancelled_call_gives_up_its_place(provider, call, ask, session, server):
    arrived = threading.Event()
    server.script.append(lambda handler: (arrived.set(), hang(handler)))
    hung = session.submit(call(provider, concurrency=1))
    assert arrived.wait(60)
    hung.cancel()
    assert ask(provider, concurrency=1).text == "{}"


@both_sdks
def test_retry_after_is_read_as_seconds_or_a_date(provider, ask, server, monkeypatch):
    asked = []
    monkeypatch.setattr(chat, "wait", lambda _, after, __: asked.append(after) or 0)
    values = ["7", formatdate(time.time() + 86400, usegmt=True), "soon"]
    server.script += [error(429, "Slow down", {"retry-after": value}) for value in values]
    ask(provider, retries=3)
    assert asked == [7, pytest.approx(86400, rel=0.01), 0]


def test_waits_grow_vary_and_are_capped():
    assert all(2 <= chat.wait(2, 0, 60) <= 4 for _ in range(50))
    assert len({chat.wait(30, 0, 60) for _ in range(50)}) > 1
    assert 7 < chat.wait(0, 7, 60) <= 8
    assert chat.wait(0, 86400, 60) == 60


@both_sdks
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (error(401, "No key"), "key_variable=MY_KEY"),
        (raw([{"error": {"message": "API key not valid."}}], 400), "wants a key"),
        (error(429, "Quota", type="insufficient_quota"), "no credit"),
        (error(400, "Your credit balance is too low"), "no credit"),
        (error(402, "Pay"), "no credit"),
        (error(200, "Pay", code=402), "no credit"),
        (error(404, "model: m"), "no model 'm'"),
        (error(400, "m is not a valid model ID"), "no model 'm'"),
        (raw("", 307, {"location": "/elsewhere"}), "address is wrong"),
        (error(400, "Unknown parameter: 'privacy'."), "field of extra_body"),
    ],
)
def test_a_lasting_fault_stops_every_waiting_call(provider, step, words, call, session, server):
    async def outcome(number):
        with pytest.raises(SetupError, match=words):
            await call(provider, numbered(number), **fields)

    fields = {"concurrency": 1, "extra_body": {"privacy": True}}
    server.script.append(step)
    session.run(together(outcome(number) for number in range(4)))
    assert len(server.seen) == 1
    assert session.run(call(provider, **fields)).text == "{}"


@both_sdks
def test_an_unreachable_server_stops_the_run(provider, ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match=r"cannot reach \w+ at http://127\.0\.0\.1"):
            ask(provider, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")


@both_sdks
@pytest.mark.parametrize("step", [error(400, "Prompt too long"), error(403, "Input was flagged")])
def test_a_refused_text_fails_alone_and_at_once(provider, step, ask, server):
    server.script.append(step)
    with pytest.raises(MemberError, match="status 40"):
        ask(provider)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("provider", "complaint", "gone", "change"),
    [
        (OpenAI, "'temperature' does not support 0", "temperature", "dropped temperature"),
        (Anthropic, "`temperature` is deprecated", "temperature", "dropped temperature"),
        (Anthropic, "cache_control: not permitted", "cache_control", "dropped cache_control"),
        (OpenAI, "Invalid schema: 'maxLength'", "maxLength", "dropped the schema's bounds"),
        (OpenAI, "response_format is unavailable", "json_schema", "schema mode schema -> json"),
        (Anthropic, "tool_choice is not supported", "tools", "schema mode tool -> prompt"),
        (
            OpenAI,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
            "max_tokens",
            "sent max_completion_tokens",
        ),
    ],
)
def test_a_refused_field_is_adapted_once(provider, complaint, gone, change, ask, server, ledger):
    server.script.append(error(400, complaint))
    for number in range(2):
        ask(provider, numbered(number), temperature=0, retries=0)
    assert [f'"{gone}"' in json.dumps(seen.body) for seen in server.seen] == [True, False, False]
    assert ledger.models["served-1"]["adapted"] == [change]


def test_a_change_that_did_not_help_is_forgotten(ask, server):
    server.script += [error(400, "Too long, counting the schema")] * 2
    with pytest.raises(MemberError):
        ask(OpenAI)
    assert ask(OpenAI).models["served-1"]["schema_mode"] == "schema"


@both_sdks
def test_a_model_that_thinks_its_tokens_away_gets_more_once(provider, ask, server):
    starved = reply("", "length")
    server.script += [starved, reply(), starved]
    assert ask(provider, schema_mode="prompt").text == "{}"
    with pytest.raises(MemberError, match="raise thinking_tokens"):
        ask(provider, numbered(1), schema_mode="prompt")
    assert [seen.body["max_tokens"] for seen in server.seen] == [1024, 9216, 9216]


def test_models_on_one_server_share_the_lowest_limit(call, ask, session, server):
    trio, under_way, counts = threading.Barrier(3, timeout=60), [], []

    def step(handler):
        under_way.append(handler)
        counts.append(len(under_way))
        trio.wait()
        under_way.remove(handler)
        reply()(handler)

    ask(OpenAI, concurrency=8)
    server.usual = step
    models = [(Anthropic, 3), (OpenAI, 8)]
    session.run(
        together(call(p, numbered(n), concurrency=c) for n in range(1, 7) for p, c in models)
    )
    assert (len(counts), max(counts)) == (12, 3)


def by_schema(handler):
    """Two guidelines of each dimension, and a confidence that depends on the prompt."""
    body = handler.body
    if "tools" in body:
        keys = body["tools"][0]["input_schema"]["properties"]
    else:
        keys = body["response_format"]["json_schema"]["schema"]["properties"]
    if "guidelines" in keys:
        said = {"guidelines": keys["guidelines"]["items"]["enum"][:2]}
    elif "domain" in keys:
        said = {"domain": "Essay", "features": []}
    else:
        confidence = 50 + len(json.dumps(body["messages"])) % 50
        said = {"quotes": [], "rationale": "Bland.", "label": "ai", "confidence": confidence}
    reply(json.dumps(said))(handler)


@both_sdks
def test_agentx_gives_the_same_verdict_when_a_fifth_of_calls_fail(provider, server):
    detector = textjury.load(
        "agentx",
        llm=f"{provider.use}:m",
        base_url=server.url,
        cache=False,
        overrides={"models.chat": {"max_wait": 0, "retries": 20, "extra_body": {"a": {"b": 1}}}},
    )
    server.usual = by_schema
    clean = detector.detect(ESSAY)
    faults = itertools.cycle(PASSING[name] for name in ("429", "529", "reset", "200 cut"))
    server.script += [by_schema if number % 5 else next(faults) for number in range(45)]
    assert detector.detect(ESSAY) == clean
    assert (clean.label, clean.usage.calls, len(server.seen)) == ("ai", 39, 2 * 39 + 9)
