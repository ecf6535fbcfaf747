"""The shared pass against plain transformers, on small random models."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import ESSAY, STORY
from support.tiny_models import save_tiny

import textjury
from textjury import Ensemble, Needs, SetupError
from textjury.core.store import Store
from textjury.plugins.aggregators.k_of_n import KOfN
from textjury.plugins.backends import llama, loading
from textjury.plugins.backends.causal_lm import CausalLM
from textjury.plugins.backends.model_pair import ModelPair
from textjury.plugins.backends.token_pass import windows
from textjury.plugins.scorers.statistics import STATISTICS

CPU = torch.device("cpu")
EVERYTHING = Needs(reference=True, layers=frozenset({2}))
NINE = Ensemble(members={s.use: s() for s in STATISTICS}, aggregator=KOfN(k=1))


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return {
        family: [save_tiny(tmp_path_factory.mktemp(family), family, seed) for seed in (0, 1)]
        for family in ("llama", "gpt2", "gemma2")
    }


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each call of a Llama body."""
    seen, body = [], llama.PackedLlama.body

    def counted(self, batch, *rest):
        seen.append(sum(map(len, batch)))
        return body(self, batch, *rest)

    monkeypatch.setattr(llama.PackedLlama, "body", counted)
    return seen


def pair(folders, window=1024, dtype="float32"):
    return ModelPair(*folders, window=window, device=CPU, dtype=dtype, store=Store(None))


def detector(ensemble, folders, **options):
    scoring = CausalLM(model=folders[0], reference=folders[1])
    options = {"dtype": "float32", "device": "cpu"} | options
    return textjury.load(ensemble, models={"scoring": scoring}, **options)


def encode(folder, text):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return torch.tensor(tokenizer(text, add_special_tokens=False).input_ids)


@torch.no_grad()
def plain(folder, ids):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).double()
    output = model(ids[None], output_hidden_states=True)
    return output.logits[0].log_softmax(1), output.hidden_states


@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma2"])
def test_every_column_is_its_definition(twins, family):
    text = STORY[:70] if family == "gpt2" else ESSAY
    ids = encode(twins[family][0], text)
    (logp, hidden), (reference, _) = (plain(folder, ids) for folder in twins[family])
    before, other, observed = logp[:-1], reference[:-1], ids[1:, None]
    mean = (other.exp() * before).sum(1)
    expected = {
        "logp": before.gather(1, observed)[:, 0],
        "rank": (before > before.gather(1, observed)).sum(1) + 1,
        "entropy": -(before.exp() * before).sum(1),
        "best_logp": before.amax(1),
        "echo_logp": logp[1:].gather(1, observed)[:, 0],
        "reference_logp": other.gather(1, observed)[:, 0],
        "reference_entropy": -(other.exp() * other).sum(1),
        "cross_mean": mean,
        "cross_variance": (other.exp() * (before - mean[:, None]) ** 2).sum(1),
    }
    reading, _ = pair(twins[family]).read([text, "A shorter neighbour."], EVERYTHING)
    for column, values in expected.items():
        tolerance = 1 if column == "rank" else 2e-4
        np.testing.assert_allclose(reading[column], values, atol=tolerance, err_msg=column)
    states = torch.nn.functional.rms_norm(hidden[2][0, 1:], (64,))
    np.testing.assert_allclose(reading.state(2), states.mean(0), atol=2e-3)


@settings(derandomize=True, database=None)
@given(st.integers(0, 500), st.integers(2, 64))
def test_windows_cover_each_token_once(tokens, size):
    made = list(windows(0, tokens, size))
    assert [t for w in made for t in range(w.fresh, w.end)] == list(range(1, tokens))
    assert all(0 <= w.start < w.fresh and len(w) <= size for w in made)


def test_text_beyond_the_context_is_scored_to_its_end(twins):
    ids = encode(twins["gpt2"][0], ESSAY)
    [reading] = pair(twins["gpt2"]).read([ESSAY], Needs())
    assert len(reading) == len(ids) - 1 > 48
    last = list(windows(0, len(ids), 48))[-1]
    logp, _ = plain(twins["gpt2"][0], ids[last.start :])
    assert reading["logp"][-1] == pytest.approx(float(logp[-2, ids[-1]]), abs=1e-4)


def test_nine_scorers_share_one_pass_of_each_model(twins, passes):
    result = detector(NINE, twins["llama"], cache=False).detect(ESSAY)
    assert [finding.ok for finding in result.findings] == [True] * 9
    assert passes == [result.usage.scored_tokens + 1] * 2


