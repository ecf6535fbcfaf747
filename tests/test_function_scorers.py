"""Scorers from plain functions. Cells run through `exec`, which keeps no source."""

import asyncio
import os
import subprocess
import sys

import pytest
from support.samples import ESSAY, STORY
from support.toys import numbered

import textjury
from textjury import Needs, SetupError

NUMBERED = [numbered(n) for n in range(19)]
CELL = """
import functools, re, threading, numpy, textjury
WORDS, WEIGHTS, PATTERN = {"and", "so", "on"}, numpy.ones(3), re.compile("a")

@functools.cache
def first(text):
    return float(text.split()[0])

class Scale:
    def __init__(self, by): self.by = by
    def apply(self, x): return x * self.by
scale = Scale(2)

def measure(text, offset=0):
    "The first number."
    extra = sum(w in WORDS or w in {"x", "y"} for w in text.split(maxsplit=3))
    return scale.apply(first(text)) + offset + extra + WEIGHTS[0] + len(PATTERN.findall(text))
"""


def cell(source=CELL, **options):
    names = {"__name__": "notebook"}
    exec(source, names)
    return textjury.load(textjury.scorer(names["measure"], **options), fpr=0.05), names


def judge(function):
    return textjury.load(textjury.scorer(function)).detect(STORY)


def test_plain_and_async_functions_work_inside_a_running_loop():
    async def later(text):
        await asyncio.sleep(0)
        return text.count(",")

    async def notebook():
        return [judge(f).score for f in (len, later, lambda text: later(text))]

    assert asyncio.run(notebook()) == [len(STORY), 2, 2]


@pytest.mark.parametrize(
    ("function", "status", "reason"),
    [
        (lambda text: None, "abstained", "gave no score"),
        (lambda text: textjury.Finding.abstained("mine"), "abstained", "mine"),
        (lambda text: float("nan"), "failed", "must be finite"),
        (lambda text: "0.5", "failed", "returned a str"),
        (lambda text: 1 / 0, "failed", "ZeroDivisionError"),
        (lambda text: next(iter(())), "failed", "StopIteration"),
    ],
)
def test_what_is_no_score_is_no_verdict(function, status, reason):
    result = judge(function)
    assert (result.status, result.label) == (status, None)
    assert reason in result.reason


def test_a_function_of_tokens_sits_beside_shipped_members(real_session):
    @textjury.scorer(needs=Needs())
    def mean(tokens):
        return tokens["logp"].mean()

    members = {"mean": mean, "shipped": {"extends": "likelihood"}}
    both = textjury.build(members=members, aggregator={"use": "k-of-n", "k": 1})
    mine, shipped = textjury.load(both, session=real_session).detect(STORY).findings
    assert mine.score == shipped.score < 0
    assert shipped.p_value is not None
    assert mean.aliases() == {"scoring"} and not textjury.scorer(len).aliases()


def test_a_function_joins_a_named_ensemble_through_overrides():
    mine = textjury.scorer(len)
    assert textjury.load("agentx", overrides={"members.m": mine}).ensemble.members["m"] is mine
    assert mine("four") == 4


@pytest.mark.filterwarnings("ignore:a false-positive rate")
def test_a_calibration_survives_rerunning_the_cell_with_new_comments(tmp_path):
    textjury.calibrate(cell()[0], NUMBERED).save(tmp_path / "c.json")
    again, _ = cell("\n# moved\n" + CELL.replace("The first number.", "Other words."))
    again = again.calibrated(textjury.Calibration.load(tmp_path / "c.json"))
    assert [r.label for r in again.detect_many([numbered(5), numbered(50)])] == ["human", "ai"]


@pytest.mark.filterwarnings("ignore:a false-positive rate")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ offset", "- offset"),
        ("offset=0", "offset=1"),
        ("maxsplit=3", "sep=3"),
        ('{"x", "y"}', '{"x", "z"}'),
        ('"so", "on"', '"so"'),
        ("ones(3)", "zeros(3)"),
        ('compile("a")', 'compile("o")'),
        ("split()[0]", "split()[1]"),
        ("x * self.by", "x + self.by"),
        ("Scale(2)", "Scale(3)"),
    ],
)
def test_a_changed_function_is_refused_its_old_calibration(old, new):
    fitted = textjury.calibrate(cell()[0], NUMBERED)
    with pytest.raises(SetupError, match="was fitted for"):
        cell(CELL.replace(old, new))[0].calibrated(fitted)


def test_closures_and_names_changed_in_a_later_cell_count():
    def times(factor):
        return textjury.scorer(lambda text: factor * len(text))

    assert times(2).identity() == times(2).identity() != times(3).identity()
    detector, names = cell()
    names["WORDS"].add("more")
    assert textjury.load(detector.ensemble).fingerprint != detector.fingerprint


def test_a_value_that_cannot_be_hashed_matches_only_itself_unless_versioned():
    locked = CELL.replace("Scale(2)", "Scale(threading.Lock())")
    first, _ = cell(locked)
    assert textjury.load(first.ensemble).fingerprint == first.fingerprint
    assert cell(locked)[0].fingerprint != first.fingerprint
    versions = [(locked, "1"), (locked, "1"), (locked, "2"), (locked.replace("x *", "x +"), "1")]
    one, same, *others = (cell(source, version=v)[0].fingerprint for source, v in versions)
    assert one == same and one not in others


def test_another_process_finds_the_same_fingerprint():
    script = CELL + "print(textjury.load(textjury.scorer(measure)).fingerprint)"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == cell()[0].fingerprint


def test_calibrate_fits_labelled_rules_and_warns_of_doubts():
    detector, _ = cell()
    with pytest.warns(UserWarning, match="only 2 texts"):
        fitted = textjury.calibrate(detector, NUMBERED, [numbered(40), numbered(41)], rule="f1")
    assert detector.detect(numbered(18)).score < fitted.cutoff < detector.detect(numbered(40)).score


def test_mistakes_at_the_front_door_are_named():
    with pytest.raises(TypeError, match=r"textjury\.scorer"):
        textjury.load(len)
    with pytest.raises(TypeError, match="many texts"):
        textjury.calibrate(cell()[0], ESSAY)
    with pytest.raises(SetupError, match="nearest valid name is 'f1'"):
        textjury.calibrate(cell()[0], NUMBERED, rule="F1")
