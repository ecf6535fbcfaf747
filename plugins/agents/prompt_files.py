"""Prompts are text files beside their agent."""

from functools import cached_property
from pathlib import Path
from string import Template


class Prompt:
    """The file `name` beside the module file `beside`. It is read on first use."""

    def __init__(self, beside: str, name: str) -> None:
        self._path = Path(beside).with_name(name)

    @cached_property
    def wording(self) -> str:
        return self._path.read_text(encoding="utf-8").strip()

    def fill(self, **values: object) -> str:
        """Replace each `$name`. A dollar sign inside a value is left alone."""
        return Template(self.wording).substitute(values)
