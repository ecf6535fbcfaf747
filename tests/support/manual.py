"""The manual's pages, with their examples, links and anchors."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]


class Block(NamedTuple):
    place: str
    language: str
    source: str
    file: str | None
    """Set where the paragraph before it is only a file's name and a colon."""


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    tokens = _tokens(page)
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.info in languages:
            named = re.fullmatch(r"`([\w/]+\.\w+)`:", tokens[index - 2].content)
            place = f"{name(page)}:{token.map[0] + 1}"
            yield Block(place, token.info, token.content, named and named[1])


def commands(page):
    """The arguments of each `detect` or `textjury` in a shell example."""
    for block in blocks(page, "sh", "bash", "console", ""):
        for line in block.source.replace("\\\n", " ").splitlines():
            for part in re.split(r" (?:\||&&|;) ", line.removeprefix("$ ")):
                call = re.match(
                    r"\s*(?:\w+=\S+ +)*(?:\S*bin/)?((?:detect|textjury)(?: .*|$))", part
                )
                if call:
                    yield shlex.split(re.split(r" \d?[<>]| &$", call[1])[0], comments=True)


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and not re.match(r"[a-z]+:", target)]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
