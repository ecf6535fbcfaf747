"""Filling the page's templates. Whatever came from a user or a model stays text."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import regex

from textjury.core.result import verdict_words
from textjury.ensembles.wording import rarity
from textjury.report import explaining

if TYPE_CHECKING:
    from jinja2 import Environment

_LINE_BREAK = regex.compile(r"\r\n?|[\v\f\x85]")
_CONTROL = regex.compile(r"(?![\t\n])[\p{Cc}\p{Cs}\p{Bidi_Control}]")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _visible(value: object) -> object:
    """Characters that would reorder the page, or that cannot be saved, shown by their code."""
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    return _CONTROL.sub(lambda mark: f"[U+{ord(mark[0]):04X}]", _LINE_BREAK.sub("\n", value))


def _asset(name: str) -> dict[str, str]:
    """A style sheet or script, with the hash by which the page's policy lets it alone run."""
    source = (files("textjury.report") / "templates" / name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    return {"source": source, "hash": f"sha256-{digest}"}


@cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("textjury.report"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        count="{:,}".format,
        figure="{:.3g}".format,
        frequency=explaining.frequency,
        odds=explaining.odds,
        percent=explaining.percent,
        rarity=rarity,
        sentence=explaining.sentence,
    )
    environment.globals.update(
        explaining=explaining,
        verdict_words=verdict_words,
        style=_asset("page.css"),
        script=_asset("sorting.js"),
    )
    return environment
