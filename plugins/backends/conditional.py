"""An encoder-decoder's log-probabilities of a target text, given a source text."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from textjury.plugins.backends.jobs import Done
from textjury.plugins.backends.local_model import LocalModel

_IGNORED = -100
"""The label that transformers takes for padding."""


@torch.inference_mode()
def likelihoods(model: LocalModel, pairs: Sequence[tuple[str, str]]) -> list[Done]:
    targets = [model.frame(model.encode(target)) for target, _ in pairs]
    sources = [model.frame(model.encode(source)) for _, source in pairs]
    done = {}
    for group in model.groups([max(map(len, pair)) for pair in zip(targets, sources, strict=True)]):
        labels = model.pad([targets[index] for index in group], _IGNORED)
        output = model.network(**model.inputs([sources[index] for index in group]), labels=labels)
        for index, logits, row in zip(group, output.logits, labels, strict=True):
            count = len(targets[index])
            logp = -cross_entropy(logits[:count].float(), row[:count], reduction="none")
            done[index] = Done(logp.tolist(), scored_tokens=count + len(sources[index]))
    return [done[index] for index in range(len(pairs))]
