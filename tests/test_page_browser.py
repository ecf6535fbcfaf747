"""The HTML report in headless Chromium, opened from a file."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.pages import agents, judged, scorer, with_passages, written
from support.samples import ESSAY
from support.toys import numbered

from textjury import Finding
from textjury.core.document import Document

REPORT = Path("report.html")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '"></div></title><script>ran=1</script><img src=absent.png onerror="ran=1">{{7*7}}&amp;'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; .ci/chromium installs it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def show(browser):
    """Opens the report. It must ask for nothing else, and break none of its own policy."""
    tabs, requests, errors = [], [], []

    def opened(**options):
        tabs.append(tab := browser.new_page(**options))
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", errors.append)
        tab.on("console", lambda message: errors.append(message.text))
        tab.goto(REPORT.resolve().as_uri())
        return tab

    yield opened
    for tab in tabs:
        tab.close()
    assert (set(requests), errors) == ({REPORT.resolve().as_uri()}, [])


def batch():
    texts = {"b10": numbered(30), "b9": numbered(1000), "short": "Hello.", "a": numbered(-4)}
    judged(REPORT, scorer(), [Document(text, name) for name, text in texts.items()])


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def style(tab, selector, name):
    return tab.eval_on_selector(selector, "(e, name) => getComputedStyle(e)[name]", name)


def test_the_overview_sorts_by_mouse_and_keyboard(show):
    batch()
    tab = show()
    for column, order in [
        ("Score", ["b9", "b10", "a", "short"]),
        ("Score", ["a", "b10", "b9", "short"]),
        ("Text", ["a", "b9", "b10", "short"]),
        ("Verdict", ["b9", "short", "b10", "a"]),
    ]:
        tab.get_by_role("button", name=column, exact=True).click()
        assert texts(tab, "tbody th") == order
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert texts(tab, "th[aria-sort=ascending]") == ["Human texts that score as high"]
    assert texts(tab, "tbody th") == ["b9", "b10", "a", "short"]
    tab.get_by_role("link", name="b9").click()
    assert texts(tab, ":target h2") == ["b9"]


def test_everything_but_sorting_works_without_scripts(show):
    batch()
    tab = show(java_script_enabled=False)
    assert texts(tab, "tbody th") == texts(tab, "article h2") == ["b10", "b9", "short", "a"]
    assert tab.locator("button").count() == 0
    assert tab.locator("#text-2 svg").is_visible()


def test_the_score_is_drawn_on_its_side_of_the_threshold(show):
    batch()
    tab = show()

    def beyond(article):
        score, line = (
            tab.locator(f"{article} {k}").bounding_box() for k in (".score", ".threshold")
        )
        return score["x"] > line["x"]

    assert (beyond("#text-1"), beyond("#text-2")) == (False, True)


def test_passages_and_overlapping_quotes_mark_the_right_characters(show):
    text = "\n\U0001f410\U0001f469\u200d\U0001f3eb \ud83d <&>\r\n" + ESSAY
    quotes = ["play a vital role", "vital role in modern"]
    document, passages = Document(text), ["role in modern communities.", "In conclusion,"]
    result = agents(quotes=quotes).detect(document)
    written(REPORT, [(document, with_passages(result, text, *passages))])
    tab = show()
    assert texts(tab, ".text") == [text.replace("\ud83d", "[U+D83D]").replace("\r", "")]
    assert texts(tab, ".text mark") == passages
    assert "".join(texts(tab, ".text .quoted")) == "play a vital role in modern"
    assert "".join(texts(tab, ".text mark .quoted")) == "role in modern"
    tab.get_by_role("link", name="[1] in the text").first.click()
    assert tab.eval_on_selector(":target", "e => e.previousSibling.textContent") == "role"


def test_markup_and_controls_from_users_and_models_stay_text(show):
    odd = f"{MARKUP}\u202e\x00\x1b"
    shown = f"{MARKUP}[U+202E][U+0000][U+001B]"
    document = Document(f"{ESSAY} {odd}", f"{odd}\udcff")
    result = agents(quotes=["<img src=invented.png>"], rationale=odd).detect(document)
    member = Finding.failed(odd, name=odd, details={"pieces": [{"original": odd, "rewrite": odd}]})
    changes = {"findings": (*result.findings, member), "warnings": (odd,), "ensemble": odd}
    result = result.model_copy(update=changes)
    for count in (1, 2):
        written(REPORT, [(document, result)] * count)
        tab = show()
        assert tab.evaluate("[typeof ran, document.images.length]") == ["undefined", 0]
        assert tab.locator("script").count() == count - 1
        for place in ["h2", ".verdict", ".notice", ".text", ".member", ".rewrites", ".provenance"]:
            assert shown in "".join(texts(tab, f"#text-1 {place}"))
        assert "<img src=invented.png>\nnot found in the text" in texts(tab, ".quote")[0]
        assert "\u202e" not in tab.content()
    assert texts(tab, "#overview tbody th") == [f"{shown}[U+DCFF]"] * 2


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser):
    batch()
    REPORT.write_bytes(REPORT.read_bytes().replace(b"<main>", b"<main><script>ran=1</script>"))
    with browser.new_page() as tab:
        tab.goto(REPORT.resolve().as_uri())
        assert tab.evaluate("typeof ran") == "undefined"


def test_in_print_each_text_starts_a_sheet_and_shading_needs_no_colour(show):
    document = Document(f"500 {ESSAY}")
    detector = scorer()
    result = with_passages(detector.detect(document), document.text, "In conclusion,")
    written(REPORT, [(document, result)] * 2, detector.calibration)
    tab = show()
    tab.emulate_media(media="print")
    assert style(tab, ".text mark", "textDecorationLine") == "underline"
    assert style(tab, "#text-2", "breakBefore") == "page"
    assert not tab.locator("#text-1 .back").is_visible()


def test_a_phone_needs_no_sideways_scrolling(show):
    document = Document(f"500 {ESSAY} {'x' * 300}", "y" * 300)
    detector = scorer()
    result = with_passages(detector.detect(document), document.text, "In conclusion,")
    pairs = [(document, result), (document, agents().detect(document))]
    written(REPORT, pairs, detector.calibration)
    tab = show(viewport={"width": 320, "height": 640})
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
