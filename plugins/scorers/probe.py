"""A linear probe on the scoring model's hidden states."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from textjury.core.batching import together
from textjury.core.context import Context, Weights
from textjury.core.errors import SetupError
from textjury.core.findings import Finding
from textjury.core.learning import Example, Learned, LearningMember
from textjury.core.plugin import Alias, Scorer
from textjury.core.reading import Floats, Needs
from textjury.core.text import WORD, Text

_AT_ONCE = 256
_SHORT_WORDS = 45


class Probe(Scorer, LearningMember):
    """Log-odds of AI, by logistic regression on the mean hidden states of inner layers."""

    use = "probe"

    model: Alias = "scoring"
    layers: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    """Alone in an ensemble, it runs the model no further than the last of these."""
    c: float = Field(default=0.02, gt=0)
    """scikit-learn's `C` for a thousand examples, scaled for more. Smaller is more regularised."""

    async def examine(self, text: Text, context: Context) -> Finding:
        if not context.weights:
            return Finding.abstained(
                "the probe has no weights for these models and settings; fit them with "
                "`textjury calibrate` on labelled texts"
            )
        return Finding(score=float(_log_odds(await self._states(text, context), context.weights)))

    async def fit(self, examples: Sequence[Example], context: Context) -> Learned:
        is_ai = np.array([example.is_ai for example in examples])
        folds = np.array([example.fold for example in examples])
        if any(len(set(is_ai[folds != fold])) < 2 for fold in set(folds)):
            raise SetupError(
                "a probe learns from texts labelled human and ai, and there are too few of one "
                "kind; an ensemble with no probe, such as zero-shot, needs human text alone"
            )
        rows: list[Floats] = []
        for start in range(0, len(examples), _AT_ONCE):
            chunk = examples[start : start + _AT_ONCE]
            rows += await together(self._views(example.text, context) for example in chunk)
        return await context.session.compute(partial(self._learn, np.array(rows), is_ai, folds))

    async def _views(self, text: Text, context: Context) -> Floats:
        """The whole, its opening and its second half, since short texts and passages come too."""
        ends = [word.end() for word in WORD.finditer(text.value)]
        opening = text.part(0, ends[:_SHORT_WORDS][-1])
        second_half = text.part(ends[len(ends) // 2], len(text.value))
        return np.array([await self._states(v, context) for v in (text, opening, second_half)])

    async def _states(self, text: Text, context: Context) -> Floats:
        needs = Needs(predictions=False, layers=frozenset(self.layers))
        tokens = await context.read(self.model, text, needs)
        return np.concatenate([tokens.state(layer) for layer in self.layers])

    def _learn(self, views: Floats, is_ai: Floats, folds: Floats) -> Learned:
        without, held_out = {}, np.empty(len(views))
        for fold in set(folds):
            out = folds == fold
            without[str(fold)] = weights = self._regress(views[~out], is_ai[~out])
            held_out[out] = _log_odds(views[out, 0], weights)
        return Learned(self._regress(views, is_ai), without, held_out)

    def _regress(self, views: Floats, is_ai: Floats) -> Weights:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        states = views.reshape(-1, views.shape[-1])
        scaler = StandardScaler().fit(states)
        model = LogisticRegression(
            C=self.c * 1000 / len(states), class_weight="balanced", max_iter=1000
        ).fit(scaler.transform(states), is_ai.repeat(views.shape[1]))
        direction = model.coef_[0] / scaler.scale_
        return {"direction": direction, "offset": model.intercept_ - direction @ scaler.mean_}


def _log_odds(states: Floats, weights: Weights) -> Floats:
    odds: Floats = states @ weights["direction"] + weights["offset"][0]
    return odds
