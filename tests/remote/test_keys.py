"""A key goes to its own host, and nowhere else."""

import logging
import traceback
from pathlib import Path

import pytest
from pydantic import ValidationError
from support.chat_server import ChatServer, error, reply
from support.remote import HOSTED, KEY, both_sdks, numbered

from textjury import MemberError, SetupError
from textjury.plugins.backends.remote.providers import (
    REMOTE,
    OpenAI,
)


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


@both_sdks
def test_a_key_echoed_as_the_reply_is_not_kept(provider, at_home, ask, server, tmp_path):
    server.usual = reply(f"Unknown key {KEY}-{provider.use}, **really**")
    assert ask(provider).text == "Unknown key [key], **really**"
    server.usual = error(500, f"No route for {KEY}-{provider.use}")
    with pytest.raises(MemberError, match=r"No route for \[key\]"):
        ask(provider, numbered(1))
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"No route" in stored
    assert KEY.encode() not in stored
