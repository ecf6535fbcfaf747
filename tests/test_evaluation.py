import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import run
from support.tiny_models import save_tiny
from support.toys import numbered

import textjury
from textjury import Backend, Calibration, Document, Ensemble, Finding, Needs, Scorer
from textjury.core.batching import Batcher
from textjury.ensembles.evaluation.evaluating import evaluate
from textjury.ensembles.labels import Example

NUMBER = ["--registry", "toys.toml", "-e", "number"]


def write(name, rows):
    Path(name).write_text("\n".join(map(json.dumps, rows)))


def row(label, score, **columns):
    return {"text": numbered(score), "label": label, "s": score, **columns}


@pytest.fixture(autouse=True)
def files(isolated):
    Path("toys.toml").write_text('[ensembles.number]\nmembers.only.use = "first-word"')
    human = [row("Human", score) for score in (1, 2, 3, 6)]
    ai = [row(1, 5, generator="old"), row("MACHINE", 9, generator="OLD")]
    write("rows.jsonl", [*human, *ai, row("ai", 0, generator="new"), row("mixed", 4)])


def calibrate(capsys, *arguments):
    outcome = run(capsys, "textjury", "calibrate", "rows.jsonl", *arguments)
    assert outcome.code == 0, outcome.err
    return Calibration.load("calibration.json"), outcome.err


def report(capsys, *arguments):
    return json.loads(run(capsys, "textjury", "eval", "--json", *arguments).out)


def values(section, ensemble="number"):
    metrics = section["ensembles"][ensemble]["metrics"]
    return {name: found["value"] for name, found in metrics.items() if found}


def test_a_labelled_calibration_records_how_it_did_and_admits_a_small_sample(capsys):
    calibration, err = calibrate(capsys, *NUMBER, "--rule", "f1")
    assert (calibration.cutoff, calibration.provenance["rule"]) == (4, "f1")
    assert calibration.provenance["in_sample"]["accuracy"] == round(5 / 7, 4)
    for note in ("needs 99 human texts", "only 3 texts", "1 of 8 rows, labelled mixed"):
        assert note in err


def test_the_default_rule_uses_the_human_rows_alone(capsys):
    calibration, _ = calibrate(capsys, *NUMBER, "--fpr", "0.2")
    assert (calibration.cutoff, calibration.bands[0].scores) == (None, (1, 2, 3, 6))


@pytest.mark.parametrize(
    ("options", "bands"),
    [([], [20, 40, 80]), (["--max-words", "50"], [20, 40]), (["--no-openings"], [20])],
)
def test_shorter_texts_and_no_openings_leave_fewer_bands(capsys, options, bands):
    write("rows.jsonl", [{"text": numbered(n, 100)} for n in range(9)])
    calibration, _ = calibrate(capsys, *NUMBER, "--fpr", "0.1", *options)
    assert [band.min_words for band in calibration.bands] == bands


def test_calibrate_replaces_a_calibration_and_nothing_else(capsys):
    first, _ = calibrate(capsys, *NUMBER, "--rule", "f1")
    assert calibrate(capsys, *NUMBER, "--rule", "accuracy")[0].cutoff != first.cutoff
    before = Path("rows.jsonl").read_text()
    outcome = run(capsys, "textjury", "calibrate", "rows.jsonl", "-o", "rows.jsonl", *NUMBER)
    assert (outcome.code, Path("rows.jsonl").read_text()) == (2, before)
    assert "not a calibration" in outcome.err


def test_each_calibration_finds_its_ensemble_and_no_verdict_is_wrong(capsys):
    calibrate(capsys, *NUMBER, "--rule", "f1")
    write("more.jsonl", [{"text": "Too short.", "label": "human", "s": ""}])
    arguments = ["-e", "column:-s", *NUMBER, "--calibration", "calibration.json"]
    [section] = report(capsys, "rows.jsonl", "more.jsonl", *arguments)["sections"]
    own, negated = values(section), values(section, "column:-s")
    assert [own[m] for m in ("accuracy", "fpr", "auroc")] == pytest.approx([5 / 8, 1 / 5, 7 / 12])
    assert [negated[m] for m in ("accuracy", "auroc")] == pytest.approx([0, 5 / 12])
    counts = [(f["abstained"], f["unscored"]) for f in section["ensembles"].values()]
    assert counts == [(8, 1), (1, 1)]


def test_a_generator_is_compared_with_the_human_rows_of_its_own_file(capsys):
    write("learners.jsonl", [row("human", 99)])
    found = report(capsys, "rows.jsonl", "learners.jsonl", *NUMBER, "--by", "Generator")
    assert [
        (s["kind"], s["key"].get("generator"), s["human"], s["ai"], values(s).get("auroc"))
        for s in found["sections"][:-1]
    ] == [
        ("split", "", 1, 0, None),
        ("split", "new", 4, 1, 0),
        ("split", "old", 4, 2, 7 / 8),
        ("mean", None, 5, 3, 7 / 16),
    ]


def test_two_columns_give_a_mean_for_each_value_and_a_gap_spoils_a_mean(capsys):
    names = [f"{domain}_{model}.raw_data.json" for domain in "ab" for model in "xy"]
    for name, score in zip(names, [1, 0, 1, "unscored"], strict=True):
        Path(name).write_text(json.dumps({"original": [numbered(0)], "sampled": [numbered(score)]}))
    sections = report(capsys, *names, *NUMBER, "--by", "domain,generator")["sections"]
    means = {"".join(s["key"].values()): values(s).get("auroc") for s in sections[4:-1]}
    assert means == {"a": 0.75, "b": None, "x": 1, "y": None, "": None}


