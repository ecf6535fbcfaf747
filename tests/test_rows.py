import csv
import datetime
import decimal
import gzip
import io
import json
import pickle
import random
import tracemalloc
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.files import PARAGRAPHS, error_of, piped, read, write_xlsx

from textjury.core.errors import SetupError
from textjury.documents import limits
from textjury.documents.reading import read_documents
from textjury.documents.selection import first_of_each
from textjury.ensembles.admission import Textless
from textjury.ensembles.labels import labelled

FORMATS = ["csv", "tsv", "csv.gz", "jsonl", "jsonl.gz", "json", "json.gz", "xlsx", "parquet"]
A, B = PARAGRAPHS[:2]


def write(ending, rows):
    name = f"rows.{ending}"
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if ending == "xlsx":
        return write_xlsx(name, rows=table)
    if ending == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), name)
        return name
    with (gzip.open if ending.endswith(".gz") else open)(name, "wt", newline="") as file:
        if ending.startswith("jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in rows)
        elif ending.startswith("json"):
            json.dump(rows, file, indent=1)
        else:
            csv.writer(file, delimiter="\t" if ending == "tsv" else ",").writerows(table)
    return name


def pairs(documents):
    return [(document.id, document.error or document.text) for document in documents]


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("column", ["text", "TEXT", "Essay"])
def test_an_obvious_text_column_is_found(ending, column):
    rows = [{"ID": "007", "kind": "text", column: A}, {"ID": "1e3", "kind": "Two words", column: B}]
    documents = read(write(ending, rows))
    assert pairs(documents) == [("007", A), ("1e3", B)]
    assert pickle.loads(pickle.dumps(documents)) == documents


@pytest.mark.parametrize("ending", FORMATS)
def test_a_choice_of_columns_is_left_to_the_user(ending):
    name = write(ending, [{"key": "k", "prompt": A, "reply": B, "label": "ai"}] * 3)
    assert "--text-column; the columns are 'key', 'prompt', 'reply'" in error_of(name)
    assert pairs(read(name, text_column="Reply", id_column="KEY")) == [("k", B)] * 3
    for columns in ({"text_column": "nope"}, {"text_column": "reply", "id_column": "nope"}):
        with pytest.raises(SetupError, match=r"no column 'nope'.*'prompt'"):
            read_documents([name], **columns)


@pytest.mark.parametrize("ending", FORMATS)
def test_a_table_of_scores_needs_no_text(ending):
    [row] = read(write(ending, [{"Label": "ai", "score": 3}]))
    assert (type(row), row.fields["label"]) == (Textless, "ai")


def test_one_table_without_the_named_column_fails_once():
    names = [write("csv", [{"other": A}] * 3), write("jsonl", [{"reply": B}])]
    lacking, good = read_documents(names, text_column="reply")
    assert ("no column 'reply'" in lacking.error, good.text) == (True, B)


def test_ids_stay_as_written():
    big = 2**63 - 1
    content = f'{{"id": {big}, "text": "a"}}\n{{"id": 1.10, "text": "b"}}'
    assert pairs(read("a.jsonl", content)) == [(big, "a"), ("1.10", "b")]
    rows = [{"id": big, "text": "a"}, {"id": None, "text": "b"}]
    assert pairs(read(write("parquet", rows))) == [(big, "a"), ("rows.parquet:2", "b")]
    book = openpyxl.load_workbook(write("xlsx", [{"id": 7, "text": "a"}]))
    book.active["A2"].number_format = "000"
    book.save("rows.xlsx")
    assert pairs(read("rows.xlsx")) == [("007", "a")]


def test_typed_cells_become_json_values():
    cells = {"day": datetime.date(2025, 1, 2), "sum": decimal.Decimal("1.50"), "nan": float("nan")}
    [row] = read(write("parquet", [{"text": b"bytes", "deep": [cells]}]))
    assert row.text == "bytes"
    assert row.fields["deep"] == [{"day": "2025-01-02", "sum": "1.50", "nan": None}]


def test_a_workbook_gives_every_sheet_with_the_column():
    first = [["Spring term"], [], ["Name", "Text"], ["x", A], [], ["y", None]]
    name = write_xlsx("a.xlsx", notes=[["Notes"], [B]], spring=first, autumn=[["text"], [B]])
    assert pairs(read(name)) == [
        ("a.xlsx:spring:4", A),
        ("a.xlsx:spring:6", ""),
        ("a.xlsx:autumn:2", B),
    ]


@pytest.mark.parametrize(
    "content",
    [f'Class 9\n\nname;essay\nx;"{A}"\n', f',essay\n0,"{A}"\n', f"essay\n{A}\n"],
)
def test_a_header_is_found_without_a_known_name(content):
    assert [row.text for row in read("a.csv", content)] == [A]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_json_lines_read_the_same_however_they_come(encoding):
    content = '{"id": 1, "text": "a"}\r\n\r\n{"id": 2, "text": "“Café”"}\r\n'.encode(encoding)
    for documents in (
        read("a.jsonl", content),
        read("a.json", content),
        piped(content),
        piped(gzip.compress(content)),
    ):
        assert pairs(documents) == [(1, "a"), (2, "“Café”")]


@pytest.mark.parametrize("content", ['["a"]', '{"text": "a"}', '{"n": 1, "data": [{"text": "a"}]}'])
def test_json_may_hold_its_rows_in_other_ways(content):
    assert [row.text for row in read("a.json", content)] == ["a"]


def test_rows_after_an_unclosed_quote_survive():
    rows = read("a.csv", 'id,text\n1,"open\n2,two\n3,"three"\n4,four\n')
    assert "line 2 has a stray" in rows[0].error
    assert pairs(rows[1:]) == [("2", "two"), ("3", "three"), ("4", "four")]


def test_a_tsv_need_not_quote():
    assert pairs(read("a.tsv", 'id\ttext\n1\t"No," she said\n')) == [("1", '"No," she said')]


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_line_past_the_limit_fails_alone(ending, monkeypatch):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 100)
    first, long, last = read(write(ending, [{"text": text} for text in ("a", A, "b")]))
    assert (first.text, "over the limit of 100" in long.error, last.text) == ("a", True, "b")


