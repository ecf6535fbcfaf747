"""The base agents: each judges a text by one contrast between human and AI writing."""

from collections.abc import Sequence
from random import Random

from pydantic import Field

from textjury.core.context import Context
from textjury.core.findings import Finding
from textjury.core.plugin import Agent
from textjury.core.text import Text
from textjury.plugins.agents.agentx.steering import SteeredJudge
from textjury.plugins.agents.prompt_files import Prompt

_CONTRAST = Prompt(__file__, "contrast.txt")
_TASK = Prompt(__file__, "guideline.txt")
_UNRELATED = Prompt(__file__, "unrelated.txt")


class Criterion(Agent):
    """A guideline that makes no call, and hands its wording to the comprehensive agent."""

    use = "criterion"

    dimension: str = Field(min_length=1)
    """Any name. The router makes one call for each."""
    focus: str = Field(min_length=1)
    """What to look at. The router sees only this, so that it cannot choose by the answer."""
    human: str = Field(min_length=1)
    ai: str = Field(min_length=1)

    def prompts(self) -> Sequence[str]:
        return [*super().prompts(), _CONTRAST.wording]

    def contrast(self) -> str:
        return _CONTRAST.fill(focus=self.focus, human=self.human, ai=self.ai)

    async def examine(self, text: Text, context: Context) -> Finding:
        return Finding(details={"dimension": self.dimension, "contrast": self.contrast()})


class Guideline(Criterion, SteeredJudge):
    """Judges a text by one guideline, under five steering prompts, and quotes its evidence."""

    use = "guideline"

    unrelated: bool = False
    """For the ablation: an instruction that has no bearing on authorship takes its place."""

    def prompts(self) -> Sequence[str]:
        return [*super().prompts(), _TASK.wording, self.contrast()]

    def contrast(self) -> str:
        if self.unrelated:
            return Random(self.focus).choice(_UNRELATED.wording.splitlines())
        return super().contrast()

    async def examine(self, text: Text, context: Context) -> Finding:
        finding = await self.judge(_TASK.fill(guideline=self.contrast()), text, context)
        return finding.with_(details={"dimension": self.dimension, **finding.details})
