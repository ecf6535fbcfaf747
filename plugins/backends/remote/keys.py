"""API keys: from the environment, then `.env`, and never into a message."""

import re

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from textjury.core.errors import SetupError

# Providers echo the ends of a refused key around a row of stars.
_MASKED = re.compile(r"\S*\*{3}\S*")
_SHORTEST_SECRET = 16
"""A shorter key is a stand-in for a keyless server, such as "none", and may be a reply's word."""


def read_key(variable: str, provider: str) -> SecretStr:
    class Keys(BaseSettings):
        model_config = SettingsConfigDict(
            env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
        )
        key: SecretStr = Field(default=SecretStr(""), validation_alias=variable)

    key = Keys().key.get_secret_value().strip()
    if not key:
        raise SetupError(f"{provider} needs a key: set {variable} in the environment or in .env")
    # The HTTP library would refuse such a header with an error that quotes it.
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{variable} holds a character that no key has; copy the key again")
    return SecretStr(key)


def without_key(reply: str, key: SecretStr | None) -> str:
    """A gateway may report a refused key as if the model had said it."""
    secret = key.get_secret_value() if key else ""
    return reply.replace(secret, "[key]") if len(secret) >= _SHORTEST_SECRET else reply


def redact(message: str, key: SecretStr | None) -> str:
    if key is None:
        return message
    return _MASKED.sub("[key]", message.replace(key.get_secret_value(), "[key]"))
