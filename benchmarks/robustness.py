"""Which texts get no verdict, what `cascade` sends on, and what polish or reformatting does."""

import argparse
import random
import textwrap
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import regex

import textjury
from textjury.documents.reading import read_documents
from textjury.ensembles.wording import wilson
from textjury.plugins.agents.triage import Triage

CYRILLIC = dict(zip("aceopxy", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443", strict=True))


def rewrapped(text: str, _: random.Random) -> str:
    return "\r\n".join(textwrap.wrap(text, 72, break_long_words=False))


def requoted(text: str, _: random.Random) -> str:
    opened = regex.sub(r'(?<!\S)"', "\u201c", text)
    return opened.replace('"', "\u201d").replace("'", "\u2019")


def look_alikes(text: str, rng: random.Random) -> str:
    return "".join(
        CYRILLIC.get(letter, letter) if rng.random() < 0.3 else letter for letter in text
    )


def zero_width(text: str, rng: random.Random) -> str:
    return "".join(letter + "\u200b" * (rng.random() < 0.1) for letter in text)


CHANGES: list[Callable[[str, random.Random], str]] = [rewrapped, requoted, look_alikes, zero_width]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="files of labelled rows")
    parser.add_argument("--every", type=int, default=10, help="reformat every N-th text")
    parser.add_argument("--dtype", default="auto")
    options = parser.parse_args()
    jury = textjury.load("jury", dtype=options.dtype)
    unsure_below = Triage.model_fields["unsure_below"].default
    sample: list[tuple[str, str | None]] = []
    polished: dict[str, list[bool]] = defaultdict(list)
    print("| File | Texts | Cannot tell | Human | Flagged | With an AI span | Sent on by cascade |")
    print("|---|---|---|---|---|---|---|")
    for path in options.data:
        documents = list(read_documents([path]))
        pairs = list(zip(documents, jury.stream(documents), strict=True))
        human = [result for document, result in pairs if document.fields["label"] == "human"]
        counts = [
            len(pairs),
            sum(result.label is None for _, result in pairs),
            len(human),
            sum(result.label == "ai" for result in human),
            sum(bool(result.ai_share) for result in human),
            sum(r.label == "human" and r.p_value <= unsure_below for _, r in pairs),
        ]
        print(f"| {Path(path).name} | {' | '.join(map(str, counts))} |", flush=True)
        sample += [(document.text, result.label) for document, result in pairs[:: options.every]]
        for document, result in pairs:
            if document.fields["label"] == "mixed":
                polished[document.fields.get("attack", "mixed")].append(result.label == "ai")
    for degree, flags in sorted(polished.items()):
        low, high = wilson(sum(flags), len(flags))
        print(f"{degree}: {sum(flags)} of {len(flags)} flagged ({low:.0%} to {high:.0%})")
    for change in CHANGES:
        rng = random.Random(0)
        results = jury.stream(change(text, rng) for text, _ in sample)
        same = sum(r.label == label for r, (_, label) in zip(results, sample, strict=True))
        print(f"{change.__name__}: {same} of {len(sample)} keep their label", flush=True)


if __name__ == "__main__":
    main()
