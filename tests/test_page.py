"""What the HTML report says, its limits, and the file that it writes."""

import errno
import os
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from support.pages import agents, judged, scorer, with_passages, written
from support.samples import ESSAY, STORY
from support.scripted_chat import ScriptedChat
from support.toys import numbered

import textjury
from textjury import Finding, SetupError, hookimpl
from textjury.core.document import Document
from textjury.core.findings import Quote, Span
from textjury.core.result import Result
from textjury.plugins.scorers.similarity import Similarity
from textjury.report import explaining, page
from textjury.report.histogram import histogram
from textjury.report.marking import mark
from textjury.report.page import Page

REPORT = Path("report.html")


def said(selector):
    found = BeautifulSoup(REPORT.read_text(encoding="utf-8"), "html.parser").select(selector)
    return [" ".join(element.get_text().split()) for element in found]


def scored(*scores):
    judged(REPORT, scorer(), [Document(numbered(score), f"s{score}") for score in scores])


def test_a_flag_comes_with_its_limits_and_its_rate():
    scored(500)
    [verdict] = said(".verdict")
    assert verdict.startswith("Likely AI")
    assert verdict.count("Fewer than 1 in 200 human texts") == 1
    assert "A flag is not proof" in verdict
    assert "flag about 1 in 100 human texts by mistake" in verdict
    assert (len(said("#advice")), said("#overview, script")) == (1, [])


def test_no_sign_of_ai_is_not_proof_either():
    scored(100)
    assert said(".verdict h3") == ["No sign of AI"]
    assert "not proof that a person wrote it" in said(".limits")[0]


def test_a_method_without_a_calibration_promises_no_rate():
    judged(REPORT, agents(), [Document(ESSAY), Document(STORY)])
    assert all("no rate of false flags" in text for text in said(".limits, #summary"))
    assert said("article h2") == ["Text 1", "Text 2"]
    assert said("svg") == []


def test_texts_without_a_verdict_say_why_and_are_not_counted_as_judged():
    documents = [
        Document(numbered(500)),
        Document(numbered(5)),
        Document("Too short."),
        Document("", error="scan.pdf holds no text"),
        Document(None),
    ]
    judged(REPORT, scorer(), documents)
    assert said(".counts li") == [
        "1 Likely AI",
        "2 Not checked",
        "1 Cannot tell",
        "1 No sign of AI",
    ]
    assert "1 of the 2 texts" in said("#summary")[0]
    assert "0.02 false flags" in said("#summary")[0]
    assert "The text is too short" in said("#text-3 .verdict")[0]
    assert "scan.pdf holds no text. There is no verdict." in said("#text-4 .verdict")[0]


def test_a_passage_in_an_unflagged_text_is_named_but_is_no_flag():
    document = Document(f"7 {STORY} {ESSAY}")
    result = scorer().detect(document)
    partly = with_passages(result, document.text, ESSAY).model_copy(update={"warnings": ("odd",)})
    written(REPORT, [(document, partly), (document, result)])
    assert said("tbody .tag") == ["No sign of AI overall, but part stands out", "No sign of AI"]
    assert "Flagged 0 of the 2" in said("#summary")[0]
    assert "One passage, 68% of the text, reads like AI" in said("#text-1 .verdict")[0]
    assert (said("tbody small"), said(".notice")) == (["has a warning"], ["Warning. Odd."])


def test_a_text_that_is_shaded_throughout_is_not_called_a_passage():
    document = Document(f"500 {ESSAY}")
    result = with_passages(scorer().detect(document), document.text, document.text)
    written(REPORT, [(document, result)])
    assert "so all of it is shaded" in said(".verdict")[0]
    assert said(".text mark") == said(".text")


def test_the_chart_uses_human_texts_of_the_same_length():
    judged(REPORT, scorer(), [Document(numbered(5)), Document(numbered(5, words=600))])
    assert [caption.split()[6] for caption in said("figcaption")] == ["199", "300"]


@given(
    st.lists(st.integers(-1000, 1000), min_size=1).map(sorted),
    st.integers(-(10**9), 10**9),
    st.integers(-2000, 2000),
)
def test_the_chart_keeps_a_score_in_view_and_on_its_side_of_the_threshold(scores, score, threshold):
    chart = histogram(scores, score, threshold)
    assert 0 < chart.score < 100
    assert (chart.score >= chart.threshold) == (score >= threshold)
    assert all(0 <= bar.left <= 100 - bar.width for bar in chart.bars)


RANGES = st.lists(st.tuples(st.integers(0, 35), st.integers(0, 35)), max_size=6)


@given(st.text(max_size=30), RANGES, RANGES)
def test_each_character_is_marked_by_the_ranges_that_hold_it(text, shaded, quoted):
    spans = [Span(start=start, end=end, label="ai") for start, end in shaded]
    quotes = [Quote(text="", found=True, start=start, end=end) for start, end in quoted]
    marked = mark(text, spans, quotes)
    runs = [run for _, stretch in marked.stretches for run in stretch]
    assert [(letter, run.ai, run.quoted) for run in runs for letter in run.text] == [
        (letter, any(a <= at < b for a, b in shaded), any(a <= at < b for a, b in quoted))
        for at, letter in enumerate(text)
    ]
    assert sorted(n for run in runs for n in run.ending) == list(marked.numbers.values())


