"""Which texts get as far as the members, and in what form."""

from dataclasses import replace

from textjury.core.context import Context
from textjury.core.document import Document
from textjury.core.findings import Finding
from textjury.core.preparation import prepare
from textjury.core.text import Text

MIN_WORDS = 20
MAX_CHARACTERS = 5_000_000


def admit(document: Document, context: Context) -> tuple[Text, Finding | None]:
    """The text to examine, and the finding that stands in for a verdict if it is turned away."""
    if fault := _unreadable(document):
        return Text.raw(""), Finding.failed(fault)
    # Half of a surrogate pair cannot be encoded for a tokenizer, a provider or a terminal.
    source = document.text.encode(errors="replace").decode()
    text = Text.raw(source) if context.session.settings.raw else _prepare(source, context)
    text = replace(text, fields=document.fields)
    if not text.words:
        return text, Finding.abstained("the text is empty")
    if text.words < MIN_WORDS:
        return text, Finding.abstained(
            f"the text is too short to judge: it has {text.words} of the {MIN_WORDS} words needed"
        )
    return text, None


def _unreadable(document: Document) -> str | None:
    if document.error:
        return document.error
    if not isinstance(document.text, str):
        return f"the text is {type(document.text).__name__}, not a string"
    if len(document.text) > MAX_CHARACTERS:
        return f"the text is longer than the limit of {MAX_CHARACTERS:,} characters; split it"
    return None


def _prepare(source: str, context: Context) -> Text:
    prepared = prepare(source)
    for count, kind in [
        (prepared.look_alikes, "look-alike letters from other alphabets"),
        (prepared.zero_width, "zero-width characters"),
    ]:
        if count:
            context.warn(
                f"the text holds {kind} ({count:,}), which can be used to evade detectors; "
                "statistical scorers see through them"
            )
    return prepared.text
