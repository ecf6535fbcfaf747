import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.corpus import detect, text, write_rows

from textjury.core.findings import Span
from textjury.core.result import Result
from textjury.ensembles.corpus import parquet
from textjury.ensembles.corpus.formats import Csv
from textjury.ensembles.wording import share_summary, wilson

HOSTILE = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1", "'quoted"]
PLAIN = ["007", 'a,"b"\nc', "Zoë 中"]


def write_ids(ids):
    Path("rows.jsonl").write_text("\n".join(json.dumps({"id": i, "text": text(1)}) for i in ids))


def test_csv_is_inert_and_its_ids_can_be_recovered(capsys):
    write_ids(HOSTILE + PLAIN)
    detect(capsys, "rows.jsonl", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [f"'{id_}" for id_ in HOSTILE] + PLAIN
    assert (rows[0]["label"], float(rows[0]["score.only"])) == ("human", 1 / 3)


def test_a_models_words_are_inert_in_csv_and_numbers_stay_numbers():
    result = Result(ensemble="e", status="ok", score=-1.5, rationale="=A1;=B1\n@C1")
    [cells] = csv.reader([Csv([]).encode(result).decode()], quoting=csv.QUOTE_NONNUMERIC)
    assert -1.5 in cells
    assert "'=A1;'=B1 @C1" in cells


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_odd_ids_are_written_and_resumed(capsys, name):
    write_ids(["half \ud83d", 2**70, "nul \0"])
    assert [detect(capsys, "rows.jsonl", "-o", name).code for _ in range(2)] == [0, 0]


def test_parquet_has_one_schema_whatever_the_rows(capsys):
    write_ids([1, "b"])
    Path("bad.jsonl").write_text("{cut")
    Path("results").mkdir()
    detect(capsys, "rows.jsonl", "-o", "results/0.parquet")
    detect(capsys, "bad.jsonl", "-o", "results/1.parquet")
    assert pq.read_schema("results/0.parquet").equals(pq.read_schema("results/1.parquet"))
    good, _, bad = pq.read_table("results").to_pylist()
    assert (good["id"], json.loads(good["findings"])[0]["score"]) == ("1", 1 / 3)
    assert (bad["status"], bad["label"], "line 1" in bad["reason"]) == ("failed", None, True)


def test_parquet_gives_back_every_field():
    spans = [Span(start=0, end=9, label="ai", score=2)]
    result = Result(id="a", ensemble="e", status="ok", spans=spans, ai_share=1, warnings=["w"])
    record = parquet.ParquetRows().encode(result)
    Path("journal").write_bytes(record)
    parquet.pack(Path("journal"), Path("out.parquet"), "run")
    assert list(parquet.unpack(Path("out.parquet"))) == [record]
    assert parquet.ParquetRows().decode(record) == result
    assert set(pq.read_schema("out.parquet").names) == set(Result.model_fields)


def test_shards_count_from_zero_and_cover_each_row_once(capsys):
    write_rows(range(10))
    whole = detect(capsys, "rows.jsonl", "--json").out.splitlines()
    for shard in range(3):
        part = detect(capsys, "rows.jsonl", "--json", "--shard", f"{shard}/3").out.splitlines()
        assert part == whole[shard::3]


def test_many_failures_do_not_flood_the_terminal(capsys):
    Path("rows.jsonl").write_text("{cut\n" * 200)
    code, _, err = detect(capsys, "rows.jsonl", "-o", "out.jsonl")
    assert (code, err.count("\n"), "Failed: 200." in err) == (1, 13, True)


@pytest.mark.parametrize(
    ("count", "total", "from_scipy"),
    [(0, 10, (0, 0.2775)), (81, 263, (0.2553, 0.3662)), (5, 5, (0.5655, 1))],
)
def test_the_interval_is_wilsons(count, total, from_scipy):
    assert wilson(count, total) == pytest.approx(from_scipy, abs=1e-4)


def test_the_summary_sets_the_share_beside_false_positives():
    assert share_summary(200, 9, 2.0) == (
        "Flagged 9 of the 200 texts that got a verdict: 4.5% (95% interval 2.4% to 8.3%). "
        "If people wrote them all, false positives alone would give 1%, about 2 false flags."
    )
    assert "5.000% (95% interval 4.996% to 5.004%)" in share_summary(10**8, 5 * 10**6, None)
