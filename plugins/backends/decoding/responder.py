"""A chat model on this machine, from requests to replies: loaded when first needed."""

from collections.abc import Sequence
from functools import cached_property
from threading import Event
from typing import Any, NamedTuple

import torch
from pydantic import JsonValue

from textjury.core.chat import ChatReply, ChatRequest
from textjury.core.errors import MemberError
from textjury.core.settings import Settings
from textjury.plugins.backends import loading
from textjury.plugins.backends.decoding.draft import TEMPERATURE, TOP_K, Draft
from textjury.plugins.backends.decoding.plain import PlainDecoder
from textjury.plugins.backends.decoding.tree_decoder import TreeDecoder, can_share_prefixes
from textjury.plugins.backends.decoding.vocabulary import Vocabulary
from textjury.plugins.backends.hub import locate

_REPLIES_VERSION = 1
"""Part of every cache key. Raise it when a stored reply would change."""


class Answer(NamedTuple):
    reply: ChatReply
    input_tokens: int
    output_tokens: int


class Responder:
    """`identity` is all but the request that could change a reply. It needs no weights."""

    def __init__(self, model: str, settings: Settings, memory_bytes: int) -> None:
        self._device = loading.choose_device(settings.device)
        self._dtype = loading.choose_float(settings.dtype, self._device)
        self._checkpoint = locate(model)
        self._memory_bytes = memory_bytes
        self._facts: dict[str, JsonValue] = {
            "revision": self._checkpoint.revision,
            "dtype": loading.dtype_name(self._dtype),
            "device": self._device.type,
        }
        self._name = f"local:{self._checkpoint.name}"
        self.identity = [_REPLIES_VERSION, self._name, dict(self._facts), TEMPERATURE, TOP_K]

    @torch.inference_mode()
    def answer(self, requests: Sequence[tuple[ChatRequest, Event]]) -> list[Answer | MemberError]:
        """Work on a request ends early once its event is set."""
        drafts = [self._begin(request, abandoned) for request, abandoned in requests]
        self._decoder.write([draft for draft in drafts if isinstance(draft, Draft)])
        return [self._conclude(draft) if isinstance(draft, Draft) else draft for draft in drafts]

    def _begin(self, request: ChatRequest, abandoned: Event) -> Draft | MemberError:
        try:
            return Draft(request, self._vocabulary, abandoned)
        except MemberError as error:
            return error

    def _conclude(self, draft: Draft) -> Answer | MemberError:
        if isinstance(draft.outcome, MemberError):
            return draft.outcome
        reply = ChatReply(
            text=self._vocabulary.text(draft.tokens),
            finish=draft.outcome or "length",
            models={self._name: self._facts},
        )
        return Answer(reply, len(draft.prompt), len(draft.tokens))

    @cached_property
    def _model(self) -> Any:
        model = loading.load_model(
            "AutoModelForCausalLM", self._checkpoint, self._device, self._dtype
        )
        self._facts["parameters"] = model.num_parameters()
        return model

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._checkpoint, self._model)

    @cached_property
    def _decoder(self) -> TreeDecoder | PlainDecoder:
        if can_share_prefixes(self._model.config):
            return TreeDecoder(self._model, self._memory_bytes)
        return PlainDecoder(self._model)
