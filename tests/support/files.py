"""Real files of each format, written with the libraries that users' files come from."""

import html
import io
import sys
from pathlib import Path

import docx
import openpyxl
import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate

from textjury.documents.reading import read_documents

EXAMPLE = (Path(__file__).parents[2] / "examples" / "essay.txt").read_text().strip()
PARAGRAPHS = EXAMPLE.split("\n\n")


def read(name, content=None, **columns):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_documents([name], **columns))


def text_of(name, content=None):
    [document] = read(name, content)
    assert document.error is None
    return document.text


def error_of(name, content=None):
    [document] = read(name, content)
    assert document.text == ""
    return document.error


class _Pipe(io.BytesIO):
    def seekable(self):
        return False


def piped(content, **columns):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(_Pipe(content)))
        return list(read_documents(["-"], **columns))


def write_docx(name, paragraphs=PARAGRAPHS):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Libraries, second draft"
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(name)
    return name


def write_pdf(name, paragraphs=PARAGRAPHS, style=None, size=(360, 300), **options):
    """On pages small enough that the example takes several, each with a header and a number."""

    def furniture(canvas, _):
        canvas.drawString(72, size[1] - 40, f"Libraries, second draft, sheet {canvas._pageNumber}")
        canvas.drawCentredString(size[0] / 2, 36, f"- {canvas._pageNumber} -")

    style = ParagraphStyle("body", **(style or {"spaceAfter": 10}))
    story = [Paragraph(html.escape(paragraph), style) for paragraph in paragraphs]
    template = SimpleDocTemplate(name, pagesize=size, **options)
    template.build(story, onFirstPage=furniture, onLaterPages=furniture)
    return name


def write_lines(name, lines, font="Helvetica"):
    """A one-page PDF whose lines break exactly here."""
    canvas = Canvas(name)
    canvas.setFont(font, 11)
    for index, line in enumerate(lines):
        canvas.drawString(72, 760 - 14 * index, line)
    canvas.save()
    return name


def write_xlsx(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def write_essays():
    """The example in each format, with what each adds to the prose."""
    Path("essay.txt").write_text(EXAMPLE)
    marked = EXAMPLE.replace("vital role", "[**vital** role](https://example.org)")
    Path("essay.md").write_text(f"---\ntitle: Libraries\n---\n\n{marked}\n\n```\nx = 1\n```\n")
    body = "".join(f"<p>{html.escape(paragraph)}\n" for paragraph in PARAGRAPHS)
    Path("essay.html").write_text(f"<!doctype html><title>Libraries</title><nav>Home</nav>{body}")
    return ["essay.txt", "essay.md", "essay.html", write_docx("essay.docx"), write_pdf("essay.pdf")]
