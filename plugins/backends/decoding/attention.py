"""Attention over a prefix tree. The rest of each layer is the model's own code.

A pass lays the tokens of many requests end to end, as one sequence with explicit positions.
Keys and values are kept here and not in transformers' cache, which would copy a shared prefix
for every request and again at every step.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from textjury.plugins.backends.decoding.prefix_tree import Run

NAME = "textjury_prefix_tree"

_SHORT_RUN = 16
"""A shorter run costs less to copy for each of its readers than to visit in every layer."""
_GROWTH = 64
_UNUSED = 2**30
"""The position of an empty slot. It lies in every token's future, so none attends to it."""

Attend = Callable[[int, Tensor, Tensor, float, int | None], Tensor]
"""Takes a layer's number, its queries (head, token, channel), its new keys and values stacked,
its scale and its sliding window. Returns (token, head, channel)."""


def _dispatch(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any
) -> tuple[Tensor, None]:
    attend: Attend = options["attend"]
    scale, window = options["scaling"], options.get("sliding_window")
    return attend(module.layer_idx, query[0], torch.cat([key, value]), scale, window)[None], None


AttentionInterface.register(NAME, _dispatch)


def _visible(queries: Tensor, keys: Tensor, window: int | None) -> Tensor:
    """Which keys each query may attend to, by their positions."""
    distance = queries[:, None] - keys
    return (distance >= 0) & (distance < (window or _UNUSED))


def _states(run: Run) -> Tensor:
    assert run.states is not None, "a run is computed before it is read"
    return run.states


class Piece(NamedTuple):
    """Tokens `first` to `last` of a run, counted from the run's own start."""

    run: Run
    first: int
    last: int


