"""The routers: which guidelines suit a text. A member that is no guideline is always asked."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, create_model

from textjury.core.batching import together
from textjury.core.context import Context
from textjury.core.errors import MemberError
from textjury.core.findings import Finding
from textjury.core.plugin import Member, Route, Router
from textjury.core.text import Text
from textjury.plugins.agents.agentx.guideline import Criterion
from textjury.plugins.agents.agentx.reader import Reader
from textjury.plugins.agents.delimiting import delimit
from textjury.plugins.agents.passages import passages
from textjury.plugins.agents.prompt_files import Prompt
from textjury.plugins.agents.replies import Reply, bounded, describe
from textjury.plugins.aggregators.quorum import THREE_IN_FIVE, Quorum, shortfall

_PROFILE = Prompt(__file__, "profile.txt")
_ACTIVATION = Prompt(__file__, "activation.txt")

_Phrase = Annotated[str, bounded(maxLength=48)]


class _Profile(Reply):
    domain: _Phrase = Field(description="the kind of text, in a few words")
    features: Annotated[list[_Phrase], bounded(maxItems=4)] = Field(
        description="a list of at most four stylistic features, each in a few words"
    )


class _Activation(Reply):
    guidelines: list[str] = Field(description="a list of the names of the guidelines to activate")


@lru_cache
def _activation_among(names: tuple[str, ...], most: int) -> type[_Activation]:
    choices: Any = list[Literal[names]]  # type: ignore[valid-type]
    field = Field(
        description=_Activation.model_fields["guidelines"].description,
        # Left free to choose none, a small model always does.
        json_schema_extra={"minItems": 1, "maxItems": min(most, len(names))},
    )
    return create_model("Activation", __base__=_Activation, guidelines=(choices, field))


class GuidelineRouter(Reader, Router):
    """Infers a text's domain and style, then activates the guidelines that clearly match."""

    use = "guideline-router"

    max_active: int = Field(default=5, ge=1)
    """In each dimension."""
    quorum: Quorum = THREE_IN_FIVE
    """Of the dimensions. The first call cannot be done without."""

    def prompts(self) -> Sequence[str]:
        own = [_PROFILE.wording, describe(_Profile), _ACTIVATION.wording, describe(_Activation)]
        return [*super().prompts(), *own]

    async def route(self, members: Mapping[str, Member], text: Text, context: Context) -> Route:
        dimensions = _dimensions(members)
        read = passages(text, self.max_characters, context)
        try:
            profile = await self.ask(read, _PROFILE.wording, _Profile, context)
        except MemberError as error:
            raise MemberError(f"the router could not describe the text: {error}") from error
        chosen: dict[str, Collection[str]] = {}

        async def activate(dimension: str) -> Finding:
            offered = dimensions[dimension]
            task = _ACTIVATION.fill(
                profile=delimit("profile", profile.model_dump_json()),
                dimension=dimension,
                guidelines="\n".join(f"{name}: {each.focus}" for name, each in offered.items()),
                most=self.max_active,
            )
            shape = _activation_among(tuple(offered), self.max_active)
            try:
                reply = await self.ask(read, task, shape, context)
            except MemberError as error:
                return Finding.failed(str(error), name=dimension)
            # A server that drops the schema does not hold the model to the limit.
            chosen[dimension] = list(dict.fromkeys(reply.guidelines))[: self.max_active]
            return Finding(name=dimension)

        failed = [f for f in await together(map(activate, dimensions)) if not f.ok]
        if stop := shortfall(failed, len(dimensions), self.quorum, "routing answers", context):
            return Route(active=(), finding=stop.with_(children=failed))
        features = ", ".join(profile.features) or "none named"
        preface = f"Domain: {profile.domain}. Features: {features}."
        route = _route(members, chosen, preface, profile.model_dump())
        return Route(active=route.active, finding=route.finding.with_(children=failed))


class RandomRouter(Router):
    """Activates guidelines at random, the same ones whenever the text is the same."""

    use = "random-router"

    max_active: int = Field(default=5, ge=1)
    """In each dimension."""
    seed: int = 0

    async def route(self, members: Mapping[str, Member], text: Text, context: Context) -> Route:
        dice = Random(f"{self.seed} {text.value}")
        chosen = {
            dimension: dice.sample(sorted(names), dice.randint(1, min(self.max_active, len(names))))
            for dimension, names in sorted(_dimensions(members).items())
        }
        return _route(members, chosen, "Chosen at random.", {})


def _dimensions(members: Mapping[str, Member]) -> dict[str, dict[str, Criterion]]:
    dimensions: dict[str, dict[str, Criterion]] = {}
    for name, member in members.items():
        if isinstance(member, Criterion):
            dimensions.setdefault(member.dimension, {})[name] = member
    return dimensions


def _route(
    members: Mapping[str, Member],
    chosen: Mapping[str, Collection[str]],
    preface: str,
    details: dict[str, JsonValue],
) -> Route:
    """Everything is in the members' order, whatever order the choices arrived in."""
    activated = {
        dimension: [name for name in names if name in chosen[dimension]]
        for dimension, names in _dimensions(members).items()
        if dimension in chosen
    }
    active = tuple(
        name
        for name, member in members.items()
        if not isinstance(member, Criterion) or name in activated.get(member.dimension, ())
    )
    lists = (f"Active {d} guidelines: {', '.join(n) or 'none'}." for d, n in activated.items())
    finding = Finding(
        rationale=" ".join([preface, *lists]), details={**details, "activated": activated}
    )
    if not active:
        reason = "the router found no guideline that clearly applies to this text"
        finding = finding.with_(status="abstained", reason=reason)
    return Route(active=active, finding=finding)
