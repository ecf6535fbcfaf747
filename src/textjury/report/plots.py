"""ROC curves and score distributions, over all rows."""

import math
from collections.abc import Mapping
from itertools import cycle, product

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from textjury.ensembles.evaluation.metrics import Outcomes
from textjury.report.tables import printable

_NAME_LENGTH = 40


def roc(outcomes: Mapping[str, Outcomes]) -> Figure:
    """Each ensemble's curve, and beside it the low false-positive rates that matter in use."""
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    whole, low = figure.subplots(1, 2, sharey=True)
    colours = matplotlib.color_sequences["tab10"]
    styles = cycle(product(["-", "--", ":"], colours))
    lines, labels = [], []
    for (name, each), (dashes, colour) in zip(outcomes.items(), styles, strict=False):
        scored = ~np.isnan(each.score)
        if len(set(each.ai[scored])) < 2:
            continue
        fpr, tpr, _ = roc_curve(each.ai[scored], each.score[scored])
        lines += whole.plot(fpr, tpr, linestyle=dashes, color=colour)
        low.plot(fpr, tpr, linestyle=dashes, color=colour)
        labels.append(f"{_label(name)} ({auc(fpr, tpr):.3f})")
        if each.said_ai.any() or each.said_human.any():
            point = each.said_ai[scored & ~each.ai].mean(), each.said_ai[scored & each.ai].mean()
            for axes in (whole, low):
                axes.plot(*point, "o", color=colour, markeredgecolor="white", zorder=3)
    for axes, top in [(whole, 1.0), (low, 0.1)]:
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8, zorder=0)
        axes.set(xlim=(-top / 50, top), ylim=(0, 1.02), xlabel="False-positive rate")
        axes.grid(alpha=0.25)
    whole.set(ylabel="True-positive rate", title="ROC; a dot is the ensemble's own threshold")
    low.set(title="Up to 10% false positives")
    if lines:
        figure.legend(lines, labels, loc="outside right upper", title="AUROC", frameon=False)
    else:
        whole.text(0.5, 0.8, "A curve needs scores for human and AI texts", ha="center")
    return figure


def distributions(outcomes: Mapping[str, Outcomes]) -> Figure:
    """A panel for each ensemble, with its human and AI scores."""
    across = min(3, len(outcomes))
    down = math.ceil(len(outcomes) / across)
    figure = Figure(figsize=(4.2 * across, 3 * down), layout="constrained")
    for place, (name, each) in enumerate(outcomes.items(), 1):
        axes = figure.add_subplot(down, across, place)
        axes.set(title=_label(name), xlabel="Score", ylabel="Share of the class")
        scored = ~np.isnan(each.score)
        if not scored.any():
            axes.text(0.5, 0.5, "No scores", ha="center")
            continue
        # A few extreme scores would squeeze the rest into one bar, so they join the end bars.
        scores = np.clip(each.score, *np.quantile(each.score[scored], [0.005, 0.995]))
        edges = np.histogram_bin_edges(scores[scored], 40).tolist()
        for label, rows, colour in [("human", ~each.ai, "tab:blue"), ("AI", each.ai, "tab:orange")]:
            if count := int((scored & rows).sum()):
                shares, title = np.full(count, 1 / count), f"{label} ({count:,})"
                own = scores[scored & rows]
                axes.hist(own, edges, weights=shares, color=colour, alpha=0.6, label=title)
        axes.margins(y=0.2)
        axes.legend(frameon=False, ncols=2, loc="upper center")
    return figure


def _label(name: str) -> str:
    """Short, and never read as mathematics."""
    shown = printable(name)
    shown = shown if len(shown) <= _NAME_LENGTH else shown[: _NAME_LENGTH - 3] + "..."
    return shown.replace("$", r"\$")
