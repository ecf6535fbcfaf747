"""Decoding for any architecture: transformers' `generate`, one request at a time."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from textjury.core.errors import MemberError
from textjury.plugins.backends.decoding.draft import Draft

OUT_OF_MEMORY = "the device ran out of memory for this prompt; try --device cpu"


class PlainDecoder:
    def __init__(self, model: Any) -> None:
        self._model = model
        # The draft chooses every token, so the checkpoint's penalties and beams must not.
        model.generation_config = GenerationConfig()

    def write(self, drafts: Sequence[Draft]) -> None:
        for draft in drafts:
            try:
                if not draft.done:
                    self._write(draft)
            except torch.OutOfMemoryError:
                draft.outcome = MemberError(OUT_OF_MEMORY)

    def _write(self, draft: Draft) -> None:
        def dictate(ids: Tensor, logits: Tensor) -> Tensor:
            index = ids.shape[1] - len(draft.prompt)
            if index == len(draft.tokens) and not draft.done:
                draft.advance(logits[0].float().cpu().numpy())
            choice = torch.zeros_like(logits)
            choice[0, draft.tokens[index : index + 1]] = 1
            return choice

        def done(ids: Tensor, *_: object, **__: object) -> Tensor:
            return torch.tensor([draft.done], device=ids.device)

        prompt = torch.tensor([draft.prompt], device=self._model.device)
        self._model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=draft.limit,
            do_sample=False,
            logits_processor=[dictate],
            stopping_criteria=[done],
        )