def test_rows_are_chosen_by_columns_then_sampled_from_each_file(capsys):
    write("long.jsonl", [{"text": numbered(1, words), "label": "ai"} for words in (180, 90, 90)])
    arguments = ["rows.jsonl", "long.jsonl", *NUMBER, "--by", "length", "--sample", "2"]
    found = report(capsys, *arguments, "--where", "generator!=o*")
    splits = [(s["key"]["length"], s["human"], s["ai"]) for s in found["sections"][:3]]
    assert splits == [("20-39", 2, 1), ("80-159", 0, 1), ("160-319", 0, 1)]
    assert found["data"]["sample"] == 2
    assert report(capsys, "rows.jsonl", *NUMBER, "--where", "label=ai")["sections"][0]["ai"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["odd.jsonl"], "odd.jsonl, row r7: unknown label 'robot'"),
        (["bare.jsonl"], 'bare.jsonl:1: there is no "label"'),
        (["scores.csv"], 'no "text" column'),
        (["rows.jsonl", "--by", "generater"], "nearest valid name is 'generator'"),
        (["rows.jsonl", "--where", "generator=none"], "no row matches"),
        (["rows.jsonl", "--where", "generator"], "COLUMN=VALUE"),
        (["rows.jsonl", "-o", "out.txt"], "endings"),
        (["rows.jsonl", "-o", "notes.md"], "--overwrite"),
        (["rows.jsonl", "--calibration", "calibration.json"], "fits none"),
    ],
)
def test_a_mistake_is_one_line_before_any_scoring(capsys, monkeypatch, arguments, message):
    write("odd.jsonl", [row("ai", 1), row("robot", 1, id="r7")])
    write("bare.jsonl", [{"text": "words"}])
    Path("scores.csv").write_text("label,s\nai,1")
    Path("notes.md").write_text("precious")
    calibrate(capsys, "-e", "column:s", "--rule", "f1")
    monkeypatch.delattr(textjury.Detector, "judge")
    code, out, err = run(capsys, "textjury", "eval", *arguments, *NUMBER)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_every_output_is_written_and_names_stay_inert(capsys):
    name = "_$\\bad{$|<b>\x1b[2J"
    write("odd.jsonl", [row(label, label, domain=name, **{name: label}) for label in (0, 1)])
    outputs = ["-o", "r.md", "-o", "r.json", "--roc", "roc.png", "--distributions", "d.svg"]
    arguments = ["odd.jsonl", "-e", f"column:{name}", "--by", "domain", *outputs]
    code, out, err = run(capsys, "textjury", "eval", *arguments)
    assert code == 0
    assert "\x1b" not in out + err
    assert max(map(len, out.splitlines())) <= 80
    assert r"domain \_\$\\bad{\$\|\<b\>\\x1b\[2J: 1 human, 1 AI" in Path("r.md").read_text()
    assert json.loads(Path("r.json").read_text())["sections"][0]["key"] == {"domain": name}
    assert Path("roc.png").read_bytes().startswith(b"\x89PNG")
    assert "human (1)" in Path("d.svg").read_text()


def test_tables_need_no_plotting_or_learning_library():
    code = "from textjury.cli.main import textjury; textjury()"
    arguments = ["eval", "rows.jsonl", "-e", "column:s", "-o", "r.md"]
    command = [sys.executable, "-X", "importtime", "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"matplotlib", "sklearn", "torch"}


def test_ensembles_ask_a_model_for_a_text_in_the_same_batch():
    batches = []

    class Recorded:
        def __init__(self, session):
            self.batcher = Batcher(lambda texts: batches.append(texts) or texts, session.compute)

        async def read(self, text, needs, ledger):
            await self.batcher(text)
            return self

        def between(self, start, end):
            return self

    class Model(Backend):
        use = "recorded"

        def open(self, session):
            return Recorded(session)

    class Reader(Scorer):
        use = "reader"

        async def examine(self, text, context):
            await context.read("model", text, Needs())
            return Finding(score=1)

    ensemble, session = Ensemble(members={"a": Reader()}), textjury.load("rank").session
    detectors = [textjury.Detector(n, ensemble, {"model": Model()}, session) for n in "abc"]
    evaluate(detectors, [Example(Document(numbered(n)), n > 40) for n in range(100)], resamples=0)
    assert sum(len(set(batch)) for batch in batches) == 100
    assert sum(map(len, batches)) == 300


def test_a_run_that_got_part_of_the_way_is_not_paid_for_again(capsys):
    model = f"models.scoring.model={save_tiny('tiny', 'llama')}"
    arguments = ["rows.jsonl", "-e", "likelihood", "--set", model]
    runs = [
        report(capsys, *arguments, *more) for more in (["--sample", "2"], [], [], ["--no-cache"])
    ]
    part, rest, again, whole = (
        r["ensembles"]["likelihood"]["usage"]["scored_tokens"] for r in runs
    )
    assert 0 < part < whole == part + rest
    assert again == 0
    assert runs[2]["sections"] == runs[3]["sections"]
