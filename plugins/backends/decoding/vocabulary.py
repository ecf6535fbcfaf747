"""Between text and tokens: chat templates, stop tokens, and the tokens that a schema allows."""

import json
from functools import cached_property
from typing import Any

import llguidance.hf
from jinja2 import TemplateError
from llguidance import LLMatcher, LLTokenizer
from pydantic import JsonValue

from textjury.core.chat import ChatRequest
from textjury.core.errors import MemberError, SetupError, first_line
from textjury.plugins.backends import loading
from textjury.plugins.backends.hub import Checkpoint


class Vocabulary:
    """`context` is the most tokens that the model takes, or None if it names no limit."""

    def __init__(self, checkpoint: Checkpoint, model: Any) -> None:
        self._name = checkpoint.name
        self._tokenizer = loading.load_tokenizer(checkpoint)
        if not self._tokenizer.chat_template:
            raise SetupError(
                f"the model {self._name!r} has no chat template; choose its instruct or chat twin"
            )
        config = model.config.get_text_config()
        self._size = max(config.vocab_size, len(self._tokenizer))
        self.context: int | None = max(0, getattr(config, "max_position_embeddings", 0)) or None
        declared = model.generation_config.eos_token_id
        stops = [*(declared if isinstance(declared, list) else [declared])]
        self.stops: set[int] = {*stops, self._tokenizer.eos_token_id} - {None}

    def prompt(self, request: ChatRequest) -> list[int]:
        try:
            try:
                return self._render(system=request.system, user=request.user)
            except TemplateError:  # Some templates refuse a system message.
                return self._render(user=f"{request.system}\n\n{request.user}")
        except TemplateError as error:
            raise SetupError(
                f"the chat template of {self._name!r} failed: {first_line(error)}"
            ) from error
        except (TypeError, ValueError) as error:
            raise MemberError(f"the prompt cannot be tokenized: {first_line(error)}") from error

    def _render(self, **messages: str) -> list[int]:
        tokens: list[int] = self._tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in messages.items()],
            add_generation_prompt=True,
            sanitize_control_tokens=True,
            enable_thinking=False,
            tokenizer_kwargs={"verbose": False},
        )["input_ids"]
        return tokens

    def text(self, tokens: list[int]) -> str:
        text: str = self._tokenizer.decode(
            [token for token in tokens if token not in self.stops],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        return text

    def matcher(self, schema: dict[str, JsonValue]) -> LLMatcher:
        """Allows compact JSON only: given free whitespace, a small model writes nothing else."""
        grammar = LLMatcher.grammar_from_json_schema(
            json.dumps(schema), overrides={"whitespace_flexible": False, "lenient": True}
        )
        return LLMatcher(self._grammar_tokenizer, grammar, log_level=0)

    @cached_property
    def _grammar_tokenizer(self) -> LLTokenizer:
        try:
            return llguidance.hf.from_tokenizer(self._tokenizer, self._size, sorted(self.stops))
        except ValueError as error:
            raise SetupError(
                f"the tokenizer of {self._name!r} cannot follow a schema: {first_line(error)}"
            ) from error
