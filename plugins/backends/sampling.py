"""Drawing tokens by a seed of their own, at temperature 1 and with no cut-off."""

import torch
from torch import Tensor

from textjury.core.errors import MemberError
from textjury.plugins.backends.local_model import LocalModel

ROWS = 32
"""The most copies of one piece that are written at once."""


class Sampler:
    def __init__(self, model: LocalModel, seed: str) -> None:
        self._model = model
        self._control = torch.tensor(sorted(model.control), dtype=torch.long, device=model.device)
        self._random = torch.Generator().manual_seed(int(seed[:15], 16))

    def ordinary(self, logits: Tensor) -> Tensor:
        """A copy that rules out control tokens, and ids that only pad the vocabulary."""
        allowed = logits.to(torch.float32, copy=True)
        allowed[:, len(self._model.tokenizer) :] = -torch.inf
        return allowed.index_fill_(1, self._control[self._control < logits.shape[1]], -torch.inf)

    def draw(self, logits: Tensor) -> Tensor:
        """One token for each row. Chance comes from the CPU, and so is the same on any device."""
        totals = logits.softmax(1).cumsum(1)
        if not totals[:, -1].isfinite().all():
            raise MemberError("the model's output was not finite; try --dtype float32")
        chance = 1 - torch.rand(len(logits), 1, generator=self._random).to(logits.device)
        return torch.searchsorted(totals, chance * totals[:, -1:])[:, 0]
