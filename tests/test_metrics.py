import numpy as np
import pytest
from scipy.stats import kstest
from sklearn import metrics

from textjury.ensembles.cutoffs import best_accuracy, best_f1
from textjury.ensembles.evaluation.bootstrap import estimate, resample
from textjury.ensembles.evaluation.metrics import Outcomes, measure


def drawn(seed, size=300):
    """Scores with many ties, a few rows with no score, and more with no verdict."""
    random = np.random.default_rng(seed)
    ai = random.random(size) < random.uniform(0.2, 0.8)
    score = np.round(random.normal(ai * random.uniform(-1, 3)), seed % 3)
    score[random.random(size) < 0.05] = np.nan
    decided = random.random(size) < 0.9
    said_ai, said_human = decided & (score >= 0.5), decided & (score < 0.5)
    return Outcomes(ai, said_ai, said_human, score, *np.round(random.random((2, size)), 2))


def plain(outcomes):
    return {k: v[0] for k, v in measure(outcomes, np.ones((len(outcomes.ai), 1))).items()}


@pytest.mark.parametrize("seed", range(20))
def test_metrics_agree_with_scikit_learn(seed):
    all_ = drawn(seed)
    scored = all_[np.flatnonzero(~np.isnan(all_.score))]
    fpr, tpr, _ = metrics.roc_curve(scored.ai, scored.score, drop_intermediate=False)
    said = np.select([all_.said_ai, all_.said_human], [1, 0], -1)
    expected = {
        "auroc": metrics.roc_auc_score(scored.ai, scored.score),
        "tpr_at_1": tpr[fpr <= 0.01].max(),
        "tpr_at_5": tpr[fpr <= 0.05].max(),
        "accuracy": metrics.accuracy_score(all_.ai.astype(int), said),
        "f1": metrics.f1_score(all_.ai, all_.said_ai),
        "tpr": metrics.recall_score(all_.ai, all_.said_ai),
        "fpr": all_.said_ai[~all_.ai].mean(),
        "p_value_error": kstest(all_.p_value[~all_.ai], "uniform").statistic,
    }
    assert {name: plain(all_)[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_a_weight_is_the_same_as_repeating_a_row(seed):
    outcomes, counts = drawn(seed), np.random.default_rng(seed).poisson(1, (300, 2))
    weighted = {name: values[1] for name, values in measure(outcomes, counts * 1.0).items()}
    assert weighted == pytest.approx(plain(outcomes[np.repeat(np.arange(300), counts[:, 1])]))


def test_confidence_error_is_the_gap_in_each_bin_weighted_by_its_size():
    ai, said = np.array([1, 1, 1, 0, 1], bool), np.array([1, 1, 1, 1, 0], bool)
    confidence, absent = np.array([0.6, 0.6, 1.0, 0.9, 0.2]), np.full(5, np.nan)
    outcomes = Outcomes(ai, said, np.zeros(5, bool), absent, confidence, absent)
    assert plain(outcomes)["confidence_error"] == pytest.approx((2 * 0.4 + 2 * 0.45) / 4)


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    outcomes, rows = drawn(1, 2000), [np.arange(2000)]
    first, again, other = (
        estimate(resample([outcomes], rows, 400, seed)[0][0]["tpr"]) for seed in (0, 0, 1)
    )
    assert first == again != other
    error = np.sqrt(first.value * (1 - first.value) / outcomes.ai.sum())
    assert first.low < first.value < first.high
    assert first.high - first.low == pytest.approx(2 * 1.96 * error, rel=0.15)


@pytest.mark.parametrize("seed", range(10))
def test_cutoffs_agree_with_a_search(seed):
    all_ = drawn(seed, 80)
    scored = all_[np.flatnonzero(~np.isnan(all_.score))]
    ai, score = scored.ai, scored.score
    precision, recall, _ = metrics.precision_recall_curve(ai, score)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert metrics.f1_score(ai, score >= best_f1(score[~ai], score[ai])) == pytest.approx(best)
    grid = np.linspace(score.min(), score.max(), 101)
    first_best = max(grid, key=lambda cutoff: np.sum((score >= cutoff) == ai))
    assert best_accuracy(score[~ai], score[ai]) == first_best
