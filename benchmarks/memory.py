"""Peak memory with all nine statistics. Each workload runs in a process of its own."""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from workload import NINE, one_long_text, paper_texts

import textjury


def peak_gigabytes(texts: list[str], dtype: str) -> float:
    for result in textjury.load(NINE, dtype=dtype, device="cpu", cache=False).stream(texts):
        assert result.score is not None or result.words < 20, result.reason
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", type=Path, help="the folder of *.raw_data.json files")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--only", choices=["short", "long", "many"], action="append")
    options = parser.parse_args()
    many = [text for text, _ in paper_texts(options.paper, 150)][:2000]
    workloads = {
        "short": ("300 words", [one_long_text(options.paper, 300)]),
        "long": ("100,000 words", [one_long_text(options.paper, 100_000)]),
        "many": (f"{len(many):,} texts", many),
    }
    for key in options.only or workloads:
        name, texts = workloads[key]
        with ProcessPoolExecutor(1) as process:
            peak = process.submit(peak_gigabytes, texts, options.dtype).result()
        print(f"{name}: {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
