from statistics import fmean

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from textjury import Context, Finding, Session, Text
from textjury.core.settings import Settings
from textjury.plugins.aggregators.steering_conf import SteeringConf

SESSION = Session(Settings(cache=False))
WORKED = [0.30, 0.45, 0.60, 0.75, 0.90]


def combine(labels, confidences=WORKED, **parameters):
    """A label of None is a failed answer."""
    answers = [
        Finding(name=str(i), label=label, confidence=c) if label else Finding.failed("timed out")
        for i, (label, c) in enumerate(zip(labels, confidences, strict=True))
    ]
    context = Context(SESSION, {})
    finding = SESSION.run(SteeringConf(**parameters).aggregate(answers, Text.raw(""), context))
    return finding, context.ledger.warnings


def test_the_worked_example():
    finding, warnings = combine(["ai"] * 5)
    assert finding.confidence == pytest.approx(0.443, abs=5e-4)
    assert finding.score == 0.5 + finding.confidence / 2
    assert (finding.label, finding.details["chosen"], warnings) == ("ai", "1", [])


def test_one_cautious_answer_can_beat_four_and_is_flagged():
    finding, [warning] = combine(["human"] + ["ai"] * 4)
    assert finding.confidence == pytest.approx(0.355, abs=5e-4)
    assert finding.score == 0.5 - finding.confidence / 2
    assert finding.label == "human"
    assert finding.details["against_majority"]
    assert "Against 4 of 5" in finding.rationale
    assert "majority" in warning


def test_the_majority_rule_changes_only_the_label():
    finding, warnings = combine(["human"] + ["ai"] * 4, rule="majority")
    assert finding.confidence == pytest.approx(0.355, abs=5e-4)
    assert (finding.label, finding.details["against_majority"], warnings) == ("ai", False, [])


@pytest.mark.parametrize("rule", ["nearest", "majority"])
def test_a_tie_goes_to_the_earlier_answer(rule):
    assert combine(["human", "ai"], [0.6, 0.6], rule=rule)[0].label == "human"


def test_a_zero_mean_gives_zero():
    assert combine(["ai"] * 5, [0] * 5)[0].confidence == 0


def test_a_failure_is_not_a_vote():
    finding, [warning] = combine([None, "ai", "ai", "ai", None])
    assert finding.confidence == combine(["ai"] * 3, WORKED[1:4])[0].confidence
    assert "timed out" in warning


def test_no_label_below_the_quorum():
    finding, _ = combine([None, "ai", None, "ai", None])
    assert (finding.status, finding.label, finding.score) == ("failed", None, None)
    assert "2 of 5" in finding.reason


@seed(0)
@settings(deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["ai", "human"]), st.floats(0, 1)), min_size=1))
def test_confidence_only_shrinks_and_neither_label_is_favoured(answers):
    labels, confidences = zip(*answers, strict=True)
    finding, _ = combine(labels, confidences)
    assert 0 <= finding.confidence <= fmean(confidences)
    assert finding.label == labels[int(finding.details["chosen"])]
    mirror, _ = combine(["ai" if label == "human" else "human" for label in labels], confidences)
    assert mirror.label != finding.label
    assert mirror.score == pytest.approx(1 - finding.score)
    winner = combine(labels, confidences, rule="majority")[0].label
    assert 2 * labels.count(winner) >= len(labels)
