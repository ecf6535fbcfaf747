"""A scorer made from a plain function, for research code that has no package."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, SupportsFloat, overload
from uuid import uuid4

from pydantic import JsonValue, PrivateAttr

from textjury.core.context import Context
from textjury.core.errors import MemberError
from textjury.core.findings import Finding
from textjury.core.plugin import Alias, Scorer
from textjury.core.reading import Needs
from textjury.core.text import Text
from textjury.plugins.scorers.behaviour import Behaviour

Function = Callable[[Any], Any]


class TextFunction(Scorer):
    """A function of the prepared text."""

    use = "function"

    function: Function
    version: str | None = None
    _salt: str = PrivateAttr(default_factory=lambda: uuid4().hex)

    @property
    def __wrapped__(self) -> Function:
        return self.function

    def __call__(self, argument: Any) -> Any:
        return self.function(argument)

    def declaration(self) -> dict[str, JsonValue]:
        # Taken afresh, because a notebook may since have changed a name that the function reads.
        behaviour = Behaviour(self.function, self.version is None, self._salt)
        return {"use": self.use, "function": behaviour.digest, "version": self.version}

    def identity(self) -> dict[str, JsonValue]:
        return self.declaration()

    async def examine(self, text: Text, context: Context) -> Finding:
        return await self._apply(text.value, context)

    async def _apply(self, argument: object, context: Context) -> Finding:
        if inspect.iscoroutinefunction(self.function):
            value = self.function(argument)
        else:
            # Off the loop and one at a time, so it may block and need not be thread-safe.
            value = await context.session.compute(partial(self._call, argument))
        if inspect.isawaitable(value):
            value = await value
        if isinstance(value, Finding):
            return value
        if value is None:
            return Finding.abstained("the function gave no score for this text")
        if not isinstance(value, SupportsFloat):
            raise MemberError(f"the function returned a {type(value).__name__}, not a number")
        if not math.isfinite(score := float(value)):
            raise MemberError(f"the function returned {score}, and a score must be finite")
        return Finding(score=score)

    def _call(self, argument: object) -> Any:
        try:
            return self.function(argument)
        except StopIteration as error:  # a future cannot carry it, and would never end
            raise MemberError("the function raised StopIteration") from error


class TokenFunction(TextFunction):
    """A function of the token statistics that all scorers share."""

    needs: Needs
    model: Alias

    def declaration(self) -> dict[str, JsonValue]:
        return super().declaration() | {"model": self.model}

    async def examine(self, text: Text, context: Context) -> Finding:
        tokens = await context.read(self.model, text, self.needs)
        if not len(tokens):
            return Finding.abstained("the text has too few tokens to score")
        return await self._apply(tokens, context)


@overload
def scorer(
    function: Function, /, *, needs: Needs | None = ..., model: str = ..., version: str | None = ...
) -> Scorer: ...


@overload
def scorer(
    *, needs: Needs | None = ..., model: str = ..., version: str | None = ...
) -> Callable[[Function], Scorer]: ...


def scorer(
    function: Function | None = None,
    /,
    *,
    needs: Needs | None = None,
    model: str = "scoring",
    version: str | None = None,
) -> Scorer | Callable[[Function], Scorer]:
    """A scorer from a function, plain or async. It may be used as a decorator.

    The function takes the text as a string or, with `needs`, the `Reading` of `model`. It returns
    a number that is higher for AI, None to abstain, or a `Finding`. A calibration is tied to its
    code and to the values that it refers to; `version` stands in for those values.
    """

    def make(function: Function) -> Scorer:
        if needs is None:
            return TextFunction(function=function, version=version)
        return TokenFunction(function=function, version=version, needs=needs, model=model)

    return make if function is None else make(function)
