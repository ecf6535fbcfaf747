"""The limit on calls under way, and the order in which they go."""

import asyncio
import re
import threading

from support.chat_server import by_schema, reply
from support.remote import agentx, essays, numbered

from textjury.core.batching import together
from textjury.plugins.backends.remote.gate import Gate
from textjury.plugins.backends.remote.providers import (
    Anthropic,
    OpenAI,
)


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


def test_the_earliest_text_goes_first(server):
    server.usual = by_schema
    agentx(server, short=True, chat={"concurrency": 1}).detect_many(essays(8))
    order = [int(re.search(r"number (\d)", str(seen.body))[1]) for seen in server.seen]
    last = {text: place for place, text in enumerate(order)}
    assert last[0] < order.index(4)
    assert sorted(last, key=last.get) == list(range(8))


def test_one_call_a_text_can_fill_a_limit_of_100(call, session, server):
    everyone = threading.Barrier(100, timeout=60)
    session.run(call(OpenAI, concurrency=100))
    server.usual = lambda handler: (everyone.wait(), reply()(handler))
    calls = (call(OpenAI, numbered(n), concurrency=100, retries=0) for n in range(1, 101))
    assert [answer.text for answer in session.stream(calls)] == ["{}"] * 100


def test_cancelled_waiters_lose_no_place(session):
    async def crowd():
        gate = Gate.to("http://127.0.0.1", 1, session)
        async with gate:
            early, late = (asyncio.create_task(gate.__aenter__()) for _ in range(2))
            await asyncio.sleep(0)
            early.cancel()
        await asyncio.sleep(0)
        late.cancel()  # it has just been given the place
        async with asyncio.timeout(60), gate:
            return early.cancelled(), late.cancelled()

    assert session.run(crowd()) == (True, True)
