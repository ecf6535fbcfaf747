"""Settings: from options first, then `TEXTJURY_*` variables, then `.env`."""

from pathlib import Path
from typing import Any, Literal, Self

from platformdirs import user_cache_path
from pydantic import Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from textjury.core.errors import SetupError

Dtype = Literal["auto", "float32", "bfloat16", "float16", "int8"]


class Settings(BaseSettings):
    """How a run is carried out. What it computes is declared in the registry."""

    model_config = SettingsConfigDict(
        env_prefix="TEXTJURY_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    ensemble: str = "jury"
    fpr: float | None = Field(default=None, gt=0, lt=1)
    """The share of human texts that may be flagged. None takes the calibration's own rule."""
    raw: bool = False
    llm: str | None = None
    """`PROVIDER:MODEL`, in place of the registry's `chat` model."""
    base_url: str | None = None
    device: str = "auto"
    dtype: Dtype = "auto"
    cache: bool = True
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("textjury"))
    cache_gb: float = Field(default=2, gt=0)
    offline: bool = False
    """Chat replies come from the cache alone."""
    max_calls: int | None = Field(default=None, ge=0)
    """The most requests that one session sends to chat models, retries included."""

    @model_validator(mode="after")
    def _replays_from_a_cache(self) -> Self:
        if self.offline and not self.cache:
            raise SetupError("--offline replays from the cache, so it cannot go with --no-cache")
        return self

    @classmethod
    def read(cls, **options: Any) -> "Settings":
        """Settings with these options on top. An option that is None is left unset."""
        for name in options.keys() - cls.model_fields.keys():
            raise TypeError(f"unknown setting {name!r}")
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            raise SetupError(
                f"bad setting {fault['loc'][0]} = {fault['input']!r}: {fault['msg']}"
            ) from error
        except UnicodeDecodeError as error:
            raise SetupError("the file .env is not UTF-8; save it as UTF-8") from error
