"""Keeps a long run's memory flat."""

import ctypes
import sys
import time

_SECONDS = 3
"""Pages that go back must be fetched again, so it is not done after every short job."""


class Heap:
    """glibc keeps the gaps that tensors leave between small live objects: gigabytes in an hour."""

    def __init__(self) -> None:
        library = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._trim = getattr(library, "malloc_trim", None)
        self._due = 0.0

    def give_back(self) -> None:
        """Return free pages to the system, unless that was done a moment ago."""
        if self._trim and time.monotonic() >= self._due:
            self._trim(ctypes.c_size_t(0))
            self._due = time.monotonic() + _SECONDS
