"""Text that a calibration on English prose says nothing about. A language model wrote it all."""

import pytest
from support.samples import ESSAY, STORY
from support.toys import Fixed, panel

import textjury
from textjury import Document
from textjury.ensembles.calibrating import calibrate

GERMAN = (
    "Die Bibliothek ist am Montag geschlossen, aber wir können uns am Dienstag im Café neben dem "
    "Bahnhof treffen und in Ruhe über alles reden, was liegen geblieben ist."
)
CHINESE = (
    "图书馆星期一不开门，不过我们可以星期二在火车站旁边的咖啡馆见面，"
    "然后慢慢商量还没有做完的那些事情。"
)
PYTHON = """
def total(rows, limit=10):
    result = 0
    for index, row in enumerate(rows):
        if index > limit and not row.is_valid():
            continue
        result += row["price"] * row["count"]
    return result
"""
TABLE = "year region sales\n" + "\n".join(f"{2000 + n} | north | {n * 37.5}" for n in range(12))
STATISTICS = (
    "Patients (n = 42) had lower pressure (p = 0.03) than controls (n = 40), and the bound "
    "$f(x) = x_1 + O(n)$ held in 2019, 2020 and 2021 (see https://example.org/a_b?c=d)."
)


def calibrated_on(text, **options):
    detector = textjury.load(panel(1, Fixed(score=0)), fpr=0.5, **options)
    return detector.calibrated(calibrate(detector, [Document(text)] * 3).calibration)


@pytest.mark.parametrize(
    ("text", "reason"),
    [(GERMAN, "'de'"), (CHINESE, "language"), (PYTHON, "source code"), (TABLE, "table")],
)
def test_it_abstains_with_the_reason(text, reason):
    result = calibrated_on(ESSAY).detect(text)
    assert (result.status, result.score) == ("abstained", None)
    assert reason in result.reason
    assert calibrated_on(ESSAY, raw=True).detect(text).status == "ok"


@pytest.mark.parametrize("text", [STORY, STATISTICS, STORY.upper(), STORY.replace("o", "о")])
def test_english_prose_is_judged(text):
    assert calibrated_on(ESSAY).detect(text).status == "ok"


def test_a_calibration_covers_the_language_of_its_texts():
    results = calibrated_on(GERMAN).detect_many([GERMAN, ESSAY])
    assert [result.status for result in results] == ["ok", "abstained"]


def test_heavy_repetition_is_a_warning():
    plain, repeated = calibrated_on(ESSAY).detect_many([STORY, " ".join([STORY] * 3)])
    assert not plain.warnings
    assert "repeats itself" in repeated.warnings[0]
