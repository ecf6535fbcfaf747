import json
from pathlib import Path

import pytest
from support.toys import FirstWord, panel

import textjury
from textjury import Document, Ensemble
from textjury.documents.reading import read_documents
from textjury.plugins.scorers.column import Column

TEXT = "“Café”, at £5; a naïve price.\nA second line."
TABLE = f'id,text,label,score\na,"{TEXT}",ai,0.25\nb,Plain words,human,\n'


def read(content, name="rows.csv", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return list(read_documents([name]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("id,text,label", "ID, Text ,LABEL"),
        f"```csv\n{TABLE}```\n",
        "Results, 2025\n\n" + TABLE + ",,,\n\n",
        f'sep=;\r\nid;text;label;score\r\na;"{TEXT}";ai;0,25\r\n;;;\r\nb;Plain words;human\r\n',
        f'id\ttext\tlabel\tscore\ra\t"{TEXT}"\tai\t0.25\rb\tPlain words\thuman\t',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, encoding):
    found = [
        (row.id, row.text, row.fields["label"], row.fields["score"], row.error)
        for row in read(content, encoding=encoding)
    ]
    assert found == [("a", TEXT, "ai", "0.25", None), ("b", "Plain words", "human", "", None)]


def test_a_cell_may_be_very_long_and_a_lone_column_may_hold_commas():
    text = "word, " * 50_000
    assert [row.text for row in read(f"text\n{text}\n")] == [text]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,ai\nnot, quoted,ai\n", "line 3 has more cells"),
        ('text,label\nfine,ai\n"never closed,ai\nnext,ai\n', "line 3 has a stray or unclosed"),
        ("text,Text\na,b\n", "'text' more than once"),
        ("essay,class\na,b\n", "--text-column; the columns are 'essay', 'class'"),
        ("1,first\n2,second\n", "no header"),
        ("text,label\n", "no rows"),
    ],
)
def test_a_damaged_table_says_where(content, message):
    [error] = [row.error for row in read(content) if row.error]
    assert message in error


def test_paired_data_gets_columns_from_its_name():
    name = "xsum_gpt-3.5-turbo.raw_data.json"
    human, ai = read(json.dumps({"original": ["a"], "sampled": ["b"]}), name)
    assert [(row.text, row.fields["label"]) for row in (human, ai)] == [("a", "human"), ("b", "ai")]
    assert human.fields["group"] == ai.fields["group"]
    columns = [ai.fields[column] for column in ("dataset", "domain", "generator", "file")]
    assert columns == ["xsum_gpt-3.5-turbo", "xsum", "gpt-3.5-turbo", name]


@pytest.mark.parametrize(
    ("cell", "status", "score"),
    [
        *[(cell, "ok", -0.25) for cell in (0.25, " 2.5e-1 ", "25%")],
        *[(cell, "abstained", None) for cell in ("", None, "NA", float("nan"))],
        *[(cell, "failed", None) for cell in ("high", "1,234", "inf", True)],
    ],
)
def test_a_column_is_a_score(cell, status, score):
    detector = textjury.load(Ensemble(members={"c": Column(column="ppl", ai="lower")}))
    [finding] = detector.detect(Document("", fields={"PPL": cell})).findings
    assert (finding.status, finding.score) == (status, score)


def test_a_row_needs_a_text_only_if_a_member_reads_it():
    [row] = read("label,score\nai,3\n")
    column = Column(column="score")
    assert textjury.load(panel(1, panel(1, column), column)).detect(row).score == 3
    assert textjury.load(panel(1, FirstWord(), column)).detect(row).status == "failed"
