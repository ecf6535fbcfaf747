"""The zip file around a docx or an xlsx."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from textjury.core.errors import TextjuryError, first_line
from textjury.documents import limits
from textjury.documents.limits import UnreadableError
from textjury.documents.streams import Stream

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""How the old Office formats begin, and the new ones when they have a password."""


def open_package(stream: Stream, kind: str, limit: int, xml_limit: int) -> IO[bytes]:
    """The file, once it is known not to be encrypted or to unpack past the limits."""
    file = cast(IO[bytes], stream.rewound())
    limits.check(file.seek(0, io.SEEK_END), limit)
    with damage_reported(kind):
        if stream.head.startswith(OLE):
            raise UnreadableError(_not_a_zip(file, kind))
        with zipfile.ZipFile(file) as package:
            parts = package.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise UnreadableError(_encrypted(kind))
    limits.check(sum(part.file_size for part in parts), limit, "the unpacked file")
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    limits.check(xml, xml_limit, "the unpacked XML")
    file.seek(0)
    return file


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    try:
        yield
    except TextjuryError:
        raise
    except Exception as error:  # the libraries raise whatever a broken part leads them into
        cause = first_line(error)[:120]
        raise UnreadableError(f"the file is damaged, or is not really {kind} ({cause})") from error


def _not_a_zip(file: IO[bytes], kind: str) -> str:
    import olefile

    with olefile.OleFileIO(file) as container:
        if container.exists("EncryptedPackage"):
            return _encrypted(kind)
    return f"this is an old Office file, not {kind}; open it and save it as {kind}"


def _encrypted(kind: str) -> str:
    return f"the {kind} file is encrypted; save a copy without the password"
