"""A request that a server refuses is put another way."""

import json
import threading

import pytest
from support.chat_server import error, reply
from support.remote import both_sdks, numbered

from textjury import MemberError
from textjury.plugins.backends.remote.providers import (
    Anthropic,
    OpenAI,
)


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


def test_a_slow_call_does_not_undo_what_a_quicker_one_learned(call, ask, session, server, ledger):
    arrived, released = threading.Event(), threading.Event()
    no_temperature = error(400, "temperature is unsupported")
    server.script += [no_temperature, lambda h: (arrived.set(), released.wait(60), reply()(h))]
    server.script += [no_temperature, error(400, "response_format is unavailable")]
    slow = session.submit(call(OpenAI, temperature=0))
    assert arrived.wait(60)
    ask(OpenAI, numbered(1), temperature=0)
    released.set()
    slow.result()
    both = ["dropped temperature", "schema mode schema -> json"]
    assert ledger.models["served-1"]["adapted"] == both
    assert ask(OpenAI, numbered(2), temperature=0).models["served-1"]["adapted"] == both
