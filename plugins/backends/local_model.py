"""A transformers model with its tokenizer, loaded when first needed, and the way to feed it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from pydantic import JsonValue
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from textjury.core.errors import MemberError
from textjury.core.settings import Settings
from textjury.plugins.backends import loading
from textjury.plugins.backends.hub import locate

_UNLIMITED = 10**9


class LocalModel:
    """`adapt` may change the network in place, once it is loaded."""

    def __init__(
        self,
        name: str,
        auto_class: str,
        settings: Settings,
        adapt: Callable[[Any], None] = lambda _: None,
    ) -> None:
        self.device = loading.choose_device(settings.device)
        self._dtype = loading.choose_float(settings.dtype, self.device)
        self.precision = loading.dtype_name(self._dtype)
        self.checkpoint = locate(name)
        self._auto_class, self._adapt = auto_class, adapt

    def provenance(self) -> dict[str, JsonValue]:
        facts = {"dtype": self.precision, "device": self.device.type}
        return {self.checkpoint.name: {"revision": self.checkpoint.revision, **facts}}

    @cached_property
    def network(self) -> Any:
        network = loading.load_model(self._auto_class, self.checkpoint, self.device, self._dtype)
        self._adapt(network)
        return network

    @cached_property
    def tokenizer(self) -> Any:
        return loading.load_tokenizer(self.checkpoint)

    @cached_property
    def context(self) -> int:
        """The most tokens that the network has positions for."""
        config = self.network.config.get_text_config()
        positions: int = max(0, getattr(config, "max_position_embeddings", 0) or 0) or _UNLIMITED
        # RoBERTa and its kin count positions from after the padding token's id.
        embeddings = getattr(self.network.base_model, "embeddings", None)
        skipped = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return positions if skipped is None else positions - int(skipped) - 1

    @cached_property
    def control(self) -> frozenset[int]:
        added = self.tokenizer.added_tokens_decoder
        return frozenset([*self.tokenizer.all_special_ids, *(i for i in added if added[i].special)])

    def encode(self, text: str) -> list[int]:
        """The tokens of `text` alone. None of them is a control token, whatever it says."""
        ids = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )["input_ids"]
        # A SentencePiece vocabulary holds its control tokens as pieces, so splitting spares them.
        inert = (self.tokenizer.unk_token_id if id_ in self.control else id_ for id_ in ids)
        return [id_ for id_ in inert if id_ is not None]

    def frame(self, ids: Sequence[int]) -> list[int]:
        """`ids` between the tokens that open and close an input."""
        opening, closing = self._frame
        return self.fitting([*opening, *ids, *closing])

    def fitting(self, ids: list[int]) -> list[int]:
        if len(ids) > self.context:
            raise MemberError(
                f"a piece of {len(ids):,} tokens is more than the {self.context:,} that "
                f"{self.checkpoint.name} takes; lower piece_characters"
            )
        return ids

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        sample = self.tokenizer("a", return_special_tokens_mask=True)
        ids, added = sample["input_ids"], sample["special_tokens_mask"]
        return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]

    def pad(self, rows: Sequence[Sequence[int]], filler: int | None = None) -> Tensor:
        """Padded on the right, with the network's padding token unless `filler` is given."""
        filler = (self.padding or 0) if filler is None else filler
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=filler).to(self.device)

    @property
    def padding(self) -> int | None:
        return getattr(self.network.config.get_text_config(), "pad_token_id", None)

    def inputs(self, rows: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        mask = self.pad([[1] * len(row) for row in rows], 0)
        return {"input_ids": self.pad(rows), "attention_mask": mask}

    def groups(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """The indices of rows to run together: of like length, so that little is padding."""
        tokens = 512 if self.device.type == "cpu" else 4096
        waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
        while waiting:
            count = 1 if self.padding is None else max(1, tokens // lengths[waiting[-1]])
            yield waiting[-count:]
            del waiting[-count:]
