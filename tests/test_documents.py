import io
import zipfile
from pathlib import Path

import docx
import pypdfium2
import pytest
import reportlab
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas
from support.files import (
    EXAMPLE,
    PARAGRAPHS,
    error_of,
    piped,
    text_of,
    write_docx,
    write_essays,
    write_lines,
    write_pdf,
    write_xlsx,
)
from support.toys import Fixed

import textjury
from textjury import Ensemble
from textjury.core.errors import SetupError
from textjury.core.preparation import prepare
from textjury.documents import limits
from textjury.documents.reading import read_documents


def test_an_essay_reads_the_same_in_every_format():
    documents = list(read_documents(write_essays()))
    assert len(pypdfium2.PdfDocument("essay.pdf")) > 1
    assert [document.text for document in documents] == [EXAMPLE] * 5
    assert {prepare(d.text).text.value for d in documents} == {prepare(EXAMPLE).text.value}


def test_an_essay_gets_the_same_label_in_every_format(real_session):
    detector = textjury.load("fast", session=real_session)
    assert [result.label for result in detector.stream(read_documents(write_essays()))] == [
        "ai"
    ] * 5


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>A <b>bo</b>ld\n  &amp; <a href=x>linked</a><p>B<br>C", "A bold & linked\n\nB\nC"),
        ("A<!-- no --><script>no</script><style>p{}</style><template>no</template>", "A"),
        ("<p hidden>no<p>A<span style='color:red; DISPLAY : None'>no</span>", "A"),
        ("<style>.x,#y{display:none}</style><p class=x>no<p id=y>no<p>A", "A"),
        ("<style>@media print{p{display:none}} body{opacity:0}</style><p>A", "A"),
        ("<p style='opacity:0.5'>A <del>no</del><ins>B</ins><pre>no</pre>", "A B"),
        ("<div>no</div><main><table><tr><td>A<td>B</table></main>", "A\n\nB"),
        ("A<br><br>B", "A\n\nB"),
        pytest.param("<font>" * 3000 + "A</font> B", "A B", id="deep"),
        ("<body><p>A</p></body></html><p>B</p>", "A\n\nB"),
    ],
)
def test_html_gives_what_a_reader_sees(page, text):
    assert text_of("page.html", page) == text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("# A\n\n- *B*\n- `C` ![no](x.png)\n\n> D<!-- no -->", "A\n\nB\n\nC\n\nD"),
        ("\ufeff---\r\ntitle: no\r\n---\r\nA\r\nB\r\n", "A B"),
        ("+++\ntitle = 'no'\n+++\nA\n\n    no()\n\n~~~\nno\n~~~", "A"),
        ("---\n\nA rule above\n\n---\n\nB", "A rule above\n\nB"),
        ("Its <title> is A.\n\nB", "Its <title> is A.\n\nB"),
        ("A <BUTTON> or <button>no</button> B", "A <BUTTON> or B"),
        ("<script> runs *A*.\n\nEnd with `</script>`", "<script> runs A.\n\nEnd with </script>"),
        ("A\n\n> <title> B <main> C <video src=x /> D", "A\n\n<title> B <main> C D"),
        ("<script>\nno\n\nno\n</script>\n\nA <del>no</del>", "A"),
        ("A[^1]\n\n|B|C|\n|-|-|\n\n[^1]: D", "A\n\nB\n\nC\n\nD"),
    ],
)
def test_markdown_gives_its_prose(source, text):
    assert text_of("notes.md", source) == text


def test_docx_reads_as_with_changes_accepted():
    def run(text, properties=""):
        return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'

    document = docx.Document()
    for content in [
        f"{run('Kept ')}<w:ins>{run('inserted ')}</w:ins><w:del><w:r><w:delText>no</w:delText>"
        f"</w:r></w:del><w:moveFrom>{run('no')}</w:moveFrom>{run('no', '<w:vanish/>')}"
        f"<w:r><w:instrText>PAGE</w:instrText></w:r><w:hyperlink>{run('linked')}</w:hyperlink>",
        f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('Joined ')}",
        f"<w:sdt><w:sdtContent>{run('up')}</w:sdtContent></w:sdt><w:r><w:pict><w:txbxContent>"
        f"<w:p>{run('Boxed')}</w:p></w:txbxContent></w:pict></w:r>{run(' here')}",
    ]:
        document.element.body[-1].addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.add_paragraph("no()", document.styles.add_style("Source Code", 1))
    document.styles.add_style("Aside", 1).font.hidden = True
    document.add_paragraph("no", "Aside")
    document.add_comment(document.paragraphs[0].runs[0], "no")
    document.save("a.docx")
    assert text_of("a.docx") == "Kept inserted linked\n\nJoined up here\n\nBoxed\n\nIn a table"


@pytest.mark.parametrize(
    "style", [{"firstLineIndent": 30, "leading": 24}, {"alignment": 4, "spaceAfter": 8}]
)
def test_pdf_paragraphs_survive_their_layout(style):
    assert text_of(write_pdf("a.pdf", style=style, size=(460, 300))) == EXAMPLE


