"""The forward pass that every statistical scorer shares: windows, batches and tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textjury.core.errors import SetupError
from textjury.core.reading import BLOCK, Needs
from textjury.plugins.backends.lanes import Lane
from textjury.plugins.backends.network import Network
from textjury.plugins.backends.reduction import PREDICTIONS, REFERENCE, reduce_tile

Arrays = dict[str, NDArray[np.generic]]


@dataclass
class Sizes:
    """How many tokens go through each stage at once."""

    batch: int
    head: int
    tile: int

    @classmethod
    def on(cls, device: torch.device) -> "Sizes":
        """On a CPU, small enough to stay in cache; on a GPU, large enough to fill it."""
        if device.type != "cpu":
            return cls(batch=16384, head=1024, tile=1024)
        threads = torch.get_num_threads()
        return cls(batch=512 * threads, head=128, tile=4 * threads)


@dataclass(frozen=True)
class Window:
    """Tokens `start` to `end` of a text. Those before `fresh` are there as context only."""

    text: int
    start: int
    fresh: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start


def windows(text: int, tokens: int, size: int) -> Iterator[Window]:
    """Cover every token but the first exactly once, with an eighth of a window as context."""
    start, fresh = 0, 1
    while fresh < tokens:
        end = min(start + size, tokens)
        yield Window(text, start, fresh, end)
        start, fresh = end - max(1, size // 8), end


class TokenPass:
    """Runs a scoring network, and a reference network where one is needed, over token ids."""

    def __init__(
        self, scoring: Network, reference: Network | None, needs: Needs, sizes: Sizes, lanes: Lane
    ) -> None:
        self._scoring, self._reference = scoring, reference
        self._needs, self._sizes, self._lanes = needs, sizes, lanes
        self._columns = (
            PREDICTIONS + REFERENCE if needs.reference else PREDICTIONS * needs.predictions
        )

    @torch.inference_mode()
    def run(self, texts: Sequence[Tensor], window: int) -> list[Arrays]:
        totals = [_Totals(max(0, len(ids) - 1), self._columns) for ids in texts]
        waiting = sorted(
            (w for index, ids in enumerate(texts) for w in windows(index, len(ids), window)),
            key=len,
        )
        while waiting:
            count = max(1, self._sizes.batch // len(waiting[-1]))
            batch = waiting[-count:]
            try:
                statistics, layers = self._forward([texts[w.text][w.start : w.end] for w in batch])
            except torch.OutOfMemoryError as error:
                self._halve(batch, error)
                continue
            del waiting[-count:]
            row = 0
            for w in batch:
                rows = slice(row + w.fresh - w.start, row + len(w))
                states = {layer: values[rows] for layer, values in layers.items()}
                totals[w.text].add(w.fresh - 1, statistics[rows], states)
                row += len(w)
        return [total.arrays() for total in totals]

    def _halve(self, batch: list[Window], error: Exception) -> None:
        if len(batch) == 1 and self._sizes.head == 1:
            raise SetupError("the device ran out of memory; try --device cpu") from error
        self._sizes.batch = len(batch) * len(batch[-1]) // 2
        self._sizes.head = max(1, self._sizes.head // 2)

    def _forward(self, batch: list[Tensor]) -> tuple[Tensor, dict[int, Tensor]]:
        """A row of statistics and of hidden states for each token, first tokens' being junk."""
        ids = torch.cat(batch)
        bodies = [partial(self._scoring.body, batch, self._needs.layers, bool(self._columns))]
        if self._reference:
            bodies.append(partial(self._reference.body, batch, (), True))
        states, *others = self._lanes.map(call, bodies)
        layers = {layer: values.float().cpu() for layer, values in states.layers.items()}
        if states.last is None or not self._columns:
            return torch.empty(len(ids), 0), layers
        tokens = torch.stack([ids.roll(-1), ids], dim=1).to(states.last.device)
        reduce = partial(self._reduce, states.last, others[0].last if others else None, tokens)
        statistics = torch.cat(self._lanes.map(reduce, _slices(len(ids), self._sizes.head))).cpu()
        # A row's logits predict the next token, but the echo is about the row's own.
        aligned = statistics.roll(1, dims=0)
        echo = PREDICTIONS.index("echo_logp")
        aligned[:, echo] = statistics[:, echo]
        return aligned, layers

    def _reduce(self, last: Tensor, other: Tensor | None, tokens: Tensor, rows: slice) -> Tensor:
        logits, twin = self._scoring.head(last[rows]), None
        if self._reference and other is not None:
            twin = self._reference.head(other[rows])
            # Twins may pad one vocabulary to different sizes.
            shared = min(logits.shape[1], twin.shape[1])
            logits, twin = logits[:, :shared], twin[:, :shared]
        tiles = [
            reduce_tile(logits[tile], None if twin is None else twin[tile], tokens[rows][tile])
            for tile in _slices(len(logits), self._sizes.tile)
        ]
        return torch.cat(tiles)


class _Totals:
    """One text's statistics, filled in as its windows come back in any order."""

    def __init__(self, tokens: int, columns: tuple[str, ...]) -> None:
        self._columns = columns
        self._statistics = torch.empty(tokens, len(columns))
        self._blocks = torch.arange(tokens) // BLOCK
        self._counts = self._blocks.bincount()[:, None]
        self._sums: dict[int, Tensor] = {}

    def add(self, first: int, statistics: Tensor, layers: dict[int, Tensor]) -> None:
        rows = slice(first, first + len(statistics))
        self._statistics[rows] = statistics
        for layer, states in layers.items():
            if layer not in self._sums:
                self._sums[layer] = torch.zeros(len(self._counts), states.shape[1])
            scaled = torch.nn.functional.rms_norm(states, states.shape[1:])
            self._sums[layer].index_add_(0, self._blocks[rows], scaled)

    def arrays(self) -> Arrays:
        columns = zip(self._columns, self._statistics.T.contiguous(), strict=True)
        means = {f"layer.{n}": (sums / self._counts).half() for n, sums in self._sums.items()}
        return {name: values.numpy() for name, values in [*columns, *means.items()]}


def _slices(length: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, length, step))
