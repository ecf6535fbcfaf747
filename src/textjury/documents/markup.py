"""The prose that a reader sees in HTML and Markdown."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import regex

from textjury.documents import limits
from textjury.documents.decoding import text_of
from textjury.documents.mentions import keep_mentions
from textjury.documents.streams import Stream

_LEFT_OUT = regex.compile(
    "title|script|style|template|noscript|iframe|object|svg|math|canvas|audio|video|xml"
    "|pre|del|nav|footer|button|select|textarea|datalist|rt|rp"
)
# Left open, these too would hide the text around them, or show it as markup.
_SWALLOWING = f"{_LEFT_OUT.pattern}|main|dialog|plaintext|xmp|noembed|noframes"
_BLOCK = regex.compile(
    "p|div|h[1-6]|hr|blockquote|[uod]l|li|d[td]|table|caption|t[rdh]|figure|figcaption|pre|nav"
    "|main|article|section|aside|header|footer|address|details|summary|form|fieldset|center"
)
_HIDING = {"display": "none", "visibility": "hidden", "opacity": 0, "mso-hide": "all"}
_HIDING_RULES = 200
_FRONT_MATTER = regex.compile(
    r"(?s)\A\s*+(?:---[ \t]*\n(?=\s*+(?:#[^\n]*\n\s*+)*+[\w\"' -]++:).*?\n(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n.*?\n\+\+\+)[ \t]*(?:\n|\Z)"
)
# Runs of white space collapse in HTML, so breaks are marked with characters that are not that.
_PARAGRAPH, _LINE = "\0", "\1"


def html_text(stream: Stream) -> str:
    return _prose(text_of(stream.whole(limits.MARKUP_BYTES)))


def markdown_text(stream: Stream) -> str:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin

    source = regex.sub(r"\r\n?", "\n", text_of(stream.whole(limits.MARKUP_BYTES)))
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin).use(keep_mentions, _SWALLOWING)
    for marker in ("footnote_ref", "footnote_anchor"):
        parser.add_render_rule(marker, lambda *_: "")
    return _prose(parser.render(_FRONT_MATTER.sub("", source)))


def _prose(html: str) -> str:
    from bs4 import BeautifulSoup, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "lxml", huge_tree=True)
    text = "".join(_pieces(page.find("main", hidden=False) or page, _hidden_by_sheets(page)))
    text = regex.sub(r"[ \t\r\n\f]+", " ", text)
    text = regex.sub(f" ?{_LINE} ?", "\n", text).replace("\n\n", _PARAGRAPH)
    return "\n\n".join(filter(None, map(str.strip, text.split(_PARAGRAPH))))


def _pieces(root: Any, hidden: set[int]) -> Iterator[str]:
    from bs4 import Tag
    from bs4.element import PreformattedString

    # No recursion: tags that are never closed can nest thousands deep.
    stack = [root]
    while stack:
        node = stack.pop()
        if not isinstance(node, Tag):
            if not isinstance(node, PreformattedString):  # comments and declarations
                yield node
        elif id(node) in hidden or _is_hidden(node):
            continue
        elif node.name == "br":
            yield _LINE
        else:
            if _BLOCK.fullmatch(node.name):
                yield _PARAGRAPH
                stack.append(_PARAGRAPH)
            if not _LEFT_OUT.fullmatch(node.name):
                stack.extend(reversed(node.contents))


def _is_hidden(tag: Any) -> bool:
    return (
        tag.has_attr("hidden")
        or (tag.name == "dialog" and not tag.has_attr("open"))
        or (tag.has_attr("style") and _hides(tag["style"]))
    )


def _hidden_by_sheets(page: Any) -> set[int]:
    """Elements that the page's own style sheets hide, whatever the screen."""
    import tinycss2
    from soupsieve import SelectorSyntaxError

    selectors = [
        tinycss2.serialize(rule.prelude)
        for sheet in page.find_all("style")
        if sheet.get("media", "all") in ("all", "screen")
        for rule in tinycss2.parse_stylesheet(sheet.string or "", True, True)
        if rule.type == "qualified-rule" and _hides(rule.content)
    ]
    hidden: set[int] = set()
    for selector in selectors[:_HIDING_RULES]:  # each takes a pass over the page
        with suppress(SelectorSyntaxError, NotImplementedError):
            # A page that is hidden whole is waiting for a script to show it.
            hidden.update(id(t) for t in page.select(selector) if t.name not in ("html", "body"))
    return hidden


def _hides(declarations: Any) -> bool:
    import tinycss2

    values = {
        rule.lower_name: getattr(token, "lower_value", getattr(token, "value", None))
        for rule in tinycss2.parse_blocks_contents(declarations, True, True)
        if rule.type == "declaration"
        for token in rule.value
        if token.type not in ("whitespace", "comment")
    }
    return any(values.get(name) == value for name, value in _HIDING.items())
