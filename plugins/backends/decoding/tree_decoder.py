"""Decoding many requests as one batch, with the prefixes that they share computed once."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any

import torch
from torch import Tensor

from textjury.core.errors import MemberError
from textjury.plugins.backends.decoding import attention
from textjury.plugins.backends.decoding.attention import Piece, Prefill, Rows, Step
from textjury.plugins.backends.decoding.draft import Draft
from textjury.plugins.backends.decoding.packing import pack_linear_layers
from textjury.plugins.backends.decoding.plain import OUT_OF_MEMORY
from textjury.plugins.backends.decoding.prefix_tree import PrefixTree, Run, common_length

ARCHITECTURES = ("gemma3_text", "granite", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3")
"""Those in which tokens meet only in plain attention. Each is tested against `generate`."""

_PREFILL_TOKENS = 512
_STEP_TOKENS = 8
"""The most that one reply adds in a step. Every row is padded to the longest."""
_EXPECTED_TOKENS = 256
"""The room that a reply is counted for at first. Most end long before their `max_tokens`."""
_KEPT_SHARE = 0.25
"""Of the memory, for prefixes that stay from one batch to the next."""


def can_share_prefixes(config: Any) -> bool:
    if config.model_type not in ARCHITECTURES:
        return False
    rope = config.rope_parameters
    kinds = {rope["rope_type"]} if "rope_type" in rope else {r["rope_type"] for r in rope.values()}
    # The other kinds rotate by the longest sequence in the batch.
    return kinds <= {"default", "linear", "llama3", "yarn"}


class TreeDecoder:
    """Takes `model` over: it no longer runs without this class."""

    def __init__(self, model: Any, memory_bytes: int) -> None:
        self._model, self._device, self._dtype = model, model.device, model.dtype
        model.set_attn_implementation(attention.NAME)
        pack_linear_layers(model)
        config = model.config
        self._shape = (config.num_hidden_layers, 2, config.num_key_value_heads)
        self._channels = model.base_model.layers[0].self_attn.head_dim
        tokens = memory_bytes // self._blank(1).nbytes
        self._kept_tokens = int(tokens * _KEPT_SHARE)
        self._batch_tokens = tokens - self._kept_tokens
        self._tree = PrefixTree()

    def write(self, drafts: Sequence[Draft]) -> None:
        """Finish every draft. A batch that is too large for the memory, or becomes so, halves."""
        drafts = sorted((draft for draft in drafts if not draft.done), key=_known)
        if len(drafts) == 1 and not self._try(drafts):
            drafts[0].outcome = MemberError(OUT_OF_MEMORY)
        if len(drafts) > 1 and (_tokens(drafts) > self._batch_tokens or not self._try(drafts)):
            self.write(drafts[: len(drafts) // 2])
            self.write(drafts[len(drafts) // 2 :])

    def _try(self, drafts: Sequence[Draft]) -> bool:
        """False if the memory did not last. The drafts keep what they have by then."""
        kept = 0  # After any failure, a run may be half computed.
        try:
            ends = [self._tree.add(_known(draft)) for draft in drafts]
            paths = [end.path() for end in ends]
            room = self._batch_tokens - sum(len(run.tokens) for run in set().union(*paths))
            self._prefill(paths)
            self._decode(drafts, Rows(paths, self._blank), room)
            kept = self._kept_tokens
        except torch.OutOfMemoryError:
            return False
        finally:
            self._tree.trim(kept)
        return all(draft.done for draft in drafts)

    def _prefill(self, paths: Sequence[Sequence[Run]]) -> None:
        runs = list(dict.fromkeys(run for path in paths for run in path if run.states is None))
        for run in runs:
            run.states = self._blank(len(run.tokens))
        for pieces in _passes(runs):
            prefill = Prefill(pieces)
            self._model.base_model(
                input_ids=self._tensor([prefill.tokens]),
                position_ids=self._tensor([prefill.positions]),
                use_cache=False,
                attend=prefill,
            )

    def _decode(self, drafts: Sequence[Draft], rows: Rows, room: int) -> None:
        """Until all are done, or several rows together hold more than `room` tokens."""
        seen = {draft: len(_known(draft)) for draft in drafts}
        while any(wanted := [not draft.done for draft in drafts]):
            # Dropping rows copies the rest, so it waits until a quarter are idle.
            if sum(wanted) <= len(drafts) * 3 / 4:
                rows.keep(wanted)
                drafts, wanted = list(compress(drafts, wanted)), [True] * sum(wanted)
            if len(drafts) > 1 and len(drafts) * max(rows.lengths) > room:
                return
            tokens: list[int] = []
            spans = []
            for draft, active in zip(drafts, wanted, strict=True):
                start = seen[draft]
                fresh = (draft.prompt + draft.tokens)[start : start + _STEP_TOKENS * active]
                tokens += fresh
                seen[draft] += len(fresh)
                spans.append(range(start, seen[draft]))
            step = Step(rows, spans)
            lasts = [end - 1 for end in accumulate(map(len, spans))]
            logits = self._model(
                input_ids=self._tensor([tokens]),
                position_ids=step.positions[None],
                logits_to_keep=self._tensor(list(compress(lasts, wanted))),
                use_cache=False,
                attend=step,
            ).logits[0]
            for draft, row in zip(
                compress(drafts, wanted), logits.float().cpu().numpy(), strict=True
            ):
                if seen[draft] == len(draft.prompt) + len(draft.tokens):
                    draft.advance(row)

    def _blank(self, tokens: int) -> Tensor:
        shape = (*self._shape, tokens, self._channels)
        return torch.empty(shape, dtype=self._dtype, device=self._device)

    def _tensor(self, numbers: Sequence[object]) -> Tensor:
        return torch.tensor(numbers, device=self._device)


def _known(draft: Draft) -> list[int]:
    """All but the last token, which the first step needs for its logits."""
    return (draft.prompt + draft.tokens)[:-1]


def _tokens(drafts: Sequence[Draft]) -> int:
    """About how many tokens these sorted drafts will hold, in the tree and in their rows."""
    known = [_known(draft) for draft in drafts]
    shared = [0, *(common_length(*pair) for pair in pairwise(known)), 0]
    longest = max(
        len(tokens) - max(neighbours) + min(draft.limit - len(draft.tokens), _EXPECTED_TOKENS)
        for draft, tokens, neighbours in zip(drafts, known, pairwise(shared), strict=True)
    )
    return sum(map(len, known)) - sum(shared) + len(drafts) * longest


def _passes(runs: Sequence[Run]) -> Iterator[list[Piece]]:
    """Cut and pack runs into passes of one size."""
    pieces: list[Piece] = []
    room = _PREFILL_TOKENS
    for run in runs:
        first = 0
        while first < len(run.tokens):
            last = min(first + room, len(run.tokens))
            pieces.append(Piece(run, first, last))
            first, room = last, room - (last - first)
            if not room:
                yield pieces
                pieces, room = [], _PREFILL_TOKENS
    if pieces:
        yield pieces
