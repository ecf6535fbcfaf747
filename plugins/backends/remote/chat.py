"""A remote chat model, and the one policy for its faults: retry, adapt, fail the call or stop."""

from __future__ import annotations

import asyncio
import random
import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import JsonValue, SecretStr

from textjury.core.chat import BYTES_PER_TOKEN, ChatReply, ChatRequest
from textjury.core.context import Ledger
from textjury.core.errors import MemberError, SetupError, TextjuryError
from textjury.core.session import Session
from textjury.plugins.backends.remote.faults import FaultError
from textjury.plugins.backends.remote.gate import Gate
from textjury.plugins.backends.remote.keys import read_key, redact, without_key
from textjury.plugins.backends.remote.manner import Manner
from textjury.plugins.backends.remote.wire import Answer, Wire, encodable

if TYPE_CHECKING:
    from textjury.plugins.backends.remote.providers import Provider

_FIRST_WAIT = 1.0
_QUOTED_CHARACTERS = 300


class RemoteChat:
    def __init__(self, declared: Provider, session: Session) -> None:
        self._declared, self._budget = declared, session.budget
        self._gate = Gate.to(declared.address, declared.concurrency, session)
        self._manner = _first_manner(declared)
        self._has_answered = False
        self._stopped: SetupError | None = None

    @cached_property
    def _key(self) -> SecretStr | None:
        """Read for the first call, so that a replay or a dry run needs none."""
        source = self._declared.key_source
        return read_key(source, self._declared.use) if source else None

    @cached_property
    def _wire(self) -> Wire:
        return self._declared.wire(self._key)

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        earlier = self._stopped
        # The place is held between attempts too, so that a rate limit slows every call down.
        async with self._gate:
            # Calls that were waiting stop too. Later ones try again: the fault may be mended.
            if self._stopped is not None and self._stopped is not earlier:
                raise SetupError(*self._stopped.args)
            try:
                return await self._adapting(request, ledger)
            except FaultError as fault:
                error = self._explain(fault)
            if isinstance(error, SetupError):
                self._stopped = error
            raise error

    async def _adapting(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        manner = self._manner
        while True:
            try:
                answer = await self._retrying(request, manner, ledger)
            except FaultError as fault:
                adapted = manner.after_refusal(str(fault), request.json_schema is not None)
                if fault.kind != "refused" or adapted is None:
                    raise
            else:
                starved = answer.finish == "length" and (answer.thought or not answer.text.strip())
                if not starved or (adapted := manner.with_room_to_think()) is None:
                    break
            manner = adapted
        if answer.finish == "length" and not answer.text.strip():
            raise FaultError(
                "unusable", "it used every token before replying; raise thinking_tokens"
            )
        # Kept only now that it has worked: a misread complaint must not affect other calls.
        # A slow call that needed fewer changes must not undo those of a quicker one.
        if len(manner.changes) > len(self._manner.changes):
            self._manner = manner
        return self._reply(answer, manner)

    async def _retrying(self, request: ChatRequest, manner: Manner, ledger: Ledger) -> Answer:
        retries, attempt = self._declared.retries, 0
        while True:
            try:
                return await self._attempt(request, manner, ledger)
            except FaultError as fault:
                # An address that has never answered is more likely wrong than busy.
                reconnects = retries if self._has_answered else min(1, retries)
                if attempt >= {"transient": retries, "unreachable": reconnects}.get(fault.kind, 0):
                    raise
                await asyncio.sleep(wait(attempt, fault.retry_after, self._declared.max_wait))
            attempt += 1

    async def _attempt(self, request: ChatRequest, manner: Manner, ledger: Ledger) -> Answer:
        declared, wire = self._declared, self._wire
        self._check_fit(len(encodable(request.system + request.user).encode()) // BYTES_PER_TOKEN)
        try:
            async with self._budget.call(), asyncio.timeout(declared.deadline):
                answer = await wire.ask(declared.model, request, manner, declared.extra_body)
        except TimeoutError:
            raise FaultError(
                "transient", f"no whole reply within {declared.deadline:g} s"
            ) from None
        self._has_answered = True
        ledger.usage.calls += 1
        ledger.usage.input_tokens += answer.input_tokens
        ledger.usage.output_tokens += answer.output_tokens
        self._check_fit(answer.input_tokens + answer.output_tokens)
        if answer.finish == "stop" and not answer.text.strip():
            raise FaultError("transient", "the reply has no content")
        return answer

    def _check_fit(self, tokens: int) -> None:
        if (context := self._declared.context) and tokens >= context:
            raise FaultError(
                "unusable",
                f"about {tokens:,} tokens would be cut to its context of {context:,}; give the "
                "server a longer one, and set the model's `context` to match",
            )

    def _reply(self, answer: Answer, manner: Manner) -> ChatReply:
        declared = self._declared
        facts: dict[str, JsonValue] = {
            "provider": declared.use,
            "base_url": declared.address,
            "requested": declared.model,
            "schema_mode": manner.mode,
            "adapted": list(manner.changes),
        }
        models: dict[str, JsonValue] = {encodable(answer.model or declared.model): facts}
        text = without_key(encodable(answer.text), self._key)
        return ChatReply(text=text, finish=answer.finish, models=models)

    def _explain(self, fault: FaultError) -> TextjuryError:
        declared = self._declared
        server = f"{declared.use} at {declared.address}"
        printable = "".join(c if c.isprintable() else " " for c in redact(str(fault), self._key))
        said = " ".join(printable.split())[:_QUOTED_CHARACTERS]
        match fault.kind:
            case "key" if declared.key_source:
                return SetupError(f"{server} refused the key in {declared.key_source} ({said})")
            case "key":
                return SetupError(
                    f"{server} wants a key and was sent none; name the variable that holds it, "
                    f"as in --set models.chat.key_variable=MY_KEY ({said})"
                )
            case "credit":
                return SetupError(f"{server} says that the account has no credit left ({said})")
            case "model":
                return SetupError(
                    f"{server} has no model {declared.model!r}, or the address is wrong ({said})"
                )
            case "unreachable":
                return SetupError(f"cannot reach {server} ({said})")
            case "refused":
                # Never dropped to get a reply: it may be what keeps the text private.
                for name in map(re.escape, declared.extra_body):
                    if re.search(rf"['\"`]{name}['\"`.]|: {name}(:|$)", str(fault)):
                        return SetupError(f"{server} refused a field of extra_body ({said})")
        return MemberError(f"the call to {server} failed: {said}")


def wait(attempt: int, retry_after: float, most: float) -> float:
    """Seconds before the next attempt. Jitter parts the calls of a wave that failed together."""
    backoff: float = min(most, _FIRST_WAIT * 2 ** min(attempt, 16))
    return min(most, retry_after + random.uniform(0.5, 1) * backoff)


def _first_manner(declared: Provider) -> Manner:
    """The provider's manner, with the user's parameters."""
    manner = declared.manner()
    modes, chosen = manner.modes, declared.schema_mode
    if chosen:
        modes = modes[modes.index(chosen) :] if chosen in modes else (chosen, *modes)
    given = {} if declared.temperature is None else {"temperature": declared.temperature}
    optional = {**manner.optional, **given}
    return replace(manner, modes=modes, optional=optional, thinking_tokens=declared.thinking_tokens)
