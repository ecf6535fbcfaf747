"""A digest of what a function does: its code, and the functions and values that it refers to."""

import dis
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from textjury.core.store import digest

_PLAIN = (str, bytes, int, float, complex, type(None))
_INSTALLED = {"site-packages", "dist-packages"}


class Behaviour:
    """Reads compiled code, since a notebook or a prompt may keep no source.

    Comments, docstrings and the function's place in its file do not count. The author's own
    code is followed; a library's goes by name. Without `values`, only code counts. A value that
    cannot be hashed counts as `salt`, which should never recur.
    """

    def __init__(self, function: object, values: bool, salt: str) -> None:
        self._home = getattr(function, "__module__", None)
        self._values, self._salt = values, salt
        self._open: set[int] = set()
        self.digest = digest(self._of(function))[:32]

    def _of(self, value: Any) -> object:
        if isinstance(value, _PLAIN):
            return repr(value) if self._values else None
        if id(value) in self._open:
            return "itself"
        self._open.add(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.remove(id(value))

    def _compound(self, value: Any) -> object:
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType) and self._is_own(value.__module__):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, partial):
            return [self._of(part) for part in (value.func, value.args, value.keywords)]
        if isinstance(value, MethodType):
            return [self._of(value.__func__), self._of(value.__self__)]
        if isinstance(value, property):
            return self._of(value.fget)
        if isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
            return self._of(value.__wrapped__)
        if isinstance(value, FunctionType):
            return [value.__module__, value.__qualname__]
        if type(value) in (dict, list, tuple, set, frozenset):
            items = list(map(self._of, value.items() if isinstance(value, dict) else value))
            if isinstance(value, set | frozenset):
                items.sort(key=repr)
            return items if self._values else list(filter(None, items)) or None
        return [self._of(type(value)), self._state(value)]

    def _function(self, function: FunctionType) -> object:
        steps = list(_steps(function.__code__))
        names = {str(argument) for step, argument in steps if step == "LOAD_GLOBAL"}
        known = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        known |= {name: cell.cell_contents for name, cell in cells}
        attributes = {argument for step, argument in steps if step in ("LOAD_ATTR", "LOAD_METHOD")}
        for name, module in list(known.items()):
            if isinstance(module, ModuleType) and self._is_own(module.__name__):
                known |= {f"{name}.{a}": vars(module)[a] for a in attributes & vars(module).keys()}
        defaults = self._of((function.__defaults__, function.__kwdefaults__))
        return [steps, defaults, {name: self._of(value) for name, value in known.items()}]

    def _class(self, kind: type) -> object:
        if not self._is_own(kind.__module__):
            return [kind.__module__, kind.__qualname__]
        own = {
            name: self._of(item)
            for name, item in vars(kind).items()
            if isinstance(item, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return [own, self._of(kind.__bases__)]

    def _state(self, value: object) -> object:
        import joblib

        if not self._values:
            return None
        if self._is_own(type(value).__module__) and type(value).__bases__ == (object,):
            return self._of(value.__getstate__())
        try:
            return joblib.hash(value)
        except Exception:  # noqa: BLE001 - pickling may raise anything
            return [self._salt, id(value)]

    def _is_own(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if package in sys.stdlib_module_names or package == "textjury":
            return False
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        return module == self._home or not (file and _INSTALLED & set(Path(file).parts))


def _steps(code: CodeType) -> Iterator[tuple[str, str]]:
    """The instructions, with those of inner functions. A NOP only marks a line."""
    yield "arguments", repr(code.co_varnames)
    for step in dis.get_instructions(code):
        argument = step.argval
        if step.opcode in dis.hasconst and step.arg is not None:
            argument = code.co_consts[step.arg]
            if isinstance(argument, CodeType):
                yield from _steps(argument)
                continue
            # A set's order changes from one process to the next.
            ordered = sorted(argument, key=repr) if isinstance(argument, frozenset) else argument
            argument = repr(ordered)
        if step.opname != "NOP":
            yield step.opname, str(argument)
