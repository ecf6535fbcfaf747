"""`--offline` replays a run from the cache."""

import diskcache
import pytest
from support.chat_server import by_schema, error, reply
from support.remote import KEY, agentx, essays, judged
from support.samples import ESSAY, STORY
from support.scripted_chat import ScriptedChat

import textjury
from textjury import SetupError
from textjury.core.store import Store


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_replay_follows_second_tries_adaptations_and_failures(provider, server, monkeypatch):
    def step(handler):
        doomed = "How firmly" in str(handler.body) and "somewhat low" in str(handler.body)
        (error(500, "Oops") if doomed else by_schema)(handler)

    chat = {"temperature": 0, "retries": 0, "key_variable": "MY_KEY"}
    monkeypatch.setenv("MY_KEY", KEY)
    server.script += [error(400, "temperature is unsupported"), reply('{"domain": 3}')]
    server.usual = step
    [first] = agentx(server, provider, chat=chat).detect_many([ESSAY])
    assert first.provenance["models"]["served-1"]["adapted"] == ["dropped temperature"]
    assert (first.status, "Oops" in " ".join(first.warnings)) == ("ok", True)

    monkeypatch.delenv("MY_KEY")
    server.seen.clear()
    again = agentx(server, provider, chat=chat, offline=True).detect(ESSAY)
    assert judged([again]) == judged([first])
    assert (server.seen, again.usage.calls, again.usage.cached) == ([], 0, first.usage.calls)


def test_only_a_replay_repeats_a_failure(server):
    server.script.append(error(400, "Not now"))
    server.usual = by_schema
    live, replay = agentx(server, short=True), agentx(server, short=True, offline=True)
    statuses = [detector.detect(ESSAY).status for detector in (live, replay, live, replay)]
    assert statuses == ["failed", "failed", "ok", "ok"]


def test_a_miss_stops_the_replay_after_the_texts_that_are_there(server):
    server.usual = by_schema
    agentx(server, short=True).detect_many(essays(2))
    results = agentx(server, short=True, offline=True).stream([*essays(2), STORY])
    assert [next(results).status, next(results).status] == ["ok", "ok"]
    with pytest.raises(SetupError, match="not in the cache"):
        next(results)
    assert len(server.seen) == 8


def test_one_lost_reply_is_not_passed_over_by_the_quorum(server, tmp_path):
    server.usual = by_schema
    agentx(server).detect(ESSAY)
    with diskcache.Cache(tmp_path / "cache" / "v1") as cache:
        del cache[list(cache)[-1]]  # one of the meta agent's five
    with pytest.raises(SetupError, match="not in the cache"):
        agentx(server, offline=True).detect(ESSAY)


def test_a_replay_needs_the_cache(server):
    with pytest.raises(SetupError, match="cannot go with --no-cache"):
        agentx(server, offline=True, cache=False)


@pytest.mark.parametrize("limit", [{"offline": True}, {"max_calls": 5}])
def test_a_back_end_that_would_ignore_a_limit_is_not_called(limit):
    chat = ScriptedChat()
    with pytest.raises(SetupError, match="'scripted' cannot obey"):
        textjury.load("agentx", models={"chat": chat}, **limit).detect(ESSAY)
    assert not chat.asked()


def test_a_pickle_in_a_shared_cache_is_not_opened(tmp_path):
    with diskcache.Cache(tmp_path / "v1") as cache:
        cache["pickled"], cache["plain"] = {"an": "object"}, b"bytes"
    assert [Store(tmp_path).get(key) for key in ("pickled", "plain")] == [None, b"bytes"]
