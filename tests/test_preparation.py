import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import ESSAY

from textjury.core.preparation import prepare

CLEAN = 'The well-known café owner said, "It\'s fine" - and left... Nobody (not even Ida) paid.'


def value(text):
    return prepare(text).text.value


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN,
        textwrap.fill(CLEAN, 10),
        CLEAN.replace(" ", " \r\n\t"),
        CLEAN.replace(" ", "\u00a0"),
        "The well-known café owner said, “It’s fine”—and left… Nobody (not even Ida) paid.",
        "The well-known café owner said, «It’s fine» -- and left... Nobody (not even Ida) paid.",
        "The well-known café owner said , ``It 's fine'' – and left ... Nobody ( not even Ida ) paid .",  # noqa: E501
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("fi", "ﬁ"),
        "\ufeff" + "\u200b".join(CLEAN),
        CLEAN.translate(str.maketrans("aeoIT", "аеοІТ")),
        "# " + CLEAN.replace("owner", "**owner**"),
    ],
)
def test_formatting_and_disguises_change_nothing(variant):
    assert value(variant) == CLEAN


def test_disguises_are_counted():
    prepared = prepare("A p\u200blain wоrd")
    assert (prepared.zero_width, prepared.look_alikes) == (1, 1)


@pytest.mark.parametrize("text", ["TNFα binds", "Он сказал: а я сор.", "中文 text", "\ufeffBOM"])
def test_other_scripts_are_no_disguise(text):
    prepared = prepare(text)
    assert (prepared.zero_width, prepared.look_alikes) == (0, 0)
    assert prepared.text.value == text.lstrip("\ufeff")


@pytest.mark.parametrize(
    ("found", "original"),
    [("cafe", "c\u200bafe"), ("fine", "ﬁne"), ("é", "e\u0301"), ('"so far"', "“so\r\n far”")],
)
def test_offsets_lead_back_to_the_source(found, original):
    source = f"  Before…  {original}  \n after"
    text = prepare(source).text
    start = text.value.index(found, 9)
    assert source[slice(*text.source_range(start, start + len(found)))] == original


@settings(derandomize=True, database=None)
@given(st.text("ab о\u200b\n-—“ﬁ…*.\u0301'A", max_size=40))
def test_origins_are_ordered_and_keep_letters_in_place(source):
    text = prepare(source).text
    assert len(text.origins) == len(text.value)
    assert list(text.origins) == sorted(text.origins)
    for index, character in enumerate(text.value):
        start, end = text.source_range(index, index + 1)
        assert 0 <= start < end <= len(source)
        assert character != "b" or source[start] == "b"


def test_a_part_knows_its_original_layout():
    text = prepare(ESSAY).text
    start = text.value.index("ages")
    part = text.part(start, start + len("ages. Furthermore"))
    assert (part.value, part.original) == ("ages. Furthermore", "ages.\n\nFurthermore")
