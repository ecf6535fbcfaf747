"""What a lower precision costs: each statistic's AUROC and verdicts against float32's."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from workload import NINE, paper_texts

import textjury


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", type=Path, help="the folder of *.raw_data.json files")
    parser.add_argument("--dtype", default="int8")
    parser.add_argument("--pairs", type=int, default=25, help="pairs of texts from each set")
    parser.add_argument("-e", "--ensemble", action="append", default=[], help="compare this too")
    options = parser.parse_args()
    texts, is_ai = zip(*paper_texts(options.paper, options.pairs), strict=True)
    human = ~np.array(is_ai)
    sessions = [textjury.load(dtype=dtype).session for dtype in ("float32", options.dtype)]
    print(f"{len(texts)} texts\n")
    print(f"| | AUROC, float32 | {options.dtype} | human scores move by | same label |")
    print("|---|---|---|---|---|")
    for name in [*options.ensemble, *sorted(NINE.members, key=lambda name: name != "binoculars")]:
        runs = [textjury.load(name, session=session).detect_many(texts) for session in sessions]
        exact, low = (np.array([result.score for result in run], dtype=float) for run in runs)
        scored = ~np.isnan(exact)
        aurocs = [f"{roc_auc_score(~human[scored], s[scored]):.4f}" for s in (exact, low)]
        shift = np.nanmean((low - exact)[human]) / np.nanstd(exact[human])
        same = np.mean([a.label == b.label for a, b in zip(*runs, strict=True)])
        print(f"| {name} | {' | '.join(aurocs)} | {shift:+.2f} SD | {same:.1%} |", flush=True)


if __name__ == "__main__":
    main()