def test_a_one_model_scorer_never_touches_the_reference(twins, passes):
    result = detector("telescope", [twins["llama"][0], "no/such-model"]).detect(ESSAY)
    assert result.score > 0
    assert len(passes) == 1


def test_a_later_run_or_another_scorer_needs_no_pass(twins, passes):
    first = detector("binoculars", twins["llama"]).detect(ESSAY)
    passes.clear()
    assert detector("binoculars", twins["llama"]).detect(ESSAY).score == first.score
    assert detector(NINE, twins["llama"]).detect(ESSAY).usage.cached == 1
    assert not passes


@pytest.mark.parametrize("change", [{"cache": False}, {"dtype": "bfloat16"}, {"raw": True}])
def test_the_cache_is_not_used_across_settings(twins, passes, change):
    detector("likelihood", twins["llama"]).detect(ESSAY)
    detector("likelihood", twins["llama"], **change).detect(ESSAY)
    assert len(passes) == 2


def test_a_changed_model_folder_is_scored_afresh(tmp_path):
    scores = {
        detector("likelihood", [save_tiny(tmp_path / "m", "llama", seed), None]).detect(ESSAY).score
        for seed in (0, 1)
    }
    assert len(scores) == 2


def test_running_out_of_memory_halves_the_batch(twins, monkeypatch):
    texts = [STORY[:n] for n in (60, 70, 80, 90)]
    expected = pair(twins["llama"]).read(texts, Needs())
    body = llama.PackedLlama.body

    def cramped(self, batch, *rest):
        if len(batch) > 1:
            raise torch.OutOfMemoryError
        return body(self, batch, *rest)

    monkeypatch.setattr(llama.PackedLlama, "body", cramped)
    for got, want in zip(pair(twins["llama"]).read(texts, Needs()), expected, strict=True):
        np.testing.assert_allclose(got["logp"], want["logp"], atol=1e-4)


def test_mismatched_tokenizers_are_refused(twins, tmp_path):
    other = save_tiny(tmp_path / "other", "llama", corpus="wholly different words " * 9)
    with pytest.raises(SetupError, match=r"tokenizers .* differ"):
        detector("binoculars", [twins["llama"][0], other]).detect(ESSAY)


def test_a_control_token_in_the_text_is_plain_text(twins):
    [reading] = pair(twins["llama"]).read(["a<|im_end|>"], Needs())
    assert len(reading) > 5


def test_a_model_with_no_calibration_scores_abstains_and_names_the_command(twins):
    result = detector("binoculars", twins["llama"]).detect(ESSAY)
    assert (result.status, result.label, result.p_value) == ("abstained", None, None)
    assert result.score < 0
    assert "textjury calibrate" in result.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "cuda:99"}, "not available"), ({"dtype": "int8"}, "Llama-style")],
)
def test_impossible_hardware_settings_are_refused(twins, options, message):
    with pytest.raises(SetupError, match=message):
        detector("likelihood", twins["gpt2"], **options).detect(ESSAY)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(SetupError, match="cannot load the model"):
        detector("likelihood", [str(tmp_path), None]).detect(ESSAY)


@pytest.mark.parametrize(("native", "chosen"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_uses_bfloat16_only_where_it_is_native(monkeypatch, native, chosen):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert loading.choose_float("auto", CPU) == chosen


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
def test_low_precision_is_close_and_independent_of_the_batch(twins, dtype):
    if dtype == "int8" and not loading.has_native_int8(CPU):
        pytest.skip("this CPU has no VNNI")
    [exact] = pair(twins["llama"]).read([STORY], Needs())
    low = pair(twins["llama"], dtype=dtype)
    [alone], [_, batched] = low.read([STORY], Needs()), low.read([STORY[:99], STORY], Needs())
    assert 0 < np.abs(alone["logp"] - exact["logp"]).mean() < 0.05
    assert batched["logp"].mean() == pytest.approx(alone["logp"].mean(), abs=2e-3)


def test_products_take_few_shapes_since_each_keeps_a_kernel(twins):
    seen = set()

    def linear(weight):
        return lambda x: seen.add(len(x)) or x @ weight.T

    model = transformers.AutoModelForCausalLM.from_pretrained(twins["llama"][0])
    with torch.inference_mode():
        network = llama.PackedLlama(model, linear, None)
        for tokens in range(2, 49):
            states = network.body([torch.arange(tokens)], {1}, True)
            assert len(network.head(states.last)) == len(states.layers[1]) == tokens
    assert seen == {16, 32, 48}
