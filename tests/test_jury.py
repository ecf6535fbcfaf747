"""Learning, fusion and the cascade: logic on toys, then the shipped ensembles on real models."""

import math
import random
import textwrap
from pathlib import Path

import pytest
from support.samples import ESSAY, STORY
from support.tiny_models import save_tiny
from support.toys import FirstWord, Fixed, numbered

import textjury
from textjury import Calibration, Document, Ensemble, Finding, Scorer, SetupError
from textjury.core.learning import Learned, LearningMember
from textjury.ensembles.calibrating import calibrate
from textjury.ensembles.corpus.tally import Tally
from textjury.ensembles.labels import Example
from textjury.ensembles.training import regrouped
from textjury.plugins.agents.triage import Triage
from textjury.plugins.aggregators.fusion import Fusion
from textjury.plugins.backends.causal_lm import CausalLM
from textjury.plugins.scorers.probe import Probe

EXAMPLE = (Path(__file__).parents[1] / "examples/essay.txt").read_text()


class Noise(Scorer):
    use = "noise"

    async def examine(self, text, context):
        if "broken" in text.value:
            return Finding.failed("it broke")
        return Finding(score=random.Random(text.value).gauss(0, 1))


class Memoriser(Scorer, LearningMember):
    """Scores 2 for a text that it learned from, 1 for one of a corpus that it saw, else 0."""

    use = "memoriser"

    async def examine(self, text, context):
        number, corpus = int(text.value.split()[0]), int(text.fields["source"])
        seen = context.weights
        return Finding(score=int(number in seen["texts"]) + int(corpus in seen["corpora"]))

    async def fit(self, examples, context):
        def learn(out):
            kept = [example for example in examples if example.fold != out]
            numbers = [int(example.text.value.split()[0]) for example in kept]
            return {"texts": numbers, "corpora": [int(e.text.fields["source"]) for e in kept]}

        return Learned(learn(None), {fold: learn(fold) for fold in "012"}, [0] * len(examples))


def numbers(mean, count=300):
    draw = random.Random(mean).gauss
    return [Document(numbered(draw(mean, 1))) for _ in range(count)]


def fused(ai=(), **parameters):
    members = {"signal": FirstWord(), "noise": Noise()}
    detector = textjury.load(Ensemble(members=members, aggregator=Fusion(**parameters)))
    return detector.calibrated(calibrate(detector, numbers(0), ai).calibration)


def test_fusion_learns_which_member_to_trust():
    detector = fused(numbers(4))
    weights = detector.calibration.weights("aggregator")
    assert weights["signal"][2] > 5 * weights["noise"][2] >= 0
    assert [detector.detect(numbered(n)).label for n in (0, 5)] == ["human", "ai"]


def test_unsupervised_fusion_is_the_sum_of_softplus_deviations_and_ignores_ai_text():
    result = fused(supervised=False).detect(numbered(3))
    deviations = [finding.details["deviations"] for finding in result.findings]
    assert deviations[0] == pytest.approx(3, abs=0.5)
    assert result.score == pytest.approx(sum(math.log1p(math.exp(z)) for z in deviations))
    assert fused(numbers(4), supervised=False).detect(numbered(3)).score == result.score


def test_fusion_gives_no_verdict_without_every_member():
    result = fused(numbers(4)).detect(numbered(0) + "broken")
    assert (result.status, result.label) == ("failed", None)


def test_supervised_fusion_refuses_human_text_alone():
    with pytest.raises(SetupError, match="AI texts too"):
        fused()


def test_thresholds_come_from_texts_and_corpora_that_the_weights_never_saw():
    rows = [Document(numbered(n), fields={"source": str(n % 3)}) for n in range(600)]
    detector = textjury.load(Ensemble(members={"m": Memoriser()}))
    calibration = calibrate(detector, rows[:300], rows[300:]).calibration
    assert set(calibration.bands[0].scores) == {0}
    assert {r.score for r in detector.calibrated(calibration).detect_many(rows)} == {1, 2}


