"""Typed cells as the values that JSON has."""

import datetime
import math
from typing import Any


def plain(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None if math.isnan(value) else str(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case bytes():
            # Some writers do not mark their strings as such. Other bytes may be a binary id.
            try:
                return value.decode()
            except UnicodeDecodeError:
                return value.hex()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)
