"""From logits to per-token statistics. Each tile of logits is reduced while it is in cache."""

import torch
from torch import Tensor

PREDICTIONS = ("logp", "rank", "entropy", "best_logp", "echo_logp")
REFERENCE = ("reference_logp", "reference_entropy", "cross_mean", "cross_variance")

_FLOOR = -80.0
"""Log-probabilities are floored here inside expectations: exp is slow on smaller numbers."""


def reduce_tile(logits: Tensor, reference: Tensor | None, tokens: Tensor) -> Tensor:
    """A row of `PREDICTIONS`, then of `REFERENCE` if given its logits, for each row of logits.

    `tokens` has two columns: the token that follows the row, and the one just read.
    """
    logp = logits.float().log_softmax(1)
    following, echo = logp.gather(1, tokens).unbind(1)
    work = torch.gt(logp, following[:, None], out=torch.empty_like(logp))
    rank = work.sum(1).add_(1)
    best = logp.amax(1)
    entropy = -torch.exp(logp.clamp_min_(_FLOOR), out=work).mul_(logp).sum(1)
    columns = [following, rank, entropy, best, echo]
    if reference is not None:
        reference_logp = reference.float().log_softmax(1)
        reference_following = reference_logp.gather(1, tokens)[:, 0]
        weights = torch.exp(reference_logp.clamp_min_(_FLOOR), out=work)
        reference_entropy = -reference_logp.mul_(weights).sum(1)
        mean = weights.mul_(logp).sum(1)
        variance = (weights.mul_(logp).sum(1) - mean.square()).clamp_min_(0)
        columns += [reference_following, reference_entropy, mean, variance]
    return torch.stack(columns, dim=1)
