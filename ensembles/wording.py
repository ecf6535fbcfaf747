"""Figures in plain words."""

import math

_Z = 1.959964
_ROUND_ODDS = (10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20)


def rarity(p_value: float) -> str:
    """How unusual a score is among human texts, never overstated."""
    for odds in _ROUND_ODDS:
        if p_value <= 1 / odds:
            return f"Fewer than 1 in {odds:,} human texts of this length score this high."
    if p_value > 0.95:
        return "Nearly all human texts of this length score this high."
    return f"About {round(p_value * 100)} in 100 human texts of this length score this high."


def batch_summary(judged: int, flagged: int, expected: float | None) -> str:
    """`expected` is the sum of the promised false-positive rates, if every text had one."""
    counts = f"Flagged {flagged:,} of the {judged:,} texts that got a verdict."
    if expected is None:
        return counts
    return f"{counts} If people wrote them all, expect about {_about(expected)} false flags."


def share_summary(judged: int, flagged: int, expected: float | None) -> str:
    """`batch_summary` with shares, for the close of a run."""
    low, high = wilson(flagged, judged)
    # Enough decimals to tell the interval's ends apart, however many texts there are.
    places = max(1, math.ceil(-math.log10(50 * (high - low))))
    found = (
        f"Flagged {flagged:,} of the {judged:,} texts that got a verdict: "
        f"{flagged / judged:.{places}%} (95% interval {low:.{places}%} to {high:.{places}%})."
    )
    if expected is None:
        return f"{found} No false-positive rate is promised for these verdicts."
    return (
        f"{found} If people wrote them all, false positives alone would give "
        f"{100 * expected / judged:.3g}%, about {_about(expected)} false flags."
    )


def wilson(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    centre, weight = count + _Z**2 / 2, total + _Z**2
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return max(0.0, (centre - reach) / weight), min(1.0, (centre + reach) / weight)


def _about(count: float) -> str:
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
