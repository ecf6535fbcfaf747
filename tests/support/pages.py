"""Results for the HTML report, from the real engine with toy members."""

from support.scripted_chat import ScriptedChat, usual
from support.toys import FirstWord

import textjury
from textjury import Calibration, Ensemble
from textjury.core.calibration import Band
from textjury.core.findings import Span
from textjury.report.page import Page


def scorer():
    """A text scores its first word. Human texts score 1 to 199, so a flag takes over 198."""
    detector = textjury.load(Ensemble(members={"first": FirstWord()}), raw=True, cache=False)
    bands = (
        Band(min_words=20, scores=tuple(range(1, 200))),
        Band(min_words=500, scores=tuple(range(300))),
    )
    return detector.calibrated(
        Calibration(ensemble="custom", fingerprint=detector.fingerprint, bands=bands)
    )


def agents(**reply):
    chat = ScriptedChat(lambda request: usual(request, ["claims"], **reply))
    return textjury.load("agentx", models={"chat": chat}, cache=False)


def with_passages(result, text, *passages):
    """The result, with these parts of the text as its AI spans."""
    spans, end = [], 0
    for passage in passages:
        start = text.index(passage, end)
        spans.append(Span(start=end, end=start, label="human"))
        spans.append(Span(start=start, end=(end := start + len(passage)), label="ai"))
    share = sum(map(len, passages)) / len(text)
    return result.model_copy(update={"spans": tuple(spans), "ai_share": share})


def written(path, pairs, calibration=None):
    page = Page(path, calibration)
    for document, result in pairs:
        page.add(document, result)
    page.write()
    return path


def judged(path, detector, documents):
    results = detector.detect_many(documents)
    return written(path, zip(documents, results, strict=True), detector.calibration)