@pytest.mark.parametrize("ending", ["csv.gz", "jsonl.gz"])
@pytest.mark.parametrize("count", [40, 4000])
def test_rows_before_the_damage_in_a_gzip_are_kept(ending, count):
    texts = [random.Random(n).randbytes(30).hex() for n in range(count)]
    name = write(ending, [{"text": text} for text in texts])
    packed = Path(name).read_bytes()
    *rows, damage = read(name, packed[: len(packed) * 3 // 4])
    assert len(rows) > 0.7 * count
    assert [row.text for row in rows] == texts[: len(rows)]
    assert "cut short" in damage.error
    assert f"line {len(rows) + 1 + ('csv' in ending)} on" in damage.error


def test_a_gzip_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "GZIP_FREE_BYTES", 1000)
    assert "500 times its size" in error_of("a.jsonl.gz", gzip.compress(b" " * 5_000_000))


def test_a_json_array_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "JSON_CHARACTERS", 400)
    assert "use JSON Lines" in error_of(write("json", [{"text": A}] * 2))


def test_a_damaged_parquet_row_group_fails_alone():
    file = io.BytesIO()
    pq.write_table(pa.table({"text": list("abcdef")}), file, row_group_size=2)
    start = pq.ParquetFile(file).metadata.row_group(1).column(0).data_page_offset
    content = bytearray(file.getvalue())
    content[start : start + 8] = b"\xff" * 8
    rows = read("a.parquet", bytes(content))
    assert [row.text for row in rows] == ["a", "b", "", "e", "f"]
    assert "rows 3 to 4 are damaged" in rows[2].error
    assert "damaged" in error_of("a.parquet", bytes(content[:-20]))


@pytest.mark.parametrize("ending", ["csv", "jsonl", "jsonl.gz", "parquet"])
def test_memory_does_not_grow_with_the_rows(ending):
    def peak(count):
        name = write(ending, [{"id": n, "text": f"{n} {A}"} for n in range(count)])
        tracemalloc.start()
        try:
            assert sum(not row.error for row in read_documents([name])) == count
            return tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes()
        finally:
            tracemalloc.stop()

    assert peak(1000) * 1.5 > peak(8000)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("kind", ["", "Absent"])
def test_a_value_called_text_makes_no_header(ending, place, kind):
    cells = [("Ann", "File", A), ("Di", "File", B)]
    cells.insert(place, ("Cy", "Text", kind))
    rows = [dict(zip(["Name", "Type", "Essay"], row, strict=True)) for row in cells]
    assert [row.text for row in read(write(ending, rows))] == [row[2] for row in cells]


def test_a_title_as_wide_as_the_table_is_passed_over():
    assert pairs(read("a.csv", f'Course,Biology\nid,text\nx,"{A}"\n')) == [("x", A)]


@pytest.mark.parametrize("columns", [{}, {"text_column": "essay"}])
def test_a_sheet_of_labels_does_not_displace_the_texts(columns):
    key = [["Label", "Meaning"], ["A", "Work of the highest standard"]]
    name = write_xlsx("a.xlsx", Key=key, Essays=[["Name", "Essay"], ["Ann", A]])
    assert pairs(read(name, **columns)) == [("a.xlsx:2", A)]


def test_a_sheet_of_scores_is_read_where_there_are_no_texts():
    [row] = read(write_xlsx("a.xlsx", notes=[[A]], scores=[["label", "score"], ["ai", 0.5]]))
    assert row.fields["score"] == 0.5


def test_quote_marks_that_enclose_rows_of_a_tsv_are_ambiguous():
    content = 'id\ttext\n1\t"No\n2\ttwo\n3\tIt is 12"\n4\t"two\nlines"\n'
    merged, last = read("a.tsv", content)
    assert "lines 2 to 4 may be one row or several" in merged.error
    assert pairs([last]) == [("4", "two\nlines")]


def test_a_comma_at_the_end_of_the_header_makes_no_room_for_a_cell():
    cut, *rest = read("a.csv", "id,text,\n1,Well, no\n2,two,\n3,three\n")
    assert "line 2 has more cells" in cut.error
    assert pairs(rest) == [("2", "two"), ("3", "three")]


def test_a_post_is_read_and_not_its_comments():
    content = json.dumps({"title": "Trees", "body": A, "comments": [{"says": B}]})
    assert [row.text for row in read("a.json", content)] == [A]
    assert [row.text for row in read("a.json", text_column="says")] == [B]


def test_a_sample_is_of_each_input_file_whatever_its_columns():
    rows = [{"text": A, "label": "ai", "file": f"{n}.txt"} for n in range(3)]
    examples, _ = labelled(read_documents([write("csv", rows), write("jsonl", rows)]))
    assert [e.document.fields["file"] for e in first_of_each(examples, 1)] == ["0.txt"] * 2
