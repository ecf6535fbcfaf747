"""AGENT-X's baseline figures, from its sources' per-text scores, by our own two commands."""

import json

import pytest
from support.commands import run

GENERATORS = ["gpt-3.5-turbo", "gpt-4", "claude-3-opus-20240229", "claude-3-sonnet-20240229"]
SETS = [f"{domain}_{model}" for model in GENERATORS for domain in ("xsum", "writing", "pubmed")]
ACCURACIES = {
    "likelihood": ".8000 .9133 .7633 .7100 .6067 .7233 .8033 .9000 .7500 .7833 .8367 .7367",
    "log_rank": ".8300 .8900 .7533 .7267 .5900 .7200 .8167 .8867 .7567 .7933 .8200 .7233",
    "rank": ".6767 .6067 .5800 .6000 .5100 .5767 .6600 .6467 .5733 .6200 .6133 .5833",
    "entropy": ".3800 .3767 .3533 .5000 .4767 .3967 .4233 .3367 .3800 .4667 .3900 .3733",
}
AUROCS = [0.9615, 0.9061, 0.9519, 0.9304]


def sections(capsys, data, *arguments):
    scores = data / "paper" / "published-scores.csv"
    fixed = ["--by", "dataset", "--json", "--resamples", "0"]
    code, out, _ = run(capsys, "textjury", "eval", scores, *fixed, *arguments)
    assert code == 0
    return json.loads(out)["sections"]


@pytest.mark.parametrize("column", ACCURACIES)
def test_thresholds_tuned_on_squad_give_the_published_accuracies(capsys, data, column):
    name = f"column:{column}"
    scores = data / "paper" / "published-scores.csv"
    fit = ["calibrate", scores, "-e", name, "--rule", "accuracy", "--where", "dataset=squad*"]
    assert run(capsys, "textjury", *fit).code == 0
    arguments = ["-e", name, "--calibration", "calibration.json", "--where", "dataset!=squad*"]
    found = {
        section["key"]["dataset"]: section["ensembles"][name]["metrics"]["accuracy"]["value"]
        for section in sections(capsys, data, *arguments)
        if section["kind"] == "split"
    }
    assert " ".join(f"{found[dataset]:.4f}"[1:] for dataset in SETS) == ACCURACIES[column]


@pytest.mark.parametrize(("generator", "published"), list(zip(GENERATORS, AUROCS, strict=True)))
def test_fast_detectgpt_has_the_published_mean_auroc(capsys, data, generator, published):
    name = "column:fast_detectgpt"
    *_, mean, _ = sections(capsys, data, "-e", name, "--where", f"dataset=*_{generator}")
    assert (mean["kind"], mean["splits"]) == ("mean", 3)
    assert round(mean["ensembles"][name]["metrics"]["auroc"]["value"], 4) == published
