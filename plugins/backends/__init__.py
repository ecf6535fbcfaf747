"""The built-in back ends. Declaring one imports neither torch nor an SDK; opening it does."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Backend
from textjury.plugins.backends.causal_lm import CausalLM


@hookimpl
def textjury_backends() -> Iterable[type[Backend]]:
    return [CausalLM]
