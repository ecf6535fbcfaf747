"""The text of a docx as it reads with tracked changes accepted."""

from collections.abc import Iterator
from typing import Any

import regex

from textjury.documents import limits
from textjury.documents.limits import UnreadableError
from textjury.documents.office import damage_reported, open_package
from textjury.documents.streams import Stream

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# A text box is stored twice: once more as a fallback for old programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_LEFT_OUT = {_FALLBACK, *(_W + tag for tag in ("del", "moveFrom", "pPr", "rPr", "rt"))}
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CHARACTERS = {_W + tag: character for tag, character in _MARKS.items()}
_NOT_PROSE = regex.compile(
    r"(?i)toc \d|toc heading|(?:source )?code(?: ?block)?|html preformatted|macro"
)


def word_text(stream: Stream) -> str:
    import docx

    file = open_package(stream, "docx", limits.DOCUMENT_BYTES, limits.MARKUP_BYTES)
    with damage_reported("docx"):
        document = docx.Document(file)
        body = document.element.body
        paragraphs = "".join(_Walk(document.styles.element).pieces(body)).split("\0")
    if body.find(f".//{_W}altChunk") is not None:
        raise UnreadableError("the docx embeds another file's text; open it and save it again")
    text = "\n\n".join(filter(None, map(str.strip, paragraphs)))
    if not text and next(body.iter(f"{_W}drawing", f"{_W}pict"), None) is not None:
        raise UnreadableError("the docx holds pictures and no text; if it is a scan, run OCR on it")
    return text


class _Walk:
    """python-docx's own `text` misses tracked insertions, content controls and text boxes."""

    def __init__(self, styles: Any) -> None:
        self._styles = {style.get(f"{_W}styleId"): style for style in styles.iter(f"{_W}style")}
        self._hiding = {id_: self._style_hides(id_) for id_ in self._styles}

    def pieces(self, parent: Any, hidden: bool = False) -> Iterator[str]:
        """The visible text, with a NUL, which XML cannot hold, after each paragraph."""
        for node in parent:
            if node.tag == f"{_W}t":
                yield "" if hidden else node.text or ""
            elif node.tag in _CHARACTERS:
                yield "" if hidden else _CHARACTERS[node.tag]
            elif node.tag == f"{_W}r":
                styled = self._hiding.get(_setting(node, "rPr", "rStyle"))
                states = (_vanishes(node), styled, hidden)
                yield from self.pieces(node, next(s for s in states if s is not None))
            elif node.tag == f"{_W}p":
                yield from self._paragraph(node)
            elif node.tag == f"{_W}txbxContent":
                continue  # it comes after the paragraph that it is anchored in
            elif node.tag not in _LEFT_OUT and _setting(node, "sdtPr", "showingPlcHdr") is None:
                yield from self.pieces(node, hidden)

    def _paragraph(self, node: Any) -> Iterator[str]:
        style = _setting(node, "pPr", "pStyle")
        if style in self._styles and _NOT_PROSE.fullmatch(
            _setting(self._styles[style], "name") or ""
        ):
            return
        yield from self.pieces(node, bool(self._hiding.get(style)))
        if _setting(node, "pPr", "rPr", "del") is None:  # else it runs on into the next
            yield "\0"
        for box in node.iter(f"{_W}txbxContent"):
            around = list(box.iterancestors(f"{_W}p", *_LEFT_OUT))
            if around[0] is node and not any(a.tag in _LEFT_OUT for a in around):
                yield from self.pieces(box)

    def _style_hides(self, id_: str | None) -> bool | None:
        for _ in range(20):  # styles may be based on each other in a ring
            if (style := self._styles.get(id_)) is None:
                break
            if (hides := _vanishes(style)) is not None:
                return hides
            id_ = _setting(style, "basedOn")
        return None


def _vanishes(node: Any) -> bool | None:
    value = _setting(node, "rPr", "vanish")
    return None if value is None else value not in ("0", "false", "off")


def _setting(node: Any, *path: str) -> str | None:
    """The value at `path`: empty if it is there without one."""
    found = node.find("/".join(_W + step for step in path))
    return None if found is None else str(found.get(f"{_W}val", ""))
