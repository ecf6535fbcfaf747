"""The public scripted back end, with AGENT-X's usual replies and a record of its waves."""

import asyncio
from functools import partial

from pydantic import PrivateAttr

from textjury import testing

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


def _or_usual(script, request):
    reply = script(request)
    return usual(request) if reply is None else reply


class ScriptedChat(testing.ScriptedChat):
    """`script(request)` may also give None, for `usual`."""

    _waves: list = PrivateAttr(default_factory=list)
    _under_way: int = PrivateAttr(0)

    def __init__(self, script=usual):
        super().__init__(partial(_or_usual, script))

    @property
    def waves(self):
        """The requests, grouped by those that were under way together."""
        return self._waves

    def asked(self, at=None):
        return [r for wave in self._waves for r in wave if at is None or stage(r) == at]

    async def complete(self, request, ledger):
        if not self._under_way:
            self._waves.append([])
        self._waves[-1].append(request)
        self._under_way += 1
        # Turns of the loop, not seconds, so that a busy machine cannot split a wave.
        for _ in range(20):
            await asyncio.sleep(0)
        self._under_way -= 1
        return await super().complete(request, ledger)
