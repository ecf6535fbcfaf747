import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import run
from support.samples import ESSAY
from support.toys import Fixed, numbered, panel

import textjury
from textjury.cli.delivery import Delivery
from textjury.cli.labelled import read_examples
from textjury.documents.reading import read_documents

TOYS = """
[ensembles.yes]
members.only = { use = "fixed", label = "ai", score = 1 }
[ensembles.number]
members.only.use = "first-word"
"""
YES = ["--registry", "toys.toml", "-e", "yes"]


@pytest.fixture(autouse=True)
def files(isolated):
    Path("toys.toml").write_text(TOYS)
    Path("essay.txt").write_text(ESSAY)
    Path("broken.toml").write_text("[ensembles")


def rows(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_verdict_is_readable(capsys):
    code, out, _ = run(capsys, "detect", "essay.txt", *YES)
    assert code == 0
    assert out.startswith("essay.txt: likely AI")
    assert "not proof" in out


def test_json_has_the_promised_keys(capsys):
    [row] = rows(run(capsys, "textjury", "detect", "--json", *YES, stdin=ESSAY.encode()).out)
    promised = "schema_version id ensemble status reason label score p_value confidence rationale"
    assert row.keys() >= {*promised.split(), "spans", "findings", "warnings", "usage", "provenance"}
    assert (row["id"], row["label"], row["findings"][0]["name"]) == ("stdin", "ai", "only")


def test_a_bad_row_fails_alone_and_sets_the_exit_status(capsys):
    lines = [json.dumps({"id": 0, "text": ESSAY}), "{cut", "", "[]", '{"text": 5}', '{"text": ""}']
    Path("rows.jsonl").write_text("\r\n".join(lines), "utf-8-sig")
    assert run(capsys, "detect", "rows.jsonl", "-o", "out.jsonl", *YES).code == 1
    assert [(row["id"], row["status"]) for row in rows(Path("out.jsonl").read_text())] == [
        (0, "ok"),
        ("rows.jsonl:2", "failed"),
        ("rows.jsonl:4", "failed"),
        ("rows.jsonl:5", "failed"),
        ("rows.jsonl:6", "abstained"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_reads_the_same_in_any_usual_encoding(encoding):
    text = "“Café” – naïve, at £5. " + ESSAY
    Path("saved.txt").write_text(text, encoding)
    assert [document.text for document in read_documents(["saved.txt"])] == [text]


def test_a_binary_file_is_not_scored():
    Path("essay.txt").write_bytes(bytes(range(256)))
    assert "not plain text" in next(read_documents(["essay.txt"])).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["essay.txt", "missing.txt"], "no such file: missing.txt"),
        (["essay.txt", "-e", "binocular"], "nearest valid name is 'binoculars'"),
        (["essay.txt", "--registry", "broken.toml"], "broken.toml is not valid TOML"),
        (["essay.txt", "--fpr", "2"], "fpr"),
        (["essay.txt", "--set", "k"], "KEY=VALUE"),
        (["essay.txt", "--set", "models.scorng.model=x"], "nearest valid name is 'scoring'"),
        (["essay.txt", "--set", "models.scoring.model=./no/folder"], "cannot get the model"),
        (["essay.txt", "--llm", "gpt"], "PROVIDER:MODEL"),
        (["essay.txt", "--calibration", "none.json"], "cannot read none.json"),
        (["essay.txt", "-o", "no/out.jsonl"], "cannot create"),
        (["essay.txt", "-o", "out.txt"], ".jsonl, .csv or .parquet"),
        (["essay.txt", "--html", "essay.txt", "--overwrite"], "essay.txt is an input"),
        (["essay.txt", "--shard", "4/4"], "counts from 0"),
        (["essay.txt", "--retry-failed"], "needs -o"),
        (["essay.txt", "--ray=nowhere"], "HOST:PORT"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(capsys, arguments, message):
    code, out, err = run(capsys, "detect", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_an_existing_file_is_never_overwritten(capsys):
    Path("mine.jsonl").write_text("precious")
    assert run(capsys, "detect", "essay.txt", "-o", "mine.jsonl", *YES).code == 2
    assert Path("mine.jsonl").read_text() == "precious"


def test_users_text_is_inert_on_the_terminal(capsys):
    Path("rows.jsonl").write_text(json.dumps({"id": "\x1b[2J[red]x\u202e", "text": ESSAY}))
    assert run(capsys, "detect", "rows.jsonl", *YES).out.startswith(r"\x1b[2J[red]x\u202e: ")


def test_calibrate_then_detect(capsys):
    options = ["--registry", "toys.toml", "-e", "number"]
    Path("human.jsonl").write_text("\n".join(json.dumps({"text": numbered(n)}) for n in range(99)))
    assert run(capsys, "textjury", "calibrate", "human.jsonl", "-o", "c.json", *options).code == 0
    arguments = ["--json", "--calibration", "c.json", *options]
    [row] = rows(run(capsys, "detect", *arguments, stdin=numbered(99).encode()).out)
    assert (row["label"], row["p_value"]) == ("ai", 0.01)


@pytest.mark.parametrize("name", ["binoculars", "agentx"])
def test_show_prints_a_registry_that_builds_the_same_ensemble(capsys, name):
    shown = run(capsys, "textjury", "show", name).out
    Path("shown.toml").write_text(shown.replace(f"ensembles.{name}", "ensembles.copy"))
    assert textjury.load("copy", registry="shown.toml").ensemble == textjury.load(name).ensemble


@pytest.mark.parametrize("arguments", [["list"], ["detect", "--help"], ["show", "agentx"]])
def test_browsing_loads_no_heavy_library(arguments):
    code = "from textjury.cli.main import textjury; textjury()"
    command = [sys.executable, "-X", "importtime", "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"torch", "transformers", "openai", "anthropic", "sklearn"}
    assert not imported & {"ray", "pyarrow", "joblib", "textjury.documents", "textjury.report"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["detect", "data", "-o"], "rows.jsonl"),
        (["detect", "data", "--html"], "ann.html"),
        (["textjury", "eval", "data", "-o"], "rows.json"),
    ],
)
def test_a_file_in_an_input_folder_is_never_written_over(capsys, command, name):
    Path("data").mkdir()
    content = json.dumps({"text": ESSAY, "label": "ai"})
    (path := Path("data", name)).write_text(content)
    for more in ([], ["--overwrite"]):
        code, _, err = run(capsys, *command, path, *YES, *more)
        assert (code, "an input" in err, path.read_text()) == (2, True, content)


def test_what_detect_wrote_in_a_folder_is_not_read_as_writing(capsys):
    Path("data").mkdir()
    Path("data/ann.txt").write_text(ESSAY)
    command = ["detect", "data", "-o", "data/out.jsonl", "--html", "data/report.html", *YES]
    assert [run(capsys, *command, *more).code for more in ([], [], ["--overwrite"])] == [0, 0, 0]
    examples, _ = read_examples(["data"], None, None, None, "human")
    assert [example.document.id for example in examples] == ["data/ann.txt"]


@pytest.mark.parametrize(("as_json", "count"), [(False, 2), (True, 1)])
def test_each_verdict_in_the_terminal_keeps_its_warning(capsys, as_json, count):
    detector = textjury.load(panel(1, Fixed()))
    documents = [textjury.Document(ESSAY, name, warnings=("a page is scanned",)) for name in "ab"]
    Delivery(None, None, as_json).run(lambda: iter(documents), detector.stream, False)
    assert capsys.readouterr().err.count("a page is scanned") == count
