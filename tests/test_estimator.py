import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from support.toys import FirstWord, numbered

from textjury import Ensemble, MemberError
from textjury.estimator import EnsembleClassifier

NUMBERS = Ensemble(members={"number": FirstWord()})
TEXTS = [numbered(n % 2 * 100 + n % 3, 30 + 3 * n) for n in range(30)]
LABELS = [0, 1] * 15


@pytest.mark.parametrize("labels", [[0, 1], ["human", "ai"], ["human", "machine"], [False, True]])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_cross_validation_is_right_however_the_labels_sort(labels, scoring):
    model = EnsembleClassifier(NUMBERS, rule="f1")
    assert cross_val_score(model, TEXTS, labels * 15, scoring=scoring, cv=3).tolist() == [1] * 3


def test_folds_and_searches_score_each_text_once_in_one_session(monkeypatch):
    sessions, examine = [], FirstWord.examine

    async def counted(self, text, context):
        sessions.append(context.session)
        return await examine(self, text, context)

    monkeypatch.setattr(FirstWord, "examine", counted)
    grid = {"rule": ["f1", "accuracy"], "ensemble": [NUMBERS, Ensemble(members={"n": NUMBERS})]}
    search = GridSearchCV(EnsembleClassifier(options={"cache": False}), grid, cv=3)
    assert search.fit(np.array(TEXTS), LABELS).best_score_ == 1
    assert (len(sessions), len(set(sessions))) == (2 * len(TEXTS), 1)


def test_a_clone_is_unfitted_and_a_pickle_is_not():
    model = EnsembleClassifier(NUMBERS, rule="fpr", fpr=0.1).fit(TEXTS, LABELS)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS).tolist() == LABELS


@pytest.mark.parametrize("text", ["Too short.", numbered("failing")])
def test_a_text_with_no_score_is_never_silently_human(text):
    model = EnsembleClassifier(NUMBERS).fit([*TEXTS, text], ["human", "ai"] * 15 + ["ai"])
    assert "1 of 16 AI texts got no score" in model.notes_[0]
    with pytest.raises(MemberError, match="text 1 got no score"):
        model.predict([TEXTS[0], text])
    for choice in ("ai", "human"):
        assert model.set_params(undecided=choice).predict([text]).tolist() == [choice]


def test_labels_that_name_no_class_are_refused():
    with pytest.raises(ValueError, match="one label for AI and one for human"):
        EnsembleClassifier(NUMBERS).fit(TEXTS, ["cat", "dog"] * 15)