def test_nested_findings_are_shown_and_repeated_answers_are_counted():
    answers = (Finding(name="hidden", label="ai"), Finding(name="hidden", label="human"))
    inner = (
        Finding(name="far", score=9, details={"deviations": 5.0}),
        Finding(name="near", score=1, details={"deviations": 0.1}),
        Finding(name="asked", label="ai", details={"collapsed": True}, children=answers),
        Finding.failed("the server timed out", name="down"),
    )
    findings = (Finding(name="outer", children=inner),)
    written(REPORT, [(Document(ESSAY), Result(ensemble="e", status="ok", findings=findings))])
    assert said(".findings .findings > li") == [
        "far score 9 Far above the usual range of human texts.",
        "near score 1 Within the usual range of human texts.",
        "asked 1 of 2 answers agree likely AI",
        "down failed The server timed out.",
    ]


class Alike(Similarity):
    use = "alike"

    async def compare(self, pairs, context):
        return Finding(score=1)


class Hooks:
    @hookimpl
    def textjury_scorers(self):
        return [Alike]


def test_rewrites_stand_beside_the_text():
    rewrite = STORY.replace("The goat", "A <b>runaway</b> goat")
    detector = textjury.load(
        "cma-zsd",
        overrides={"defaults.similarity.use": "alike"},
        models={"chat": ScriptedChat(lambda request: rewrite)},
        plugins=[Hooks()],
        raw=True,
        cache=False,
    )
    judged(REPORT, detector, [Document(STORY)])
    assert said(".rewrites td") == [STORY, rewrite] * 3


@pytest.mark.parametrize(
    ("words", "value", "shown"),
    [
        (explaining.odds, 0.001, "1 in 1,000"),
        (explaining.odds, 0.03, "3 in 100"),
        (explaining.odds, 0.003, "3 in 1,000"),
        (explaining.frequency, 1 / 1330, "1 in 1,330"),
        (explaining.frequency, 0.71, "71 in 100"),
        (explaining.percent, 0.004, "0.4%"),
        (explaining.percent, 0.999, "over 99%"),
        (explaining.percent, 0, "0%"),
    ],
)
def test_figures_in_words(words, value, shown):
    assert words(value) == shown


def test_what_is_left_out_is_stated_and_still_counted(monkeypatch):
    monkeypatch.setattr(page, "MAX_SECTIONS", 2)
    monkeypatch.setattr(page, "MAX_ROWS", 3)
    scored(1, 2, 3, 500, 501, 4)
    assert (said("article h2"), said("tbody a")) == (["s1", "s2"], ["s1", "s2"])
    assert said("tbody th") == ["s1", "s2", "s3"]
    assert "leaves out 3 (Likely AI: 2; No sign of AI: 1)" in said("#left-out")[0]
    assert "Flagged 2 of the 6" in said("#summary")[0]


def test_sections_stop_when_the_page_is_full(monkeypatch):
    monkeypatch.setattr(page, "MAX_BYTES", 100)
    scored(1, 2, 3)
    assert (len(said("article")), len(said("tbody tr"))) == (1, 3)
    assert "shown in full: the first 1." in said("#left-out")[0]


def test_a_long_text_is_cut_with_a_notice(monkeypatch):
    monkeypatch.setattr(page, "MAX_CHARACTERS", 16)
    document = Document(ESSAY)
    result = with_passages(agents().detect(document), ESSAY, "libraries play", "In conclusion")
    written(REPORT, [(document, result)])
    assert (said(".text"), said(".text mark")) == (["Public libraries"], ["libraries"])
    assert said(".notice")[-1].endswith("like AI in the rest: 2.")
    assert "part of the text that is not shown" in said(".quote")[0]


def test_a_report_of_nothing_says_so():
    written(REPORT, [])
    assert said("main") == ["There were no texts to check."]


@pytest.mark.parametrize(
    ("path", "message"),
    [("absent/report.html", "there is no folder absent"), (".", "it is not a file")],
)
def test_a_path_that_cannot_be_written_is_refused_at_once(path, message):
    with pytest.raises(SetupError, match=message):
        Page(path, None, overwrite=True)


def test_only_an_earlier_report_is_replaced_unasked():
    REPORT.write_text("<!DOCTYPE html><p>My marks")
    with pytest.raises(SetupError, match="not a textjury report"):
        Page(REPORT, None)
    Page(REPORT, None, overwrite=True).write()
    REPORT.chmod(0o600)
    scored(500)
    assert (said("article h2"), REPORT.stat().st_mode & 0o777) == (["s500"], 0o600)


def test_a_file_that_appears_during_the_run_is_kept():
    report = Page(REPORT, None)
    REPORT.write_text("My marks")
    with pytest.raises(SetupError, match="not a textjury report"):
        report.write()
    assert REPORT.read_text() == "My marks"


def test_a_failed_write_leaves_the_earlier_report_and_no_draft(monkeypatch):
    scored(500)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(SetupError, match="No space left"):
        scored(1)
    assert (said("article h2"), list(Path().glob(".textjury*"))) == (["s500"], [])
