"""A causal model's own continuations of a text's opening, beside the text's real one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from textjury.core.errors import SetupError
from textjury.core.settings import Settings
from textjury.plugins.backends.decoding.packing import pack_linear_layers
from textjury.plugins.backends.jobs import Done
from textjury.plugins.backends.llama import is_plain_llama
from textjury.plugins.backends.local_model import LocalModel
from textjury.plugins.backends.sampling import ROWS, Sampler


def writer(name: str, settings: Settings) -> LocalModel:
    """Loaded apart from the shared pass, which keeps no keys and values to write from."""
    return LocalModel(name, "AutoModelForCausalLM", settings, _pack)


def _pack(network: Any) -> None:
    if is_plain_llama(network.config):
        pack_linear_layers(network)


@torch.inference_mode()
def continuations(model: LocalModel, requests: Sequence[tuple[str, float, int, str]]) -> list[Done]:
    return [_continue(model, *request) for request in requests]


def _continue(model: LocalModel, text: str, kept: float, copies: int, seed: str) -> Done:
    ids = model.fitting(model.encode(text))
    cut = max(1, int(len(ids) * kept))
    opening, rest = ids[:cut], ids[cut:]
    sampler = Sampler(model, seed)
    batches = [
        _write(model, opening, rest, min(ROWS, copies - start), sampler)
        for start in range(0, copies, ROWS)
    ]
    sampled = [logp for batch in batches for logp in batch[1:].tolist()]
    answer = [len(rest), batches[0][0].item(), sampled]
    return Done(answer, scored_tokens=len(ids), output_tokens=copies * len(rest))


def _write(
    model: LocalModel, opening: list[int], rest: list[int], copies: int, sampler: Sampler
) -> Tensor:
    """The log-probability of `rest`, then of each of `copies` continuations of its length."""
    totals = torch.zeros(1 + copies, device=model.device)
    tokens, cache = model.pad([opening]), None
    for real in rest:
        output = model.network(input_ids=tokens, cache=cache, use_cache=True, logits_to_keep=1)
        if cache is None:
            if (cache := getattr(output, "cache", None)) is None:
                raise SetupError(f"{model.checkpoint.name!r} keeps no cache to continue texts from")
            # The opening is read once, and every row starts from it.
            cache.reorder_cache(torch.zeros_like(totals, dtype=torch.long))
        logp = output.logits[:, -1].float().log_softmax(1).expand(len(totals), -1)
        tokens = sampler.draw(sampler.ordinary(logp))[:, None]
        tokens[0] = real
        totals += logp.gather(1, tokens)[:, 0]
    return totals
