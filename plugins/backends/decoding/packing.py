"""Weights laid out ahead of time for oneDNN, for a CPU's products of only a few rows."""

from typing import Any

from torch import nn

from textjury.plugins.backends.linear import PackedLinear
from textjury.plugins.backends.loading import has_native_float

_TYPICAL_ROWS = 48


class _PackedLinear(nn.Module):
    """torch's own product lays its weight out anew in each call, which is most of a step."""

    def __init__(self, source: nn.Linear) -> None:
        super().__init__()
        self.forward = PackedLinear(source.weight, source.bias, _TYPICAL_ROWS)


def pack_linear_layers(model: Any) -> None:
    """Changes `model` in place, if it is on a CPU that oneDNN serves."""
    if model.device.type == "cpu" and has_native_float(model.dtype):
        # By name, so that each old weight is freed before the next is copied.
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            model.set_submodule(name, _PackedLinear(model.get_submodule(name)))
