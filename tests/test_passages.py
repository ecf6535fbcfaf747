import json
import math
import random
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import textjury
from textjury import Calibration, Document, Ensemble, Finding, Scorer, SetupError
from textjury.cli.verdicts import render
from textjury.core.calibration import Band, PassageRule
from textjury.ensembles.authorship import infer
from textjury.ensembles.calibrating import calibrate
from textjury.ensembles.passages import unit_ranges
from textjury.ensembles.splicing import fit_passages, splices

PLAIN = ["the", "people", "who", "live", "in", "this", "town", "have", "always", "thought", "so"]
RULE = PassageRule(
    offset_spread=0.5,
    human_spread=0.8,
    ai_shift=2,
    ai_spread=1.1,
    human_evidence=Band(min_words=200, scores=(0,)),
)
quick = settings(derandomize=True, deadline=None, max_examples=60)


class Tell(Scorer):
    """How far a text's use of one word is from the human rate, in standard errors."""

    use = "tell"

    async def examine(self, text, context):
        return Finding(score=(text.value.count("moreover") - 0.1 * text.words) / text.words**0.5)


def prose(rng, sentences, ai=False):
    def word():
        return "moreover" if rng.random() < (0.45 if ai else 0.1) else rng.choice(PLAIN)

    return " ".join(f"So {' '.join(word() for _ in range(21))}." for _ in range(sentences))


@pytest.fixture(scope="module")
def corpus():
    rng = random.Random(0)
    human = [Document(prose(rng, 16), fields={"group": n + 1}) for n in range(400)]
    ai = [Document(prose(rng, 16, ai=True), fields={"group": n + 1}) for n in range(30)]
    return human, ai


@pytest.fixture(scope="module")
def detector(corpus):
    human, ai = corpus
    bare = textjury.load(Ensemble(members={"tell": Tell()}), cache=False)
    bare = bare.calibrated(calibrate(bare, human).calibration)
    return bare.calibrated(fit_passages(bare, human[:120], ai))


def test_a_passage_is_found_in_the_text_as_read(detector):
    rng = random.Random(1)
    before = "\ufeff\U0001f600 " + prose(rng, 200).replace(". ", ".\r\n\r\n")
    passage = prose(rng, 4, ai=True).replace(" ", "  ")
    result = detector.detect(f"{before} {passage}\n{prose(rng, 200)}")
    assert result.label == "human"
    assert [span.label for span in result.spans] == ["human", "ai", "human"]
    assert (result.spans[1].start, result.spans[1].end) == (
        len(before) + 1,
        len(before) + 1 + len(passage),
    )
    assert result.ai_share == pytest.approx(len(passage) / result.spans[-1].end, rel=0.01)
    assert "But about 1% reads like AI" in render(result).label.plain


def test_whole_texts_are_one_span(detector):
    rng = random.Random(2)
    human, ai, short = detector.detect_many([prose(rng, 9), prose(rng, 9, ai=True), "Too short."])
    assert ([span.label for span in human.spans], human.ai_share) == (["human"], 0)
    assert ([span.label for span in ai.spans], ai.ai_share) == (["ai"], 1)
    assert (short.spans, short.ai_share) == ((), None)


def test_a_long_text_does_not_collect_false_passages(detector):
    rng = random.Random(3)
    results = detector.detect_many([prose(rng, 150) for _ in range(20)])
    shares = [result.ai_share for result in results if result.label == "human"]
    assert len(shares) >= 18
    assert set(shares) == {0}


def test_the_rule_is_saved_and_outlives_new_thresholds(detector, corpus):
    detector.calibration.save("rule.json")
    assert Calibration.load("rule.json").passages == detector.calibration.passages
    assert detector.calibration.passages.human_spread == pytest.approx(1, abs=0.25)
    refitted = calibrate(detector, corpus[0][:120]).calibration
    assert refitted.passages == detector.calibration.passages


def test_fitting_needs_pairs(detector, corpus):
    with pytest.raises(SetupError, match="need 20 pairs"):
        fit_passages(detector, corpus[0], [])


def test_a_splice_says_who_wrote_each_part(detector):
    human, ai = (f"{name} {'word ' * 25}end. " * 6 for name in ("Person", "Model"))
    made = list(splices(detector, [Document(human)] * 6, [Document(ai)]))
    assert {np.diff(splice.is_ai).sum() for splice in made} == {1, 2, 3}
    for text, is_ai in made:
        for start, end in unit_ranges(text):
            assert set(is_ai[start:end]) == {"Model" in text[start:end]}


@quick
@given(st.lists(st.floats(-2, 4), min_size=1, max_size=6))
def test_inference_is_the_sum_over_every_labelling(deviations):
    offsets = np.linspace(-3.5, 3.5, 11)
    weights = {}
    for labels in product([0, 1], repeat=len(deviations)):
        prior = 0.5 * math.prod(0.75 if a == b else 0.25 for a, b in pairwise(labels))
        ai = np.array(labels)
        densities = norm.pdf(deviations, 0.5 * offsets[:, None] + 2 * ai, np.where(ai, 1.1, 0.8))
        weights[labels] = prior * norm.pdf(offsets) @ densities.prod(1)
    total = sum(weights.values())
    alone = weights[(0,) * len(deviations)] / (0.5 * 0.75 ** (len(deviations) - 1))
    found = infer(np.array(deviations), RULE)
    assert found.evidence == pytest.approx(math.log(total / alone), abs=1e-9)
    assert found.ai == pytest.approx(sum(np.array(k) * w for k, w in weights.items()) / total)


def test_a_writer_who_scores_high_throughout_is_not_mixed():
    even, stepped = np.full(20, 1.0), np.repeat([0.0, 2.0], 10)
    assert infer(even, RULE).evidence < 0 < 5 < infer(stepped, RULE).evidence


@quick
@given(st.lists(st.sampled_from(["word", "End.", "Dr.", '"Why?"', "3.5", "J."]), max_size=120))
def test_units_cover_the_text_and_start_on_sentences(words):
    value = " ".join(words)
    ranges = unit_ranges(value)
    assert "".join(value[start:end] for start, end in ranges) == value
    for start, end in ranges[1:]:
        assert value[:start].endswith(("End. ", '"Why?" '))
        assert len(value[start:end].split()) >= 20


def test_the_tail_goes_on_past_the_sample():
    band = Band(min_words=20, scores=np.random.default_rng(0).exponential(size=4000).tolist())
    assert band.tail(1) == band.p_value(1)
    assert math.log(band.tail(12)) == pytest.approx(-12, rel=0.1)


def test_jury_marks_a_machine_passage_after_public_human_text(data, real_session, request):
    lines = (data / "fit" / "outfox.jsonl").read_text(encoding="utf-8").splitlines()
    human = next(row["text"] for row in map(json.loads, lines) if row["label"] == "human")
    human = human[: human.index(". ", 700) + 2]
    machine = (request.config.rootpath / "examples" / "essay.txt").read_text(encoding="utf-8")
    result = textjury.load("jury", session=real_session).detect(human + machine)
    assert [span.label for span in result.spans] == ["human", "ai"]
    assert abs(result.spans[1].start - len(human)) < 250
