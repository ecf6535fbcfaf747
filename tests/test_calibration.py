import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.toys import FirstWord, numbered, panel

import textjury
from textjury import Calibration, Document, Ensemble, Finding, MemberError, Scorer, SetupError
from textjury.core.calibration import Band
from textjury.ensembles.calibrating import calibrate
from textjury.ensembles.sampling import lot

NUMBERS = Ensemble(members={"number": FirstWord()})


def fitted(scores, words=30, **options):
    detector = textjury.load(NUMBERS, **options)
    return calibrate(detector, [Document(numbered(score, words)) for score in scores])


@settings(derandomize=True, database=None)
@given(
    st.lists(st.integers(-5, 5), min_size=1, max_size=120),
    st.integers(-6, 6),
    st.integers(1, 99).map(lambda n: n / 100),
)
def test_the_threshold_and_the_p_value_agree(scores, score, fpr):
    band = Band(min_words=20, scores=scores)
    threshold = band.threshold(fpr)
    assert band.p_value(score) == (1 + sum(s >= score for s in scores)) / (len(scores) + 1)
    assert (threshold is not None and score >= threshold) == (band.p_value(score) <= fpr)


def test_the_promised_rate_holds_on_new_text():
    draw = random.Random(0).random
    flags = [
        draw() >= Band(min_words=20, scores=[draw() for _ in range(39)]).threshold(0.05)
        for _ in range(4000)
    ]
    assert sum(flags) / len(flags) == pytest.approx(0.05, abs=0.01)


def test_a_saved_calibration_serves_any_rate_that_its_sample_supports(tmp_path):
    fitted(range(1, 200)).calibration.save(tmp_path / "c.json")

    def judge(score, fpr):
        detector = textjury.load(NUMBERS, calibration=tmp_path / "c.json", fpr=fpr)
        return detector.detect(numbered(score))

    assert [judge(s, None).label for s in (198, 198.5)] == ["human", "ai"]
    assert [judge(s, 0.1).label for s in (180, 180.5)] == ["human", "ai"]
    assert judge(100.5, None).p_value == 0.5
    assert judge(500, None).rationale.startswith("Fewer than 1 in 200 human texts")
    with pytest.raises(SetupError, match="needs 999 human texts"):
        judge(1, 0.001)


def test_long_texts_also_calibrate_the_shorter_bands():
    bands = fitted(range(99), words=100).calibration.bands
    assert [(band.min_words, len(band.scores)) for band in bands] == [(20, 99), (40, 99), (80, 99)]


def test_each_length_has_its_own_threshold():
    detector = textjury.load(NUMBERS)
    texts = [numbered(n) for n in range(100, 200)] + [numbered(n, 60) for n in range(100)]
    detector = detector.calibrated(calibrate(detector, [*map(Document, texts)]).calibration)
    assert [detector.detect(numbered(150, n)).label for n in (30, 60, 900)] == ["human", "ai", "ai"]


def test_a_text_far_longer_than_the_calibrated_ones_gets_a_warning():
    detector = textjury.load(NUMBERS)
    human = [Document(numbered(n, 90)) for n in range(99)]
    detector = detector.calibrated(calibrate(detector, human, max_words=25).calibration)
    warned = [detector.detect(numbered(1, words)).warnings for words in (30, 90)]
    assert [any("at most 25 words" in w for w in each) for each in warned] == [False, True]


def test_a_small_sample_is_refused_with_the_size_needed():
    with pytest.raises(SetupError, match="needs 99 human texts, and there are 98"):
        fitted(range(98))
    assert "1 of 20 human texts got no score" in fitted([*range(19), "x"], fpr=0.1).notes[0]


def test_a_calibration_for_something_else_is_refused():
    calibration = fitted(range(99)).calibration
    for ensemble, options in [(NUMBERS, {"raw": True}), ("rank", {})]:
        with pytest.raises(SetupError, match="was fitted for"):
            textjury.load(ensemble, calibration=calibration, **options)


def test_a_description_is_not_part_of_the_fingerprint_but_a_model_is():
    plain = textjury.load("rank").fingerprint
    assert textjury.load("rank", overrides={"description": "x"}).fingerprint == plain
    assert textjury.load("rank", overrides={"models.scoring.model": "x"}).fingerprint != plain


@pytest.mark.parametrize("content", ["", "[]", '{"format": 2}'])
def test_a_broken_or_newer_file_is_one_clear_error(tmp_path, content):
    (tmp_path / "c.json").write_text(content)
    with pytest.raises(SetupError, match="not a calibration"):
        Calibration.load(tmp_path / "c.json")


class Votes(Scorer):
    """Says what the word at its place in the text says."""

    use = "votes"

    place: int

    async def examine(self, text, context):
        if (word := text.value.split()[self.place]) == "fails":
            raise MemberError("no vote")
        return Finding(score=float(word == "ai"), label=word, confidence=0.9, rationale="Says so.")


def ballot(*votes):
    return " ".join(votes) + " and so the people of the town went on with it" * 3


def test_tied_scores_keep_the_promise_and_a_missing_vote_is_not_human():
    voters = textjury.load(panel(1, *(Votes(place=n) for n in range(3))), raw=True)
    human = [ballot("ai", "human", "human")] * 60 + [ballot("human", "human", "human")] * 140
    voters = voters.calibrated(textjury.calibrate(voters, human))
    one, two, missing = voters.detect_many(
        ballot("ai", second, "human") for second in ("human", "ai", "fails")
    )
    assert (one.label, one.rationale) == ("human", "1 of 3 members voted AI; it takes 2.")
    assert (two.label, missing.status) == ("ai", "abstained")


def test_an_overruled_label_takes_its_reasons_with_it():
    voter = textjury.load(Votes(place=0), raw=True)
    result = voter.calibrated(textjury.calibrate(voter, [ballot("ai")] * 99)).detect(ballot("ai"))
    assert (result.label, result.confidence) == ("human", None)
    assert result.rationale.startswith("Nearly all human texts")


def test_group_zero_is_a_group():
    assert len({lot(Document(text, fields={"group": 0})) for text in "abc"}) == 1
