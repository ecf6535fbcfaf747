"""The on-disk cache: bounded, and safe to share between processes."""

import hashlib
import json
import sqlite3
from functools import cached_property
from pathlib import Path
from typing import Any

import diskcache

from textjury.core.errors import SetupError

_FORMAT = "v1"


def digest(*parts: object) -> str:
    """A stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """A study's cache may come from someone else, and diskcache would unpickle what is in it."""

    def fetch(self, mode: int, *rest: Any) -> Any:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, *rest)


class Store:
    """Bytes by key. With no folder it keeps nothing. The oldest entries leave first."""

    def __init__(self, folder: Path | None, limit_bytes: int = 2**30, writes: bool = True) -> None:
        self.enabled = folder is not None
        self._folder = folder
        self._limit_bytes, self._writes = limit_bytes, writes

    def read_only(self) -> "Store":
        return Store(self._folder, self._limit_bytes, writes=False)

    @cached_property
    def _cache(self) -> diskcache.Cache | None:
        if self._folder is None or not (self._writes or (self._folder / _FORMAT).exists()):
            return None
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return diskcache.Cache(
                self._folder / _FORMAT, disk=_BytesOnly, size_limit=self._limit_bytes
            )
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error

    def get(self, key: str) -> bytes | None:
        try:
            value: bytes | None = None if self._cache is None else self._cache.get(key, retry=True)
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error
        return value

    def put(self, key: str, value: bytes) -> None:
        try:
            if self._writes and self._cache is not None:
                self._cache.set(key, value, retry=True)
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> SetupError:
        return SetupError(
            f"cannot use the cache in {self._folder}: {error}; "
            "delete it, set TEXTJURY_CACHE_DIR or pass --no-cache"
        )
