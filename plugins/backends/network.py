"""A causal model split into a body and a head, so that logits can be made a few rows at a time."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class States(NamedTuple):
    """One row for each token of a batch, the sequences end to end."""

    last: Tensor | None
    layers: dict[int, Tensor]


class Network(Protocol):
    def body(self, batch: Sequence[Tensor], layers: Collection[int], to_end: bool) -> States:
        """The states after each of `layers`, and the head's input if `to_end`."""

    def head(self, rows: Tensor) -> Tensor:
        """Logits, up to a constant in each row."""


class TransformersNetwork:
    """Any Hugging Face causal model, on any device, run by its own code."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._head = model.get_output_embeddings()
        self._separable = self._head_is_plain()

    def _head_is_plain(self) -> bool:
        """Some models scale or cap their logits. For those the body ends at the logits."""
        ids = torch.arange(1, 9, device=self._model.device)[None]
        logits = self._model(input_ids=ids, use_cache=False).logits
        last = getattr(self._model.base_model(input_ids=ids), "last_hidden_state", None)
        if self._head is None or last is None or last.shape[-1] != self._head.weight.shape[1]:
            return False
        return torch.allclose(self._head(last).float(), logits.float(), rtol=1e-5, atol=1e-5)

    def body(self, batch: Sequence[Tensor], layers: Collection[int], to_end: bool) -> States:
        device = self._model.device
        ids = pad_sequence(list(batch), batch_first=True).to(device)
        real = pad_sequence([torch.ones_like(row) for row in batch], batch_first=True).to(device)
        run = self._model.base_model if self._separable else self._model
        # Padding follows the text, where causal attention never looks: no mask is needed.
        output = run(input_ids=ids, use_cache=False, output_hidden_states=bool(layers))
        last = output.last_hidden_state if self._separable else output.logits
        kept = real.bool()
        return States(last[kept], {layer: output.hidden_states[layer][kept] for layer in layers})

    def head(self, rows: Tensor) -> Tensor:
        logits: Tensor = self._head(rows) if self._separable else rows
        return logits.float()
