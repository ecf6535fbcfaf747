import json
from pathlib import Path

import pytest
from support.corpus import detect, take_log, text, write_rows

from textjury.ensembles.corpus.formats import Csv, JsonLines
from textjury.ensembles.corpus.journal import Journal, Row
from textjury.ensembles.corpus.outcome import Outcome

OUTPUTS = ["out.jsonl", "out.csv", "out.parquet"]
RUN = ["rows.jsonl", "-o", "out.jsonl"]


def clean(capsys, name):
    """The bytes of a run that never stopped."""
    detect(capsys, "rows.jsonl", "-o", f"clean-{name}")
    take_log()
    return Path(f"clean-{name}").read_bytes()


def refused(capsys, *arguments):
    output = Path(arguments[arguments.index("-o") + 1])
    before = output.read_bytes()
    take_log()
    code, _, err = detect(capsys, *arguments)
    assert (code, err.count("\n"), output.read_bytes(), take_log()[0]) == (2, 1, before, [])
    return err


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_rerun_does_nothing_and_appended_rows_go_on(capsys, name):
    write_rows(range(12))
    first = detect(capsys, "rows.jsonl", "-o", name)
    written = Path(name).stat().st_mtime_ns
    assert take_log()[0] == list(range(12))
    again = detect(capsys, "rows.jsonl", "-o", name)
    assert again.err == f"resuming: rows already in {name}: 12\n{first.err}"
    assert (again.code, take_log()[0], Path(name).stat().st_mtime_ns) == (0, [], written)
    write_rows(range(12, 21), mode="a")
    assert "Flagged 3 of the 21 texts" in detect(capsys, "rows.jsonl", "-o", name).err
    assert take_log()[0] == list(range(12, 21))
    assert Path(name).read_bytes() == clean(capsys, name)
    assert {path.name for path in Path(f".{name}.textjury").iterdir()} <= {
        "index",
        "lock",
        "run.json",
    }


@pytest.mark.parametrize("format_", [JsonLines(), Csv([])])
def test_a_journal_cut_at_any_byte_is_completed(format_):
    outcome = Outcome("ok", "ai", 0.01, None)
    rows = [Row(str(n), outcome, b'{"schema_version": %d}\n' % n) for n in range(3)]
    records, index = Path("records"), Path("index")

    def complete():
        journal = Journal(records, index, format_)
        kept = list(journal.rows())
        for row in rows[len(kept) :]:
            journal.append(row)
        journal.close()
        return kept, records.read_bytes(), index.read_bytes()

    records.touch()
    index.touch()
    _, whole_records, whole_index = complete()
    cuts = [(whole_records[:n], whole_index) for n in range(0, len(whole_records), 3)]
    cuts += [(whole_records, whole_index[:n]) for n in range(0, len(whole_index), 3)]
    cuts.append((whole_records[:-30] + bytes(30), whole_index))  # as a power cut can leave it
    for cut_records, cut_index in cuts:
        records.write_bytes(cut_records)
        index.write_bytes(cut_index)
        Path("index.open").touch()
        count = min(cut_records.count(b"}\n"), cut_index.count(b"\n"))
        assert complete() == (rows[:count], whole_records, whole_index)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["--fpr", "0.05"], "--fpr was not given, and is now 0.05"),
        (["--dtype", "int8"], "--dtype was auto"),
        (["--raw"], "--raw"),
        (["--shard", "1/2"], "--shard was 0/1, and is now 1/2"),
        (["--id-column", "id"], "--id-column"),
        (["--set", 'members.only={use="fixed"}'], "members, prompts and models"),
    ],
)
def test_another_configuration_is_refused(capsys, change, cause):
    write_rows(range(3))
    detect(capsys, *RUN)
    assert cause in refused(capsys, *RUN, *change)
    assert detect(capsys, *RUN, *change, "--overwrite").code == 0
    assert detect(capsys, *RUN, *change).code == 0


def test_changed_input_is_refused(capsys):
    write_rows(range(9))
    detect(capsys, *RUN)
    write_rows([0, 1, 9, *range(3, 9)])  # 9 has the id of 2
    assert "at its row 3" in refused(capsys, *RUN)
    write_rows(range(5))
    assert "more rows than the input's 5" in refused(capsys, *RUN)


