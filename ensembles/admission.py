"""Which texts get as far as the members, and in what form."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from textjury.core import screening
from textjury.core.context import Context
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.findings import Finding
from textjury.core.plugin import Member
from textjury.core.preparation import prepare
from textjury.core.text import WORD, Text
from textjury.ensembles.ensemble import Ensemble

MIN_WORDS = 20
MAX_CHARACTERS = 5_000_000


class Textless(Document):
    """A row that lacks only a text. Its `error` stands only where a member would read one."""


def admit(document: Document, context: Context, needs_text: bool) -> tuple[Text, Finding | None]:
    """The text to examine, and the finding that stands in for a verdict if it is turned away."""
    if isinstance(document, Textless) and not needs_text:
        document = replace(document, error=None)
    if fault := _unreadable(document):
        return Text.raw(""), Finding.failed(fault)
    for warning in document.warnings:
        context.warn(warning)
    # Half of a surrogate pair cannot be encoded for a tokenizer, a provider or a terminal.
    source = document.text.encode(errors="replace").decode()
    text = Text.raw(source) if context.session.settings.raw else _prepare(source, context)
    text = replace(text, fields=document.fields)
    if not needs_text:
        return text, None
    if not text.words:
        return text, Finding.abstained("the text is empty")
    if text.words < MIN_WORDS:
        return text, Finding.abstained(
            f"the text is too short to judge: it has {text.words} of the {MIN_WORDS} words needed"
        )
    return text, None


def screen(text: Text, covered: Sequence[Collection[str]], context: Context) -> Finding | None:
    """An abstention unless the text is prose, in a language that each calibration covers."""
    if kind := screening.not_prose(text.value):
        return Finding.abstained(f"the text looks like {kind}, and only prose can be judged")
    for languages in covered:
        if (found := screening.language(text.value, languages)) not in languages:
            return Finding.abstained(
                f"the text's language looks like {found!r}, and the calibration covers only "
                f"{', '.join(map(repr, languages))}; `textjury calibrate` can fit another"
            )
    if screening.is_repetitive(text.value):
        context.warn("much of the text repeats itself, which distorts scores; doubt this verdict")
    return None


def needs_text(ensemble: Ensemble) -> bool:
    """False where every member works from the row's other columns, and no model is asked."""
    return bool(ensemble.aliases()) or any(text_readers(ensemble))


def text_readers(ensemble: Ensemble) -> list[bool]:
    """For each scorer and agent, at any depth, whether it reads the text."""
    members = (plugin for plugin in ensemble.walk() if not isinstance(plugin, Ensemble))
    return [member.reads_text for member in members if isinstance(member, Member)]


def require_text(documents: Sequence[Document], ensemble: Ensemble, name: str) -> None:
    """Refuse a run in which every row would fail."""
    if documents and needs_text(ensemble) and all(isinstance(d, Textless) for d in documents):
        raise SetupError(f'{name!r} reads texts, and the data has no "text" column')


def shortened(document: Document, words: int | None) -> Document:
    """The document up to the end of that many words. None leaves it whole."""
    last = words and next(islice(WORD.finditer(document.text), words - 1, None), None)
    return replace(document, text=document.text[: last.end()]) if last else document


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
