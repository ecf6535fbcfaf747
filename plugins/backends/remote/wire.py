"""What the two wire formats share: the prompt, the HTTP client and the reply's meaning."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

import httpx2
from pydantic import SecretStr, ValidationError

from textjury.core.chat import ChatRequest
from textjury.core.errors import first_line
from textjury.plugins.backends.remote.faults import FaultError, checked
from textjury.plugins.backends.remote.manner import Manner

Body = dict[str, Any]

# The deadline bounds the rest. Left to the SDKs, reads would time out on a schedule of their own.
_TIMEOUT = httpx2.Timeout(None, connect=10)
_certificates = cache(httpx2.create_ssl_context)  # a tenth of a second each time
_PLAIN_HEADERS = {
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    *("anthropic-version", "x-stainless-raw-response"),
}
_CONTROL_TOKEN = re.compile(
    r"<(?=[|\uff5c][^\s<>]+>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])"
)


@dataclass(frozen=True)
class Answer:
    """A reply, whichever format it came in."""

    text: str
    finish: Literal["stop", "length", "refusal"]
    thought: bool
    model: str | None
    input_tokens: int
    output_tokens: int


def _is_this_machine(host: str) -> bool:
    try:
        return (number := ip_address(host)).is_loopback or number.is_unspecified
    except ValueError:
        return host == "localhost"


class Wire(ABC):
    """One SDK's client. `vendor` is true only at the address of that SDK's own maker."""

    status_error: ClassVar[Any]
    connection_error: ClassVar[type[Exception]]

    def __init__(self, address: str, key: SecretStr | None, vendor: bool) -> None:
        self._key = key
        http = httpx2.AsyncClient(
            verify=_certificates(),
            limits=httpx2.Limits(max_connections=None),
            # A redirect would take the text to a host that the user did not name, and a proxy
            # would take it off a machine that it need not leave.
            follow_redirects=False,
            trust_env=not _is_this_machine(urlsplit(address).hostname or ""),
            event_hooks={"request": [] if vendor else [self._strip_headers]},
        )
        self._connect(
            # Given no key, an SDK looks for its maker's in the environment.
            api_key=key.get_secret_value() if key else "none",
            base_url=address,
            max_retries=0,
            timeout=_TIMEOUT,
            http_client=http,
        )

    async def _strip_headers(self, request: httpx2.Request) -> None:
        """The SDKs add organisation, project and custom headers from the environment."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key.get_secret_value()}"

    async def ask(
        self, model: str, request: ChatRequest, manner: Manner, extra: Mapping[str, Any]
    ) -> Answer:
        """One attempt. Raises `FaultError`."""
        body = {"model": model, **self._body(request, manner), **manner.optional}
        body[manner.limit_field] = request.max_tokens + manner.thinking_tokens
        for name, value in extra.items():
            both = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if both else value
        try:
            response = await self._post(body)
        except self.status_error as error:
            response = error.response
        except (self.connection_error, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, self.connection_error) else error
            never = isinstance(
                cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
            )
            reason = first_line(cause or error)
            raise FaultError("unreachable" if never else "transient", reason) from None
        try:
            return self._answer(checked(response))
        except ValidationError:
            raise FaultError("transient", "the reply holds no message") from None

    @abstractmethod
    def _connect(self, **options: Any) -> None: ...

    @abstractmethod
    def _body(self, request: ChatRequest, manner: Manner) -> Body:
        """The messages, and the schema in the manner's mode."""

    @abstractmethod
    async def _post(self, body: Body) -> httpx2.Response:
        """The raw response: the SDKs' own parsing lets a malformed one through."""

    @abstractmethod
    def _answer(self, body: Any) -> Answer: ...


def user_message(request: ChatRequest, manner: Manner) -> Body:
    prompt = request.prompt
    if request.json_schema and manner.mode in ("json", "prompt"):
        schema = json.dumps(request.json_schema)
        prompt += f"\n\nReply with JSON alone, following this JSON schema:\n{schema}"
    shared, prompt = inert(request.shared), inert(prompt)
    if not (shared and manner.mark_prefix):
        return {"role": "user", "content": f"{shared}\n\n{prompt}" if shared else prompt}
    marked = {"type": "text", "text": f"{shared}\n\n", "cache_control": {"type": "ephemeral"}}
    return {"role": "user", "content": [marked, {"type": "text", "text": prompt}]}


def inert(text: str) -> str:
    """Servers of open models read `<|im_end|>` and its kin in a message as control tokens."""
    return encodable(_CONTROL_TOKEN.sub(r"\g<0> ", text))


def encodable(text: str) -> str:
    """A lone surrogate can be neither sent nor stored."""
    return text.encode(errors="replace").decode()
