"""What must be the same for a run to go on where another stopped."""

import hashlib
import json

from pydantic import JsonValue

from textjury.core.calibration import Calibration
from textjury.core.document import Document
from textjury.core.store import digest
from textjury.ensembles.detector import Detector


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
    """A hash of the row. Its file may move, and a library may reword an error."""
    fields = {str(name): value for name, value in document.fields.items() if name != "file"}
    row = json.dumps([document.id, document.text, bool(document.error), fields], default=str)
    return hashlib.blake2b(row.encode(), digest_size=8).hexdigest()


def _contents(calibration: Calibration) -> object:
    arrays = calibration.all_weights.items()
    weights = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays}
    return calibration.model_dump(mode="json", exclude={"provenance"}), weights
