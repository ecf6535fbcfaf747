"""What every call of AGENT-X has in common."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import Field

from textjury.core.chat import ChatRequest
from textjury.core.context import Context
from textjury.core.plugin import Alias, Plugin
from textjury.plugins.agents.delimiting import delimit
from textjury.plugins.agents.passages import Passage
from textjury.plugins.agents.prompt_files import Prompt
from textjury.plugins.agents.replies import Reply, ask

_R = TypeVar("_R", bound=Reply)

_SYSTEM = Prompt(__file__, "system.txt")
_EXCERPTS = Prompt(__file__, "excerpts.txt")


class Reader(Plugin):
    """Asks about a text. All calls for one text begin alike, so prefix caches apply."""

    model: Alias = "chat"
    max_characters: int = Field(default=12_000, ge=400)
    """A longer text is read in evenly spread passages, with a warning."""
    max_tokens: int = Field(default=4096, ge=1)
    """Replies are short. Most of this is room for a model that thinks first."""

    def prompts(self) -> Sequence[str]:
        return [_SYSTEM.wording, _EXCERPTS.wording]

    async def ask(
        self, read: Sequence[Passage], task: str, shape: type[_R], context: Context, last: str = ""
    ) -> _R:
        shared = "\n".join(delimit("text", passage.value) for passage in read)
        if len(read) > 1:
            shared = _EXCERPTS.fill(passages=shared)
        request = ChatRequest(
            system=_SYSTEM.wording, shared=shared, prompt=task, max_tokens=self.max_tokens
        )
        return await ask(context, self.model, request, shape, last)
