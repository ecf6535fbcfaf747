"""What must be the same for a run to go on where another stopped."""

import hashlib
import json

from pydantic import JsonValue

from textjury.core.calibration import Calibration
from textjury.core.document import Document
from textjury.core.store import digest
from textjury.ensembles.detector import Detector

_PLACES = ("file", "input file")
_CONTENT_BYTES, _ID_BYTES = 6, 3


def configuration(detector: Detector) -> dict[str, JsonValue]:
    """All that decides a result, under the names by which a refusal calls it."""
    settings = detector.session.settings
    fitted = filter(None, map(detector.context().calibration_for, detector.ensemble.walk()))
    return {
        "--ensemble": detector.name,
        "--raw": settings.raw,
        "members, prompts and models": detector.fingerprint,
        "calibration": digest(*map(_contents, fitted))[:32],
        "--fpr": detector.calibration.rate(settings.fpr) if detector.calibration else settings.fpr,
        "--dtype": settings.dtype,
    }


def row_key(document: Document) -> str:
    """A hash of the row, then of its id, which holds the path unless the row has its own.

    The wording of an error is left out, since a library may change it.
    """
    fields = {
        str(name): value
        for name, value in document.fields.items()
        if name not in _PLACES and (name, value) != ("id", document.id)
    }
    content = [document.text, bool(document.error), fields]
    return _hash(content, _CONTENT_BYTES) + _hash(document.id, _ID_BYTES)


def same_but_for_id(key: str, other: str) -> bool:
    return key[: 2 * _CONTENT_BYTES] == other[: 2 * _CONTENT_BYTES]


def _hash(value: object, size: int) -> str:
    return hashlib.blake2b(json.dumps(value, default=str).encode(), digest_size=size).hexdigest()


def _contents(calibration: Calibration) -> object:
    arrays = calibration.all_weights.items()
    weights = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays}
    return calibration.model_dump(mode="json", exclude={"provenance"}), weights
