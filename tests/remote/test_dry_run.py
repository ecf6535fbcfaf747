"""`--dry-run` counts what a run would send."""

import json
from pathlib import Path

import pytest
from support.chat_server import by_schema
from support.commands import run
from support.remote import agentx, essays
from support.samples import ESSAY
from support.scripted_chat import ScriptedChat

import textjury
from textjury import Backend, ChatRequest, Ensemble, Finding, Scorer
from textjury.core.plugin import Alias
from textjury.ensembles.placeholders import placeholder
from textjury.ensembles.rehearsal import Rehearsal
from textjury.plugins.agents.agentx.meta import MetaAgent


@pytest.fixture
def dry(server, capsys):
    rows = [{"text": text, "label": number} for number, text in enumerate(essays(2))]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def dry(command, *more):
        remote = ["--llm", "openai:m", "--base-url", server.url]
        remote += ["--set", "models.chat.key_variable=UNSET_KEY"]
        sent = len(server.seen)
        outcome = run(capsys, "textjury", command, "rows.jsonl", "--dry-run", *remote, *more)
        assert len(server.seen) == sent
        return outcome

    return dry


def counted(outcome):
    [model] = json.loads(outcome.out)["models"]
    return model


@pytest.mark.parametrize(
    ("ensembles", "calls", "cached"),
    [
        (["agentx"], 108, 0),
        (["agentx-no-steering"], 28, 0),
        (["cma-zsd"], 8, 0),
        (["cma-zsd", "cma-zsd-revise"], 8, 2),
        (["agentx", "agentx-single-agent"], 118, 8),
    ],
)
def test_calls_are_counted_and_nothing_is_written(ensembles, calls, cached, dry, tmp_path):
    model = counted(dry("eval", "--json", "-o", "out.md", *(f"-e{name}" for name in ensembles)))
    assert (model["calls"], model["cached"], model["cost"]) == (calls, cached, None)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.jsonl"]


def test_the_estimate_is_near_what_is_sent_and_leaves_out_what_is_cached(dry, server):
    before = counted(dry("eval", "--json", "-e", "agentx"))
    server.usual = by_schema
    agentx(server).detect(essays(2)[0])
    bodies = [seen.body for seen in server.seen]
    sent = sum(len(str([body["messages"], body["response_format"]])) for body in bodies) / 4
    assert before["input_tokens"] / 2 == pytest.approx(sent, rel=0.1)
    for _ in range(2):  # the first leaves no placeholder behind
        after = counted(dry("eval", "--json", "-e", "agentx"))
        assert (after["calls"], after["cached"]) == (54, 54)
    assert counted(dry("eval", "--json", "-e", "agentx", "--no-cache"))["calls"] == 108


def test_prices_give_a_cost(dry):
    assert "--set models.chat.input_price=X" in dry("eval", "-e", "cma-zsd").out
    prices = ["--set", "models.chat.input_price=100", "--set", "models.chat.output_price=500"]
    model = counted(dry("eval", "-e", "cma-zsd", "--json", *prices))
    assert model["cost"] == pytest.approx(
        (model["input_tokens"] + 5 * model["output_tokens"]) / 1e4
    )
    assert f"Cost: about {model['cost']:.2f}." in dry("eval", "-e", "cma-zsd", *prices).out


def test_prices_keep_calibrations_and_cached_replies(server):
    priced = agentx(server, chat={"input_price": 1, "output_price": 2})
    assert priced.fingerprint == agentx(server).fingerprint


def test_calibrate_counts_its_own_calls_and_keeps_its_refusals(dry):
    outcome = dry("calibrate", "-e", "cma-zsd", "--rule", "f1", "--no-openings")
    assert (outcome.code, "about 8 calls" in outcome.out) == (0, True)
    assert not Path("calibration.json").exists()
    assert "the sample is too small" in dry("calibrate", "-e", "cma-zsd").err


@pytest.mark.parametrize("command", ["eval", "calibrate"])
def test_an_ensemble_with_no_chat_model_runs_no_model(command, dry):
    outcome = dry(command, "-e", "likelihood", "--set", "models.scoring.model=./absent")
    assert (outcome.code, outcome.out.splitlines()[-1]) == (0, "No chat model would be called.")


def rehearsed(detector):
    rehearsal = Rehearsal([detector])
    rehearsal.detectors[0].detect(ESSAY)
    return rehearsal.estimates


def test_a_local_model_is_not_looked_for_and_costs_nothing():
    [estimate] = rehearsed(textjury.load("agentx", llm="local:./absent"))
    assert (estimate.calls, estimate.cost) == (54, 0)


def test_a_scorer_runs_if_a_chat_model_reads_its_finding():
    class Oracle(Backend):
        use = "oracle"

        def open(self, session):
            return "ai"

    class Asks(Scorer):
        use = "asks"
        model: Alias = "oracle"

        async def examine(self, text, context):
            return Finding(label=context.backend(self.model, str), confidence=1)

    chat, ensemble = ScriptedChat(), Ensemble(members={"asks": Asks()}, aggregator=MetaAgent())
    [estimate] = rehearsed(textjury.load(ensemble, models={"chat": chat, "oracle": Oracle()}))
    assert (estimate.calls, chat.asked()) == (5, [])


def test_a_placeholder_takes_the_middle_of_its_schema():
    fields = {
        "names": {"type": "array", "minItems": 1, "maxItems": 3, "items": {"enum": [*"abc"]}},
        "share": {"type": "number", "minimum": 0, "maximum": 1},
        "sure": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "why": {"type": "string", "maxLength": 12},
    }
    request = ChatRequest(
        system="", prompt="", json_schema={"type": "object", "properties": fields}
    )
    said = json.loads(placeholder(request, "12 ").text)
    assert said == {"names": ["a", "b"], "share": 0.5, "sure": True, "why": "12 and"}
