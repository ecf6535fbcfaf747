"""The providers: each one's parameters, address, key and quirks."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, JsonValue, SecretStr, field_validator

from textjury.core.chat import Price
from textjury.core.plugin import Backend
from textjury.core.session import Session
from textjury.plugins.backends.remote.manner import Manner, SchemaMode
from textjury.plugins.backends.remote.schemas import BOUNDS, LENGTHS
from textjury.plugins.backends.reply_cache import CachedChat

if TYPE_CHECKING:
    from textjury.plugins.backends.remote.wire import Wire

_RESERVED = frozenset({"model", "system", "messages", "stream", "n"})


class Provider(Backend):
    """What every provider's declaration holds."""

    # A rejected address may hold a password.
    model_config = ConfigDict(hide_input_in_errors=True)

    incidental: ClassVar[frozenset[str]] = frozenset(
        {"key_variable", "context", "concurrency", "deadline", "retries", "max_wait"}
        | {"input_price", "output_price"}
    )
    home: ClassVar[str]
    """The provider's own address."""
    home_key: ClassVar[str | None] = None
    """The variable that holds its key."""

    model: str = Field(min_length=1)
    base_url: str | None = None
    key_variable: str | None = Field(default=None, pattern=r"^[A-Z][A-Z0-9_]*$")
    """The variable whose key is sent. Without it, only the provider's own address gets a key."""
    temperature: float | None = Field(default=None, ge=0)
    extra_body: dict[str, JsonValue] = {}
    schema_mode: SchemaMode | None = None
    thinking_tokens: int = Field(default=0, ge=0)
    """Added to each call's limit, since a model's thinking counts against it."""
    context: int | None = Field(default=None, ge=1)
    """The context, in tokens, of a server that cuts a longer prompt without saying so."""
    concurrency: int = Field(default=16, ge=1)
    deadline: float = Field(default=180, gt=0)
    """Seconds for one attempt, from sending to the reply's last byte."""
    retries: int = Field(default=7, ge=0)
    max_wait: float = Field(default=60, ge=0)
    """The most seconds between attempts, whatever `Retry-After` asks."""
    input_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    output_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """Of a million tokens, for a dry run's estimate."""

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an address such as http://127.0.0.1:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password or query; for a key, set key_variable")
        return url.rstrip("/")

    @field_validator("extra_body")
    @classmethod
    def _only_extras(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in sorted(body.keys() & _RESERVED):
            raise ValueError(f"cannot set {name!r}")
        return body

    @property
    def address(self) -> str:
        return self.base_url or self.home

    @property
    def at_home(self) -> bool:
        """Whether the address is the provider's own host, or a regional one under it."""
        given, home = urlsplit(self.address), urlsplit(self.home)
        return given.scheme == home.scheme and f".{given.netloc}".endswith(f".{home.netloc}")

    @property
    def key_source(self) -> str | None:
        return self.key_variable or (self.home_key if self.at_home else None)

    def open(self, session: Session) -> CachedChat:
        from textjury.plugins.backends.remote.chat import RemoteChat

        price = None
        if self.input_price is not None and self.output_price is not None:
            price = Price(self.input_price, self.output_price)
        return CachedChat(RemoteChat(self, session), self.identity(), session, price)

    @abstractmethod
    def manner(self) -> Manner:
        """How this provider likes to be asked."""

    @abstractmethod
    def wire(self, key: SecretStr | None) -> Wire:
        """Imports the SDK, and makes its client."""


class _OpenAIStyle(Provider):
    schema_mode: Literal["schema", "json", "prompt"] | None = None

    def wire(self, key: SecretStr | None) -> Wire:
        from textjury.plugins.backends.remote.openai_wire import OpenAIWire

        return OpenAIWire(self.address, key, vendor=isinstance(self, OpenAI) and self.at_home)


class OpenAI(_OpenAIStyle):
    """OpenAI's API, or with `base_url` any server that is compatible with it."""

    use: ClassVar[str] = "openai"
    home: ClassVar[str] = "https://api.openai.com/v1"
    home_key: ClassVar[str] = "OPENAI_API_KEY"

    def manner(self) -> Manner:
        if not self.at_home:
            return Manner()
        return Manner(
            limit_field="max_completion_tokens", unsent=LENGTHS, optional={"store": False}
        )


class OpenRouter(_OpenAIStyle):
    """Many vendors' models through OpenRouter."""

    use: ClassVar[str] = "openrouter"
    home: ClassVar[str] = "https://openrouter.ai/api/v1"
    home_key: ClassVar[str] = "OPENROUTER_API_KEY"

    def manner(self) -> Manner:
        return Manner(unsent=BOUNDS, mark_prefix=self.model.startswith("anthropic/"))


class DeepSeek(_OpenAIStyle):
    """DeepSeek's API."""

    use: ClassVar[str] = "deepseek"
    home: ClassVar[str] = "https://api.deepseek.com"
    home_key: ClassVar[str] = "DEEPSEEK_API_KEY"

    def manner(self) -> Manner:
        return Manner(modes=("json", "prompt"))


class Gemini(_OpenAIStyle):
    """Google's Gemini API."""

    use: ClassVar[str] = "gemini"
    home: ClassVar[str] = "https://generativelanguage.googleapis.com/v1beta/openai"
    home_key: ClassVar[str] = "GEMINI_API_KEY"

    def manner(self) -> Manner:
        return Manner(unsent=LENGTHS)


class Ollama(_OpenAIStyle):
    """A model served by Ollama."""

    use: ClassVar[str] = "ollama"
    home: ClassVar[str] = "http://127.0.0.1:11434/v1"

    context: int | None = Field(default=4096, ge=1)
    concurrency: int = Field(default=4, ge=1)

    @property
    def address(self) -> str:
        return super().address.removesuffix("/v1") + "/v1"

    def manner(self) -> Manner:
        return Manner()


class Anthropic(Provider):
    """Anthropic's API, or with `base_url` any server that is compatible with it."""

    use: ClassVar[str] = "anthropic"
    home: ClassVar[str] = "https://api.anthropic.com"
    home_key: ClassVar[str] = "ANTHROPIC_API_KEY"

    schema_mode: Literal["schema", "tool", "prompt"] | None = None

    @property
    def address(self) -> str:
        return super().address.removesuffix("/v1")  # the SDK adds it

    def manner(self) -> Manner:
        if self.at_home:
            return Manner(modes=("schema", "tool", "prompt"), unsent=BOUNDS, mark_prefix=True)
        # Other servers drop `output_config` without a word, but do know a forced tool call.
        return Manner(modes=("tool", "prompt"), mark_prefix=True)

    def wire(self, key: SecretStr | None) -> Wire:
        from textjury.plugins.backends.remote.anthropic_wire import AnthropicWire

        return AnthropicWire(self.address, key, vendor=self.at_home)


REMOTE: list[type[Provider]] = [OpenAI, Anthropic, OpenRouter, DeepSeek, Gemini, Ollama]
