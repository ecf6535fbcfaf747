"""A sequence classifier's probability of one class, in windows that cover a whole text."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from textjury.core.errors import MemberError, SetupError
from textjury.plugins.backends.jobs import Done
from textjury.plugins.backends.local_model import LocalModel


@torch.inference_mode()
def probabilities(model: LocalModel, requests: Sequence[tuple[str, str | int, int]]) -> list[Done]:
    labels = [_index(model, label) for _, label, _ in requests]
    texts = [_windows(model, text, size) for text, _, size in requests]
    rows = [model.frame(window) for windows in texts for window in windows]
    shares: dict[int, list[float]] = {}
    for group in model.groups([len(row) for row in rows]):
        logits = model.network(**model.inputs([rows[index] for index in group])).logits
        shares.update(zip(group, _shares(model, logits).tolist(), strict=True))
    ordered = (shares[index] for index in range(len(rows)))
    return [
        Done([(len(w), next(ordered)[label]) for w in windows], sum(map(len, windows)))
        for windows, label in zip(texts, labels, strict=True)
    ]


def _index(model: LocalModel, label: str | int) -> int:
    names: dict[int, str] = model.network.config.id2label
    for index, name in names.items():
        if label in (index, name):
            return index
    known = ", ".join(f"{index} ({name!r})" for index, name in names.items())
    raise SetupError(f"{model.checkpoint.name!r} has no ai_label {label!r}; it has {known}")


def _windows(model: LocalModel, text: str, size: int) -> list[list[int]]:
    """Of equal length, since a classifier is unreliable on a few tokens left over."""
    ids = model.encode(text)
    if not ids:
        raise MemberError("the text has no tokens to classify")
    room = min(size, model.context, model.tokenizer.model_max_length) - len(model.frame([]))
    count = math.ceil(len(ids) / room)
    return [ids[a:b] for a, b in pairwise(n * len(ids) // count for n in range(count + 1))]


def _shares(model: LocalModel, logits: Tensor) -> Tensor:
    # In double precision, so that confident scores keep their order instead of rounding to 1.
    exact = logits.cpu().double()
    independent = model.network.config.problem_type == "multi_label_classification"
    return exact.sigmoid() if independent or exact.shape[1] == 1 else exact.softmax(1)
