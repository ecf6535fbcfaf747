"""A chat back end whose replies a test writes."""

import json
from collections.abc import Callable
from typing import Any, Self
from uuid import uuid4

from pydantic import Field, PrivateAttr

from textjury.core.chat import ChatReply, ChatRequest
from textjury.core.context import Ledger
from textjury.core.plugin import Backend
from textjury.core.session import Session

Reply = str | dict[str, Any] | ChatReply | Exception


class ScriptedChat(Backend):
    """Answers with `script`, or with what it returns if it is a function of the `ChatRequest`.

    A string is the reply, a dict is sent as JSON, and an exception is raised.
    """

    use = "scripted"
    incidental = frozenset({"instance"})

    instance: str = Field(default_factory=lambda: uuid4().hex, repr=False)
    """A session opens equal back ends only once, and two scripts are not the same."""
    _script: Reply | Callable[[ChatRequest], Reply] = PrivateAttr()
    _requests: list[ChatRequest] = PrivateAttr(default_factory=list)

    def __init__(self, script: Reply | Callable[[ChatRequest], Reply]) -> None:
        super().__init__()
        self._script = script

    @property
    def requests(self) -> list[ChatRequest]:
        """All that it was asked, in order."""
        return self._requests

    def open(self, session: Session) -> Self:
        return self

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        self._requests.append(request)
        ledger.usage.calls += 1
        reply = self._script(request) if callable(self._script) else self._script
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, ChatReply):
            return reply
        return ChatReply(text=reply if isinstance(reply, str) else json.dumps(reply))
