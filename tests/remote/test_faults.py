"""Faults that are retried, that fail one call, and that stop the run."""

import socket
import threading
import time
from email.utils import formatdate

import pytest
from support.chat_server import drip, error, hang, raw
from support.remote import PASSING, both_sdks, numbered

from textjury import MemberError, SetupError
from textjury.core.batching import together
from textjury.plugins.backends.remote import chat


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
@pytest.mark.parametrize(
    "step", [error(400, "Prompt too long"), error(403, "Flagged: my spend limit")]
)
def test_a_refused_text_fails_alone_and_at_once(provider, step, ask, server):
    server.script.append(step)
    with pytest.raises(MemberError, match="status 40"):
        ask(provider)
    assert len(server.seen) == 1
