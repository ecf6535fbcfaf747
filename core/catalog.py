"""Every plugin and file that the hooks offer."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pluggy

from textjury.core import hooks
from textjury.core.errors import SetupError, first_line
from textjury.core.plugin import Agent, Aggregator, Backend, Plugin, Router, Scorer

_KINDS: dict[str, tuple[type[Plugin], ...]] = {
    "textjury_scorers": (Scorer,),
    "textjury_agents": (Agent, Router),
    "textjury_aggregators": (Aggregator,),
    "textjury_backends": (Backend,),
}


class Catalog:
    """Asks `providers`, then installed packages, for their hooks. Nothing is global."""

    def __init__(self, providers: Iterable[object]) -> None:
        self._manager = pluggy.PluginManager("textjury")
        self._manager.add_hookspecs(hooks)
        for provider in providers:
            self._manager.register(provider)
        try:
            self._manager.load_setuptools_entrypoints("textjury")
        except Exception as error:
            raise SetupError(f"an installed plugin failed to load: {first_line(error)}") from error
        self.plugins: dict[str, type[Plugin]] = {}
        for hook, kinds in _KINDS.items():
            for plugin in self._offered(hook):
                self._add(plugin, hook, kinds)
        self.ensemble_files = [Path(path) for path in self._offered("textjury_ensembles")]
        self.calibration_files = [Path(path) for path in self._offered("textjury_calibrations")]

    def _offered(self, hook: str) -> Iterator[Any]:
        # pluggy calls the last registered first.
        for offer in reversed(getattr(self._manager.hook, hook)()):
            yield from offer

    def _add(self, plugin: Any, hook: str, kinds: tuple[type[Plugin], ...]) -> None:
        if not (isinstance(plugin, type) and issubclass(plugin, kinds) and hasattr(plugin, "use")):
            raise SetupError(
                f"{hook} offers {plugin!r}, which is not a {kinds[0].__name__} class with a `use`"
            )
        if (taken := self.plugins.setdefault(plugin.use, plugin)) is not plugin:
            raise SetupError(
                f"{taken.__module__} and {plugin.__module__} both register the name {plugin.use!r}"
            )
