"""What an agent asks of a chat model, and what it gets back."""

from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, runtime_checkable

from pydantic import JsonValue

from textjury.core.findings import Frozen

if TYPE_CHECKING:
    from textjury.core.context import Ledger

BYTES_PER_TOKEN = 4
"""A little under what English takes, so that tokens are overestimated."""


class ChatRequest(Frozen):
    """One system message and one user message: `shared`, a blank line, then `prompt`."""

    system: str
    shared: str = ""
    """What many requests begin with, such as the judged text. Back ends reuse its prefix."""
    prompt: str
    json_schema: dict[str, JsonValue] | None = None
    """The reply's shape. Not every back end can enforce it, so validate the reply as well."""
    max_tokens: int = 1024
    repeat: int = 0
    """Above zero, asks for another reply to the same request, as a retry does."""

    @property
    def user(self) -> str:
        return f"{self.shared}\n\n{self.prompt}" if self.shared else self.prompt


class ChatReply(Frozen):
    text: str
    finish: Literal["stop", "length", "refusal"] = "stop"
    models: dict[str, JsonValue] = {}
    """For the result's provenance: the model that answered, by name, with facts about it."""


@runtime_checkable
class ChatModel(Protocol):
    async def complete(self, request: ChatRequest, ledger: "Ledger") -> ChatReply:
        """Raises `MemberError` if this call failed, and `SetupError` if every call would."""


class Price(NamedTuple):
    """Of a million tokens."""

    input: float
    output: float


@runtime_checkable
class MeteredChat(ChatModel, Protocol):
    """A chat model that obeys `offline` and `max_calls`, and can say what a call would cost."""

    price: Price | None

    def recall(self, request: ChatRequest) -> ChatReply | None:
        """The stored reply, if it can be found with no call."""
