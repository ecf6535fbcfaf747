"""Tags that Markdown prose only mentions, as in "the <title> of a page": they are never closed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex


def keep_mentions(parser: Any, names: str) -> None:
    """A markdown-it plugin. `names` is a pattern for the tags that must not be left open."""
    from markdown_it.rules_block import html_block

    tag = regex.compile(rf"(?i)<(/?)({names})(?=[\s/>])")
    outside_code = regex.compile(rf"(?i)`[^`\n]*+`(*SKIP)(*FAIL)|{tag.pattern}")

    @cache
    def unclosed_in(source: str) -> set[int]:
        return _unclosed((found.start(), found) for found in outside_code.finditer(source))

    def block(state: Any, line: int, end: int, silent: bool) -> bool:
        """A line that starts with a mention is prose, not a block of HTML."""
        mention = state.bMarks[line] + state.tShift[line] in unclosed_in(state.src)
        return not mention and html_block(state, line, end, silent)

    def inline(state: Any) -> None:
        for paragraph in state.tokens:
            tags = [token for token in paragraph.children or () if token.type == "html_inline"]
            for place in _unclosed(enumerate(tag.match(token.content) for token in tags)):
                token = tags[place]
                token.type = "text"
                if not token.content[1:-1].isalpha():  # with attributes, it is markup after all
                    token.content = ""

    parser.block.ruler.at("html_block", block, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.core.ruler.push("mentions", inline)


def _unclosed(tags: Iterable[tuple[int, regex.Match[str] | None]]) -> set[int]:
    """The places of the opening tags that no closing tag answers."""
    opened: dict[str, list[int]] = defaultdict(list)
    for place, tag in tags:
        if tag is None:
            continue
        places = opened[tag[2].lower()]
        if not tag[1]:
            places.append(place)
        elif places:
            places.pop()
    return {place for places in opened.values() for place in places}
