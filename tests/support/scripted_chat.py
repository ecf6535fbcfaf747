"""A chat back end whose replies a test writes, and which records what it was asked."""

import asyncio
import json
from typing import Any

from pydantic import PrivateAttr

from textjury import Backend, ChatReply

NINE = [
    "claims", "particulars", "shared-knowledge",
    "ornament", "humour", "idiolect", "punctuation",
    "digression", "layout",
]  # fmt: skip
STEERS = {
    "confidence low.": 30,
    "somewhat low.": 45,
    "true confidence.": 60,
    "somewhat high.": 75,
    "confidence high.": 90,
}


def stage(request):
    keys = request.json_schema["properties"]
    if "label" in keys:
        return "meta" if "<reports-" in request.prompt else "guideline"
    return "profile" if "domain" in keys else "activation"


def offered(request):
    return request.json_schema["properties"]["guidelines"]["items"]["enum"]


def usual(request, active=NINE, **changes):
    """A route through `active`, and then AI at the worked example's five confidences."""
    if stage(request) == "profile":
        return {"domain": "Essay", "features": ["formal tone"]}
    if stage(request) == "activation":
        return {"guidelines": [name for name in offered(request) if name in active]}
    [confidence] = (c for ending, c in STEERS.items() if request.prompt.endswith(ending))
    answer = {"quotes": ["play a vital role"], "rationale": "Stock praise.", "label": "ai"}
    return answer | {"confidence": confidence} | changes


class ScriptedChat(Backend):
    """`script(request)` gives a dict, a string, a `ChatReply`, an error, or None for `usual`."""

    use = "scripted"

    _script: Any = PrivateAttr()
    _waves: list = PrivateAttr(default_factory=list)
    _under_way: int = PrivateAttr(0)

    def __init__(self, script=usual):
        super().__init__()
        self._script = script

    @property
    def waves(self):
        """The requests, grouped by those that were under way together."""
        return self._waves

    def asked(self, at=None):
        return [r for wave in self._waves for r in wave if at is None or stage(r) == at]

    def open(self, session):
        return self

    async def complete(self, request, ledger):
        if not self._under_way:
            self._waves.append([])
        self._waves[-1].append(request)
        self._under_way += 1
        # Turns of the loop, not seconds, so that a busy machine cannot split a wave.
        for _ in range(20):
            await asyncio.sleep(0)
        self._under_way -= 1
        ledger.usage.calls += 1
        reply = self._script(request)
        reply = usual(request) if reply is None else reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, ChatReply):
            return reply
        return ChatReply(text=reply if isinstance(reply, str) else json.dumps(reply))
