"""How well passages are marked in mixed texts, and how often in human ones."""

import argparse

import numpy as np

import textjury
from textjury.documents.reading import read_documents
from textjury.ensembles.wording import wilson


def marked(length: int, ranges: list[tuple[int, int]]) -> np.ndarray:
    characters = np.zeros(length, dtype=bool)
    for start, end in ranges:
        characters[start:end] = True
    return characters


def mixed(detector: textjury.Detector, path: str) -> None:
    documents = list(read_documents([path]))
    rows = []
    for document, result in zip(documents, detector.stream(documents), strict=True):
        truth = marked(len(document.text), document.fields["ai_spans"])
        found = marked(len(truth), [(s.start, s.end) for s in result.spans if s.label == "ai"])
        rows.append(
            [len(truth), (truth == found).sum(), truth.sum(), found.sum(), truth @ (1 * found)]
        )
    counts = np.array(rows)
    total, right, ai, called, both = counts.sum(0)
    resamples = np.random.default_rng(0).choice(counts, (1000, len(counts))).sum(1)
    low, high = np.quantile(resamples[:, 1] / resamples[:, 0], [0.025, 0.975])
    print(
        f"{path}: {right / total:.1%} of characters right ({low:.1%} to {high:.1%}); "
        f"{ai / total:.1%} are AI; precision {both / called:.1%}, recall {both / ai:.1%}; "
        f"{np.count_nonzero(counts[:, 3])} of {len(counts)} texts have an AI span"
    )


def human(detector: textjury.Detector, path: str) -> None:
    shares = [result.ai_share for result in detector.stream(read_documents([path]))]
    count = sum(map(bool, shares))
    low, high = wilson(count, len(shares))
    print(f"{path}: {count} of {len(shares)} texts have an AI span ({low:.1%} to {high:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mixed", action="append", default=[], help="rows with `ai_spans`")
    parser.add_argument("--human", action="append", default=[], help="rows of human text")
    parser.add_argument("-e", "--ensemble", default="jury")
    parser.add_argument("--dtype", default="auto")
    options = parser.parse_args()
    detector = textjury.load(options.ensemble, dtype=options.dtype)
    for path in options.mixed:
        mixed(detector, path)
    for path in options.human:
        human(detector, path)


if __name__ == "__main__":
    main()
