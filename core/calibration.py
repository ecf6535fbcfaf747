"""Fitted state: how human texts score, the threshold that follows, and learned weights."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, JsonValue, PrivateAttr, ValidationError, field_validator

from textjury.core.errors import SetupError, first_line
from textjury.core.findings import Frozen

DEFAULT_FPR = 0.01
_TAIL = 0.05


class Band(Frozen):
    """The scores of human texts of at least `min_words`, up to the next band's."""

    min_words: int
    scores: tuple[float, ...] = Field(min_length=1)

    @field_validator("scores")
    @classmethod
    def _ascending(cls, scores: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(scores))

    def p_value(self, score: float) -> float:
        """The conformal p-value: the text counts itself among those that score as high."""
        as_high = len(self.scores) - bisect_left(self.scores, score)
        return (as_high + 1) / (len(self.scores) + 1)

    def tail(self, score: float) -> float:
        """The p-value, carried on past the sample by an exponential fit to its highest scores."""
        count = int(_TAIL * len(self.scores))
        base = self.scores[-count - 1]
        excess = sum(self.scores[len(self.scores) - count :]) / max(1, count) - base
        if not count or score <= base or excess <= 0:
            return self.p_value(score)
        return self.p_value(base) * math.exp((base - score) / excess)

    def threshold(self, fpr: float) -> float | None:
        """The lowest score whose p-value is at most `fpr`, if the sample is large enough."""
        total = len(self.scores) + 1
        nearest = round(fpr * total)
        allowed = nearest if nearest / total <= fpr else nearest - 1
        return math.nextafter(self.scores[-allowed], math.inf) if allowed > 0 else None


class PassageRule(Frozen):
    """How a text's sentences score, in normal deviates from the bands' human scores."""

    offset_spread: float = Field(ge=0)
    """Between one text and another."""
    human_spread: float = Field(gt=0)
    """Within a text."""
    ai_shift: float
    ai_spread: float = Field(gt=0)
    human_evidence: Band
    """How mixed human texts seem."""


def texts_needed(fpr: float) -> int:
    """The smallest human sample that can promise this false-positive rate."""
    return math.ceil(1 / fpr) - 1


class Calibration(Frozen):
    """Saved as JSON, with any weights in a safetensors file of the same name."""

    format: Literal[1] = 1
    ensemble: str
    fingerprint: str
    """Of the members, prompts, models and text preparation that it was fitted for."""
    bands: tuple[Band, ...] = Field(min_length=1)
    fpr: float = Field(default=DEFAULT_FPR, gt=0, lt=1)
    """The rate promised when the user asks for none."""
    cutoff: float | None = None
    """A threshold fitted on labelled data, used instead when the user asks for no rate."""
    languages: tuple[str, ...] = ()
    """ISO 639 codes. Text in another language gets no verdict. With none, all text does."""
    passages: PassageRule | None = None
    """With none, results have no spans."""
    has_weights: bool = False
    provenance: dict[str, JsonValue] = {}
    _weights: dict[str, NDArray[Any]] = PrivateAttr(default_factory=dict)

    def band(self, words: int) -> Band:
        return next((b for b in reversed(self.bands) if b.min_words <= words), self.bands[0])

    def rate(self, fpr: float | None) -> float | None:
        """The false-positive rate in force, or None where the labelled cut-off decides."""
        return fpr or (self.fpr if self.cutoff is None else None)

    def threshold(self, words: int, fpr: float | None) -> float | None:
        """The lowest score that is called AI. None if the sample cannot support the rate."""
        rate = self.rate(fpr)
        return self.cutoff if rate is None else self.band(words).threshold(rate)

    @property
    def all_weights(self) -> Mapping[str, NDArray[Any]]:
        return self._weights

    def weights(self, owner: str) -> dict[str, NDArray[Any]]:
        """What the plugin at this key of the ensemble learned."""
        entries = ((key.rpartition("/"), array) for key, array in self._weights.items())
        return {name: array for (key, _, name), array in entries if key == owner}

    def with_weights(self, weights: Mapping[str, NDArray[Any]]) -> Calibration:
        """A copy that holds these arrays, keyed `owner/name`."""
        copy = self.model_copy(update={"has_weights": bool(weights)})
        copy._weights = dict(weights)
        return copy

    def save(self, path: str | Path) -> None:
        path = Path(path)
        try:
            if self.has_weights:
                path.with_suffix(".safetensors").write_bytes(safetensors.numpy.save(self._weights))
            path.write_text(self.model_dump_json() + "\n", encoding="utf-8")
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | Path) -> Calibration:
        path = Path(path)
        try:
            loaded = cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
            if not loaded.has_weights:
                return loaded
            arrays = safetensors.numpy.load(path.with_suffix(".safetensors").read_bytes())
        except OSError as error:
            raise SetupError(f"cannot read {error.filename}: {error.strerror}") from error
        except ValidationError as error:
            fault = error.errors()[0]
            raise SetupError(
                f"{path} is not a calibration that this version can read: "
                f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
            ) from error
        except (UnicodeDecodeError, safetensors.SafetensorError) as error:
            raise SetupError(f"{path} is not a calibration: {first_line(error)}") from error
        return loaded.with_weights(arrays)
