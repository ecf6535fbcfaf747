"""The errors that textjury raises, by what they should stop."""

import difflib
from collections.abc import Iterable


class TextjuryError(Exception):
    """An expected fault, with a one-line message fit to show to a user."""


class SetupError(TextjuryError):
    """Bad usage or configuration, a bad key, a model out of reach. It stops the whole run."""


class MemberError(TextjuryError):
    """A member could not judge one text. It spoils that text only."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and what the nearest valid name is."""
    nearest = difflib.get_close_matches(name, sorted(valid), n=1, cutoff=0)
    hint = f"; the nearest valid name is {nearest[0]!r}" if nearest else ""
    return f"unknown {kind} {name!r}{hint}"


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
