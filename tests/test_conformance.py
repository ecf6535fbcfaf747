"""Every built-in passes `textjury.testing`, and each kind of fault is caught by it."""

import asyncio
import itertools
import json
import threading

import pytest
from pydantic import PrivateAttr
from support.samples import ESSAY, STORY
from support.scripted_chat import stage, usual
from support.tiny_encoders import save_bart, save_classifier, save_t5
from support.tiny_models import save_tiny
from support.toys import FirstWord, Fixed, numbered

import textjury
from textjury import Aggregator, Backend, Document, Finding, Needs, Route, Router, build, scorer
from textjury.api import open_registry
from textjury.plugins.scorers.statistics import STATISTICS
from textjury.testing import ScriptedChat, check_direction, check_plugin

BUILT_IN = [
    u for u, kind in open_registry().catalog.plugins.items() if not issubclass(kind, Backend)
]
GUIDELINE = {"dimension": "d", "focus": "f", "human": "h", "ai": "a"}
PARAMETERS = {
    "probe": {"layers": [2]},
    "detectgpt": {"copies": 3},
    "npr": {"copies": 3},
    "dna-gpt": {"copies": 2},
    "classifier": {"model": "classifier"},
    "column": {"column": "given"},
    "guideline": GUIDELINE,
    "criterion": GUIDELINE,
    "rewrite": {"prompt": "revise"},
    "triage": {"first": scorer(lambda text: Finding(score=1, label="human", p_value=0.5))},
    "k-of-n": {"k": 2},
}
ROWS = [Document(t, fields={"given": len(t), "rewrite": t[:90]}) for t in (STORY, ESSAY[:180])]


def script(request):
    """Copies what it is asked to rewrite, and sides with most of the reports."""
    if not request.json_schema:
        return request.prompt.splitlines()[1]
    if stage(request) == "meta" and request.prompt.count('"label": "human"') > 2:
        return usual(request, label="human")
    return usual(request)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    pair = [save_tiny(folder("llama"), "llama", seed) for seed in (0, 1)]
    return {
        "scoring": build(use="causal-lm", model=pair[0], reference=pair[1]),
        "infilling": build(use="seq2seq", model=save_t5(folder("t5"))),
        "similarity": build(use="seq2seq", model=save_bart(folder("bart"))),
        "classifier": build(
            use="sequence-classifier", model=save_classifier(folder("r")), ai_label="machine"
        ),
        "chat": ScriptedChat(script),
    }


@pytest.fixture(scope="module")
def session():
    return textjury.load(dtype="float32", device="cpu", cache=False).session


@pytest.mark.parametrize("use", BUILT_IN)
def test_every_built_in_conforms(use, models, session):
    plugin = build(use=use, **PARAMETERS.get(use, {}))
    check_plugin(plugin, texts=ROWS, models=models, session=session)


class ReadOnce(Backend):
    """The real pair, with one pass over each text for all the scorers."""

    use = "read-once"

    _readings: dict = PrivateAttr(default_factory=dict)

    def open(self, session):
        self._readings["model"] = session.open(textjury.load().models["scoring"])
        return self

    async def read(self, text, needs, ledger):
        if text not in self._readings:
            every = Needs(reference=True, layers=frozenset({2}))
            self._readings[text] = await self._readings["model"].read(text, every, ledger)
        return self._readings[text]


@pytest.mark.parametrize("use", [*(kind.use for kind in STATISTICS), "probe"])
def test_the_statistics_point_towards_ai(use, data, real_session):
    rows = [json.loads(line) for line in (data / "fit/hc3.jsonl").read_text().splitlines()]
    human, ai = (
        [" ".join(row["text"].split()[:50]) for row in rows if row["label"] == label][:4]
        for label in ("human", "ai")
    )
    plugin = build(use=use, **PARAMETERS.get(use, {}))
    check_direction(
        plugin, human=human, ai=ai, models={"scoring": ReadOnce()}, session=real_session
    )


def test_a_scorer_that_points_the_wrong_way_is_caught():
    low, high = [numbered(1), numbered(2)], [numbered(3)]
    check_direction(FirstWord(), human=low, ai=high)
    with pytest.raises(AssertionError, match="higher in only 0% of pairs"):
        check_direction(FirstWord(), human=high, ai=low)


def aggregator(function):
    class Mine(Aggregator):
        use = "mine"

        async def aggregate(self, findings, text, context):
            return function(findings, [f.score for f in findings if f.ok])

    return Mine()


class Crowded(Fixed):
    """Its score is the number of texts under way."""

    _now: list = PrivateAttr(default_factory=list)

    async def examine(self, text, context):
        self._now.append(text)
        await asyncio.sleep(0)
        score = len(self._now)
        self._now.pop()
        return Finding(score=score)


class Bare(Fixed):
    async def examine(self, text, context):
        return 0.5


class Locked(Fixed):
    _lock: object = PrivateAttr(default_factory=threading.Lock)


class Impostor(Fixed):
    use = "entropy"


class Astray(Router):
    use = "astray"

    async def route(self, members, text, context):
        return Route(active=("nobody",), finding=Finding())


def lowest(findings, scores):
    return Finding(score=-max(scores)) if scores else Finding.abstained("none")


def careless(findings, scores):
    label = "ai" if sum(scores) > len(findings) / 2 else "human"
    return Finding(label=label) if scores else Finding.abstained("none")


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Fixed(fault="nan"), "invalid Finding for text 0: score: .* finite"),
        (Fixed(fault="abstain"), "judged none of the texts"),
        (Bare(), "returned 0.5, not a Finding"),
        (Locked(), "cannot be written down"),
        (Impostor(), "'entropy', which is a built-in's"),
        (Crowded(), "alone, but .* among others"),
        (scorer(lambda text, c=itertools.count(): next(c)), "keep no state"),  # noqa: B008
        (scorer(lambda text: 1 / text.count(" ")), "ZeroDivisionError on a text of one word"),
        (scorer(lambda text: Finding(status="abstained")), "gave no reason"),
        (scorer(lambda text: Finding.failed("x", label="human")), "yet gave a label"),
        (scorer(lambda text: Finding().model_copy(update={"score": 1e999})), "not finite JSON"),
        (Astray(), "'nobody'.*not among the members"),
        (aggregator(lambda findings, scores: Finding(score=sum(scores))), "it must abstain"),
        (aggregator(lowest), "higher must mean more like AI"),
        (aggregator(careless), "failed as votes for human"),
    ],
)
def test_each_kind_of_fault_is_caught(plugin, message):
    with pytest.raises(AssertionError, match=message):
        check_plugin(plugin)


def test_two_scripts_in_one_session_stay_apart(session):
    for label in ("ai", "human"):
        chat = ScriptedChat(lambda request, label=label: usual(request, label=label))
        agent = build(use="guideline", **GUIDELINE)
        result = textjury.load(agent, models={"chat": chat}, session=session).detect(ESSAY)
        assert (result.label, len(chat.requests)) == (label, 5)
