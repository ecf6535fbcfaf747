"""BARTScore, the perturbation scorers and classifiers, on tiny random models."""

import math
from random import Random

import numpy as np
import pytest
import torch
import transformers
from support.samples import ESSAY, STORY
from support.tiny_encoders import save_bart, save_classifier, save_t5
from support.tiny_models import save_tiny

import textjury
from textjury import Backend, Document, Ensemble, Reading, SetupError
from textjury.core.settings import Settings
from textjury.plugins.backends.causal_lm import CausalLM
from textjury.plugins.backends.classifier import SequenceClassifier
from textjury.plugins.backends.local_model import LocalModel
from textjury.plugins.backends.regeneration import Endings
from textjury.plugins.backends.sampling import Sampler
from textjury.plugins.backends.seq2seq import Seq2Seq
from textjury.plugins.scorers.dna_gpt import divergence
from textjury.plugins.scorers.perturbation import DetectGPT, PerturbedLogRank, mask
from textjury.plugins.scorers.similarity import BartScore, sigmoid

EXACT = {"raw": True, "dtype": "float32", "device": "cpu"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    return {
        "scoring": CausalLM(model=save_tiny(folder("llama"), "llama")),
        "infilling": Seq2Seq(model=save_t5(folder("t5"))),
        "similarity": Seq2Seq(model=save_bart(folder("bart"))),
        "roberta-base": SequenceClassifier(model=save_classifier(folder("r")), ai_label="machine"),
    }


def load(name, models, overrides=None, **options):
    return textjury.load(name, models=models, overrides=overrides, **EXACT, **options)


def compare(models, pairs, **parameters):
    rows = [Document(text, fields={"rewrite": rewrite}) for text, rewrite in pairs]
    return load(Ensemble(members={"b": BartScore(**parameters)}), models).detect_many(rows)


def test_bartscore_offers_the_sum_and_its_sigmoid(models):
    [mean], [total] = (compare(models, [(STORY, ESSAY)], reduction=r) for r in ("mean", "sum"))
    details = mean.findings[0].details
    assert total.score == pytest.approx(mean.score * details["tokens"])
    assert details["sigmoid"] == pytest.approx(1 / (1 + math.exp(-mean.score)))
    assert sigmoid(-5000) == 0


def test_a_pair_that_is_too_long_spoils_only_itself(models):
    results = compare(models, [(STORY, ESSAY), (STORY, ESSAY * 3), (ESSAY, STORY), (ESSAY, "")])
    assert [r.score is None for r in results] == [False, True, False, True]
    assert "lower piece_characters" in results[1].reason
    assert "`rewrite` column" in results[3].reason


@pytest.mark.parametrize("alias", ["infilling", "similarity"])
def test_control_tokens_in_a_text_are_inert(models, alias):
    model = LocalModel(models[alias].model, "AutoModelForSeq2SeqLM", Settings(**EXACT))
    ids = model.encode("a </s> b <pad> <extra_id_0> <mask>")
    assert set(ids) & model.control <= {model.tokenizer.unk_token_id}
    assert model.frame(model.encode(STORY)) == model.tokenizer(STORY)["input_ids"]


def test_draws_follow_the_distribution_and_are_never_control_tokens(models):
    model = LocalModel(models["similarity"].model, "AutoModelForSeq2SeqLM", Settings(**EXACT))
    sampler, logits = Sampler(model, "1"), torch.full((4000, 12), -torch.inf)
    logits[:, [2, 7, 9]] = torch.tensor([50.0, 3.0, 1.0]).log()
    drawn = sampler.draw(sampler.ordinary(logits))
    assert set(drawn.tolist()) == {7, 9}
    assert (drawn == 7).float().mean().item() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_are_two_words_and_never_touch(seed):
    words = [f"w{n}" for n in range(40)]
    parts = mask(" ".join(words), 0.5, 2, Random(seed))
    assert (len(parts), len(" ".join(parts).split())) == (11, 20)
    assert all(part.strip() for part in parts[1:-1])
    assert mask("one", 0.15, 2, Random(seed)) == ["one"]


def test_the_formulas():
    def reading(logp, log_rank):
        return Reading({"logp": np.array([logp]), "rank": np.exp([log_rank])})

    text, copies = reading(-1, 2), [reading(-2, 2), reading(-6, 4)]
    assert DetectGPT().statistic(text, copies) == pytest.approx(3 / 2)
    assert PerturbedLogRank().statistic(text, copies) == pytest.approx(3 / 2)
    assert divergence([Endings(2, -1, [-3, -5]), Endings(3, -4, [-6])]) == pytest.approx(1)


@pytest.mark.parametrize("name", ["detectgpt", "npr", "dna-gpt"])
def test_a_score_follows_the_seed_and_not_the_batch(models, name):
    def scores(texts, seed=0):
        overrides = {f"members.{name}": {"seed": seed, "copies": 4, "piece_characters": 200}}
        return [r.score for r in load(name, models, overrides, cache=False).detect_many(texts)]

    [alone] = scores([STORY])
    assert scores([ESSAY, STORY])[1] == pytest.approx(alone, rel=1e-3)
    assert scores([STORY], seed=1) != pytest.approx([alone], rel=1e-3)


@pytest.mark.parametrize("name", ["detectgpt", "dna-gpt", "roberta-base"])
def test_a_second_run_comes_from_the_disk(models, name, monkeypatch):
    first = load(name, models).detect(STORY)
    monkeypatch.delattr("textjury.plugins.backends.loading.load_model")
    again = load(name, models).detect(STORY)
    assert (again.score, again.provenance) == (first.score, first.provenance)
    assert first.usage.scored_tokens > 0 == again.usage.scored_tokens < again.usage.cached


def test_npr_reuses_detectgpts_copies_even_with_no_cache(models):
    first = load("detectgpt", models, cache=False)
    assert first.detect(STORY).usage.output_tokens > 0
    second = textjury.load("npr", models=models, session=first.session).detect(STORY)
    assert second.score > 0
    assert (second.usage.output_tokens, second.usage.scored_tokens) == (0, 0)


def test_copies_that_never_change_are_retried_a_bounded_number_of_times(models):
    seeds = []

    class Faithful(Backend):
        use = "faithful"

        def open(self, session):
            return self

        async def likelihood(self, target, source, ledger):
            raise AssertionError

        async def fill(self, drafts, seed, ledger):
            seeds.append(seed)
            return [["ha ha"] * (len(draft) - 1) for draft in drafts]

    result = load("detectgpt", models | {"infilling": Faithful()}).detect("ha " * 30)
    assert (result.status, result.score, len(set(seeds))) == ("abstained", None, 3)


def test_a_model_without_sentinels_cannot_fill(models):
    with pytest.raises(SetupError, match="choose a T5 model"):
        load("npr", models | {"infilling": models["similarity"]}).detect(STORY)


@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma2"])
def test_the_real_ending_is_scored_as_in_one_pass(tmp_path, family):
    folder, text = save_tiny(tmp_path / family, family), STORY[:60]
    detector = load("dna-gpt", {"scoring": CausalLM(model=folder)})
    context = detector.context()
    writer = detector.session.open(detector.models["scoring"])
    endings = detector.session.run(writer.regenerate(text, 0.5, 33, "1", context.ledger))
    ids = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids
    labels = ids.clone()
    labels[:, : ids.shape[1] // 2] = -100
    loss = transformers.AutoModelForCausalLM.from_pretrained(folder)(ids, labels=labels).loss
    assert endings.real / endings.tokens == pytest.approx(-loss.item(), abs=1e-4)
    assert len(set(endings.sampled)) == 33


@pytest.mark.parametrize(
    ("labels", "ai_label"), [(["ai"], 0), (["a", "b"], "b"), (["a", "b", "c"], 2)]
)
def test_a_classifier_gives_its_models_probability(tmp_path, labels, ai_label):
    folder = save_classifier(tmp_path / "model", labels)
    declared = {"roberta-base": SequenceClassifier(model=folder, ai_label=ai_label)}
    result = load("roberta-base", declared).detect_many([ESSAY, STORY])[1]
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(STORY, return_tensors="pt")
    logits = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(
        **inputs
    ).logits
    expected = logits.softmax(1) if len(labels) > 1 else logits.sigmoid()
    assert result.score == pytest.approx(expected[0, -1].item(), abs=1e-5)
    for cutoff, label in [(result.score, "ai"), (result.score + 1e-6, "human")]:
        overrides = {"members.roberta-base.cutoff": cutoff}
        assert load("roberta-base", declared, overrides).detect(STORY).label == label


def test_a_classifier_reads_every_token_of_a_long_text(models):
    tokenizer = transformers.AutoTokenizer.from_pretrained(models["roberta-base"].model)
    # 127 tokens is one more than fits beside the two that frame a window.
    for tokens, windows in [(126, 1), (127, 2), (400, 4)]:
        ids = tokenizer(ESSAY * 9, add_special_tokens=False).input_ids[:tokens]
        result = load("roberta-base", models).detect(tokenizer.decode(ids))
        details = result.findings[0].details
        assert (details["tokens"], len(details["windows"])) == (tokens, windows)
        assert result.score == pytest.approx(np.mean(details["windows"]), abs=0.01)


def test_an_unknown_ai_label_is_refused(models):
    wrong = SequenceClassifier(model=models["roberta-base"].model, ai_label="Fake")
    with pytest.raises(SetupError, match=r"0 \('person'\), 1 \('machine'\)"):
        load("roberta-base", {"roberta-base": wrong}).detect(STORY)
