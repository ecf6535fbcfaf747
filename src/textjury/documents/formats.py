"""Which reader a file gets, by its ending and its first bytes."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePath

import regex

from textjury.core.document import Document
from textjury.documents import limits
from textjury.documents.decoding import text_of
from textjury.documents.json_files import read_json, read_json_lines
from textjury.documents.limits import UnreadableError
from textjury.documents.markup import html_text, markdown_text
from textjury.documents.office import OLE, damage_reported
from textjury.documents.parquet import read_parquet
from textjury.documents.pdf import pdf_text
from textjury.documents.rows import Columns
from textjury.documents.spreadsheets import read_spreadsheet
from textjury.documents.streams import Stream, Unpacked
from textjury.documents.word import word_text
from textjury.documents.workbooks import read_workbook


def _plain_text(stream: Stream) -> str:
    return text_of(stream.whole(limits.PLAIN_BYTES))


TEXTS: dict[str, Callable[[Stream], str | tuple[str, tuple[str, ...]]]] = {
    **dict.fromkeys([".txt", ".text"], _plain_text),
    **dict.fromkeys([".md", ".markdown"], markdown_text),
    **dict.fromkeys([".html", ".htm", ".xhtml"], html_text),
    ".docx": word_text,
    ".pdf": pdf_text,
}
"""Each gives a text, alone or with warnings."""
ROWS: dict[str, Callable[[Stream, str, Columns], Iterator[Document]]] = {
    **dict.fromkeys([".csv", ".tsv"], read_spreadsheet),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".json": read_json,
}
UNSUPPORTED = {
    f".{ending}": advice
    for endings, advice in {
        "doc docm dot dotx odt fodt rtf pages wpd wps gdoc epub": "save it as docx or PDF",
        "tex mht mhtml eml msg ppt pptx odp key ipynb xml": "save it as PDF or plain text",
        "xls xlsb ods numbers gsheet": "save it as xlsx or CSV",
        "zip tar tgz 7z rar bz2 xz zst": "unpack it first",
        "jpg jpeg png gif tif tiff heic webp bmp": "if it shows text, run OCR on it",
    }.items()
    for ending in endings.split()
}

_SIGNATURES = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf", b"PAR1\x15": ".parquet"}
_JSON = regex.compile(r'\s*(?:\[\s*)?\{\s*"')
_HTML = regex.compile(r"(?i)\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b")


def ending(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def read_stream(stream: Stream, name: str, named: Columns) -> Iterator[Document]:
    if stream.head.startswith(b"\x1f\x8b"):
        stream = Stream(Unpacked(stream))
    kind = ending(name)
    if kind not in UNSUPPORTED:
        # What a file plainly is counts for more than what it is called.
        kind = next((k for start, k in _SIGNATURES.items() if stream.head.startswith(start)), kind)
    if not any(kind in known for known in (TEXTS, ROWS, UNSUPPORTED)):
        stream, kind = _recognised(stream)
    if kind in UNSUPPORTED:
        raise UnreadableError(f"textjury does not read {kind} files; {UNSUPPORTED[kind]}")
    if kind in ROWS:
        yield from ROWS[kind](stream, name, named)
    else:
        read = TEXTS[kind](stream)
        text, warnings = (read, ()) if isinstance(read, str) else read
        yield Document(text, name, {"file": name}, warnings=warnings)


def _recognised(stream: Stream) -> tuple[Stream, str]:
    """For standard input, and files whose ending says nothing."""
    if stream.head.startswith(b"PK\x03\x04"):
        file = stream.rewound()
        with damage_reported("docx or xlsx"), zipfile.ZipFile(file) as package:
            folders = {part.partition("/")[0] for part in package.namelist()}
        file.seek(0)
        kind = ".docx" if "word" in folders else ".xlsx" if "xl" in folders else ".zip"
        return Stream(file), kind
    if stream.head.startswith(OLE):
        raise UnreadableError("this Office file is old or encrypted; save it as plain docx or xlsx")
    if _JSON.match(stream.opening):
        return stream, ".json"
    return stream, ".html" if _HTML.match(stream.opening) else ".txt"
