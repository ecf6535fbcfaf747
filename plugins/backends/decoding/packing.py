"""Weights laid out ahead of time for oneDNN, for a CPU's products of only a few rows."""

from typing import Any

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 48


class _PackedLinear(nn.Module):
    """torch's own product lays its weight out anew in each call, which is most of a step."""

    def __init__(self, source: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(source.weight, _TYPICAL_ROWS)
        self._bias = source.bias

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            x, self._weight, self._bias, "none", [], ""
        )
        return product


def pack_linear_layers(model: Any) -> None:
    """Changes `model` in place, if it is in float32 on an x86 CPU."""
    x86 = torch.cpu.get_capabilities().get("avx2") and torch.backends.mkldnn.is_available()
    if x86 and model.device.type == "cpu" and model.dtype == torch.float32:
        # By name, so that each old weight is freed before the next is copied.
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            model.set_submodule(name, _PackedLinear(model.get_submodule(name)))