def test_pdf_words_are_made_whole():
    font = Path(reportlab.__file__).parent / "fonts" / "Vera.ttf"
    pdfmetrics.registerFont(ttfonts.TTFont("Vera", font))
    lines = ["the \ufb01rst com-", "munity had long-", "term and anti-", "French and 3-", "D re-"]
    assert text_of(write_lines("a.pdf", [*lines, "form, a re-form"], "Vera")) == (
        "the first community had long-term and anti-French and 3-D re-form, a re-form"
    )


def test_a_header_that_the_pdf_marks_need_not_repeat():
    canvas = Canvas("a.pdf")
    canvas.addLiteral("/Artifact BMC")
    canvas.drawString(72, 800, "Draft")
    canvas.addLiteral("EMC")
    canvas.drawString(72, 700, "The body of the page.")
    canvas.save()
    assert text_of("a.pdf") == "The body of the page."


def test_a_manuscript_loses_its_line_numbers():
    lines = [f"{number}   and so it goes on" for number in range(8, 16)]
    assert text_of(write_lines("a.pdf", lines)) == " ".join(["and so it goes on"] * 8)


def test_a_scan_is_named_as_one():
    Image.new("L", (40, 40)).save("page.png")
    canvas = Canvas("scan.pdf")
    canvas.drawImage("page.png", 0, 0, 595, 842)
    canvas.drawString(20, 20, "Scanned with a phone")
    canvas.save()
    document = docx.Document()
    document.add_picture("page.png")
    document.save("scan.docx")
    assert all("OCR" in error_of(name) for name in ("scan.pdf", "scan.docx", "page.png"))


def test_a_scanned_page_among_others_is_a_warning():
    Image.new("L", (40, 40)).save("page.png")
    canvas = Canvas("a.pdf")
    canvas.drawString(20, 700, "and so it goes on " * 5)
    canvas.showPage()
    canvas.drawImage("page.png", 0, 0, 595, 842)
    canvas.save()
    [result] = textjury.load(Ensemble(members={"a": Fixed()})).stream(read_documents(["a.pdf"]))
    assert "1 of the PDF's 2 pages are pictures, and were not read" in result.warnings


def test_an_encrypted_file_is_named_as_one():
    for name in (write_docx("a.docx"), write_xlsx("a.xlsx", rows=[["text"], [EXAMPLE]])):
        with Path(f"locked-{name}").open("wb") as locked:
            OOXMLFile(io.BytesIO(Path(name).read_bytes())).encrypt("secret", locked)
        assert "is encrypted" in error_of(f"locked-{name}")
    assert "is encrypted" in error_of(write_pdf("locked.pdf", encrypt="secret"))
    # A password for editing alone does not keep a reader out.
    assert text_of(write_pdf("open.pdf", encrypt=StandardEncryption("", "owner"))) == EXAMPLE


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_file_is_named_as_one(share):
    for name in (write_docx("a.docx"), write_pdf("a.pdf"), write_xlsx("a.xlsx", rows=[["text"]])):
        content = Path(name).read_bytes()
        assert "damaged" in error_of(name, content[: int(len(content) * share)])


def test_a_folder_is_read_in_order_and_nothing_in_it_goes_unmentioned():
    wanted = ["a/z.txt", "a.txt", "b.doc", "b.html", "c.pages", "d.py", "e"]
    skipped = [".git/x.txt", ".x.txt", "~$a.docx", "Thumbs.db", "b_files/x.js"]
    for name in [*reversed(wanted), *skipped]:
        path = Path("in", name.replace(".pages", ".pages/Index.zip"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Words")
    Path("in/loop").symlink_to(".")
    documents = list(read_documents(["in"]))
    assert [document.id for document in documents] == [f"in/{name}" for name in wanted]
    assert [d.id for d in documents if d.error] == ["in/b.doc", "in/c.pages", "in/d.py"]
    assert "save it as docx" in documents[2].error


def test_an_empty_folder_is_refused():
    Path("in/deeper").mkdir(parents=True)
    with pytest.raises(SetupError, match="no files to read"):
        read_documents(["in"])


def test_standard_input_is_recognised():
    for name in write_essays():
        if name != "essay.md":
            assert [(d.id, d.text) for d in piped(Path(name).read_bytes())] == [("stdin", EXAMPLE)]
    assert [d.text for d in piped(b"{curly} prose")] == ["{curly} prose"]
    assert ".rtf" in piped(rb"{\rtf1 Words}")[0].error
    assert "not plain text" in piped(bytes(range(256)))[0].error


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("PLAIN_BYTES", "essay.txt"),
        *[("MARKUP_BYTES", name) for name in ("essay.md", "essay.html", "essay.docx")],
        *[("DOCUMENT_BYTES", name) for name in ("essay.docx", "essay.pdf")],
        ("PDF_PAGES", "essay.pdf"),
    ],
)
def test_a_file_past_a_limit_is_refused(limit, name, monkeypatch):
    write_essays()
    monkeypatch.setattr(limits, limit, 1)
    assert "over the limit of 1 " in error_of(name)


def test_a_small_docx_that_unpacks_past_the_limit_is_refused():
    with zipfile.ZipFile(
        write_docx("a.docx", PARAGRAPHS[:1]), "a", zipfile.ZIP_DEFLATED
    ) as package:
        package.writestr("word/big.xml", b" " * limits.MARKUP_BYTES)
    assert "unpacked XML is over the limit" in error_of("a.docx")