def test_recalibrating_keeps_the_weights_unless_told_to_learn():
    detector = fused(numbers(4))
    before = detector.detect(numbered(3)).score
    for learn, same in [(False, True), (True, False)]:
        fit = calibrate(detector, numbers(2), numbers(6), learn=learn)
        assert (detector.calibrated(fit.calibration).detect(numbered(3)).score == before) is same


def test_a_probe_learns_from_hidden_states_and_survives_saving(tmp_path):
    dice = random.Random(0)

    def scrambled(text, count):
        return [Document(" ".join(dice.choices(text.split(), k=25))) for _ in range(count)]

    def load(**options):
        ensemble = Ensemble(members={"probe": Probe(layers=(1, 2))})
        return textjury.load(ensemble, models=models, dtype="float32", fpr=0.05, **options)

    models = {"scoring": CausalLM(model=save_tiny(tmp_path / "model", "llama"))}
    assert "textjury calibrate" in load().detect(ESSAY).reason
    calibrate(load(), scrambled(STORY, 80), scrambled(ESSAY, 80)).calibration.save("c.json")
    results = load(calibration="c.json").detect_many(scrambled(ESSAY, 20) + scrambled(STORY, 20))
    assert sum(r.label == "ai" for r in results[:20]) >= 18
    assert sum(r.label == "ai" for r in results[20:]) <= 4
    Path("c.safetensors").unlink()
    with pytest.raises(SetupError, match=r"c\.safetensors"):
        Calibration.load("c.json")


def test_triage_sends_on_only_the_uncertain_and_the_summary_counts_them(tmp_path):
    first = Ensemble(members={"number": FirstWord()})
    human = [Document(numbered(n)) for n in range(99)]
    calibrate(textjury.load(first), human).calibration.save("first.json")

    class Shipped:
        @textjury.hookimpl
        def textjury_calibrations(self):
            return [tmp_path / "first.json"]

    cascade = Ensemble(router=Triage(first=first), members={"slow": Fixed(label="ai", score=0.7)})
    texts = [numbered(n) for n in (50, 97, 200)]
    results = textjury.load(cascade, plugins=[Shipped()]).detect_many(texts)
    assert [(r.label, len(r.findings)) for r in results] == [("human", 1), ("ai", 2), ("ai", 1)]
    assert results[0].score < results[1].score < results[2].score
    tally = Tally()
    for result in results:
        tally.add(result)
    assert list(tally.lines())[-1] == "Sent on to the second stage: 1 of 3 (33.3%)."


def test_a_batch_says_how_many_false_flags_to_expect():
    tally = Tally()
    for result in fused(numbers(4)).detect_many([numbered(-2)] * 199 + [numbered(9), ""]):
        tally.add(result)
    flagged, rest = tally.lines()
    assert flagged.startswith("Flagged 1 of the 200 texts")
    assert flagged.endswith("about 2 false flags.")
    assert rest == "Cannot tell: 1. Failed: 0."


@pytest.mark.parametrize("name", ["jury", "zero-shot", "fast", "cascade"])
def test_the_shipped_ensembles_flag_the_example_however_it_is_typed(name, real_session):
    retyped = textwrap.fill(EXAMPLE, 60).replace("e", "е").replace("th", "t\u200bh")
    plain, disguised = textjury.load(name, session=real_session).detect_many([EXAMPLE, retyped])
    assert (plain.label, disguised.label) == ("ai", "ai")
    assert disguised.score == plain.score
    assert len(disguised.warnings) == 2


def test_jury_is_the_default():
    assert textjury.load().name == "jury"


def test_genres_can_be_left_out_in_place_of_corpora():
    rows = [Example(Document("", fields={"Domain": d}), False) for d in ("News", "story", "tale")]
    sources = [row.document.fields["source"] for row in regrouped(rows, "domain", ["story,Tale"])]
    assert sources == ["news", "story,Tale", "story,Tale"]
    with pytest.raises(SetupError, match="nearest valid name is 'story'"):
        regrouped(rows, "domain", ["stories,tale"])
