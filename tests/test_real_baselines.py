"""BARTScore, the perturbation scorers and a RoBERTa detector, on their real models."""

import csv
import json

import pytest
import torch
import transformers
from support.samples import ESSAY, STORY

import textjury
from textjury import Document, Ensemble
from textjury.plugins.backends.hub import locate
from textjury.plugins.scorers.similarity import BartScore

EXACT = {"raw": True, "dtype": "float32", "device": "cpu", "cache": False}
SHORT = ESSAY.partition("\n")[0]


def test_roberta_base_matches_the_published_scores(data):
    with (data / "paper/published-scores.csv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["dataset"] in ("xsum_gpt-3.5-turbo", "pubmed_gpt-4") and int(row["index"]) < 2
        ]
    texts = []
    for row in rows:
        pairs = json.loads((data / f"paper/{row['dataset']}.raw_data.json").read_text())
        texts.append(pairs["original" if row["label"] == "human" else "sampled"][int(row["index"])])
    scores = [result.score for result in textjury.load("roberta-base", **EXACT).detect_many(texts)]
    assert len(scores) == 8
    assert scores == pytest.approx([float(row["roberta_base"]) for row in rows], abs=0.002)


def test_bartscore_is_transformers_own_loss_batched_or_not():
    pairs = [(STORY, "A goat ate the scorebook."), (SHORT, SHORT), (SHORT, STORY)]
    rows = [Document(text, fields={"rewrite": rewrite}) for text, rewrite in pairs]
    ensemble = Ensemble(members={"bartscore": BartScore()})
    together, apart = (textjury.load(ensemble, **EXACT) for _ in range(2))
    folder = locate(together.models["similarity"].model).folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    with torch.inference_mode():
        expected = [
            -model(**tokenizer(rewrite, text_target=text, return_tensors="pt")).loss.item()
            for text, rewrite in pairs
        ]
    assert [r.score for r in together.detect_many(rows)] == pytest.approx(expected, abs=1e-4)
    assert [apart.detect(row).score for row in rows] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["detectgpt", "npr", "dna-gpt"])
def test_stock_prose_scores_above_an_unlikely_story(name, real_session):
    overrides = {f"members.{name}.copies": 4}
    detector = textjury.load(name, overrides=overrides, session=real_session)
    stock, unlikely = detector.detect_many([SHORT, STORY])
    assert stock.score > unlikely.score
    assert stock.findings[0].details["copies"] == 4
