import pytest
from support.samples import STORY
from support.scripted_chat import ScriptedChat, usual

import textjury
from textjury.core.preparation import prepare
from textjury.plugins.agents.passages import passages
from textjury.plugins.agents.quoting import check_quotes

TEXT = f"  \U0001f410 She said “it’s  illegal”—and left\r\nthe **old** ﬁeld (again).\n\n{STORY}"


def quoted(*quotes, raw=False):
    chat = ScriptedChat(lambda request: usual(request, ["claims"], quotes=quotes))
    detector = textjury.load("agentx-no-steering", models={"chat": chat}, raw=raw, cache=False)
    return detector.detect(TEXT).findings[1].quotes


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    ("quote", "source"),
    [
        ("The goat got out", "The goat got out"),
        ("(again)", "(again)"),
        ("—", "—"),
        ("said 'it's illegal' - and", "said “it’s  illegal”—and"),
        ("left the old field", "left\r\nthe **old** ﬁeld"),
        ('"Ate half of the cricket scorebook..."', "ate half of the cricket scorebook"),
    ],
)
def test_a_quote_gets_its_offsets_in_the_text_as_read(quote, source, raw):
    [found] = quoted(quote, raw=raw)
    assert (found.text, found.found, TEXT[found.start : found.end]) == (quote, True, source)


@pytest.mark.parametrize("quote", ["the sheep got out", "legal", "...", "goat.*out"])
def test_an_invented_quote_is_marked(quote):
    [missing] = quoted(quote)
    assert (missing.found, missing.start, missing.end) == (False, None, None)


def test_blank_and_repeated_quotes_are_dropped():
    assert [quote.text for quote in quoted(" ", "goat", "goat ")] == ["goat"]


def test_offsets_in_a_part_are_offsets_in_the_whole():
    whole = prepare(TEXT).text
    part = whole.part(whole.value.index("The goat"), len(whole.value))
    inside, outside = check_quotes(["cricket", "She said"], passages(part, 1000, None))
    assert (inside.start, outside.found) == (TEXT.index("cricket"), False)
