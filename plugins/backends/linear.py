"""Matrix products for the packed Llama pass: plain, or in int8 with outlier handling."""

from collections.abc import Callable

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]

_LEVELS = 127
_ZERO_POINT = 128
_TINY = 1e-8
_MASSIVE = 30
"""An input this many times a typical row's largest is beyond what eight bits can carry."""


class FloatLinear:
    """`x @ weight.T`, computed and returned in the weight's own precision."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight

    def __call__(self, x: Tensor) -> Tensor:
        return torch.mm(x.to(self.weight.dtype), self.weight.T)


class PackedLinear:
    """The same on oneDNN's kernel, which otherwise rearranges the weight for every product."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, typical_rows: int = 512) -> None:
        self._dtype, self._bias = weight.dtype, bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, typical_rows)

    def __call__(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.to(self._dtype), self._packed, self._bias, "none", [], ""
        )
        return product


class Int8Linear:
    """`x @ weight.T` on oneDNN's int8 kernel, tuned on a sample of the layer's inputs.

    A few input channels are far larger than the rest and would use up the eight bits. Their
    size is shared out between input and weight (SmoothQuant, Xiao et al. 2023). Each row then
    gets a scale of its own, so a token's result does not depend on its neighbours in a batch.
    """

    def __init__(self, weight: Tensor, sample: Tensor) -> None:
        input_size = sample.square().mean(0).sqrt().clamp_min(_TINY)
        weight_size = weight.square().mean(0).sqrt().clamp_min(_TINY)
        self.shrink = (weight_size / input_size).sqrt()
        weight = weight / self.shrink
        self.scales = _row_steps(weight)[:, 0]
        rounded = weight.div_(self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        x = x * self.shrink
        steps = _row_steps(x)
        signed = x.mul_(steps.reciprocal()).round_().to(torch.int8)
        # The kernel is fast for unsigned input only, and torch casts to uint8 slowly.
        unsigned = signed.view(torch.uint8).add_(_ZERO_POINT)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _ZERO_POINT, self.packed, self.scales, self.zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return product.mul_(steps)


class SelfTuningLinear:
    """Turns to int8 after its first input, which must be one whole sample text.

    A text's first token carries massive activations in a few layers, and every later token
    attends to it. Those layers stay in float32.
    """

    def __init__(self, weight: Tensor) -> None:
        self._product: Linear = lambda sample: self._tune(weight, sample)

    def __call__(self, x: Tensor) -> Tensor:
        return self._product(x)

    def _tune(self, weight: Tensor, sample: Tensor) -> Tensor:
        exact = FloatLinear(weight)
        peaks = sample.abs().amax(1)
        massive = peaks.max() > _MASSIVE * peaks.median()
        self._product = exact if massive else Int8Linear(weight, sample[1:])
        return exact(sample)


def _row_steps(x: Tensor) -> Tensor:
    largest = torch.maximum(x.amax(1, keepdim=True), x.amin(1, keepdim=True).neg_())
    return largest.clamp_min_(_TINY).div_(_LEVELS)
