"""What went wrong with one attempt, sorted by what should happen next."""

import json
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

import httpx2

Kind = Literal["transient", "unreachable", "key", "credit", "model", "refused", "unusable"]
"""A `refused` request may pass in another manner; an `unusable` reply would only come again."""

# Not "quota" or "billing" alone: Gemini says both of an ordinary rate limit.
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit)|credit balance|billing_\w+|(usage|spend\w*).limit", re.I
)
_BAD_KEY = re.compile(r"api.key.(not valid|invalid|expired)|valid.api.key|authentication_err", re.I)
_NO_MODEL = re.compile(r"model.(not.found|not exist)|(not a valid|invalid|unknown) model", re.I)
_MODERATED = re.compile(r"moderation|flagged", re.I)


class FaultError(Exception):
    """It never leaves this package. The message may quote the server, and so a key."""

    def __init__(self, kind: Kind, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


def checked(response: httpx2.Response) -> Any:
    """The JSON body of a reply that reports no error, in its status or inside it."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if isinstance(body, list) and body:  # Gemini's errors
        body = body[0]
    error = body.get("error") if isinstance(body, dict) else None
    if error or not response.is_success:
        raise reported(error or body, response.status_code, _retry_after(response.headers))
    if body is None:
        page = response.text.lstrip().startswith("<")
        raise FaultError("transient", f"the reply is {'a web page' if page else 'not whole JSON'}")
    return body


def reported(error: Any, status: int = 200, retry_after: float = 0) -> FaultError:
    """The fault that a server's own error object describes."""
    fields = error if isinstance(error, dict) else {"message": error}
    if status == 200 and isinstance(fields.get("code"), int):  # OpenRouter's real status
        status = fields["code"]
    metadata = fields.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    said = [fields.get("message") or fields.get("detail"), fields.get("param"), upstream]
    message = ": ".join([f"status {status}", *(str(part) for part in said if part)])
    return FaultError(_kind(status, json.dumps(error)), message, retry_after)


def _kind(status: int, words: str) -> Kind:
    if status >= 500 or status in (408, 409):
        return "transient"
    if status == 403 and _MODERATED.search(words):  # first, since it may quote the judged text
        return "unusable"
    if status == 402 or _NO_CREDIT.search(words):
        return "credit"
    if status in (401, 403) or _BAD_KEY.search(words):
        return "key"
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(words):
        return "model"
    return "transient" if status == 429 or status < 300 else "refused"


def _retry_after(headers: httpx2.Headers) -> float:
    """Seconds, from a number or a date."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else 0