@pytest.mark.parametrize("name", OUTPUTS)
def test_other_files_are_kept_unless_told(capsys, name):
    write_rows(range(3))
    Path(name).write_text("precious")
    assert "--overwrite" in refused(capsys, "rows.jsonl", "-o", name)
    Path("refuse-0").touch()
    assert detect(capsys, "rows.jsonl", "-o", name, "--overwrite").code == 2
    assert (Path(name).read_text(), list(Path().glob(".*.textjury"))) == ("precious", [])
    Path("refuse-0").unlink()
    assert detect(capsys, "rows.jsonl", "-o", name, "--overwrite").code == 0
    Path(name).write_text("precious")
    assert "was changed" in refused(capsys, "rows.jsonl", "-o", name)
    Path(name).unlink()
    assert detect(capsys, "rows.jsonl", "-o", name).code == 0
    assert take_log()[0] == [0, 1, 2]


def test_an_edited_output_and_a_later_state_are_refused(capsys):
    write_rows(range(3))
    detect(capsys, *RUN)
    written = Path("out.jsonl").read_text()
    for edited in [written.replace('"human"', '"ai"', 1), written * 2]:
        Path("out.jsonl").write_text(edited)
        assert "was changed" in refused(capsys, *RUN)
    Path(".out.jsonl.textjury/run.json").write_text('{"format": 2}')
    assert "this version cannot read" in refused(capsys, *RUN)


@pytest.mark.parametrize("name", OUTPUTS)
def test_only_failed_rows_are_tried_again_and_that_too_resumes(capsys, name):
    write_rows(range(12))
    expected, run = clean(capsys, name), ["rows.jsonl", "-o", name]
    Path("rows.jsonl").write_text(Path("rows.jsonl").read_text().replace(f'{text(9)}"', ""))
    for number in (2, 5):
        Path(f"fail-{number}").touch()
    code, _, err = detect(capsys, *run)
    assert (code, "--retry-failed" in err, "line 10" in err) == (1, True, True)
    write_rows(range(12))
    assert "if you mended" in refused(capsys, *run)
    Path("fail-2").unlink()
    Path("fail-5").rename("refuse-5")
    assert detect(capsys, *run, "--retry-failed").code == 2
    Path("refuse-5").unlink()
    take_log()
    assert detect(capsys, *run, "--retry-failed").code == 0
    assert take_log()[0] == [5, 9]
    assert Path(name).read_bytes() == expected


def test_a_retry_killed_between_its_two_renames_is_finished(capsys):
    write_rows(range(3))
    detect(capsys, *RUN)
    folder = Path(".out.jsonl.textjury")
    (folder / "index").rename(folder / "retry-index")
    (folder / "index").write_text("the old version's\n")
    take_log()
    assert (detect(capsys, *RUN).code, take_log()[0]) == (0, [])


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_report_covers_earlier_rows_and_no_output_is_read_back(capsys, name):
    Path("class").mkdir()
    run = ["class", "-o", f"class/{name}", "--html", "class/report.html"]
    Path("class/anna.txt").write_text(text(10))
    assert detect(capsys, *run).code == 0
    Path("class/zoe.txt").write_text(text(11))
    assert "Flagged 1 of the 2 texts" in detect(capsys, *run).err
    assert take_log()[0] == [10, 11]
    assert "10 boats lay" in Path("class/report.html").read_text()
    assert detect(capsys, *map(str, sorted(Path("class").glob("[!.]*"))), *run[1:]).code == 0
    listed = detect(capsys, "class", "--json").out.splitlines()
    assert [json.loads(line)["id"] for line in listed] == ["class/anna.txt", "class/zoe.txt"]


def test_a_report_is_refused_where_csv_kept_too_little(capsys):
    write_rows(range(3))
    detect(capsys, "rows.jsonl", "-o", "out.csv")
    assert "without --html" in refused(capsys, "rows.jsonl", "-o", "out.csv", "--html", "r.html")


@pytest.mark.parametrize(
    "content", [[text(1)], {"original": [text(1)], "sampled": [text(2)]}], ids=["rows", "pairs"]
)
def test_a_path_spelled_another_way_is_named_as_the_cause(capsys, content):
    Path("a.json").write_text(json.dumps(content))
    detect(capsys, "a.json", "-o", "out.csv")
    message = refused(capsys, Path("a.json").resolve(), "-o", "out.csv")
    assert ("but its id is now" in message, "--overwrite" in message) == (True, False)
    assert detect(capsys, "a.json", "-o", "out.csv").code == 0


def test_a_file_whose_rows_have_ids_may_move(capsys):
    Path("a.json").write_text(json.dumps([{"id": 1, "text": text(1), "file": "1.txt"}]))
    detect(capsys, "a.json", "-o", "out.csv")
    assert detect(capsys, Path("a.json").rename("b.json"), "-o", "out.csv").code == 0
