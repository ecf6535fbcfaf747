import asyncio
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import ESSAY
from support.toys import FirstWord, Fixed, numbered, panel

import textjury
from textjury import Calibration, Document, Ensemble, SetupError
from textjury.core.calibration import Band

AI, HUMAN, BROKEN = Fixed(label="ai"), Fixed(label="human"), Fixed(fault="it broke")
NUMBERS = Ensemble(members={"number": FirstWord()})


def with_cutoff(ensemble, cutoff):
    detector = textjury.load(ensemble)
    bands = (Band(min_words=20, scores=(0,)),)
    return detector.calibrated(
        Calibration(ensemble="x", fingerprint=detector.fingerprint, bands=bands, cutoff=cutoff)
    )


@pytest.mark.parametrize(
    ("members", "status", "label"),
    [
        ((AI, AI, HUMAN), "ok", "ai"),
        ((AI, HUMAN, HUMAN), "ok", "human"),
        ((AI, AI, BROKEN), "ok", "ai"),
        ((HUMAN, HUMAN, BROKEN), "ok", "human"),
        ((AI, HUMAN, BROKEN), "abstained", None),
        ((AI, HUMAN, Fixed(fault="abstain")), "abstained", None),
        ((HUMAN, BROKEN, Fixed(fault="nan")), "abstained", None),
        ((BROKEN, BROKEN, BROKEN), "failed", None),
    ],
)
def test_a_missing_vote_is_never_a_vote_for_human(members, status, label):
    result = textjury.load(panel(2, *members)).detect(ESSAY)
    assert (result.status, result.label) == (status, label)


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(st.none() | st.integers(-2, 2), min_size=3, max_size=3), st.integers(1, 3))
def test_a_shared_threshold_gives_the_verdict_of_every_completion(scores, k):
    members = [BROKEN if score is None else Fixed(score=score) for score in scores]
    possible = {
        "ai" if sum(score >= 0.5 for score in filled) >= k else "human"
        for filled in itertools.product(*([-9, 9] if s is None else [s] for s in scores))
    }
    result = with_cutoff(panel(k, *members), 0.5).detect(ESSAY)
    assert result.label == (possible.pop() if len(possible) == 1 else None)
    if None not in scores:
        assert result.score == sorted(scores)[-k]


def test_an_ensemble_can_be_a_member():
    result = textjury.load(panel(2, AI, panel(1, HUMAN, AI))).detect(ESSAY)
    assert result.label == "ai"
    assert [child.label for child in result.findings[1].children] == ["human", "ai"]


@pytest.mark.parametrize(
    ("text", "reason"), [("", "empty"), (" \n\u200b", "empty"), ("word " * 19, "19 of the 20")]
)
def test_short_text_abstains_before_any_model_is_looked_for(text, reason):
    result = textjury.load("likelihood", overrides={"models.scoring.model": "./none"}).detect(text)
    assert (result.status, result.score) == ("abstained", None)
    assert reason in result.reason


def test_a_bad_text_spoils_only_itself():
    texts = [numbered(1), ESSAY, None, "x" * 5_000_001, Document(numbered(0) + "\ud800", id=7)]
    results = with_cutoff(NUMBERS, 0.5).detect_many(texts)
    assert [r.label for r in results] == ["ai", None, None, None, "human"]
    assert [r.status for r in results[1:4]] == ["failed"] * 3
    assert results[4].id == 7


def test_streaming_keeps_order_and_reads_only_a_little_ahead():
    source = itertools.count()
    stream = textjury.load(NUMBERS).stream(numbered(n) for n in source)
    assert [r.score for r in itertools.islice(stream, 100)] == list(range(100))
    assert next(source) < 200


def test_blocking_and_async_calls_work_inside_a_running_loop():
    detector = textjury.load(NUMBERS)

    async def notebook():
        awaited = await asyncio.gather(detector.adetect(numbered(1)), detector.adetect(numbered(2)))
        return [r.score for r in [*awaited, detector.detect(numbered(3))]]

    assert asyncio.run(notebook()) == asyncio.run(notebook()) == [1, 2, 3]


def test_disguises_are_reported():
    [warning] = textjury.load(panel(1, AI)).detect(ESSAY.replace("o", "о")).warnings
    assert "look-alike" in warning


def test_options_beat_the_environment_which_beats_dotenv(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("TEXTJURY_FPR=0.3\nTEXTJURY_DEVICE=cpu\nOTHER=1\n", "utf-8-sig")
    assert textjury.load().session.settings.fpr == 0.3
    monkeypatch.setenv("TEXTJURY_FPR", "0.2")
    assert textjury.load().session.settings.fpr == 0.2
    chosen = textjury.load(fpr=0.1).session.settings
    assert (chosen.fpr, chosen.device) == (0.1, "cpu")
    with pytest.raises(SetupError, match="fpr"):
        textjury.load(fpr=5)
