"""A lean CPU pass for plain Llama models: fused weights, texts end to end, no key-value cache."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention, silu

from textjury.plugins.backends.linear import Linear
from textjury.plugins.backends.network import States

_QUERY_ROWS = 64
"""torch's CPU attention skips no masked keys in a short text unless queries come in blocks."""
_ROW_STEP = 16
"""oneDNN keeps half a megabyte of kernel for each shape of product, so rows are rounded up."""


def is_plain_llama(config: Any) -> bool:
    return bool(
        config.model_type == "llama"
        and config.hidden_act == "silu"
        and not (config.attention_bias or config.mlp_bias)
        and config.rope_parameters["rope_type"] in ("default", "llama3")
        and not hasattr(config, "quantization_config")
    )


class PackedLlama:
    """The same function as transformers' Llama, with fewer trips through memory.

    Each norm's weight is folded into the product that follows it. `sample` is run through
    every product once, as it is built, for those that tune themselves.
    """

    def __init__(self, model: Any, linear: Callable[[Tensor], Linear], sample: Tensor | None):
        self._epsilon = model.config.rms_norm_eps
        # A copy, so that the checkpoint's file can be unmapped.
        self._embeddings = model.model.embed_tokens.weight.detach().clone()
        self._frequencies = model.model.rotary_emb.inv_freq.float()
        self._layers: list[_Layer] = []
        tuning = None if sample is None else self._begin([sample])
        for source in model.model.layers:
            self._layers.append(_Layer(source, model.config, linear))
            if tuning is not None:
                self._layers[-1].update(*tuning)
        tied = model.lm_head.weight is model.model.embed_tokens.weight
        self._unembedding = self._embeddings if tied else model.lm_head.weight.detach().clone()
        self._final_norm = model.model.norm.weight.detach().clone()
        self._linear, self._building = linear, Lock()
        self._sample = None if tuning is None else _normalise(tuning[0], self._epsilon)

    @cached_property
    def _head(self) -> Linear:
        """Built last, when the checkpoints are out of memory, and never for a partial pass."""
        weight = self._unembedding.to(torch.float32, copy=True).mul_(self._final_norm)
        # Softmax ignores what all tokens share, and without it the rest rounds more finely.
        head = self._linear(weight.sub_(weight.mean(0)))
        if self._sample is not None:
            head(self._sample)
        return head

    def _begin(self, batch: Sequence[Tensor]) -> tuple[Tensor, "_Positions"]:
        states = self._embeddings[torch.cat(list(batch))].float()
        return states, _Positions([len(ids) for ids in batch], self._frequencies)

    def body(self, batch: Sequence[Tensor], layers: Collection[int], to_end: bool) -> States:
        rows = sum(map(len, batch))
        filler = torch.zeros(-rows % _ROW_STEP, dtype=torch.long)
        states, positions = self._begin([*batch, filler])
        kept = {}
        for number, layer in enumerate(self._layers[: None if to_end else max(layers)], 1):
            layer.update(states, positions)
            if number in layers:
                kept[number] = states[:rows].clone()
        return States(_normalise(states[:rows], self._epsilon) if to_end else None, kept)

    def head(self, rows: Tensor) -> Tensor:
        with self._building:  # Two lanes may come at once.
            head = self._head
        return head(pad(rows, (0, 0, 0, -len(rows) % _ROW_STEP)))[: len(rows)]


class _Positions:
    """What every layer needs to know of a batch of sequences laid end to end."""

    def __init__(self, lengths: list[int], frequencies: Tensor) -> None:
        self.lengths = lengths
        angles = torch.cat([torch.arange(n) for n in lengths])[:, None, None] * frequencies
        self.rotation = torch.polar(torch.ones_like(angles), angles)
        self.mask = torch.full((max(lengths), max(lengths)), -torch.inf).triu_(1)


class _Layer:
    def __init__(self, source: Any, config: Any, linear: Callable[[Tensor], Linear]) -> None:
        self._epsilon = config.rms_norm_eps
        self._heads = [config.num_attention_heads, *[config.num_key_value_heads] * 2]
        attention, mlp = source.self_attn, source.mlp
        rotated = torch.cat([attention.q_proj.weight, attention.k_proj.weight])
        # Put each pair of rotary channels side by side: the rotation is then a complex product.
        paired = rotated.unflatten(0, (-1, 2, attention.head_dim // 2)).transpose(1, 2)
        qkv = torch.cat([paired.flatten(0, 2), attention.v_proj.weight]).float()
        gate_up = torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight]).float()
        self._qkv = linear(qkv.mul_(source.input_layernorm.weight))
        self._out = linear(attention.o_proj.weight.to(torch.float32, copy=True))
        self._gate_up = linear(gate_up.mul_(source.post_attention_layernorm.weight))
        self._down = linear(mlp.down_proj.weight.to(torch.float32, copy=True))

    def update(self, states: Tensor, positions: _Positions) -> None:
        """Add this layer's contribution to `states`, in place."""
        states += self._out(self._attend(_normalise(states, self._epsilon), positions))
        gate, up = self._gate_up(_normalise(states, self._epsilon)).chunk(2, dim=1)
        states += self._down(silu(gate, inplace=True).mul_(up))

    def _attend(self, x: Tensor, positions: _Positions) -> Tensor:
        heads = self._qkv(x).float().unflatten(1, (sum(self._heads), -1))
        rotated = heads[:, : sum(self._heads[:2])].unflatten(2, (-1, 2))
        torch.view_as_complex(rotated).mul_(positions.rotation)
        blocks = []
        for sequence in heads.split(positions.lengths):
            query, key, value = sequence.transpose(0, 1)[None].split(self._heads, dim=1)
            for start in range(0, len(sequence), _QUERY_ROWS):
                end = min(start + _QUERY_ROWS, len(sequence))
                block = scaled_dot_product_attention(
                    query[:, :, start:end],
                    key[:, :, :end],
                    value[:, :, :end],
                    attn_mask=positions.mask[start:end, :end],
                    enable_gqa=True,
                )
                blocks.append(block[0].transpose(0, 1))
        return torch.cat(blocks).flatten(1)


def _normalise(x: Tensor, epsilon: float) -> Tensor:
    length: Tensor = torch.linalg.vector_norm(x, dim=1, keepdim=True)
    return x * length.square_().div_(x.shape[1]).add_(epsilon).rsqrt_()
