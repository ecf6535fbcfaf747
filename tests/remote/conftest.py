"""Remote back ends run through both real SDKs. Every request goes to a loopback server."""

import pytest
from support.chat_server import ChatServer
from support.remote import HOSTED, KEY, REQUEST

from textjury import Ledger, Session
from textjury.core.settings import Settings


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
