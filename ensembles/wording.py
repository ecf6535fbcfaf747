"""Figures in plain words."""

_ROUND_ODDS = (10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20)


def rarity(p_value: float) -> str:
    """How unusual a score is among human texts, never overstated."""
    for odds in _ROUND_ODDS:
        if p_value <= 1 / odds:
            return f"Fewer than 1 in {odds:,} human texts of this length score this high."
    return f"About {round(p_value * 100)} in 100 human texts of this length score this high."
