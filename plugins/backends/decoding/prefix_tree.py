"""Prompts as a tree of shared prefixes, so that each run of tokens is computed once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from torch import Tensor


@dataclass(eq=False)
class Run:
    """Tokens that follow `parent`'s, with no branch among them."""

    tokens: list[int]
    start: int = 0
    parent: Run | None = None
    children: dict[int, Run] = field(default_factory=dict)
    states: Tensor | None = None
    """Shaped (layer, key or value, head, token, channel). None until it is computed."""

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    def path(self) -> list[Run]:
        """The runs from the first token to this one's last."""
        return [*self.parent.path(), self] if self.parent else []


class PrefixTree:
    """Outlives a batch, so that the next wave finds the judged text already computed."""

    def __init__(self) -> None:
        self._root = Run([])
        self._runs: dict[Run, None] = {}
        """The least recently used come first, and every run comes before its parent."""

    def add(self, tokens: list[int]) -> Run:
        """The run that ends with the last of `tokens`. Later splits keep that true of it."""
        run = self._root
        while rest := tokens[run.end :]:
            child = run.children.setdefault(rest[0], Run(rest, run.end, run))
            shared = common_length(child.tokens, rest)
            run = child if shared == len(child.tokens) else _split(run, child, shared)
        for used in reversed(run.path()):
            self._runs.pop(used, None)
            self._runs[used] = None
        return run

    def trim(self, tokens: int) -> None:
        """Forget the least recently used runs, until no more than `tokens` are held."""
        held = sum(len(run.tokens) for run in self._runs)
        for run in list(self._runs):
            if held > tokens and run.parent:
                held -= len(run.tokens)
                del self._runs[run], run.parent.children[run.tokens[0]]
                run.states = None


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _split(parent: Run, run: Run, length: int) -> Run:
    """Move the first `length` tokens of `run` into a new run above it."""
    head = Run(run.tokens[:length], run.start, parent, {run.tokens[length]: run})
    parent.children[head.tokens[0]] = head
    run.tokens, run.start, run.parent = run.tokens[length:], head.end, head
    if run.states is not None:
        # Copies, or forgetting one half would free nothing.
        head.states = run.states[..., :length, :].clone()
        run.states = run.states[..., length:, :].clone()
    return head
