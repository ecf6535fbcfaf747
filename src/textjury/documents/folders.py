"""The files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from textjury.documents.formats import UNSUPPORTED, ending

# What Windows, macOS and Spark leave beside a user's files.
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "icon\r", "_success", "_metadata"}


def files_in(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """In the same order on every machine, since resuming and sharding count on it."""
    seen = set() if seen is None else seen
    if (real := folder.resolve()) in seen:  # a link back to a folder already read
        return
    seen.add(real)
    try:
        names = {path.name for path in folder.iterdir()}
    except OSError:
        yield folder  # so that reading it reports why
        return
    for name in sorted(names):
        if name.startswith((".", "~$")) or name.lower() in _LITTER or _is_assets(name, names):
            continue
        path = folder / name
        # Unlike Path's, these tests do not raise where permission is lacking.
        if os.path.isdir(path) and ending(name) not in UNSUPPORTED:  # noqa: PTH112
            yield from files_in(path, seen)
        elif not _is_special(path):
            yield path


def _is_assets(name: str, names: set[str]) -> bool:
    """A browser saves `page.html` with its scripts and pictures in `page_files`."""
    page = name.removesuffix("_files")
    return page != name and not names.isdisjoint([f"{page}.html", f"{page}.htm"])


def _is_special(path: Path) -> bool:
    """Opening a pipe or a device could wait for ever."""
    try:
        return path.is_fifo() or path.is_socket() or path.is_char_device()
    except OSError:
        return False
