"""Choosing a device and a precision, and loading transformers' models and tokenizers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError

from textjury.core.errors import SetupError, first_line
from textjury.plugins.backends.hub import Checkpoint


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA or MPS where there is one, else the CPU."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SetupError(f"the device {name!r} is not available: {first_line(error)}") from error


def choose_float(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware computes in it, else float32.

    `int8` exists for scoring only, and means `auto` to every other model.
    """
    if name not in ("auto", "int8"):
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and has_native_float(torch.bfloat16)
    return torch.bfloat16 if native else torch.float32


def has_native_float(dtype: torch.dtype) -> bool:
    """Whether this CPU has oneDNN's kernels for the dtype."""
    features = {torch.float32: ["avx2"], torch.bfloat16: ["avx512_bf16", "amx_bf16"]}
    return torch.backends.mkldnn.is_available() and _cpu_has(*features.get(dtype, []))


def has_native_int8(device: torch.device) -> bool:
    """Without VNNI an int8 product is slow, and its sums overflow."""
    return device.type == "cpu" and _cpu_has("avx512_vnni", "avx_vnni")


def _cpu_has(*features: str) -> bool:
    return any(torch.cpu.get_capabilities().get(feature) for feature in features)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    with _opening(checkpoint) as transformers:
        return transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, trust_remote_code=False
        )


def load_model(
    auto_class: str, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype | None
) -> Any:
    """Load through the named `transformers.Auto...` class. No `dtype` means the checkpoint's."""
    with _opening(checkpoint) as transformers:
        model, report = getattr(transformers, auto_class).from_pretrained(
            checkpoint.folder,
            dtype=dtype or "auto",
            trust_remote_code=False,
            output_loading_info=True,
        )
    if report["missing_keys"]:
        raise SetupError(
            f"the model {checkpoint.name!r} is of the wrong kind: it has no weights for "
            f"{min(report['missing_keys'])}, which {auto_class} needs"
        )
    return model.to(device).eval().requires_grad_(False)


def load_config(checkpoint: Checkpoint) -> Any:
    with _opening(checkpoint) as transformers:
        return transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)


@contextmanager
def _opening(checkpoint: Checkpoint) -> Iterator[Any]:
    """Import transformers, which takes seconds, keep it quiet, and explain its failures."""
    import transformers
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise SetupError(
            f"cannot load the model {checkpoint.name!r}: {first_line(error)}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
