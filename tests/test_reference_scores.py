"""The embedded pair against scores from Fast-DetectGPT's and Binoculars' own code."""

import csv
import json

import pytest
from support.samples import ESSAY, STORY

import textjury

SIGNS = {
    "likelihood": 1,
    "rank": 1,
    "log-rank": 1,
    "entropy": -1,
    "lrr": 1,
    "fast-detectgpt": 1,
    "binoculars": -1,
}


def test_raw_float32_scores_match_the_reference(data):
    with (data / "paper/reference-scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    texts = []
    for row in rows:
        pairs = json.loads((data / f"paper/{row['dataset']}.raw_data.json").read_text())
        texts.append(pairs["original" if row["label"] == "human" else "sampled"][int(row["index"])])
    session = textjury.load("binoculars", raw=True, dtype="float32", device="cpu").session
    for name in reversed(SIGNS):
        results = textjury.load(name, session=session).detect_many(texts)
        expected = [SIGNS[name] * float(row[name.replace("-", "_")]) for row in rows]
        tolerance = 0.01 if name == "binoculars" else 0.001
        assert [r.score for r in results] == pytest.approx(expected, rel=tolerance), name


def test_a_score_does_not_depend_on_its_batch(real_session):
    detector = textjury.load("fast-detectgpt", session=real_session)
    batched = detector.detect_many([ESSAY, STORY, STORY + " " + STORY])[1]
    alone = textjury.load("fast-detectgpt", dtype="float32", device="cpu").detect(STORY)
    assert batched.score == pytest.approx(alone.score, abs=1e-3)


@pytest.mark.parametrize("name", [*SIGNS, "telescope", "irm"])
def test_every_statistic_ships_with_a_calibration(name, real_session):
    result = textjury.load(name, session=real_session).detect(ESSAY)
    assert result.status == "ok"
    assert (result.label == "ai") == (result.p_value <= 0.01)