class Prefill:
    """One pass that computes pieces of prompts. A piece comes after those that it follows."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self.tokens = [token for run, first, last in pieces for token in run.tokens[first:last]]
        self.positions = [run.start + i for run, first, last in pieces for i in range(first, last)]

    def __call__(
        self, layer: int, query: Tensor, fresh: Tensor, scale: float, window: int | None
    ) -> Tensor:
        lengths = [last - first for _, first, last in self._pieces]
        outputs = []
        for (run, first, last), queries, states in zip(
            self._pieces, query.split(lengths, 1), fresh.split(lengths, 2), strict=True
        ):
            _states(run)[layer, :, :, first:last] = states
            positions = torch.arange(run.start + last, device=query.device)
            past = torch.cat([_states(earlier)[layer] for earlier in run.path()], 2)
            keys, values = past[:, None, :, : len(positions)]
            mask = _visible(positions[run.start + first :], positions, window)
            output = scaled_dot_product_attention(
                queries[None], keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(output[0].transpose(0, 1))
        return torch.cat(outputs)


class Rows:
    """What each reply of a batch attends to: runs that it shares, and a row of its own.

    A shared run is read once for all its readers, and nobody reads another's row, so a step's
    cost grows in line with the batch. `paths` must be in the order of their sorted prompts.
    """

    def __init__(self, paths: Sequence[Sequence[Run]], blank: Callable[[int], Tensor]) -> None:
        readers: dict[Run, list[int]] = defaultdict(list)
        for row, path in enumerate(paths):
            for run in path:
                readers[run].append(row)
        self.shared = {
            run: range(rows[0], rows[-1] + 1)
            for run, rows in readers.items()
            if len(rows) > 1 and len(run.tokens) >= _SHORT_RUN
        }
        self.width = max((run.end for run in self.shared), default=0)
        own = [[run for run in path if run not in self.shared] for path in paths]
        self.lengths = [sum(len(run.tokens) for run in runs) for runs in own]
        room = max(self.lengths) + _GROWTH
        # One tensor a layer, so that growing or shrinking never holds two copies of them all.
        self.states = [
            layer.new_zeros(*layer.shape[:2], len(paths), room, layer.shape[-1])
            for layer in blank(0)
        ]
        # The columns of shared runs, each at its own position, and then those of the row.
        positions = torch.full((len(paths), self.width + room), _UNUSED)
        for run, rows in self.shared.items():
            columns = torch.arange(run.start, run.end)
            positions[rows.start : rows.stop, run.start : run.end] = columns
        for row, runs in enumerate(own):
            if runs:
                held = torch.cat([torch.arange(run.start, run.end) for run in runs])
                positions[row, self.width : self.width + len(held)] = held
                for layer, states in enumerate(self.states):
                    parts = [_states(run)[layer] for run in runs]
                    states[:, :, row, : len(held)] = torch.cat(parts, 2)
        self.positions = positions.to(self.states[0].device)

    def make_room(self, counts: Sequence[int]) -> None:
        """Lengthen each row by its count."""
        self.lengths = [length + count for length, count in zip(self.lengths, counts, strict=True)]
        while self.width + max(self.lengths) > self.positions.shape[1]:
            self.positions = pad(self.positions, (0, _GROWTH), value=_UNUSED)
            for layer, states in enumerate(self.states):
                self.states[layer] = pad(states, (0, 0, 0, _GROWTH))

    def keep(self, wanted: Sequence[bool]) -> None:
        rows = [row for row, kept in enumerate(wanted) if kept]
        moved = [0, *accumulate(wanted)]
        self.shared = {
            run: range(moved[readers.start], moved[readers.stop])
            for run, readers in self.shared.items()
        }
        self.lengths = [self.lengths[row] for row in rows]
        self.positions = self.positions[rows]
        for layer, states in enumerate(self.states):
            self.states[layer] = states[:, :, rows].contiguous()


class Step:
    """One pass that adds tokens to rows. `positions` has each row's, which may be none."""

    def __init__(self, rows: Rows, positions: Sequence[range]) -> None:
        counts = [len(span) for span in positions]
        places = [
            (row, offset, rows.lengths[row] + offset, position)
            for row, span in enumerate(positions)
            for offset, position in enumerate(span)
        ]
        rows.make_room(counts)
        table = torch.tensor(places, device=rows.positions.device)
        self._row, self._offset, self._slot, self.positions = table.T
        rows.positions[self._row, rows.width + self._slot] = self.positions
        self._rows, self._most, self._used = rows, max(counts), max(rows.lengths)
        firsts = [0, *accumulate(counts)]
        self._shared = [
            (run, firsts[readers.start], firsts[readers.stop])
            for run, readers in rows.shared.items()
            if firsts[readers.start] < firsts[readers.stop]
        ]
        self._biases: dict[int | None, Tensor] = {}

    def __call__(
        self, layer: int, query: Tensor, fresh: Tensor, scale: float, window: int | None
    ) -> Tensor:
        own, width = self._rows.states[layer], self._rows.width
        own[:, :, self._row, self._slot] = fresh
        keys, values = own[..., : self._used, :]
        # (key head, token, query head of its group, channel): a group's keys are never repeated.
        query = (query * scale).unflatten(0, (len(keys), -1)).transpose(1, 2).contiguous()
        scores = query.new_zeros(*query.shape[:3], width + self._used)
        scores[..., width:] = self._by_row(query, keys.mT)
        for run, first, last in self._shared:
            product = _product(query[:, first:last], _states(run)[layer, 0].mT)
            scores[:, first:last, :, run.start : run.end] = product
        weights = scores.add_(self._bias(window, scores.dtype)).softmax(-1)
        output = self._by_row(weights[..., width:], values)
        for run, first, last in self._shared:
            part = weights[:, first:last, :, run.start : run.end]
            output[:, first:last].add_(_product(part, _states(run)[layer, 1]))
        return output.transpose(0, 1).flatten(1, 2)

    def _by_row(self, x: Tensor, matrices: Tensor) -> Tensor:
        """Each token's `x` times the matrix of its row, in one batched product."""
        padded = x.new_zeros(*matrices.shape[:2], self._most, *x.shape[2:])
        padded[:, self._row, self._offset] = x
        return _product(padded, matrices)[:, self._row, self._offset]

    def _bias(self, window: int | None, dtype: torch.dtype) -> Tensor:
        if window not in self._biases:
            keys = self._rows.positions[self._row, : self._rows.width + self._used]
            visible = _visible(self.positions, keys, window)[:, None]
            self._biases[window] = torch.where(visible, 0, -torch.inf).to(dtype)
        return self._biases[window]


def _product(x: Tensor, matrix: Tensor) -> Tensor:
    """`x` ends in (token, query head, channel). Broadcasting over both would copy `matrix`."""
    product: Tensor = (x.flatten(-3, -2) @ matrix).unflatten(-2, x.shape[-3:-1])
    return product
