"""A scoring model and its reference: loaded when first needed, with their results cached."""

import gc
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from textjury.core.errors import SetupError
from textjury.core.reading import Needs, Reading
from textjury.core.store import Store, digest
from textjury.plugins.backends import loading
from textjury.plugins.backends.hub import Checkpoint, locate
from textjury.plugins.backends.lanes import Lane, TwoLanes
from textjury.plugins.backends.linear import FloatLinear, PackedLinear, SelfTuningLinear
from textjury.plugins.backends.llama import PackedLlama, is_plain_llama
from textjury.plugins.backends.network import Network, TransformersNetwork
from textjury.plugins.backends.reduction import PREDICTIONS, REFERENCE
from textjury.plugins.backends.token_pass import Arrays, Sizes, TokenPass

_STATISTICS_VERSION = 1
"""Part of every cache key. Raise it when a stored number would change."""


class ModelPair:
    """Reads texts. `dtype` is a torch dtype's name or `int8`, already chosen."""

    def __init__(
        self,
        model: str,
        reference: str | None,
        *,
        window: int,
        device: torch.device,
        dtype: str,
        store: Store,
    ) -> None:
        self.scoring = locate(model)
        self.device, self.dtype = device, dtype
        self._reference_name = reference
        self._window, self._store = window, store
        self._sizes = Sizes.on(device)

    @cached_property
    def reference(self) -> Checkpoint:
        if not self._reference_name:
            raise SetupError(f"this scorer needs a reference model beside {self.scoring.name!r}")
        return locate(self._reference_name)

    def cached(self, text: str, needs: Needs) -> Reading | None:
        arrays: Arrays = {}
        for key in self._entries(text, needs):
            if (stored := self._store.get(key)) is None:
                return None
            arrays |= safetensors.numpy.load(stored)
        return Reading(arrays)

    def read(self, texts: Sequence[str], needs: Needs) -> list[Reading]:
        """Run the models, and cache what they say."""
        window = self._checked_window(needs)
        reference = self._reference_network if needs.reference else None
        encoded = [self._encode(text) for text in texts]
        lanes = self._lanes if reference else Lane()
        token_pass = TokenPass(self._scoring_network, reference, needs, self._sizes, lanes)
        results = token_pass.run([ids for ids, _ in encoded], window)
        for text, (_, starts), arrays in zip(texts, encoded, results, strict=True):
            arrays["start"] = np.array(starts[1:], dtype=np.int32)
            if len(starts) > 1 and all(np.isfinite(values).all() for values in arrays.values()):
                for key, columns in self._entries(text, needs).items():
                    self._store.put(key, safetensors.numpy.save({c: arrays[c] for c in columns}))
        return [Reading(arrays) for arrays in results]

    def _entries(self, text: str, needs: Needs) -> dict[str, Sequence[str]]:
        """Cache keys and their columns. Each is apart, so a scorer can use part of a past run."""
        groups: dict[str, Sequence[str]] = {"start": ["start"]}
        if needs.predictions or needs.reference:
            groups["predictions"] = PREDICTIONS
        if needs.reference:
            groups[f"reference.{self.reference.revision}"] = REFERENCE
        groups |= {f"layer.{layer}": [f"layer.{layer}"] for layer in needs.layers}
        base = digest(_STATISTICS_VERSION, self.scoring.revision, self.dtype, self._window, text)
        return {f"{base}.{group}": columns for group, columns in groups.items()}

    def _encode(self, text: str) -> tuple[Tensor, list[int]]:
        encoding = self._tokenizer(
            text,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        starts = [start for start, _ in encoding["offset_mapping"]]
        return torch.tensor(encoding["input_ids"], dtype=torch.long), starts

    def _checked_window(self, needs: Needs) -> int:
        """The longest window that the models take. Refuses layers that they do not have."""
        configs = [self._scoring_config, *([self._reference_config] if needs.reference else [])]
        for layer in needs.layers:
            if not 0 < layer < configs[0].num_hidden_layers:
                raise SetupError(f"{self.scoring.name!r} has no inner layer {layer}")
        limits = [getattr(config, "max_position_embeddings", None) for config in configs]
        return min([self._window, *(limit for limit in limits if limit and limit > 1)])

    @cached_property
    def _lanes(self) -> Lane:
        """A lane for each model. transformers' own models are not safe to share among threads."""
        networks = self._scoring_network, self._reference_network
        packed = all(isinstance(network, PackedLlama) for network in networks)
        return TwoLanes() if packed and TwoLanes.possible() else Lane()

    @cached_property
    def _tokenizer(self) -> Any:
        return loading.load_tokenizer(self.scoring)

    @cached_property
    def _scoring_config(self) -> Any:
        return loading.load_config(self.scoring).get_text_config()

    @cached_property
    def _reference_config(self) -> Any:
        return loading.load_config(self.reference).get_text_config()

    @cached_property
    def _scoring_network(self) -> Network:
        return self._load(self.scoring, self._scoring_config)

    @cached_property
    def _reference_network(self) -> Network:
        if self.reference.folder == self.scoring.folder:
            return self._scoring_network
        if _vocabulary(loading.load_tokenizer(self.reference)) != _vocabulary(self._tokenizer):
            raise SetupError(
                f"the tokenizers of {self.scoring.name!r} and {self.reference.name!r} differ; "
                "a model and its reference must share one"
            )
        return self._load(self.reference, self._reference_config)

    @torch.inference_mode()
    def _load(self, checkpoint: Checkpoint, config: Any) -> Network:
        packable = self.device.type == "cpu" and is_plain_llama(config)
        if self.dtype == "int8" and not (packable and loading.has_native_int8(self.device)):
            raise SetupError("int8 needs a Llama-style model and a CPU with VNNI; try float32")
        dtype = loading.choose_float(self.dtype, self.device)
        model = loading.load_model(
            "AutoModelForCausalLM", checkpoint, self.device, None if packable else dtype
        )
        if not packable:
            return TransformersNetwork(model)
        if self.dtype == "int8":
            sample = (files(__package__) / "tuning.txt").read_text(encoding="utf-8")
            network = PackedLlama(model, SelfTuningLinear, self._encode(sample)[0])
        else:
            linear = PackedLinear if loading.has_native_float(dtype) else FloatLinear
            network = PackedLlama(model, lambda weight: linear(weight.to(dtype)), None)
        del model
        gc.collect()  # A model holds reference cycles, and the next one needs the room.
        return network


def _vocabulary(tokenizer: Any) -> dict[str, int]:
    """The ordinary tokens. A chat model may add control tokens, which no text is given."""
    added = tokenizer.get_added_vocab()
    return {token: id_ for token, id_ in tokenizer.get_vocab().items() if token not in added}
