"""One question, asked under each steering prompt, and the answers made into one."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from textjury.core.batching import together
from textjury.core.context import Context
from textjury.core.errors import MemberError
from textjury.core.findings import Finding, Label
from textjury.core.plugin import Aggregator
from textjury.core.text import Text
from textjury.plugins.agents.agentx.reader import Reader
from textjury.plugins.agents.passages import passages
from textjury.plugins.agents.prompt_files import Prompt
from textjury.plugins.agents.quoting import check_quotes
from textjury.plugins.agents.replies import Reply, bounded, describe
from textjury.plugins.aggregators.steering_conf import SteeringConf, signed_score

Level = Literal["very-cautious", "cautious", "vanilla", "confident", "very-confident"]

_STEERING = Prompt(__file__, "steering.txt")


class Judgement(Reply):
    """The evidence comes first, so that the label follows from it."""

    quotes: Annotated[list[Annotated[str, bounded(maxLength=80)]], bounded(maxItems=2)] = Field(
        description="a list of at most two short phrases, each copied exactly from the text"
    )
    rationale: Annotated[str, bounded(maxLength=240)] = Field(
        description="one or two short sentences on what the evidence shows"
    )
    label: Label = Field(description='"human" or "ai"')
    # An integer, because a grammar bounds neither the range nor the digits of a fraction.
    confidence: int = Field(
        ge=0, le=100, description="a whole number from 0 (a guess) to 100 (certain of the label)"
    )

    @field_validator("label", mode="before")
    @classmethod
    def _any_case(cls, label: Any) -> Any:
        return label.lower() if isinstance(label, str) else label


class SteeredJudge(Reader):
    """Labels a text once for each level of steering."""

    steering: tuple[Level, ...] = Field(default=get_args(Level), min_length=1)
    calibrator: Aggregator = SteeringConf()

    def prompts(self) -> Sequence[str]:
        return [*super().prompts(), _STEERING.wording, describe(Judgement)]

    async def judge(self, task: str, text: Text, context: Context) -> Finding:
        """The calibrator's finding, with the steered answers as its children."""
        read = passages(text, self.max_characters, context)
        steers = dict(line.split(": ", 1) for line in _STEERING.wording.splitlines())

        async def answer(level: Level) -> Finding:
            try:
                said = await self.ask(read, task, Judgement, context, steers[level])
            except MemberError as error:
                return Finding.failed(str(error), name=level)
            return Finding(
                name=level,
                label=said.label,
                confidence=said.confidence / 100,
                score=signed_score(said.label, said.confidence / 100),
                rationale=said.rationale.strip() or None,
                quotes=check_quotes(said.quotes, read),
            )

        answers = await together(map(answer, self.steering))
        verdict = await self.calibrator.aggregate(answers, text, context)
        return verdict.with_(children=answers, details={**verdict.details, "collapsed": True})
