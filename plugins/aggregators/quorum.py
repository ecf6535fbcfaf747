"""How many answers must arrive before a decision may rest on them."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from textjury.core.context import Context
from textjury.core.findings import Finding

Quorum = Annotated[float, Field(gt=0, le=1)]
"""The least share of those asked that must answer."""

THREE_IN_FIVE = 0.6


def shortfall(
    missing: Sequence[Finding], asked: int, quorum: float, what: str, context: Context
) -> Finding | None:
    """The finding that stands in for a decision below the quorum. Above it, gaps only warn."""
    if not missing:
        return None
    worst = max(missing, key=lambda finding: (finding.status == "failed", not finding.ok))
    why = worst.reason or f"{worst.name!r} gives no label with a confidence"
    given = asked - len(missing)
    if given / asked >= quorum:
        context.warn(f"some {what} are missing, and the rest decided without them: {why}")
        return None
    return Finding(
        status="failed" if worst.status == "failed" else "abstained",
        reason=f"only {given} of {asked} {what} arrived, and it takes {quorum:.0%}: {why}",
    )
