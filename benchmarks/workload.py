"""What the benchmarks share: their texts and the nine-statistic ensemble."""

import json
from pathlib import Path

import textjury
from textjury.plugins.aggregators.k_of_n import KOfN
from textjury.plugins.scorers.statistics import STATISTICS

NINE = textjury.Ensemble(
    members={scorer.use: scorer() for scorer in STATISTICS}, aggregator=KOfN(k=1)
)


def paper_texts(folder: Path, pairs: int) -> list[tuple[str, bool]]:
    """Pairs from each of AGENT-X's 12 test sets, with whether each text is AI.

    Human texts recur from set to set. None is taken twice, since a repeat would cost nothing.
    """
    texts: dict[str, bool] = {}
    for path in sorted(folder.glob("*.raw_data.json")):
        if not path.name.startswith("squad"):
            data = json.loads(path.read_text(encoding="utf-8"))
            every = zip(data["original"], data["sampled"], strict=True)
            for human, ai in [pair for pair in every if pair[0] not in texts][:pairs]:
                texts |= {human: False, ai: True}
    if not texts:
        raise SystemExit(f"no *.raw_data.json files in {folder}")
    return list(texts.items())


def one_long_text(folder: Path, words: int) -> str:
    every = " ".join(text for text, _ in paper_texts(folder, 150))
    return " ".join(every.split()[:words])
