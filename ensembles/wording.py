"""Figures in plain words."""

_ROUND_ODDS = (10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20)


def rarity(p_value: float) -> str:
    """How unusual a score is among human texts, never overstated."""
    for odds in _ROUND_ODDS:
        if p_value <= 1 / odds:
            return f"Fewer than 1 in {odds:,} human texts of this length score this high."
    return f"About {round(p_value * 100)} in 100 human texts of this length score this high."


def batch_summary(judged: int, flagged: int, expected: float | None) -> str:
    """`expected` is the sum of the promised false-positive rates, if every text had one."""
    counts = f"Flagged {flagged:,} of the {judged:,} texts that got a verdict."
    if expected is None:
        return counts
    about = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    return f"{counts} If people wrote them all, expect about {about} false flags."
