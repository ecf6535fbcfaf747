"""The rewrite agent. CMA-ZSD's three differ only in their prompts."""

import math
from collections.abc import Sequence
from string import Template

from pydantic import Field, JsonValue, field_validator

from textjury.core.batching import together
from textjury.core.chat import ChatRequest
from textjury.core.context import Context
from textjury.core.errors import MemberError, unknown
from textjury.core.findings import Finding
from textjury.core.plugin import Agent, Alias
from textjury.core.preparation import prepare
from textjury.core.text import Text
from textjury.plugins.agents.cma_zsd import unwrapping
from textjury.plugins.agents.delimiting import delimit
from textjury.plugins.agents.prompt_files import Prompt
from textjury.plugins.aggregators.quorum import THREE_IN_FIVE, Quorum, shortfall
from textjury.plugins.scorers.pieces import Piecewise
from textjury.plugins.scorers.similarity import BartScore, Pair, Similarity

_SYSTEM = Prompt(__file__, "system.txt")
_SHIPPED = {
    "revise": [Prompt(__file__, "revise.txt")],
    "correct": [Prompt(__file__, "correct.txt")],
    "reconstruct": [Prompt(__file__, "extract.txt"), Prompt(__file__, "compose.txt")],
}
_TOKENS_PER_BYTE = 0.35
"""English takes about 0.22, so a rewrite may be half as long again as its piece."""
_NOTES_SHARE = 0.6
"""Of a reply's room, for notes. A small model writes them out again, and that must fit."""


class Rewrite(Piecewise, Agent):
    """Has a chat model rewrite the text, and scores how close the rewrite stays."""

    use = "rewrite"

    prompt: str | tuple[str, ...]
    """A shipped prompt's name, an instruction, or several that each work on the last's reply."""
    model: Alias = "chat"
    similarity: Similarity = BartScore()
    min_length: float = Field(default=0.4, ge=0, le=1)
    """A rewrite under this share of the text's length is taken for a summary."""
    spare_tokens: int = Field(default=96, ge=0)
    """Allowed in a reply beyond what the piece's length calls for."""
    quorum: Quorum = THREE_IN_FIVE

    @field_validator("prompt")
    @classmethod
    def _known(cls, prompt: str | tuple[str, ...]) -> str | tuple[str, ...]:
        for entry in _entries(prompt) or [""]:
            # One word is a misspelt name, far more often than an instruction.
            if entry not in _SHIPPED and len(entry.split()) < 2:
                raise ValueError(unknown("prompt", entry, _SHIPPED))
        return prompt

    def steps(self) -> list[str]:
        """The instruction of each call."""
        steps = []
        for entry in _entries(self.prompt):
            steps += [p.wording for p in _SHIPPED[entry]] if entry in _SHIPPED else [entry]
        return steps

    def prompts(self) -> Sequence[str]:
        return [_SYSTEM.wording, *self.steps(), f"unwrapping {unwrapping.VERSION}"]

    async def examine(self, text: Text, context: Context) -> Finding:
        pieces = [piece.strip() for piece in self.pieces(text, context) if piece.strip()]
        outcomes = await together(self._rewrite(piece, context) for piece in pieces)
        missing = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
        if missing and len(pieces) == 1:
            return missing[0]
        if stop := shortfall(missing, len(pieces), self.quorum, "pieces' rewrites", context):
            return stop
        pairs = [outcome for outcome in outcomes if isinstance(outcome, Pair)]
        finding = await self.similarity.compare(pairs, context)
        copied = all(pair.rewrite.split() == pair.original.split() for pair in pairs)
        shown = " ".join(o.rewrite if isinstance(o, Pair) else "[...]" for o in outcomes)
        aligned: list[JsonValue] = [pair._asdict() for pair in pairs]
        return finding.with_(
            rationale=f"Rewrite{' (an exact copy)' * copied}: {shown}",
            details={**finding.details, "exact_copy": copied, "pieces": aligned},
        )

    async def _rewrite(self, piece: str, context: Context) -> Pair | Finding:
        """The piece with its rewrite, or the finding that says why it has none."""
        material, steps = piece, self.steps()
        try:
            for number, step in enumerate(steps, 1):
                material, fault = await self._ask(
                    step, material, piece, number < len(steps), context
                )
                if fault:
                    return Finding.abstained(f"on a second try too, the model's reply {fault}")
        except MemberError as error:
            return Finding.failed(str(error))
        # Prepared as the piece was, so that quotation marks and layout count as no change.
        return Pair(
            piece, material if context.session.settings.raw else prepare(material).text.value
        )

    async def _ask(
        self, step: str, material: str, piece: str, notes: bool, context: Context
    ) -> tuple[str, str | None]:
        """A reply in at most two tries, and its fault. `notes` are only the next step's input."""
        room = len(piece.encode()) * _TOKENS_PER_BYTE + self.spare_tokens
        for repeat in range(2):
            request = ChatRequest(
                system=_SYSTEM.wording,
                shared=Template(step).safe_substitute(words=len(piece.split())),
                prompt=delimit("text", material),
                max_tokens=math.ceil(room * (_NOTES_SHARE if notes else 1)),
                repeat=repeat,
            )
            reply = await context.chat(self.model, request)
            text = unwrapping.unwrap(reply.text, piece)
            if notes and reply.finish == "length" and len(text) >= _NOTES_SHARE * len(piece):
                # Notes nearly as long as their text are running on, and lose little by the cut.
                return text.rpartition("\n")[0] or text, None
            if not (fault := unwrapping.fault(reply, text, piece, 0 if notes else self.min_length)):
                break
        return text, fault


def _entries(prompt: str | tuple[str, ...]) -> tuple[str, ...]:
    return (prompt,) if isinstance(prompt, str) else prompt
