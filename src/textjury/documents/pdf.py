"""The lines of a PDF, with where they stand on the page."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import regex

from textjury.core.errors import first_line
from textjury.documents import limits
from textjury.documents.limits import UnreadableError
from textjury.documents.page_layout import PrintedLine, running_text
from textjury.documents.streams import Stream
from textjury.ensembles.admission import MAX_CHARACTERS, MIN_WORDS

# PDFium puts this in place of a hyphen and the line break after it.
_WRAPPED = "\x02"
_LINE = regex.compile(rf"[^\s{_WRAPPED}](?:[^\r\n{_WRAPPED}]*[^\s{_WRAPPED}])?{_WRAPPED}?")
_UNMAPPED = regex.compile(r"(?V1)[[\p{Cc}\p{Co}\ufffd]--\s]")


def pdf_text(stream: Stream) -> tuple[str, tuple[str, ...]]:
    """The running text, and a warning if some pages are pictures."""
    import pypdfium2 as pdfium

    file = stream.rewound()
    limits.check(file.seek(0, io.SEEK_END), limits.DOCUMENT_BYTES)
    file.seek(0)
    try:
        with closing(pdfium.PdfDocument(file)) as pdf:
            pages, scanned = _pages(pdf)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            fault = "the PDF is encrypted; save a copy without the password"
        else:
            fault = f"the file is damaged, or is not really a PDF ({first_line(error)})"
        raise UnreadableError(fault) from error
    text = running_text(pages)
    if not text:
        raise UnreadableError("the PDF has no text; if it is a scan, run OCR on it")
    if len(_UNMAPPED.findall(text)) > len(text) / 10:
        raise UnreadableError("the PDF's fonts do not say which letters they draw; run OCR on it")
    unread = f"{scanned} of the PDF's {len(pages)} pages are pictures, and were not read"
    return text, (unread,) if scanned else ()


def _pages(pdf: Any) -> tuple[list[list[PrintedLine]], int]:
    from pypdfium2 import raw

    limits.check(len(pdf), limits.PDF_PAGES, "the PDF", "pages")
    pages, characters, scanned = [], 0, 0
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
            characters += layer.count_chars()
            limits.check(characters, MAX_CHARACTERS, "the PDF's text", "characters")
            pages.append(lines := list(_lines(layer)))
            # A scanner's stamp does not make a page text.
            if sum(len(line.text.split()) for line in lines) < MIN_WORDS:
                scanned += any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if scanned > len(pages) / 2:
        raise UnreadableError(
            f"the PDF looks scanned: {scanned} of {len(pages)} pages are pictures; run OCR on it"
        )
    return pages, scanned


def _lines(layer: Any) -> Iterator[PrintedLine]:
    from pypdfium2 import raw

    # Character by character, since the indices of the page's text as a whole can drift.
    codes = (raw.FPDFText_GetUnicode(layer.raw, index) for index in range(layer.count_chars()))
    content = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    for line in _LINE.finditer(content):
        first, last = line.start(), line.end() - 1
        left, bottom, _, top = layer.get_charbox(first, loose=True)
        right = layer.get_charbox(last, loose=True)[2]
        text = line[0].replace(_WRAPPED, "-").encode("utf-16", "surrogatepass")
        marked = _is_furniture(layer, first) and _is_furniture(layer, last)
        yield PrintedLine(
            text.decode("utf-16", "replace"), left, right, bottom, top - bottom, marked
        )


def _is_furniture(layer: Any, index: int) -> bool:
    """A tagged PDF, as word processors save it, marks its headers and footers as artifacts."""
    from pypdfium2 import raw

    if not (drawn := raw.FPDFText_GetTextObject(layer.raw, index)):
        return False
    for number in range(raw.FPDFPageObj_CountMarks(drawn)):
        name, size = (ctypes.c_ushort * 32)(), ctypes.c_ulong()
        mark = raw.FPDFPageObj_GetMark(drawn, number)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), size)
        if bytes(name).startswith("Artifact\0".encode("utf-16-le")):
            return True
    return False
