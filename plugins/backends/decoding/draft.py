"""One reply as it is written: the choice of each token, and when to stop."""

from threading import Event
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textjury.core.chat import ChatRequest
from textjury.core.errors import MemberError
from textjury.core.store import digest
from textjury.plugins.backends.decoding.vocabulary import Vocabulary

TEMPERATURE = 0.7
TOP_K = 50

Logits = NDArray[np.float32]


class Draft:
    """A reply's tokens so far. Nothing in it depends on the other requests of its batch."""

    def __init__(self, request: ChatRequest, vocabulary: Vocabulary, abandoned: Event) -> None:
        self.prompt = vocabulary.prompt(request)
        self.limit = request.max_tokens
        if vocabulary.context:
            if len(self.prompt) >= vocabulary.context:
                raise MemberError(
                    f"the prompt has {len(self.prompt):,} tokens and the chat model's context "
                    f"holds {vocabulary.context:,}; shorten the text or choose another with --llm"
                )
            self.limit = min(self.limit, vocabulary.context - len(self.prompt))
        self.tokens: list[int] = []
        self.outcome: Literal["stop", "length"] | MemberError | None = None
        self._stops, self._abandoned = vocabulary.stops, abandoned
        self._random = None
        if request.repeat:
            self._random = np.random.default_rng(int(digest(request.model_dump(mode="json")), 16))
        schema = request.json_schema
        self._matcher = None if schema is None else vocabulary.matcher(schema)
        self._extend([])

    @property
    def done(self) -> bool:
        return self.outcome is not None or self._abandoned.is_set()

    def advance(self, logits: Logits) -> None:
        """Add one token by the model's `logits`, then any that the schema leaves no choice in."""
        if self._matcher:
            allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
            logits = np.where(allowed[: len(logits)], logits, np.float32(-np.inf))
        best = int(logits.argmax())
        if not np.isfinite(logits[best]):
            self.outcome = MemberError("the chat model's logits overflowed; try --dtype float32")
            return
        self._extend([_sample(logits, self._random) if self._random else best])

    def _extend(self, tokens: list[int]) -> None:
        complete = bool(self._stops.intersection(tokens))
        if self._matcher and not complete:
            self._matcher.consume_tokens(tokens)
            if forced := self._matcher.compute_ff_tokens():
                self._matcher.consume_tokens(forced)
            if self._matcher.is_error():
                reason = self._matcher.get_error().partition("\n")[0]
                self.outcome = MemberError(f"the reply's schema cannot be followed: {reason}")
                return
            tokens, complete = tokens + forced, self._matcher.is_stopped()
        self.tokens += tokens
        if complete and len(self.tokens) <= self.limit:
            self.outcome = "stop"
        elif len(self.tokens) >= self.limit:
            del self.tokens[self.limit :]
            self.outcome = "length"


def _sample(logits: Logits, random: np.random.Generator) -> int:
    """The Gumbel trick. Noise is drawn by token id, so rounding that reorders two moves none."""
    noise = random.gumbel(size=len(logits))
    top = logits.argpartition(-min(TOP_K, len(logits)))[-TOP_K:]
    return int(top[(logits[top] / TEMPERATURE + noise[top]).argmax()])
