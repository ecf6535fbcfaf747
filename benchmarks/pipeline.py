"""The cost of `detect` apart from its models: memory by number of rows, and time a text."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from workload import paper_texts

import textjury
from textjury import api
from textjury.cli import main as commands
from textjury.core.calibration import Calibration

CHEAP = '[ensembles.cheap]\nmembers.only.use = "length"'


class Length(textjury.Scorer):
    """Costs nothing, but reads the text, so that every text is prepared and screened."""

    use = "length"

    async def examine(self, text, context):
        return textjury.Finding(score=-text.words, label="human")


@textjury.hookimpl
def textjury_scorers():
    return [Length]


def write_rows(path: Path, texts: list[str], count: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            file.write(json.dumps({"id": number, "text": f"{text} Row {number}."}) + "\n")
    return path


def detect(*arguments: object) -> float:
    """Seconds that the command takes in this process."""
    sys.argv = ["detect", *map(str, arguments)]
    start = time.perf_counter()
    try:
        commands.detect()
    except SystemExit as stop:
        if stop.code:
            raise
    return time.perf_counter() - start


def peak_megabytes(*arguments: object) -> float:
    """Of the command in a process of its own."""
    command = [sys.executable, __file__, "detect", *map(str, arguments)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {' '.join(command)}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def memory(folder: Path, texts: list[str], counts: list[int], ending: str) -> None:
    short = [" ".join(text.split()[:22]) for text in texts]
    for count in counts:
        rows = write_rows(folder / "rows.jsonl", short, count)
        output = folder / f"{count}.{ending}"
        peak = peak_megabytes(
            rows, "-o", output, "--registry", folder / "cheap.toml", "-e", "cheap"
        )
        print(f"{count:,} rows to .{ending}: peak {peak:.0f} MB", flush=True)


def overhead(folder: Path, texts: list[str], sample: int, dtype: str, ending: str) -> None:
    jury = textjury.load("jury", dtype=dtype, cache=False)
    texts, warm_up = texts[:-1][:: max(1, len(texts) // sample)][:sample], texts[-1]
    jury.detect(warm_up)
    start = time.perf_counter()
    results = jury.detect_many(texts)
    whole = (time.perf_counter() - start) / len(texts)
    words = sum(result.words for result in results) / len(texts)
    size = sum(len(json.dumps(r.model_dump(mode="json"))) + 1 for r in results) / len(texts)
    print(f"jury: {whole * 1e3:.0f} ms a text of {words:.0f} words, {size:,.0f} bytes a result")

    # With jury's bands and languages, the cheap ensemble screens and looks up what jury does.
    cheap = textjury.load("cheap", registry=folder / "cheap.toml")
    fitted = {"bands": jury.calibration.bands, "languages": jury.calibration.languages}
    Calibration(ensemble="cheap", fingerprint=cheap.fingerprint, **fitted).save(folder / "c.json")
    options = ["--registry", folder / "cheap.toml", "-e", "cheap", "--overwrite"]
    options += ["--calibration", folder / "c.json", "-o", folder / f"out.{ending}"]
    few, many = len(texts), 50 * len(texts)
    _, short, long = (
        detect(write_rows(folder / "rows.jsonl", texts, count), *options)
        for count in (few, few, few + many)
    )
    each = (long - short) / many  # the difference leaves out the command's start
    print(f"pipeline: {each * 1e3:.2f} ms a text, {each / whole:.2%} of jury's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", type=Path, help="the folder of *.raw_data.json files")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--texts", type=int, default=24, help="that jury is timed on")
    parser.add_argument("--format", choices=["jsonl", "csv", "parquet"], default="jsonl")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--only", choices=["memory", "overhead"])
    options = parser.parse_args()
    texts = [text for text, _ in paper_texts(options.paper, 20)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cheap.toml").write_text(CHEAP)
        # Memory first: a child's peak starts from its parent's size, and jury is large.
        if options.only != "overhead":
            memory(folder, texts, options.rows, options.format)
        if options.only != "memory":
            overhead(folder, texts, options.texts, options.dtype, options.format)


if __name__ == "__main__":
    api.PROVIDERS += (sys.modules[__name__],)
    if sys.argv[1:2] == ["detect"]:
        detect(*sys.argv[2:])
    else:
        main()
