"""Every plugin and file that the hooks offer, and what is wrong with the packages behind them."""

import inspect
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from textjury.core import hooks
from textjury.core.calibration import Calibration
from textjury.core.errors import SetupError, first_line
from textjury.core.plugin import Agent, Aggregator, Backend, Plugin, Router, Scorer

_log = logging.getLogger("textjury")

_KINDS: dict[str, tuple[type[Plugin], ...]] = {
    "textjury_scorers": (Scorer,),
    "textjury_agents": (Agent, Router),
    "textjury_aggregators": (Aggregator,),
    "textjury_backends": (Backend,),
}


class Fault(NamedTuple):
    """Something that an installed package got wrong."""

    package: str
    problem: str

    def __str__(self) -> str:
        return f"package {self.package}: {self.problem}"


class Catalog:
    """Asks `providers`, then installed packages, for their hooks. Nothing is global.

    A provider's fault is raised, since the caller asked for it. An installed package's is kept
    in `faults`, and stops only what depends on it.
    """

    def __init__(self, providers: Iterable[object]) -> None:
        self.plugins: dict[str, type[Plugin]] = {}
        self.packages: dict[str, str] = {}
        """For each plugin that an installed package gave, by name, that package."""
        self.ensemble_files: list[tuple[Path, str | None]] = []
        self.calibration_files: list[Path] = []
        self.faults: list[Fault] = []
        self.clashes: dict[str, list[Fault]] = {}
        self.uncalibrated: dict[str, Fault] = {}
        """The packages whose ensembles lack a calibration that they were meant to have."""
        self._manager = pluggy.PluginManager("textjury")
        self._manager.add_hookspecs(hooks)
        self._fingerprints: dict[Path, str] = {}
        for provider in providers:
            with self.blaming(None, f"{provider!r} is no plugin"):
                self._register(provider)
            self._collect(provider, None)
        points = [(p.dist.name if p.dist else p.name, p) for p in entry_points(group="textjury")]
        for package, point in sorted(points, key=lambda pair: pair[0]):
            with self.blaming(package, f"{point.value} failed to load"):
                if not self._manager.is_registered(provider := point.load()):
                    self._register(provider)
                    self._collect(provider, package)

    @contextmanager
    def blaming(self, package: str | None, what: str = "") -> Iterator[None]:
        """Keep what goes wrong inside as a fault of `package`; with none, raise it."""
        try:
            yield
        except (Exception, SystemExit) as error:  # a package may raise anything, or exit
            problem = str(error)
            if not isinstance(error, SetupError):
                problem = f"{what}: {type(error).__name__}: {first_line(error)}"
            if package is None:
                raise SetupError(problem) from error
            _log.debug("%s is at fault", package, exc_info=error)
            self.faults.append(Fault(package, problem))

    def _register(self, provider: object) -> None:
        # Two packages may give their entry points one name, so pluggy's own loader would skip one.
        self._manager.register(provider, str(id(provider)))
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(provider)
            raise
        if not self._manager.get_hookcallers(provider):
            raise ValueError("it has no function marked @textjury.hookimpl")

    def _collect(self, provider: object, package: str | None) -> None:
        for hook, kinds in _KINDS.items():
            for plugin in self._offered(hook, provider, package):
                with self.blaming(package, hook):
                    self._add(_checked(plugin, hook, kinds), package)
        for path in self._offered("textjury_ensembles", provider, package):
            with self.blaming(package, "textjury_ensembles"):
                self.ensemble_files.append((Path(path), package))
        before = len(self.faults)
        for path in self._offered("textjury_calibrations", provider, package):
            with self.blaming(package, "textjury_calibrations"):
                if package:
                    self._check_calibration(Path(path))
                self.calibration_files.append(Path(path))
        if package and len(self.faults) > before:
            self.uncalibrated[package] = self.faults[before]

    def _offered(self, hook: str, provider: object, package: str | None) -> list[Any]:
        """Providers are asked one by one, so that a fault has an owner."""
        with self.blaming(package, f"its hook {hook} failed"):
            implementations = getattr(self._manager.hook, hook).get_hookimpls()
            offers = [i.function() or () for i in implementations if i.plugin is provider]
            if any(isinstance(offer, str | Path | type) for offer in offers):
                raise TypeError("it must return a list")
            return [item for offer in offers for item in offer]
        return []

    def _add(self, plugin: type[Plugin], package: str | None) -> None:
        """A name stays with a built-in. Between two packages, neither gets it."""
        use, taken = plugin.use, self.plugins.get(plugin.use)
        if taken is plugin:
            return
        if taken is None and use not in self.clashes:
            self.plugins[use] = plugin
            self.packages |= {use: package} if package else {}
            return
        if package is None:
            assert taken
            raise SetupError(
                f"{taken.__module__} and {plugin.__module__} both register the name {use!r}"
            )
        claimants = [package]
        if use in self.packages:
            claimants.insert(0, self.packages.pop(use))
            del self.plugins[use]
        rival = "a built-in's, which keeps it" if use in self.plugins else "another package's"
        faults = [Fault(p, f"the name of its plugin {use!r} is also {rival}") for p in claimants]
        self.clashes.setdefault(use, []).extend(faults)
        self.faults += faults

    def _check_calibration(self, path: Path) -> None:
        """It must be readable, and must not move the thresholds of another's ensemble."""
        for file in {*self.calibration_files, path} - self._fingerprints.keys():
            self._fingerprints[file] = Calibration.load(file).fingerprint
        for file in self.calibration_files:
            if self._fingerprints[file] == self._fingerprints[path]:
                raise SetupError(f"{path} calibrates the same members and models as {file}")


def _checked(plugin: Any, hook: str, kinds: tuple[type[Plugin], ...]) -> type[Plugin]:
    if not (
        isinstance(plugin, type)
        and issubclass(plugin, kinds)
        and isinstance(getattr(plugin, "use", None), str)
    ):
        raise SetupError(
            f"{hook} offers {plugin!r}, which is not a {kinds[0].__name__} class with a `use`"
        )
    if inspect.isabstract(plugin):
        lacking = ", ".join(sorted(plugin.__abstractmethods__))
        raise SetupError(f"{hook} offers {plugin.__name__}, which does not define {lacking}")
    return plugin
