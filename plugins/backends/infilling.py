"""Filling gaps with a model of T5's kind, which marks each gap with a sentinel token."""

from collections.abc import Sequence
from itertools import count, takewhile

import torch

from textjury.core.errors import MemberError, SetupError
from textjury.plugins.backends.jobs import Done
from textjury.plugins.backends.local_model import LocalModel
from textjury.plugins.backends.sampling import ROWS, Sampler

_GAP_TOKENS = 12
"""The most that one gap takes, so that a model that runs on is stopped."""

Draft = Sequence[str]


@torch.inference_mode()
def fills(model: LocalModel, requests: Sequence[tuple[Sequence[Draft], str]]) -> list[Done]:
    return [_fill(model, drafts, Sampler(model, seed)) for drafts, seed in requests]


def _fill(model: LocalModel, drafts: Sequence[Draft], sampler: Sampler) -> Done:
    sentinels = _sentinels(model, max(map(len, drafts)))
    rows = [_masked(model, draft, sentinels) for draft in drafts]
    written: list[list[list[int]]] = []
    for start in range(0, len(rows), ROWS):
        gaps = [len(draft) - 1 for draft in drafts[start : start + ROWS]]
        written += _write(model, rows[start : start + ROWS], gaps, sentinels, sampler)
    return Done(
        [[model.tokenizer.decode(gap).strip() for gap in row] for row in written],
        scored_tokens=sum(map(len, rows)),
        output_tokens=sum(len(gap) + 1 for row in written for gap in row),
    )


def _sentinels(model: LocalModel, needed: int) -> list[int]:
    """One opens each gap's words, and one more closes the last."""
    added = model.tokenizer.get_added_vocab()
    names = takewhile(added.__contains__, (f"<extra_id_{number}>" for number in count()))
    sentinels = [added[name] for name in names]
    if not sentinels:
        raise SetupError(f"{model.checkpoint.name!r} cannot fill gaps; choose a T5 model")
    if len(sentinels) < needed:
        raise MemberError(
            f"a piece has more gaps than the {len(sentinels) - 1} that "
            f"{model.checkpoint.name} can fill; lower piece_characters"
        )
    return sentinels


def _masked(model: LocalModel, draft: Draft, sentinels: Sequence[int]) -> list[int]:
    ids = model.encode(draft[0].strip())
    for sentinel, part in zip(sentinels, draft[1:], strict=False):
        ids += [sentinel, *model.encode(part.strip())]
    return model.frame(ids)


def _write(
    model: LocalModel,
    rows: Sequence[list[int]],
    gaps: Sequence[int],
    sentinels: Sequence[int],
    sampler: Sampler,
) -> list[list[list[int]]]:
    """Each row's tokens, by gap. Only the next sentinel can end a gap, so none is skipped."""
    inputs = model.inputs(rows)
    encoded = model.network.get_encoder()(**inputs)
    start = model.network.generation_config.decoder_start_token_id
    tokens, cache = model.pad([[start, sentinels[0]]] * len(rows)), None
    written: list[list[list[int]]] = [[[]] for _ in rows]
    while active := [index for index, row in enumerate(written) if len(row) <= gaps[index]]:
        output = model.network(
            encoder_outputs=encoded,
            attention_mask=inputs["attention_mask"],
            decoder_input_ids=tokens,
            cache=cache,
            use_cache=True,
        )
        logits = sampler.ordinary(output.logits[:, -1])
        closing = {index: sentinels[len(written[index])] for index in active}
        for index, sentinel in closing.items():
            if len(written[index][-1]) >= _GAP_TOKENS:
                logits[index] = -torch.inf
            logits[index, sentinel] = output.logits[index, -1, sentinel]
        tokens, cache = sampler.draw(logits)[:, None], output.cache
        drawn = tokens[:, 0].tolist()
        for index, sentinel in closing.items():
            if drawn[index] == sentinel:
                written[index].append([])
            else:
                written[index][-1].append(drawn[index])
    return [row[:-1] for row in written]
